#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>

#include "muster/policy/fit/fit.hpp"
#include "muster/policy/ratio.hpp"

namespace muster {

/// The keys by which a node ranks for a pod.
struct Rank {
  const NodeState* node = nullptr;
  /// How many such pods the node's free room would hold, by its tightest resource.
  Ratio room = Ratio::infinite();
  const Symbol* tightest = nullptr;  ///< null for a pod that requests nothing
  std::int32_t soft_taints = 0;      ///< see `soft_taints_against`
  float preference = 0;  ///< it depends on the other nodes too, so `Preferences::weigh` sets it
  std::int32_t closeness = 0;  ///< see `Unit::closeness_of`
  // Only for `Auto`. The last two are zero for a pod with no accelerator.
  std::optional<float> loss;  ///< see `NodeValues`
  float accelerators = 0;     ///< that are free, of those that the pod requests
  float cpu = 0;
  std::int32_t jobs = 0;
  std::int32_t pods = 0;
  bool is_reserved = false;  ///< a Reservation keeps it for the pod's queue now
  bool holds_app = false;    ///< the pod is `exclusive: app`, and its application is here already
};

/// Ranks nodes for one pod. With `Outlook::Empty`, the best node is the one that is nearest to
/// fitting the pod. It is valid until the cache changes.
class Ranker {
 public:
  Ranker(const Overlay& overlay, const Task& task, Outlook outlook);

  [[nodiscard]] Rank rank(const NodeState& node) const;

 private:
  /// What the pod asks of one of `NodeValues::resources`.
  struct Column {
    Amount asked = 0;
    bool is_cpu_key = false;
    bool is_accelerator_key = false;
  };

  void add_auto_keys(Rank& rank, const FreeRoom& free) const;

  const Overlay& overlay_;
  const Task& task_;
  Outlook outlook_;
  Viewpoint view_;
  Placement placement_;
  const Unit* unit_;
  const Symbol& pods_ = pods_resource();
  const NodeValues* values_ = nullptr;
  boost::container::static_vector<Column, NodeValues::kMostResources> columns_;
};

inline Rank rank_of(const Overlay& overlay, const Task& task, const NodeState& node,
                    Outlook outlook) {
  return Ranker{overlay, task, outlook}.rank(node);
}

/// Puts the best node first. No two nodes tie.
struct RankOrder {
  Placement placement = Placement::Spread;
  bool operator()(const Rank& a, const Rank& b) const;
};

/// `Auto` is `Spread` in a cluster with no accelerators.
Placement placement_of(const Task& task, const Cache& cache);
/// Whether kube-scheduler would score nodes for a wish of this pod, and so must see them all.
bool has_scored_preference(const Task& task, const Cache& cache);

/// How many of its best nodes filter passes for the pod. kube-scheduler's scores choose among them.
std::size_t nodes_to_pass(const Task& task, const Cache& cache);

/// Whether kube-scheduler may choose this node over the best one. With `Auto` it may not choose one
/// that strands more accelerators, and never one that is further from the pod's gang.
bool may_stand_in(const Rank& best, const Rank& other, const Cache& cache);

}  // namespace muster
