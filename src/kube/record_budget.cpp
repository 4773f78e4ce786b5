#include "muster/kube/record_budget.hpp"

#include "muster/kube/log.hpp"

namespace muster::kube {
namespace {

using codec::RecordType;

/// For the record of progress, and for the last write of a leader that has been deposed.
constexpr std::size_t kSpareRecordBytes = std::size_t{1} << 20;
/// Days never crowd these out, so that the history outlasts a restart on any cluster.
constexpr std::size_t kLeastRunBytes = std::size_t{4} << 20;

std::size_t sum_of(const std::map<Time, std::size_t>& sizes) {
  std::size_t sum = 0;
  for (const auto& [time, bytes] : sizes) {
    sum += bytes;
  }
  return sum;
}

}  // namespace

RecordBudget::Sizes& RecordBudget::sizes_of(RecordType type) {
  return type == RecordType::Day ? days_ : runs_;
}

void RecordBudget::count(const codec::UsageRecord& record, int sign) {
  Sizes& sizes = sizes_of(record.type);
  const Time key = record.type == RecordType::Day
                       ? midnight_after(record.day)
                       : std::chrono::ceil<std::chrono::seconds>(record.measured_until);
  const std::size_t size = codec::stored_size(record);
  std::size_t& bytes = sizes[key];
  bytes = sign > 0 ? bytes + size : bytes - std::min(bytes, size);
  if (bytes == 0) {
    sizes.erase(key);
  }
}

void RecordBudget::recount(RecordType type, Time after, const RecordStore::Take& take) {
  Sizes& sizes = sizes_of(type);
  sizes.erase(sizes.upper_bound(after), sizes.end());
  store_.list({.type = type, .after = after}, [&](codec::UsageRecord record) {
    count(record, 1);
    take(std::move(record));
  });
}

void RecordBudget::replace(codec::UsageRecord& record, codec::UsageRecord changed) {
  const bool is_new = record.version.empty();
  const std::size_t before = is_new ? 0 : codec::stored_size(record);
  make_room(std::max(codec::stored_size(changed), before) - before);
  store_.put(changed);
  if (!is_new) {
    count(record, -1);
  }
  record = std::move(changed);
  count(record, 1);
}

void RecordBudget::make_room(std::size_t bytes) {
  while (sum_of(days_) + sum_of(runs_) + bytes + kSpareRecordBytes > kMostRecordBytes) {
    if (sum_of(runs_) > kLeastRunBytes) {
      erase_until(RecordType::Runs, runs_.begin()->first);
    } else {
      const Time end = days_.begin()->first;
      log::warning("deleting the usage of {} early, to keep all records under {} MiB",
                   codec::format_day(day_of(end - Duration{1})), kMostRecordBytes >> 20);
      erase_until(RecordType::Day, end);
    }
  }
}

void RecordBudget::expire(Time now) {
  const Time oldest = day_of(now) - kRecordLifetime;
  for (const RecordType type : {RecordType::Day, RecordType::Runs}) {
    if (const Sizes& sizes = sizes_of(type); !sizes.empty() && sizes.begin()->first <= oldest) {
      erase_until(type, oldest);
    }
  }
}

void RecordBudget::erase_until(RecordType type, Time until) {
  store_.erase({.type = type, .until = until});
  Sizes& sizes = sizes_of(type);
  sizes.erase(sizes.begin(), sizes.upper_bound(until));
}

}  // namespace muster::kube
