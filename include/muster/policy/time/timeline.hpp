#pragma once

#include <map>
#include <memory>

#include "muster/policy/ask.hpp"
#include "muster/policy/fit/placing.hpp"

namespace muster {

/// The cluster at a later time, if every job runs to its limit. `decide` answers for that time when
/// an ask names the timeline. Nothing here changes the cache, and the cache must not change while a
/// timeline is in use.
class Timeline {
 public:
  /// It begins at the present.
  explicit Timeline(const Cache& cache);
  /// The same, but jobs outside that queue may run on. It is for questions about the queue's quota,
  /// which then need not read the rest of the cluster.
  Timeline(const Cache& cache, const QueueState& level);
  /// A timeline that goes on from this one, which must not change while that is in use.
  [[nodiscard]] Timeline branch() const;

  [[nodiscard]] const Cache& cache() const { return nodes_.cache(); }
  [[nodiscard]] Time now() const { return nodes_.now(); }
  [[nodiscard]] const Overlay& nodes() const { return nodes_; }
  /// How much less each queue uses than it does at present.
  [[nodiscard]] const ResourcesByQueue& relief() const { return relief_; }
  /// Null while the queues' own quota reservations hold.
  [[nodiscard]] const KeptQuota* kept_quota() const {
    return kept_quota_ ? &*kept_quota_ : nullptr;
  }

  /// Whether every job that counts in this queue ends in its time.
  [[nodiscard]] bool follows(const QueueState& level) const;
  /// `kNever` if nothing more ends.
  [[nodiscard]] Time next_end() const;
  /// How much of the resource the queue gets back from now until `time`. It may count too little.
  [[nodiscard]] Amount released_by(const QueueState& level, const Symbol& resource,
                                   Time time) const;

  /// Ends the pods and windows whose time has come by then, and returns their nodes.
  Nodes advance_to(Time time);
  /// Ends a running pod now. The timeline must not be advanced after that.
  void end(const Task& task);
  /// Starts the ask's pods now.
  void start(const Ask& ask, const Assignments& assignments);
  /// Has room kept for the members on these nodes, in place of what is kept for them.
  void keep_nodes(const Members& members, const Assignments& assignments, Keep keep);
  void set_kept_quota(KeptQuota kept) { kept_quota_ = std::move(kept); }

 private:
  class PodEnds;
  /// Pods that the timeline has started.
  struct Started {
    Assignments assignments;
    const Account* account = nullptr;
    Resources quota;
  };

  Timeline(Overlay nodes, std::shared_ptr<PodEnds> ends)
      : nodes_(std::move(nodes)), ends_(std::move(ends)) {}
  void relieve(const Account& account, const NodeState* node, const Resources& amounts, int sign);

  Overlay nodes_;
  std::shared_ptr<PodEnds> ends_;
  std::size_t ended_ = 0;  ///< how many of `ends_`
  std::multimap<Time, std::shared_ptr<const Started>> started_;
  ResourcesByQueue relief_;
  std::optional<KeptQuota> kept_quota_;
};

}  // namespace muster
