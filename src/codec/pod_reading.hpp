#pragma once

#include <string>
#include <string_view>

#include "field.hpp"
#include "muster/model/resources.hpp"

namespace muster::codec {

/// Collects what is wrong with one pod while its parts are read.
class PodFaults {
 public:
  /// A `lenient` reader goes on after a bad field.
  explicit PodFaults(bool lenient) : lenient_(lenient) {}

  template <typename Read>
  void read(Read part) {
    lenient_ ? attempt(first_, part) : part();
  }
  /// For a pod that is valid, but past one of Muster's limits. That never stops the reading.
  void note(const Field& field, std::string_view problem) {
    attempt(first_, [&] { field.fail(problem); });
  }
  [[nodiscard]] const std::string& first() const { return first_; }

 private:
  bool lenient_;
  std::string first_;
};

/// The pod's effective request, from every quantity that can be read.
void read_request(const Field& spec, const Field& status, Pod& pod, PodFaults& faults);

}  // namespace muster::codec
