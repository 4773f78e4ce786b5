#include "muster/kube/usage_keeper.hpp"

#include <algorithm>

#include "muster/codec/timestamp.hpp"
#include "muster/kube/log.hpp"

namespace muster::kube {
namespace {

/// Two replicas may differ by this much on when a run ended.
constexpr Duration kReplicasDifferBy = std::chrono::minutes{1};
/// The open record is written again with each run that is added, so it is kept well below the
/// bound.
constexpr std::size_t kFullRunRecord = codec::kLargestRecord / 2;

/// One record that somebody has spoiled must not stop all the others.
template <typename Read>
void read_or_skip(const codec::UsageRecord& record, Read read) {
  try {
    read();
  } catch (const codec::DecodeError& error) {
    log::warning("skipping the UsageRecord {}: {}", record.name, error.what());
  }
}

}  // namespace

std::optional<codec::UsageRecord> UsageKeeper::read_progress() {
  std::optional<codec::UsageRecord> found;
  store_.list({.type = codec::RecordType::Progress},
              [&](codec::UsageRecord record) { found = std::move(record); });
  return found;
}

void UsageKeeper::follow() {
  in_step_ = false;
  open_days_.clear();
  open_runs_.reset();
  stored_runs_.clear();
  if (const std::optional<codec::UsageRecord> progress = read_progress()) {
    in_core_([&](Core& core) { core.forget_usage_until(progress->measured_until); });
  }
}

void UsageKeeper::resume(Time now) {
  std::optional<codec::UsageRecord> progress = read_progress();
  progress_ = progress ? *progress : codec::progress_record(now);
  if (progress_.measured_until > now + kReplicasDifferBy) {
    throw RecordError{RecordError::Cause::Other,
                      "the records are measured until " +
                          codec::format_time(progress_.measured_until) +
                          ", which is to come; if that is wrong, delete the UsageRecord progress"};
  }
  if (!progress) {
    store_.put(progress_);
    counted_until_ = {};
  }
  progress_.measured_until =
      std::max<Time>(progress_.measured_until, day_of(now) - kRecordLifetime);
  runs_from_ = progress_.measured_until - kReplicasDifferBy;
  const Time known = std::min(counted_until_, progress_.measured_until);
  read_days(day_of(known), now);
  read_runs(std::chrono::floor<std::chrono::seconds>(known - (2 * kReplicasDifferBy)));
  publish(now);
}

void UsageKeeper::read_days(Day first, Time now) {
  open_days_.clear();
  stored_.erase(stored_.lower_bound(first), stored_.end());
  Day day;
  UsageRows rows;
  const auto close_day = [&] {
    if (!rows.empty()) {
      stored_[day] = std::make_shared<const UsageTable>(std::exchange(rows, {}));
    }
  };
  budget_.recount(codec::RecordType::Day, first, [&](codec::UsageRecord record) {
    if (record.day >= day_of(progress_.measured_until)) {
      OpenDay& open = open_days_[record.day][record.top_queue];
      read_or_skip(record, [&] { codec::decode_hours(record.table).add_to(open.rows); });
      open.record = std::move(record);
    } else if (record.day > day_of(now) - kDaysInMemory) {
      if (record.day != day) {
        close_day();
        day = record.day;
      }
      read_or_skip(record, [&] { codec::decode_hours(record.table).add_to(rows); });
    }
  });
  close_day();
}

void UsageKeeper::read_runs(Time after) {
  open_runs_.reset();
  stored_runs_.clear();
  budget_.recount(codec::RecordType::Runs, after, [&](codec::UsageRecord record) {
    if (record.measured_until >= runs_from_ - kReplicasDifferBy) {
      read_or_skip(record, [&] {
        for (const EndedRun& run : codec::decode_runs(record.table)) {
          stored_runs_.emplace(run.identity(), run.end);
        }
        open_runs_ = std::move(record);
      });
    }
  });
}

bool UsageKeeper::record_runs(Time now) {
  std::vector<EndedRun> runs;
  for (std::optional<std::size_t> cursor = 0; cursor;) {
    Page<EndedRun> page;
    in_core_([&](const Core& core) { page = core.ended_runs(*cursor, runs_from_); });
    cursor = page.next;
    for (EndedRun& run : page.items) {
      if (stored_runs_.emplace(run.identity(), run.end).second) {
        runs.push_back(std::move(run));
      }
    }
  }
  std::size_t opened = 0;
  for (auto run = runs.begin(); run != runs.end();) {
    if (!open_runs_ || !codec::takes_runs(open_runs_->table) ||
        codec::stored_size(*open_runs_) >= kFullRunRecord) {
      open_runs_ = codec::runs_record(now, opened++);
    }
    codec::UsageRecord longer = *open_runs_;
    for (std::size_t size = codec::stored_size(longer); run != runs.end() && size < kFullRunRecord;
         ++run) {
      const std::string line = codec::encode_run(*run);
      size += codec::stored_size(line);
      longer.table += line;
      longer.measured_until = std::max(longer.measured_until, run->end);
    }
    budget_.replace(*open_runs_, std::move(longer));
  }
  runs_from_ = std::max(runs_from_, now);
  std::erase_if(stored_runs_,
                [&](const auto& run) { return run.second < runs_from_ - kReplicasDifferBy; });
  return !runs.empty();
}

bool UsageKeeper::record_hours(Time until) {
  const Day day = day_of(progress_.measured_until);
  std::map<Symbol, OpenDay>& records = open_days_[day];
  UsageTally tally{.from = progress_.measured_until, .until = until};
  for (const auto& [top, open] : records) {
    if (open.record.measured_until > tally.from) {
      tally.stored_until[top] = open.record.measured_until;
    }
  }
  for (bool whole = false; !whole;) {
    in_core_([&](const Core& core) { whole = core.tally_usage(tally); });
  }
  for (const auto& [top, rows] : tally.rows) {
    OpenDay& open = records.try_emplace(top, OpenDay{codec::day_record(day, top)}).first->second;
    add_rows(open.rows, rows);
    codec::UsageRecord changed = open.record;
    changed.measured_until = until;
    changed.table = codec::encode_hours(open.rows, top);
    budget_.replace(open.record, std::move(changed));
  }
  return !tally.rows.empty();
}

void UsageKeeper::publish(Time now) {
  for (const auto& [day, records] : open_days_) {
    UsageRows rows;
    for (const auto& [top, open] : records) {
      add_rows(rows, open.rows);
    }
    stored_[day] = std::make_shared<const UsageTable>(rows);
  }
  open_days_.erase(open_days_.begin(), open_days_.lower_bound(day_of(progress_.measured_until)));
  stored_.erase(stored_.begin(), stored_.upper_bound(day_of(now) - kDaysInMemory));
  in_core_([&](Core& core) {
    core.forget_usage_until(progress_.measured_until);
    core.set_stored_usage(stored_);
  });
}

void UsageKeeper::record(Time now) {
  try {
    if (!in_step_) {
      resume(now);
      in_step_ = true;
    }
    counted_until_ = progress_.measured_until;
    bool wrote = record_runs(now);
    // After a long gap, a day at a time.
    while (progress_.measured_until < now) {
      const Time until = std::min(now, midnight_after(day_of(progress_.measured_until)));
      wrote |= record_hours(until);
      progress_.measured_until = until;
      // An idle cluster writes nothing: whoever goes on from an older time finds nothing to add.
      if (std::exchange(wrote, false)) {
        store_.put(progress_);
      }
      publish(now);
    }
    budget_.expire(now);
  } catch (const RecordError&) {
    in_step_ = false;
    throw;
  }
}

}  // namespace muster::kube
