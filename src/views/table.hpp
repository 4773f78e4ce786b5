#pragma once

#include <string>
#include <utility>
#include <vector>

#include "muster/model/time.hpp"

namespace muster::views {

/// To the nearest second or minute below, such as `45s` or `26h5m`.
std::string show_duration(Duration duration);

/// Text in aligned columns. Control characters are escaped, and an empty cell shows as `-`.
class Table {
 public:
  Table() = default;
  explicit Table(std::vector<std::string> headings) { add(std::move(headings)); }

  void add(std::vector<std::string> cells);
  [[nodiscard]] std::string str() const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace muster::views
