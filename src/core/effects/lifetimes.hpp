#pragma once

#include <string>

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Puts a time limit on four waits: for the bind call after filter has passed a pod, for the watch
/// to show a pod that a verb told of, for a terminating pod to go, and for a group's missing pods
/// to be made. It also tells when a job passes its own time limit.
class Lifetimes final : public Part {
 public:
  explicit Lifetimes(Context& context) : Part(context) {}

  /// Filter has just passed the task. `bind_follows` is whether the bind verb is registered.
  void note_pass(Task& task, bool bind_follows);
  void review_task(Task& task) override;
  void review_group(Group& group) override;
  /// A verb may arrive after the watch has shown its pod's deletion.
  [[nodiscard]] bool was_deleted(const std::string& uid) const { return deleted_.has(uid); }

  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  [[nodiscard]] Time next_overrun() const;

  Timers<Task*> assumed_;
  Timers<Task*> unwatched_;
  Timers<Task*> terminating_;
  Timers<std::string> deleted_;
  Timers<Group*> incomplete_;
  Time overruns_seen_to_ = Time::min();
};

}  // namespace muster
