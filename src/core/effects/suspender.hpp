#pragma once

#include <map>
#include <set>
#include <string>

#include "backlog/backlog.hpp"
#include "muster/policy/eviction/eviction_plan.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Suspends and resumes jobs. It resumes only what Muster suspended: when the job has room, when it
/// is among the next in its line, or when its real pods must be seen.
class Suspender final : public Part {
 public:
  Suspender(Context& context, const Backlog& backlog)
      : Part(context, Step::Act), backlog_(backlog) {}

  /// Repeats the change until the watch shows it, or it is called off.
  void stop(const Family& top, ChangeJob::To to, Cause cause);
  void call_off(const Symbol& key) { stops_.erase(key); }
  /// Has the work's stand-ins replaced by real pods, or else confirmed by a dry run.
  void make_real(const Workload& work);
  void take_over();
  void stand_down();

  void review_changes(const Changes& changes) override;
  void follow_up(Task& task) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  struct Sent {
    std::string version;
    int attempts = 0;
  };

  void make_real(const Task& stand_in);
  void resume(Family& top);
  void resume_next_of(const Account& account);
  [[nodiscard]] std::optional<ChangeJob> due_change(Family& top);
  void write(const Symbol& key);

  const Backlog& backlog_;
  std::map<Symbol, ChangeJob> stops_;  ///< by the family's key, as are the next two
  std::map<Symbol, Sent> sent_;
  Timers<Symbol> writes_;
  Timers<std::string> trials_;    ///< the dry runs that were asked for a moment ago
  std::set<Account::Key> lines_;  ///< those that may have room for another job's pods
};

/// Whether the account's next job should have its pods made now, so that freed room is refilled at
/// once.
bool wants_pods_early(const Account& account);

}  // namespace muster
