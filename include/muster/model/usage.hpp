#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "muster/model/quantity.hpp"
#include "muster/model/trace.hpp"

// What was used, by whom, and the runs that have ended.
namespace muster {

/// In UTC.
using Day = std::chrono::sys_days;

inline Day day_of(Time time) { return std::chrono::floor<std::chrono::days>(time); }
inline Time midnight_after(Day day) { return day + std::chrono::days{1}; }
inline Day first_of_month(Day day) {
  const std::chrono::year_month_day date{day};
  return date.year() / date.month() / 1;
}

struct UsageKey {
  Symbol queue;  ///< empty for work with no queue
  Symbol ns;
  Symbol user;
  Symbol model;  ///< of the node's accelerators, for a pod that has some

  friend std::strong_ordering operator<=>(const UsageKey&, const UsageKey&) = default;

  struct Hash {
    std::size_t operator()(const UsageKey& key) const;
  };
};

inline double in_usage_units(const Symbol& resource, Amount amount) {
  constexpr double kGibibyte = 1 << 30;
  return in_base_units(resource, amount) / (resource.view() == "memory" ? kGibibyte : 1);
}

/// Amounts times hours: cores for cpu, GiB for memory, and whole devices for the rest.
struct ResourceHours {
  std::vector<std::pair<Symbol, double>> used;  ///< in no order; none is zero
  double lost = 0;                              ///< accelerator-hours that evictions destroyed

  [[nodiscard]] double operator[](const Symbol& resource) const;
  void add(const Symbol& resource, double hours);
  void add(const ResourceHours& other);
};

using UsageRows = std::unordered_map<UsageKey, ResourceHours, UsageKey::Hash>;

void add_rows(UsageRows& sum, const UsageRows& more);
/// Those that some row has, in name order.
std::vector<Symbol> resources_in(const UsageRows& rows);

/// Rows that no longer change, in a quarter of the memory.
class UsageTable {
 public:
  explicit UsageTable(std::vector<Symbol> resources) : resources_(std::move(resources)) {}
  explicit UsageTable(const UsageRows& rows);

  /// `figures` are the lost hours, and then those of each resource.
  void append(UsageKey key, std::span<const float> figures);

  [[nodiscard]] const std::vector<UsageKey>& keys() const { return keys_; }
  void add_row_to(ResourceHours& sum, std::size_t row) const;
  void add_to(UsageRows& sum) const;

 private:
  std::vector<Symbol> resources_;
  std::vector<UsageKey> keys_;
  std::vector<float> figures_;
};

/// Each day's use, as the records have it. Any thread may read a table.
using StoredUsage = std::map<Day, std::shared_ptr<const UsageTable>>;

/// Calls `visit(Day, const UsageKey&, const ResourceHours&)` for each row from that day on.
template <typename Visit>
void for_each_row(const StoredUsage& stored, Day first, Visit visit) {
  ResourceHours hours;
  for (auto day = stored.lower_bound(first); day != stored.end(); ++day) {
    const UsageTable& table = *day->second;
    for (std::size_t row = 0; row < table.keys().size(); ++row) {
      hours.used.clear();
      hours.lost = 0;
      table.add_row_to(hours, row);
      visit(day->first, table.keys()[row], std::as_const(hours));
    }
  }
}

/// So many days are kept in memory, which always covers this month and the last.
inline constexpr std::chrono::days kDaysInMemory{62};

/// One time that a job ran.
struct EndedRun {
  /// The same on every replica, which `end` is not.
  using Identity = std::tuple<Symbol, std::string, Time, Time>;

  TraceJob job;
  Time start;
  Time end;
  bool evicted = false;

  [[nodiscard]] Identity identity() const { return {job.ns, job.name, job.submit, start}; }
  friend bool operator==(const EndedRun&, const EndedRun&) = default;
};

inline constexpr std::size_t kRunsInHistory = 100'000;

/// The jobs of the latest `kRunsInHistory` runs, each once, as they ended. A run that was evicted
/// is left out, since its job will run again.
std::vector<TraceJob> history_of(std::vector<EndedRun> runs);

}  // namespace muster
