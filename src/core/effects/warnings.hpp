#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "part.hpp"

namespace muster {

/// Records a warning Event, once, on a pod or PodGroup that will not be treated as its author seems
/// to expect.
class Warnings final : public Part {
 public:
  explicit Warnings(Context& context) : Part(context) {}
  void review_task(Task& task) override;
  void review_group(Group& group) override;

 private:
  void warn_of_stall(const Group& group);

  std::unordered_set<const Group*> stalled_;
  std::unordered_set<const Task*> warned_;
  std::unordered_map<const Group*, std::string> last_said_;
};

}  // namespace muster
