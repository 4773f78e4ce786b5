#include "muster/cache/node_values.hpp"

#include <algorithm>
#include <numeric>

// Compiles a function a second time for wider registers. The results are the same.
#ifdef __x86_64__
#define MUSTER_WIDE_LOOPS __attribute__((target_clones("avx2", "default")))
#else
#define MUSTER_WIDE_LOOPS
#endif

namespace muster {
namespace {

/// Keeps rounding from losing a pod that fits exactly.
constexpr float kRoundingSlack = 1.000001F;
/// A resource that a shape does not request allows any number of pods, even where none is free.
constexpr float kUnrequested = 1e9F;
constexpr float kLeastRoom = 1e-3F;

using Counts = std::array<std::uint8_t, ShapeCensus::kPlaces>;
using Figures = std::array<float, ShapeCensus::kPlaces>;

// These loops have a fixed length and no branch, so that the compiler vectorises them.
MUSTER_WIDE_LOOPS Counts fitting_in(const NodeValues::Room& room, const Counts& most,
                                    const std::vector<Figures>& pods_per_unit) {
  Figures pods;
#pragma GCC unroll 4
  for (std::size_t place = 0; place < pods.size(); ++place) {
    pods[place] = most[place];
  }
  for (std::size_t column = 0; column < pods_per_unit.size(); ++column) {
    const float free = std::max(room[column], kLeastRoom);
    const Figures& per_unit = pods_per_unit[column];
#pragma GCC unroll 16
    for (std::size_t place = 0; place < pods.size(); ++place) {
      const float allowed = free * per_unit[place];
      pods[place] = allowed < pods[place] ? allowed : pods[place];
    }
  }
  Counts whole;
#pragma GCC unroll 4
  for (std::size_t place = 0; place < pods.size(); ++place) {
    whole[place] = static_cast<std::uint8_t>(static_cast<std::int32_t>(pods[place]));
  }
  return whole;
}

MUSTER_WIDE_LOOPS float price_of_fall(const Counts& had, const Counts& left,
                                      const Figures& prices) {
  constexpr std::size_t kLanes = 32;
  std::array<float, kLanes> sums{};
  for (std::size_t first = 0; first < prices.size(); first += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] +=
          prices[first + lane] * static_cast<float>(had[first + lane] - left[first + lane]);
    }
  }
  constexpr std::size_t kQuarter = kLanes / 4;
  std::array<float, kQuarter> fewer{};
  for (std::size_t lane = 0; lane < kQuarter; ++lane) {
    fewer[lane] = (sums[lane] + sums[lane + kQuarter]) +
                  (sums[lane + (2 * kQuarter)] + sums[lane + (3 * kQuarter)]);
  }
  return std::accumulate(fewer.begin(), fewer.end(), 0.0F);
}

bool may_use(const Constraints& constraints, const Node& node) {
  return !node.unschedulable && selects(constraints, node) && tolerates_taints(constraints, node);
}

}  // namespace

void NodeValues::note_pod(const Task& task, bool is_new) {
  if (task.traits.accelerated && !task.traits.node_bound) {
    census_.count(task.request(), *task.pod.constraints);
    if (is_new) {
      census_.age();
    }
    priced_ = false;
  }
}

void NodeValues::note_room(std::size_t slot) {
  if (slot >= sites_.size()) {
    sites_.resize(slot + 1);
  }
  if (!std::exchange(sites_[slot].listed, true)) {
    stale_.push_back(slot);
  }
  priced_ = false;
}

void NodeValues::note_node(std::size_t slot) {
  note_room(slot);
  sites_[slot].relabelled = true;
}

void NodeValues::refresh(const Slots<NodeState>& nodes, const Resources& cluster_size) {
  if (priced_) {
    return;
  }
  const std::bitset<kShapes> changed = census_.take_changed();
  if (changed.any()) {
    read_shapes();
    for (std::size_t slot = 0; slot < sites_.size(); ++slot) {
      note_room(slot);
    }
  }
  for (const std::size_t slot : stale_) {
    Site& site = sites_[slot];
    site.listed = false;
    if (site.relabelled || changed.any()) {
      judge(site, nodes.at(slot), site.relabelled ? ~std::bitset<kShapes>{} : changed);
    }
    recount(site, nodes.at(slot));
  }
  stale_.clear();
  set_prices(cluster_size);
  priced_ = true;
}

