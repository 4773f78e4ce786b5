#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>

#include "muster/model/time.hpp"

namespace muster {

/// At most one timer for each key. Timers for the same moment fire in the order they were set.
template <typename Key>
class Timers {
 public:
  void set(const Key& key, Time when) {
    cancel(key);
    const Moment moment{when, ++serial_};
    moments_.emplace(key, moment);
    keys_.emplace(moment, key);
  }
  void cancel(const Key& key) {
    if (const auto found = moments_.find(key); found != moments_.end()) {
      keys_.erase(found->second);
      moments_.erase(found);
    }
  }
  [[nodiscard]] bool has(const Key& key) const { return moments_.contains(key); }
  [[nodiscard]] Time when(const Key& key) const {
    const auto found = moments_.find(key);
    return found == moments_.end() ? kNever : found->second.first;
  }
  [[nodiscard]] Time next() const { return keys_.empty() ? kNever : keys_.begin()->first.first; }

  std::optional<Key> take_due(Time now) {
    if (next() > now) {
      return std::nullopt;
    }
    Key key = keys_.begin()->second;
    cancel(key);
    return key;
  }

 private:
  using Moment = std::pair<Time, std::uint64_t>;

  std::map<Moment, Key> keys_;
  std::unordered_map<Key, Moment> moments_;
  std::uint64_t serial_ = 0;
};

/// `first`, doubled for each earlier attempt, up to `longest`.
inline Duration back_off(Duration first, int earlier_attempts, Duration longest) {
  constexpr int kMostDoublings = 20;
  return std::min(first * (1 << std::clamp(earlier_attempts, 0, kMostDoublings)), longest);
}

}  // namespace muster
