#pragma once

#include <optional>
#include <string>

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Between filter and bind, kube-scheduler waits up to ten minutes for volumes, or for the binding
/// conditions of devices.
inline constexpr Duration kLongestPreBind = std::chrono::minutes{11};

/// Puts a time limit on four waits: for the bind call after filter has passed a pod, for the watch
/// to show a pod that a verb told of, for a terminating pod to go, and for a group's missing pods
/// to be made. It also tells when a job passes its own time limit.
class Lifetimes final : public Part {
 public:
  explicit Lifetimes(Context& context) : Part(context) {}

  /// Filter has just passed the task. `bind_follows` is whether the bind verb is registered.
  void note_pass(Task& task, bool bind_follows);
  /// A filter or a bind call for the task ends the attempt that filter last passed.
  void note_call(const Task& task);
  /// For a pod with claims for devices. Absent if no bind call can follow a pass of this leader's.
  [[nodiscard]] std::optional<Time> bind_expected_until(const Task& task) const;
  void review_task(Task& task) override;
  void review_group(Group& group) override;
  /// A verb may arrive after the watch has shown its pod's deletion.
  [[nodiscard]] bool was_deleted(const std::string& uid) const { return deleted_.has(uid); }

  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  [[nodiscard]] Time next_overrun() const;

  Timers<Task*> assumed_;
  Timers<const Task*> before_bind_;
  Timers<Task*> unwatched_;
  Timers<Task*> terminating_;
  Timers<std::string> deleted_;
  Timers<Group*> incomplete_;
  Time overruns_seen_to_ = Time::min();
};

}  // namespace muster
