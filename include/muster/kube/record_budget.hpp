#pragma once

#include <cstddef>
#include <map>

#include "muster/kube/record_store.hpp"

namespace muster::kube {

inline constexpr std::size_t kMostRecordBytes = std::size_t{64} << 20;
inline constexpr std::chrono::days kRecordLifetime{400};

/// Writes records, and first deletes the oldest if all together would pass `kMostRecordBytes`.
class RecordBudget {
 public:
  explicit RecordBudget(RecordStore& store) : store_(store) {}

  /// Lists the records that the filter has, and counts them in place of what it knew of those.
  /// `after` must be a midnight for days, and a whole second for runs.
  void recount(codec::RecordType type, Time after, const RecordStore::Take& take);
  /// `changed` takes the place of `record`, both in the store and here.
  void replace(codec::UsageRecord& record, codec::UsageRecord changed);
  /// Deletes what is older than `kRecordLifetime`.
  void expire(Time now);

 private:
  /// Bytes, by the time up to which they would be deleted together: a whole day, or one second.
  using Sizes = std::map<Time, std::size_t>;

  Sizes& sizes_of(codec::RecordType type);
  void count(const codec::UsageRecord& record, int sign);
  void make_room(std::size_t bytes);
  void erase_until(codec::RecordType type, Time until);

  RecordStore& store_;
  Sizes days_;
  Sizes runs_;
};

}  // namespace muster::kube
