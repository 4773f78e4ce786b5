#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace muster::bench {

/// Times in milliseconds.
using Samples = std::vector<double>;

template <typename Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start}
      .count();
}

/// 0.5 gives the median, and 1 the largest.
double quantile(Samples samples, double fraction);

/// Throws unless it holds: a figure means nothing if Muster did not do the work.
void require(bool holds, std::string_view otherwise);

void print_heading(std::string_view title);
/// A figure with no target.
void print_figure(std::string_view what, double figure, std::string_view unit);
void print_under(std::string_view what, double figure, double limit, std::string_view unit);
/// For a cost that should not grow. Up to twice `before` passes, to allow for caches and noise.
void print_no_dearer(std::string_view what, double before, double after, std::string_view unit);

}  // namespace muster::bench
