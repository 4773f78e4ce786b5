#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "context.hpp"

namespace muster {

/// Records a warning Event, once, on a pod or PodGroup that will not be treated as its author seems
/// to expect.
class Warnings {
 public:
  explicit Warnings(Context& context) : context_(context) {}
  void review(const Task& task);
  void review(const Group& group);

 private:
  Context& context_;
  std::unordered_set<const Task*> warned_;
  std::unordered_map<const Group*, std::string> last_said_;
};

}  // namespace muster
