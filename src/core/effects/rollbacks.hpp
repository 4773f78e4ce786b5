#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "effects/reservations.hpp"
#include "timers.hpp"

namespace muster {

/// Evicts the members of a group that holds nodes with too few members to do its work.
///
/// A *launch* is the sending of a quorum's Bindings. If one of them fails, and the group then makes
/// no progress for a hold's time, its bound members are evicted. One of them gets an annotation, so
/// that the next leader knows. A group that is stuck is evicted after `--broken-gang-timeout`, if
/// that helps it or other work. One that allows no retries is evicted as soon as a failed node has
/// cost it a member.
class Rollbacks final : public Part {
 public:
  Rollbacks(Context& context, Backlog& backlog, Reservations& reservations, Evictor& evictor)
      : Part(context), backlog_(backlog), reservations_(reservations), evictor_(evictor) {}

  void note_launch(Group& group);
  void note_failed_binding(const Group& group, const std::string& uid);
  void review_changes(const Changes& changes) override;
  void review_task(Task& task) override;
  void conclude(Group& group) override;
  /// Moves every deadline on. The time of an outage does not count against a group.
  void postpone(Duration pause);
  void advance() override;
  [[nodiscard]] Time next_due() const override {
    return std::min(deadlines_.next(), marks_.next());
  }
  void count_broken(Statistics& statistics, Time now) const;

 private:
  /// See `needs_restart_without`.
  struct Restart {
    Time run_began;            ///< no member of that run is newer
    Time until = Time::min();  ///< a gang that has run on for so long is left alone
  };
  /// A group that is launching or broken.
  struct Trouble {
    bool launching = false;
    bool launch_failed = false;
    Restart restart;

    std::unordered_set<std::string> failed;  ///< the UIDs of the pods whose Binding has failed
    std::int32_t bound = 0;
    Time broken_since = kNever;
    bool timed = false;  ///< `--broken-gang-timeout` runs
    Time clock;          ///< the deadline counts from here
    Time retry_at = Time::min();
    int attempts = 0;
  };

  void note_loss(const Task& lost, const Group* gang);
  [[nodiscard]] bool must_restart(const Group& group, const Restart& restart) const;
  void follow(Group& group, Trouble& trouble);
  [[nodiscard]] Time deadline_of(const Group& group, const Trouble& trouble) const;
  void schedule(Group& group, const Trouble& trouble);
  void judge(Group& group);
  [[nodiscard]] bool is_worth_stopping(const Group& group) const;
  /// Returns whether the annotation on the group's members was wrong.
  bool write_mark(const Group& group);

  Backlog& backlog_;
  Reservations& reservations_;
  Evictor& evictor_;
  std::unordered_map<Group*, Trouble> troubles_;
  Timers<Group*> deadlines_;
  Timers<const Group*> marks_;
};

}  // namespace muster
