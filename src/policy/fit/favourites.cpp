#include "favourites.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/model/names.hpp"

namespace muster {

Favourites::Favourites(const Overlay& overlay, const Task& sample, const PlacingTerms& terms,
                       Placement placement, const std::vector<Rank>& choice)
    : overlay_(overlay),
      view_(terms.view),
      order_{placement},
      preferences_(overlay, sample, terms.view.outlook, choice) {
  const Symbol hostname{names::kHostname};
  auto [keys, apart] = kin_keys_of(overlay.cache(), sample.pod);
  keys.insert(keys.end(), apart.begin(), apart.end());
  // By hostname a member changes only its own node, which then moves on to `Peers::fuller`.
  const bool by_host = std::erase(keys, hostname) > 0;
  for (const SpreadRule& rule : sample.pod.constraints->domain_rules->spread) {
    keys.push_back(rule.term.topology_key);
  }
  using Key = std::tuple<Liking, bool, std::vector<std::optional<Symbol>>>;
  std::map<Key, std::size_t> positions;
  overlay.cache().note_effort(choice.size() * effort::kNode);
  for (const Rank& rank : choice) {
    const Labels& labels = rank.node->node.labels;
    std::vector<std::optional<Symbol>> domains;
    for (const Symbol& key : keys) {
      const Symbol* domain = find_label(labels, key);
      domains.push_back(domain == nullptr ? std::nullopt : std::optional{*domain});
    }
    const auto [entry, added] = positions.try_emplace(
        Key{preferences_.of(*rank.node), by_host && find_label(labels, hostname) != nullptr,
            std::move(domains)},
        peers_.size());
    (added ? peers_.emplace_back() : peers_[entry->second]).heap.push_back(rank);
  }
  for (Peers& peers : peers_) {
    std::ranges::make_heap(peers.heap, worse());
  }
}

Fit Favourites::fit_of(const Task& member, const Rank& rank) const {
  return fit_on_offered(overlay_, member, *rank.node, view_);
}

void Favourites::drop_best(Peers& peers) const {
  std::ranges::pop_heap(peers.heap, worse());
  peers.heap.pop_back();
}

const NodeState* Favourites::best_for(const Task& member) {
  std::vector<Rank> fronts;
  std::vector<std::size_t> position_by_front;
  for (std::size_t position = 0; position < peers_.size(); ++position) {
    if (!peers_[position].heap.empty()) {
      fronts.push_back(peers_[position].heap.front());
      position_by_front.push_back(position);
    }
  }
  preferences_.weigh(fronts);
  std::vector<std::size_t> untried(fronts.size());
  std::iota(untried.begin(), untried.end(), 0);
  const auto front_at = [&](std::size_t index) -> const Rank& { return fronts[index]; };
  std::ranges::make_heap(untried, worse(), front_at);
  while (!untried.empty()) {
    std::ranges::pop_heap(untried, worse(), front_at);
    Rank& front = fronts[untried.back()];
    chosen_ = position_by_front[untried.back()];
    const Fit fit = fit_of(member, front);
    if (fit.fits()) {
      return front.node;
    }
    Peers& peers = peers_[chosen_];
    if (!stays_in_choice(fit)) {
      drop_best(peers);
    }
    if (stays_in_choice(fit) || peers.heap.empty()) {
      untried.pop_back();
    } else {
      const float preference = front.preference;
      front = peers.heap.front();
      front.preference = preference;
      std::ranges::push_heap(untried, worse(), front_at);
    }
  }
  return nullptr;
}

void Favourites::note_placed(const Task& member) {
  const NodeState& node = *peers_[chosen_].heap.front().node;
  drop_best(peers_[chosen_]);
  preferences_.add(member.pod, node);
  const Rank rank = rank_of(overlay_, member, node, view_.outlook);
  if (!stays_in_choice(fit_of(member, rank))) {
    return;
  }
  if (!peers_[chosen_].fuller) {
    peers_[chosen_].fuller = peers_.size();
    peers_.emplace_back();
  }
  std::vector<Rank>& heap = peers_[*peers_[chosen_].fuller].heap;
  heap.push_back(rank);
  std::ranges::push_heap(heap, worse());
}

}  // namespace muster
