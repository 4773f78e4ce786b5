#pragma once

#include <set>

#include "backlog/usage_meter.hpp"
#include "backlog/work.hpp"
#include "muster/policy/quota/quota.hpp"

namespace muster {

/// The order in which waiting work is served. Less goes first.
struct SortKey {
  enum class Tier : std::uint8_t {
    OwedRoom,   ///< pods were evicted for it
    Finishing,  ///< a group that is partly on nodes
    New,
  };

  Tier tier = Tier::New;
  /// Below zero for work that has waited `--max-wait`, and for work of a higher priority than that.
  std::int64_t band = 0;
  /// Its queue's use over its weight, and that of the queues above it, from the top. Empty for work
  /// that stays within what its queue deserves, and where `--usage-half-life` is off.
  std::vector<std::int64_t> past_use;
  Ratio share;  ///< of its queue, unless it goes by past use; see `share_of`
  /// As `past_use`, but by present use alone. It orders the queues that have no share to go by.
  std::vector<std::int64_t> present_use;
  std::int64_t negated_priority = 0;
  std::int64_t use_by_user = 0;  ///< of its queue, lately
  Ratio negated_urgency;         ///< its wait over its time limit
  Time created;
  std::uint64_t serial = 0;

  friend std::weak_ordering operator<=>(const SortKey&, const SortKey&) = default;
};

/// The order at one moment. It changes with time, so keys compare only if one `Order` made them.
class Order {
 public:
  /// `overdue` has the priorities of the work that has waited `--max-wait`.
  Order(const UsageMeter& meter, const Settings& settings, Time now,
        std::set<std::int32_t> overdue = {})
      : meter_(&meter),
        by_past_use_(settings.usage_half_life.has_value()),
        now_(now),
        overdue_(std::move(overdue)) {}

  /// What the order depends on that a forecast changes.
  struct Standing {
    bool overdue = false;
    bool kept_firmly = false;
  };

  [[nodiscard]] Time now() const { return now_; }
  /// The work must be in the backlog.
  [[nodiscard]] SortKey key_of(const Work& work) const;
  [[nodiscard]] SortKey key_of(const Work& work, Standing standing,
                               const ResourcesByQueue& relief) const;

 private:
  [[nodiscard]] std::vector<std::int64_t> past_use_of(const QueueState& queue,
                                                      const Account& account,
                                                      const ResourcesByQueue& relief) const;

  [[nodiscard]] std::int64_t use_by_user(const Account& account,
                                         const ResourcesByQueue& relief) const;

  const UsageMeter* meter_;
  bool by_past_use_;
  Time now_;
  std::set<std::int32_t> overdue_;
  mutable std::unordered_map<Symbol, double> past_fractions_;
  mutable std::optional<double> step_;
};

}  // namespace muster
