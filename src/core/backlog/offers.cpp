// Which classes are tried again when room or quota comes free.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <tuple>
#include <utility>

#include "backlog/asks.hpp"
#include "backlog/backlog.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/fit/fit.hpp"

namespace muster {
namespace {

/// With more freed nodes than this, a class is planned afresh.
constexpr std::size_t kMostHints = 32;

/// False only if no pod with this request could fit, whatever its other rules.
class RoomOn {
 public:
  RoomOn(const Cache& cache, const NodeState& node) : cache_(cache), slot_(node.slot) {}

  [[nodiscard]] bool is_of(const NodeState& node) const { return node.slot == slot_; }
  [[nodiscard]] bool may_hold(const Resources& request) {
    return std::ranges::all_of(request, [&](const Resources::Entry& asked) {
      const auto known = std::ranges::find(free_, asked.name, &Resources::Entry::name);
      return (known != free_.end()
                  ? known->amount
                  : free_.emplace_back(asked.name, cache_.free_room().at(slot_, asked.name))
                        .amount) >= asked.amount;
    });
  }

 private:
  const Cache& cache_;
  std::size_t slot_;
  boost::container::small_vector<Resources::Entry, 6> free_;
};

/// Whether work that holds nothing is still past the limit that stopped it.
bool is_plainly_over(const EquivalenceClass& peers, const QueueState& queue) {
  const Refusal& verdict = *peers.verdict;
  const auto& users = peers.head().account->users;
  const auto user =
      verdict.user.empty() ? users.end() : std::ranges::find(users, &queue, &QueueState::parent);
  const QueueState& level = user == users.end() ? queue : **user;
  return (verdict.rule == Rule::Quota || verdict.rule == Rule::QuotaKept) && peers.key->solo == 0 &&
         peers.key->within.empty() &&
         level.usage[verdict.resource].sum(used_at(Horizon::Now)) + verdict.request > verdict.limit;
}

bool could_use(const Overlay& as_is, const EquivalenceClass& peers, const NodeState& node) {
  const Viewpoint view{.outlook = Outlook::Plan,
                       .precedence = peers.precedence,
                       .limit = peers.key->terms.limit,
                       .in_line_since = peers.head().in_line_since()};
  return std::ranges::any_of(peers.samples, [&](const Task* sample) {
    return fit_on_any(as_is, *sample, node, view).fits();
  });
}

bool may_fit_share(const Cache& cache, const EquivalenceClass& peers) {
  const QueueState* queue = peers.head().account->queue;
  return queue != nullptr &&
         std::ranges::any_of(queue->deserved, [&](const Resources::Entry& deserved) {
           const Amount asked = peers.request[cache.model_names().plain(deserved.name)];
           return asked > 0 && queue->usage[deserved.name].sum(used_at(Horizon::Later)) + asked <=
                                   deserved.amount;
         });
}

auto standing_of(const EquivalenceClass::Key& key) {
  return std::tie(key.quorum, key.missing, key.account, key.tier, key.terms.priority,
                  key.terms.never_preempts, key.overdue, key.group, key.gated, key.guessed,
                  key.within, key.solo, key.owner_pod, key.restrained, key.floor);
}

}  // namespace

void Backlog::stir(EquivalenceClass& peers) {
  if (peers.due) {
    peers.only_rechecked = false;
  } else if (!peers.stirred_at) {
    peers.stirred_at = stirred_.size();
    stirred_.push_back(&peers);
  }
  must_promote_ = true;
}

void Backlog::unstir(EquivalenceClass& peers) {
  peers.stirred_by = {};
  if (const auto position = std::exchange(peers.stirred_at, std::nullopt)) {
    std::swap(stirred_[*position], stirred_.back());
    stirred_.pop_back();
    if (*position < stirred_.size()) {
      stirred_[*position]->stirred_at = position;
    }
  }
}

template <typename Predicate>
void Backlog::unstir_if(Predicate predicate) {
  context_.cache.note_effort(stirred_.size() * effort::kComparison);
  for (std::size_t position = stirred_.size(); position-- > 0;) {
    if (EquivalenceClass& peers = *stirred_[position]; predicate(peers)) {
      unstir(peers);
      if (peers.hints) {
        peers.hints->clear();
      }
    }
  }
}

void Backlog::unstir_weaker_than(const EquivalenceClass& refused) {
  const EquivalenceClass::Key& key = *refused.key;
  const bool lacks_quota = refused.verdict && refused.verdict->rule == Rule::QuotaKept;
  // Before a window, no limit may do better than a long one.
  if (key.solo != 0 || (!lacks_quota && (!context_.cache.windows().empty() || !key.group ||
                                         !refused.short_of_room || refused.short_queue))) {
    return;
  }
  const auto is_alike = [&](const EquivalenceClass& peers) {
    return peers.short_queue == refused.short_queue &&
           peers.short_of_room == refused.short_of_room && !peers.stirred_by.share &&
           (lacks_quota ? !peers.has_share && peers.request[refused.verdict->resource] ==
                                                  refused.request[refused.verdict->resource]
                        : peers.request == refused.request && peers.key->sets == key.sets) &&
           standing_of(*peers.key) == standing_of(key);
  };
  const EquivalenceClass* shortest = &refused;
  for (const EquivalenceClass* peers : stirred_) {
    shortest =
        peers->key->terms.limit < shortest->key->terms.limit && is_alike(*peers) ? peers : shortest;
  }
  const auto is_refused_too = [&] {
    const Decision decision = decide(context_.cache, ask_of(shortest->head()),
                                     lacks_quota ? Detail::Quota : Detail::Verdict);
    const QuotaShortage* shortage = shortage_in(decision);
    return lacks_quota
               ? shortage != nullptr && shortage->refusal.resource == refused.verdict->resource
               : shortage == nullptr && lacks_room(decision);
  };
  const Duration least = shortest != &refused && is_refused_too() ? Duration{} : key.terms.limit;
  unstir_if([&](const EquivalenceClass& peers) {
    return peers.key->terms.limit >= least && is_alike(peers);
  });
}

bool Backlog::has_quota_news(const EquivalenceClass& peers) const {
  const Cache& cache = context_.cache;
  const auto& [level, turn_is_free, share] = peers.stirred_by;
  if (share && may_fit_share(cache, peers)) {
    return true;
  }
  if (!level) {
    return false;
  }
  if (peers.verdict->rule == Rule::NotLent) {
    return !refusal_to_lend(peers.head());
  }
  const QueueState* queue =
      level->empty() ? &cache.queues().cluster() : cache.queues().find(*level);
  return queue == nullptr || (turn_is_free && queue->quota_reservations.empty()) ||
         !is_plainly_over(peers, *queue);
}

void Backlog::promote() {
  if (!std::exchange(must_promote_, false)) {
    return;
  }
  const Cache& cache = context_.cache;
  const Overlay as_is{cache};
  std::optional<RoomOn> room;  // of the last node asked about, which is nearly always the next
  const auto has_room_news = [&](const EquivalenceClass& peers, bool by_every_rule) {
    return peers.short_of_room_at && peers.hints &&
           std::ranges::any_of(*peers.hints, [&](const std::size_t slot) {
             const NodeState* node = cache.nodes().at(slot);
             return node != nullptr &&
                    (room && room->is_of(*node) ? *room : room.emplace(cache, *node))
                        .may_hold(short_of_room_[*peers.short_of_room_at].least) &&
                    (!by_every_rule || could_use(as_is, peers, *node));
           });
  };
  std::map<SortKey, EquivalenceClass*> first;
  unstir_if([&](EquivalenceClass& peers) {
    // Room that has gone to less important work can be taken back until that work starts.
    const bool has_news = has_quota_news(peers) || outranks_promised(cache, peers);
    if (!has_news && !has_room_news(peers, false)) {
      return true;
    }
    SortKey key = sort_key(peers);
    if (first.size() == promoted_at_once_ && first.rbegin()->first < key) {
      return false;
    }
    if (!has_news && !has_room_news(peers, true)) {
      return true;
    }
    first.emplace(std::move(key), &peers);
    if (first.size() > promoted_at_once_) {
      first.erase(std::prev(first.end()));
    }
    return false;
  });
  for (EquivalenceClass* peers : std::views::values(first)) {
    peers->stirred_by.share ? mark_due(*peers) : set_due(*peers);
    promoted_ += std::exchange(peers->promoted, true) ? 0U : 1U;
  }
  promoted_at_once_ = stirred_.empty() ? 1 : promoted_at_once_;
  stirred_before_ = stirred_.size();
}

void Backlog::note_served(EquivalenceClass& peers) {
  unstir(peers);
  if (!std::exchange(peers.promoted, false) || --promoted_ > 0) {
    return;
  }
  must_promote_ = true;
  // Where serving some rules out few others, more are taken each time.
  promoted_at_once_ *= stirred_.size() + promoted_at_once_ >= stirred_before_ ? 2U : 1U;
}

void Backlog::on_freed(std::span<const NodeState* const> nodes) {
  for (const NodeState* node : nodes) {
    RoomOn room{context_.cache, *node};
    if (!room.may_hold(least_request_)) {
      continue;
    }
    for (const ShortOfRoom& entry : short_of_room_) {
      if (room.may_hold(entry.least)) {
        hint(*entry.peers, *node);
      }
    }
  }
}

void Backlog::hint(EquivalenceClass& peers, const NodeState& node) {
  if (!peers.hints) {
    // It is due, and will look at every node.
    peers.only_rechecked = peers.only_rechecked && !peers.samples.empty() &&
                           !could_use(Overlay{context_.cache}, peers, node);
  } else if (peers.hints->size() == kMostHints || peers.samples.empty()) {
    mark_due(peers);
  } else if (std::ranges::count(*peers.hints, node.slot) == 0) {
    peers.hints->push_back(node.slot);
    stir(peers);
  }
}

void Backlog::on_quota_freed(const QueueState* queue, bool turn_is_free) {
  for (const QueueState* level = queue == nullptr ? &context_.cache.queues().cluster() : queue;
       level != nullptr; level = level->parent) {
    const auto parked = short_of_quota_.find(level->name());
    if (parked == short_of_quota_.end()) {
      continue;
    }
    for (EquivalenceClass* peers : parked->second) {
      if (is_by_model(peers->verdict->resource)) {
        mark_due(*peers);  // nodes that were free all along may do now
      } else if (turn_is_free || !is_plainly_over(*peers, *level)) {
        peers->stirred_by.level = level->name();
        peers->stirred_by.turn_is_free |= turn_is_free;
        stir(*peers);
      }
    }
  }
}

void Backlog::offer_what_was_kept() {
  Nodes nodes;
  for (const std::size_t slot : std::exchange(unkept_, {})) {
    if (const NodeState* node = context_.cache.nodes().at(slot)) {
      nodes.push_back(node);
    }
  }
  on_freed(nodes);
  on_quota_freed(nullptr);
}

void Backlog::on_share_freed(const Account& account) {
  const QueueState* queue = account.queue;
  const auto has_left = [&](const Resources::Entry& deserved) {
    return queue->usage[deserved.name].sum(used_at(Horizon::Later)) < deserved.amount;
  };
  if (queue == nullptr || std::ranges::none_of(queue->deserved, has_left)) {
    return;
  }
  for (const auto& entry : classes_of(account, true)) {
    EquivalenceClass& peers = *entry.second.head().peers;
    if (peers.verdict && !peers.has_share && may_fit_share(context_.cache, peers)) {
      peers.stirred_by.share = true;
      peers.due ? mark_due(peers) : stir(peers);
    }
  }
}

}  // namespace muster
