#include "effects/warnings.hpp"

#include <optional>
#include <string>

#include "muster/model/names.hpp"

namespace muster {
namespace {

std::optional<RecordEvent> warning_for(const Task& task) {
  const Pod& pod = task.pod;
  if (!pod.problem.empty() && task.state == TaskState::Bound) {
    return RecordEvent{
        .reason = "Unreadable",
        .message = describe({.rule = Rule::Unreadable, .detail = pod.problem.str()}) +
                   "; the rest of it is counted"};
  }
  if (pod.min_member && task.traits.group.empty() && task.waiting()) {
    return RecordEvent{.reason = "NoGroup",
                       .message = "muster: the annotation " +
                                  std::string{names::kMinMemberAnnotation} +
                                  " has no effect without the label " +
                                  std::string{names::kGroupLabel} + ", so this pod starts alone"};
  }
  return std::nullopt;
}

}  // namespace

void Warnings::review(const Task& task) {
  if (task.gone) {
    warned_.erase(&task);
  } else if (auto warning = warning_for(task);
             warning && context_.active() && warned_.insert(&task).second) {
    warning->pod = ref_of(task.pod);
    warning->warning = true;
    context_.actions.emplace_back(std::move(*warning));
  }
}

}  // namespace muster