void NodeValues::read_shapes() {
  resources_.clear();
  pods_per_unit_.clear();
  for (std::size_t place = 0; place < kShapes; ++place) {
    const ShapeCensus::Entry* entry = census_.commonest()[place];
    for (const auto& [name, amount] : entry == nullptr ? Resources{} : entry->first.request) {
      const auto column =
          static_cast<std::size_t>(std::ranges::find(resources_, name) - resources_.begin());
      if (column == resources_.size() && column < kMostResources) {
        resources_.push_back(name);
        accelerators_[column] = known_accelerators_.has(name);
        pods_per_unit_.emplace_back().fill(kUnrequested);
      }
      if (column < kMostResources) {
        pods_per_unit_[column][place] = kRoundingSlack / static_cast<float>(amount);
      }
    }
  }
}

void NodeValues::judge(Site& site, const NodeState* node,
                       const std::bitset<kShapes>& places) const {
  if (std::exchange(site.relabelled, false)) {
    site.useful = node != nullptr && node->accelerated;
  }
  for (std::size_t place = 0; place < kShapes; ++place) {
    if (!places[place]) {
      continue;
    }
    const ShapeCensus::Entry* entry = census_.commonest()[place];
    site.most[place] =
        site.useful && entry != nullptr && may_use(entry->first.constraints, node->node) ? UINT8_MAX
                                                                                         : 0;
  }
}

void NodeValues::recount(Site& site, const NodeState* node) {
  site.room = {};
  for (std::size_t column = 0; site.useful && column < resources_.size(); ++column) {
    const auto& row = node->occupancy.ledger[resources_[column]];
    site.room[column] = rough(row[RoomUse::Allocatable] - row.sum(kAlwaysTaken));
  }
  const ByShape<std::uint8_t> fitting = fitting_in(site.room, site.most, pods_per_unit_);
  for (std::size_t place = 0; place < kShapes; ++place) {
    supply_[place] += fitting[place] - site.fitting[place];
  }
  site.fitting = fitting;
}

void NodeValues::set_prices(const Resources& cluster_size) {
  ByShape<float> size{};  // its largest share of the cluster's accelerators
  for (std::size_t column = 0; column < resources_.size(); ++column) {
    const float all = rough(cluster_size[resources_[column]]);
    for (std::size_t place = 0; all > 0 && accelerators_[column] && place < kShapes; ++place) {
      size[place] = std::max(size[place], 1 / (pods_per_unit_[column][place] * all));
    }
  }
  float demand = 0;
  for (std::size_t place = 0; place < kShapes; ++place) {
    const ShapeCensus::Entry* entry = census_.commonest()[place];
    prices_[place] = entry == nullptr ? 0 : size[place] * static_cast<float>(entry->second.pods);
    demand += prices_[place];
  }
  for (std::size_t place = 0; demand > 0 && place < kShapes; ++place) {
    prices_[place] /= demand * static_cast<float>(std::max(supply_[place], 1));
  }
}

float NodeValues::loss(std::size_t slot, const Room& before, const Room& after) const {
  if (slot >= sites_.size() || !sites_[slot].useful) {
    return 0;
  }
  const Site& site = sites_[slot];
  const auto fall_from = [&](const Counts& had) {
    static constexpr Counts kNone{};
    return had == kNone ? 0 : price_of_fall(had, fitting_in(after, had, pods_per_unit_), prices_);
  };
  const std::span columns{before.data(), resources_.size()};
  return std::equal(columns.begin(), columns.end(), site.room.begin())
             ? fall_from(site.fitting)
             : fall_from(fitting_in(before, site.most, pods_per_unit_));
}

bool NodeValues::is_consistent() const {
  ByShape<std::int32_t> counted{};
  for (const Site& site : sites_) {
    std::ranges::transform(counted, site.fitting, counted.begin(), std::plus{});
  }
  return counted == supply_;
}

}  // namespace muster
