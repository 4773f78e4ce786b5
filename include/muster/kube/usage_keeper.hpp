#pragma once

#include <functional>
#include <map>
#include <optional>

#include "muster/core/core.hpp"
#include "muster/kube/record_budget.hpp"

namespace muster::kube {

/// Adds what the core has measured to the UsageRecords. It has no thread and no clock.
///
/// Each record says up to when it is measured, and is replaced only at the version that was read.
/// After any failure the records are read again, and only the time after that is added. So no hour
/// counts twice, whichever writes landed and whoever else believes that it leads.
class UsageKeeper {
 public:
  /// Runs the step on the core's thread, and returns when it is done.
  using InCore = std::function<void(const std::function<void(Core&)>& step)>;

  UsageKeeper(RecordStore& store, InCore in_core)
      : store_(store), in_core_(std::move(in_core)), budget_(store) {}

  /// Stores everything up to `now`. Throws `RecordError`, and may then be called again.
  void record(Time now);
  /// For a standby: lets the core forget what the leader has stored.
  void follow();

 private:
  struct OpenDay {
    codec::UsageRecord record;
    UsageRows rows;
  };

  std::optional<codec::UsageRecord> read_progress();
  void resume(Time now);
  void read_days(Day first, Time now);
  void read_runs(Time after);
  /// Each of these two says whether it wrote a record.
  bool record_runs(Time now);
  bool record_hours(Time until);
  void publish(Time now);

  RecordStore& store_;
  InCore in_core_;
  RecordBudget budget_;

  bool in_step_ = false;  ///< what follows is true to the store
  /// Up to here this process knows every record's size, even when it is out of step.
  Time counted_until_;
  codec::UsageRecord progress_;
  std::map<Day, std::map<Symbol, OpenDay>> open_days_;  ///< from the day of `progress_` on
  StoredUsage stored_;
  std::optional<codec::UsageRecord> open_runs_;
  Time runs_from_;
  std::map<EndedRun::Identity, Time> stored_runs_;  ///< the latest, with their ends
};

}  // namespace muster::kube
