#pragma once

#include <string>

#include "context.hpp"
#include "timers.hpp"

namespace muster {

/// Puts a time limit on four waits: for the bind call after filter has passed a pod, for the watch
/// to show a pod that a verb told of, for a terminating pod to go, and for a group's missing pods
/// to be made. It also tells when a job passes its own time limit.
class Lifetimes {
 public:
  explicit Lifetimes(Context& context) : context_(context) {}

  /// Filter has just passed the task. `bind_follows` is whether the bind verb is registered.
  void note_pass(Task& task, bool bind_follows);
  void review(Task& task);
  void review(Group& group);
  /// A verb may arrive after the watch has shown its pod's deletion.
  [[nodiscard]] bool was_deleted(const std::string& uid) const { return deleted_.has(uid); }

  void advance();
  [[nodiscard]] Time next_due() const;

 private:
  [[nodiscard]] Time next_overrun() const;

  Context& context_;
  Timers<Task*> assumed_;
  Timers<Task*> unwatched_;
  Timers<Task*> terminating_;
  Timers<std::string> deleted_;
  Timers<Group*> incomplete_;
  Time overruns_seen_to_ = Time::min();
};

}  // namespace muster
