#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "muster/model/kinds.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"
#include "muster/model/workload_memory.hpp"

namespace muster {

/// What Muster reads of a batch/v1 Job: how many pods its controller will still make.
struct Job {
  static constexpr Kind kKind = Kind::Job;
  Symbol ns;
  Symbol name;
  Symbol uid;
  Time created;
  std::int32_t parallelism = 1;
  std::optional<std::int32_t> completions;
  std::int32_t succeeded = 0;
  std::int32_t failed_indexes = 0;  ///< these are never tried again
  bool stopped = false;             ///< it has ended, is suspended, or is being deleted
  Rare<WorkloadMemory> memory;

  /// How many pods it runs at once when it starts.
  [[nodiscard]] std::int32_t width() const {
    return std::min(parallelism, completions.value_or(parallelism));
  }
  /// How many it runs at once from now on, unless it is stopped.
  [[nodiscard]] std::int32_t width_left() const {
    if (!completions) {
      return succeeded > 0 ? 0 : parallelism;  // after one success it makes no more pods
    }
    const std::int64_t left = std::int64_t{*completions} - succeeded - failed_indexes;
    return static_cast<std::int32_t>(std::clamp<std::int64_t>(left, 0, parallelism));
  }
  friend bool operator==(const Job&, const Job&) = default;
};

}  // namespace muster
