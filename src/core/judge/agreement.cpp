#include "judge/agreement.hpp"

namespace muster {
namespace {

/// A busy cluster may never pause, and a scheduler that binds by itself never calls bind.
constexpr std::size_t kMostRemembered = 10'000;

}  // namespace

bool Agreement::spares_choice(const Task& task, const NodeState& first, Time now) {
  if (now - last_pass_ > kPause || records_.size() + unbound_.size() >= kMostRemembered) {
    records_.clear();
    unbound_.clear();
  }
  last_pass_ = now;
  Record& record = records_[{task.pod.ns, task.pod.controller.uid, task.request()}];
  // A pod that comes back unbound was kept from its nodes, perhaps by another extender.
  const bool is_back =
      !unbound_.insert_or_assign(task.pod.uid, Pass{&record, first.node.name}).second;
  record.overruled |= is_back;
  return !record.overruled && record.agreed >= kStreak && ++record.since_streak % kStreak != 0;
}

void Agreement::note_bind(const std::string& uid, std::string_view node) {
  if (const auto entry = unbound_.extract(uid)) {
    const auto& [record, first] = entry.mapped();
    ++record->agreed;
    record->overruled |= first.view() != node;
  }
}

}  // namespace muster
