#include "muster/cache/shape_census.hpp"

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t kPodsBetweenHalvings = 10'000;
constexpr std::size_t kMostTallies = 4'096;

}  // namespace

void ShapeCensus::count(const Resources& request, const Constraints& constraints) {
  if (tallies_.size() >= kMostTallies) {
    std::erase_if(tallies_, [](const Entry& entry) { return !entry.second.placed; });
  }
  Entry& entry = *tallies_
                      .try_emplace({.request = request,
                                    .constraints = {.node_selector = constraints.node_selector,
                                                    .node_affinity = constraints.node_affinity,
                                                    .tolerations = constraints.tolerations}})
                      .first;
  ++entry.second.pods;
  if (entry.second.placed) {
    return;
  }
  const auto pods_of = [](const Entry* any) { return any == nullptr ? 0 : any->second.pods; };
  auto* rarest = std::ranges::min_element(commonest_, {}, pods_of);
  // A new shape is judged on every node, so two that are about as common must not keep swapping.
  if (entry.second.pods > pods_of(*rarest) + (pods_of(*rarest) / 4)) {
    if (*rarest != nullptr) {
      (*rarest)->second.placed = false;
    }
    *rarest = &entry;
    entry.second.placed = true;
    changed_.set(static_cast<std::size_t>(rarest - commonest_.begin()));
  }
}

void ShapeCensus::age() {
  if (++since_halving_ < kPodsBetweenHalvings) {
    return;
  }
  since_halving_ = 0;
  for (auto& [sample, tally] : tallies_) {
    tally.pods /= 2;
  }
  for (std::size_t place = 0; place < kPlaces; ++place) {
    if (commonest_[place] != nullptr && commonest_[place]->second.pods == 0) {
      commonest_[place] = nullptr;
      changed_.set(place);
    }
  }
  std::erase_if(tallies_, [](const Entry& entry) { return entry.second.pods == 0; });
}

}  // namespace muster
