#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "preemptor.hpp"

namespace muster {

/// Older pods cost more to evict, and pods of one clock hour tie. So this is minus that hour.
std::int64_t seniority_of(const Pod& pod);

/// What the victims on one node cost. In every field, less is better.
struct Cost {
  /// The part that is compared between namespaces.
  struct Harm {
    std::int64_t budget_violations = 0;
    std::int64_t highest_priority = INT64_MIN;
    Loss loss;
    std::int64_t victims = 0;  ///< whole jobs included
    std::int64_t groups_broken = 0;
    Ratio unneeded;  ///< the largest fraction of a victim's resource types that is not short
    std::int64_t seniority = INT64_MIN;  ///< minus the earliest hour of creation
    Ratio size;                          ///< their largest share of a short resource
    friend std::weak_ordering operator<=>(const Harm&, const Harm&) = default;
  };

  Harm harm;
  // Users set these with labels, so they count only among victims of the same namespaces.
  std::int64_t drivers = 0;
  std::int64_t opted_out = 0;
  std::vector<Symbol> namespaces;
  // Users state checkpoints too, which count only among victims of the same queues.
  Loss unsaved;
  std::vector<const QueueState*> queues;
  friend bool operator==(const Cost&, const Cost&) = default;
};

/// Of one victim whose work counts from `since`.
Loss loss_of(const Preemptor& preemptor, const Victim& victim, Time since);

/// Of the victims from position `from` on.
Cost cost_of(const Preemptor& preemptor, const VictimSet& victim_set, std::size_t from,
             const MustFree& must_free);

/// Nodes by the cost of their victims.
class Offers {
 public:
  struct Offer {
    const NodeState* node = nullptr;
    Cost cost;
  };

  void add(Offer offer);
  std::optional<Offer> take_cheapest();

 private:
  struct WithinTenant {
    bool operator()(const Offer& a, const Offer& b) const;
  };
  /// Offers whose victims are of the same ages, so that no loss decides between them.
  using Era = std::set<Offer, WithinTenant>;
  using Eras = std::map<std::pair<std::int64_t, std::int64_t>, Era>;

  Era& era_of(const Cost& cost);
  [[nodiscard]] const Offer& by_checkpoints(const Offer& cheapest) const;

  std::map<std::vector<Symbol>, Eras> by_tenant_;
  bool has_checkpoints_ = false;
};

}  // namespace muster
