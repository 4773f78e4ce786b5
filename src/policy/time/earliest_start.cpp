#include "muster/policy/time/earliest_start.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "muster/cache/effort.hpp"
#include "muster/cache/workloads/pod_set.hpp"

namespace muster {
namespace {

/// Counts how many of a gang's members the nodes could hold at most. It is brought up to date one
/// node at a time, so that the gang need not be planned each time that a pod ends.
class Headcount {
 public:
  Headcount(const Overlay& nodes, const Ask& ask) : nodes_(nodes), ask_(ask) {
    constexpr std::size_t kMostShapes = 8;
    for (const NodeState* node : ask.scope.nodes) {
      in_scope_.resize(nodes.cache().nodes().extent());
      in_scope_[node->slot] = true;
    }
    for (const auto& [alike, minimum] : ask.pod_sets) {
      if (shapes_.size() == kMostShapes) {
        uncounted_ += std::ssize(alike);
        continue;
      }
      Counted& shape =
          shapes_.emplace_back(Counted{.sample = alike.front(), .members = std::ssize(alike)});
      for_each_candidate(nodes, *shape.sample, Outlook::Plan, ask.scope,
                         [&](const NodeState& node) {
                           recount(shape, node);
                           return shape.total < shape.members;
                         });
    }
  }

  void note_freed(const NodeState& node) {
    if (ask_.scope.kind == Scope::Kind::Anywhere || (!in_scope_.empty() && in_scope_[node.slot])) {
      for (Counted& shape : shapes_) {
        recount(shape, node);
      }
    }
  }

  [[nodiscard]] bool may_hold_quorum() const {
    Amount members = uncounted_;
    for (const Counted& shape : shapes_) {
      members += std::min(shape.total, shape.members);
    }
    return members >= static_cast<Amount>(ask_.quorum);
  }

 private:
  struct Counted {
    const Task* sample = nullptr;
    Amount members = 0;
    Amount total = 0;
    boost::unordered_flat_map<const NodeState*, Amount> by_node;
  };

  void recount(Counted& shape, const NodeState& node) const {
    const Viewpoint view = ask_.view(Outlook::Plan);
    if (fit_on_any(nodes_, *shape.sample, node, view).may_fit()) {
      const Amount copies = copies_on(nodes_, *shape.sample, node, view, shape.members);
      shape.total += copies - std::exchange(shape.by_node[&node], copies);
    }
  }

  const Overlay& nodes_;
  const Ask& ask_;
  std::vector<bool> in_scope_;
  std::vector<Counted> shapes_;
  Amount uncounted_ = 0;
};

}  // namespace

EarliestStart earliest_start(const Timeline& from, Ask ask, Detail detail, Time before) {
  const Cache& cache = from.cache();
  const std::size_t last_effort =
      cache.effort() + effort::kSearch + (ask.members.size() * 4 * effort::kChange);
  Timeline future = from.branch();
  ask.future = &future;
  ask.outlook = Outlook::Plan;
  ask.any_part = false;
  ask.freed = nullptr;
  ask.calls_off_evictions = false;

  future.keep_nodes(ask.members, {}, {});
  std::optional<Headcount> headcount;
  if (detail != Detail::Quota) {
    headcount.emplace(future.nodes(), ask);
  }
  for (Time time = from.now(); time < before; time = future.next_end()) {
    if (cache.effort() > last_effort) {
      return {.cut_off = true};
    }
    for (const NodeState* node : future.advance_to(time)) {
      if (headcount) {
        headcount->note_freed(*node);
      }
    }
    if (headcount && !headcount->may_hold_quorum()) {
      continue;
    }
    cache.note_effort(effort::kChange);
    Decision decision = decide(cache, ask, detail);
    if (fits(decision)) {
      return {.time = time, .assignments = std::move(std::get<Fits>(decision).assignments)};
    }
    if (const QuotaShortage* lack = shortage_in(decision);
        lack != nullptr && !future.follows(*lack->level)) {
      return earliest_start(Timeline{cache, *lack->level}, std::move(ask), detail, before);
    }
  }
  return {};
}

}  // namespace muster
