// What is not lent, because its owner is about to need it.
#include <algorithm>

#include "backlog/asks.hpp"
#include "backlog/backlog.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/fit/pool.hpp"
#include "muster/policy/time/window_rules.hpp"

namespace muster {
namespace {

Amount used_in(const QueueState& queue, const Symbol& resource) {
  return queue.usage[resource].sum(used_at(Horizon::Later));
}

/// The queue whose limit keeps the class waiting, or else the cluster.
const QueueState* level_of(const QueueTree& queues, const EquivalenceClass& peers) {
  return peers.short_queue.value_or(Symbol{}).empty() ? &queues.cluster()
                                                      : queues.find(*peers.short_queue);
}

bool share_nodes(const Cache& cache, const Work& a, const Work& b) {
  const Pool first{cache, a.first_members()};
  const Pool second{cache, b.first_members()};
  bool shared = false;
  for_each_candidate(Overlay{cache}, *a.members.front(), Outlook::Empty, {},
                     [&](const NodeState& node) {
                       shared = first.may_use(node) && second.may_use(node);
                       return !shared;
                     });
  return shared;
}

bool has_nodes_reserved(const Cache& cache, const Account& account) {
  return std::ranges::any_of(std::views::values(cache.windows()), [&](const Window& window) {
    return window.is_open(cache.now()) && is_guest(window, account);
  });
}

/// Whether the work is in a queue, holds no room, and has not waited so long that it may pass
/// others.
bool is_yet_to_start(const Work& work) {
  return work.account->queue != nullptr && work.quorum > 0 && !work.overdue &&
         work.peers != nullptr && work.peers->key->tier == SortKey::Tier::New && !work.is_ready();
}

}  // namespace

void Backlog::count_claimant(const EquivalenceClass& peers, bool counts) {
  const EquivalenceClass::Key& key = *peers.key;
  if (const auto found = claimants_.find(key.account); !counts && found != claimants_.end() &&
                                                       found->second.erase(&peers) > 0 &&
                                                       found->second.empty()) {
    claimants_.erase(found);
  }
  const QueueState* queue = counts ? peers.head().account->queue : nullptr;
  if (queue != nullptr && (peers.short_of_room || peers.short_queue) &&
      peers.short_queue != queue->name() && peers.verdict->user.empty() &&
      !key.terms.never_preempts && is_within_share(*queue, peers.request, [&](const Symbol& name) {
        return peers.request[name];
      })) {
    claimants_[key.account].insert(&peers);
  }
}

const EquivalenceClass* Backlog::claimant_among(const Claimants& classes, const Symbol& resource,
                                                const Work& borrower) const {
  const QueueTree& queues = context_.cache.queues();
  const bool has_stood_off = borrower.retry.not_lent.elapsed(context_.now) >= kLongestStandOff;
  const auto found = std::ranges::find_if(classes, [&](const EquivalenceClass* peers) {
    context_.cache.note_effort(effort::kComparison);
    if (peers->verdict->rule == Rule::NotLent && has_stood_off) {
      return false;
    }
    const QueueState* level = level_of(queues, *peers);
    return peers->request[resource] > 0 && peers->key->terms.priority >= borrower.terms.priority &&
           peers->head().waiting_since() <= context_.now - context_.settings().starvation_after &&
           level != nullptr && level->contains(borrower.account->queue) &&
           share_nodes(context_.cache, peers->head(), borrower);
  });
  return found == classes.end() ? nullptr : *found;
}

std::optional<Refusal> Backlog::refusal_to_lend(const Work& work) const {
  const Cache& cache = context_.cache;
  const QueueState* own = work.account->queue;
  if (claimants_.empty() || !is_yet_to_start(work) || has_nodes_reserved(cache, *work.account) ||
      !would_be_on_loan(ask_of(work).quota, *work.account)) {
    return std::nullopt;
  }
  const Resources& request = work.peers->request;
  const QueueState& cluster = cache.queues().cluster();
  const Symbol group = work.group == nullptr ? Symbol{} : work.group->full_name;
  Resources owed;
  std::set<std::pair<const QueueState*, Symbol>> counted;
  for (const Claimants& classes : std::views::values(claimants_)) {
    const QueueState* queue = (*classes.begin())->head().account->queue;
    if (queue == nullptr || queue == own) {
      continue;
    }
    cache.note_effort(effort::kComparison);
    for (const auto& [name, deserved] : queue->deserved) {
      const Symbol& resource = cache.model_names().plain(name);
      const Amount unused = request[resource] > 0 ? deserved - used_in(*queue, name) : 0;
      const EquivalenceClass* owner = unused > 0 && is_accelerator(*queue, name)
                                          ? claimant_among(classes, resource, work)
                                          : nullptr;
      if (owner == nullptr || !counted.emplace(queue, name).second) {
        continue;
      }
      const QueueState* level = level_of(cache.queues(), *owner);
      owed.add(resource, std::max(unused, owner->request[resource]));
      const Amount limit = level->queue.spec.capability.find(resource).value_or(
          cluster.queue.spec.capability[resource]);
      if (used_in(*level, resource) + owed[resource] + request[resource] > limit) {
        return Refusal{.rule = Rule::NotLent, .group = group, .resource = resource};
      }
    }
  }
  return std::nullopt;
}

}  // namespace muster
