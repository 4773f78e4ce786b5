#pragma once

#include <list>
#include <string>
#include <unordered_map>

#include "backlog/backlog.hpp"
#include "timers.hpp"

namespace muster {

/// kube-scheduler cannot see Muster's state, so this writes it to waiting pods.
///
/// It *wakes* a pod whose refusal no longer holds: it patches the pod, which makes kube-scheduler
/// try it again. It also sets and clears nominated nodes, removes gates, and records why pods wait.
/// It repeats each write, backing off, until the watch shows its effect.
class Waker final : public Part {
 public:
  Waker(Context& context, Backlog& backlog) : Part(context, Step::Act), backlog_(backlog) {}

  void note_refusal(Task& task, std::string reason);
  void note_pass(const Task& task);
  /// kube-scheduler nominates a pod itself after the preempt verb.
  void note_preemption(Task& task);
  /// An earlier process may have refused or nominated this pod.
  void inherit(Task& task);
  [[nodiscard]] bool was_refused(const Task& task) const;
  /// The creation of the oldest pod that waits; `kNever` if none does.
  [[nodiscard]] Time oldest_waiting() const;

  void follow_up(Task& task) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  /// The write that a pod needs now.
  struct PendingPatch {
    enum class Write : std::uint8_t { None, OpenGate, Wake, Nominate, ClearNomination, Retry };
    Write write = Write::None;
    Symbol node;
    friend bool operator==(const PendingPatch&, const PendingPatch&) = default;
  };
  struct Waiter {
    bool refused = false;
    bool nominated = false;  ///< its nomination is Muster's to clear
    PendingPatch patch;
    int attempts = 0;
    Time last_write = Time::min();
    Time since;
    std::string told;       ///< the last reason that filter gave
    std::string explained;  ///< the last reason that an Event gave
    Time explained_at;
    std::list<Task*>::iterator in_rotation;
  };

  Waiter& waiter_of(Task& task);
  [[nodiscard]] PendingPatch patch_for(const Task& task, const Waiter& waiter) const;
  [[nodiscard]] bool does_better_unnominated(const Task& task) const;
  void send_patch(Task& task, Waiter& waiter);
  void wake(const Task& task, const Symbol& node);
  void explain_some(bool busy);
  bool explain(const Task& task, Waiter& waiter);

  Backlog& backlog_;
  std::unordered_map<const Task*, Waiter> waiters_;
  Timers<Task*> patches_;
  std::uint64_t wakes_ = 0;

  // Reasons are written by going round the waiting pods, so no event costs a write for each.
  std::list<Task*> rotation_;
  std::size_t left_in_lap_ = 0;
  std::uint64_t lap_version_ = 0;
  Time last_explained_;
  Time last_turn_;  ///< while Bindings flow, most turns explain nothing
};

}  // namespace muster
