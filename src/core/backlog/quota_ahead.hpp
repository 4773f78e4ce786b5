#pragma once

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "backlog/equivalence_class.hpp"

namespace muster {

/// Adds up, along the line, what is asked of each limit that some work waits at.
class QuotaAhead {
 public:
  void watch(const EquivalenceClass& peers) {
    if (const QueueState* level = limit_of(peers)) {
      sums_[level].try_emplace(peers.verdict->resource);
    }
  }

  /// Call it for all work, in order. Gives what was ahead of this.
  Work::Ahead pass(const Work& work) {
    const EquivalenceClass& peers = *work.peers;
    const QueueState* own_limit = limit_of(peers);
    const Work::Ahead before =
        own_limit == nullptr ? Work::Ahead{} : sums_[own_limit][peers.verdict->resource].ahead;
    if (sums_.empty() || !peers.could_run() ||
        (peers.verdict && peers.verdict->rule == Rule::NeverFitsQuota)) {
      return before;
    }
    for (const QueueState* level = work.account->queue; level != nullptr; level = level->parent) {
      add(*level, work);
    }
    for (const auto& user : work.account->users) {
      add(*user, work);
    }
    return before;
  }

 private:
  struct Sum {
    Work::Ahead ahead;
    Symbol last_job;  ///< the pods of one job stand together
  };

  static const QueueState* limit_of(const EquivalenceClass& peers) {
    if (!peers.verdict ||
        (peers.verdict->rule != Rule::Quota && peers.verdict->rule != Rule::Guarantee)) {
      return nullptr;
    }
    const Account& account = *peers.head().account;
    const QueueState* level = account.queue;
    while (level != nullptr && level->name() != peers.short_queue) {
      level = level->parent;
    }
    const auto user = std::ranges::find(account.users, level, &QueueState::parent);
    return peers.verdict->user.empty() || user == account.users.end() ? level : user->get();
  }

  void add(const QueueState& level, const Work& work) {
    const auto found = sums_.find(&level);
    if (found == sums_.end() || work.members.empty()) {
      return;
    }
    const Symbol& job = work.members.front()->traits.job;
    for (auto& [resource, sum] : found->second) {
      Amount asked = 0;
      for (const PodSet& set : work.pod_sets) {
        asked += set.model().charged()[resource] * static_cast<Amount>(set.minimum);
      }
      sum.ahead.asked += asked;
      sum.ahead.jobs += asked > 0 && std::exchange(sum.last_job, job) != job ? 1 : 0;
    }
  }

  std::unordered_map<const QueueState*, std::map<Symbol, Sum>> sums_;
};

}  // namespace muster
