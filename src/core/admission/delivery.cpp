#include "admission/delivery.hpp"

#include <algorithm>

#include "muster/policy/fit/fit.hpp"

namespace muster {

std::int32_t pickiness_of(const OrderPlan& plan) {
  std::ptrdiff_t most = 0;
  for (const OrderPlan::Set& set : plan.sets) {
    const Constraints& constraints = *set.pod.constraints;
    const bool has_terms = constraints.node_affinity && !constraints.node_affinity->empty();
    const auto narrows = [](const Requirement& test) {
      return test.op == Operator::In || test.op == Operator::Exists;
    };
    most = std::max(most, std::ssize(constraints.node_selector) +
                              (has_terms ? std::ranges::count_if(
                                               constraints.node_affinity->front().labels, narrows)
                                         : 0));
  }
  return static_cast<std::int32_t>(most);
}

Delivery::Delivery(const Cache& cache, Ask ask, const OrderPlan& plan, Time made, bool granted)
    : cache_(&cache),
      ask_(std::move(ask)),
      plan_(&plan),
      made_(made),
      granted_(granted),
      sets_(ordered_sets_of(cache, ask_)) {
  for (std::size_t place = 0; place < std::min(sets_.size(), plan.sets.size()); ++place) {
    wanted_.push_back(plan.sets[place].count);
  }
}

Nodes Delivery::take_ordered() {
  Nodes nodes;
  take(true, true, nodes);
  if (granted_) {
    take(false, true, nodes);
  }
  return nodes;
}

Nodes Delivery::take_strays() {
  Nodes nodes;
  take(true, false, nodes);
  return nodes;
}

void Delivery::take(bool is_new, bool must_match, Nodes& nodes) {
  const Overlay overlay = without(*cache_, ask_.members);
  const Viewpoint view = ask_.view(Outlook::Plan);
  for (std::size_t place = 0; place < wanted_.size(); ++place) {
    const Task& task = sets_[place].model();
    Amount& wanted = wanted_[place];
    cache_->nodes().for_each([&](const NodeState& node) {
      const bool counts = wanted > 0 && node.earmark.job.empty() &&
                          (node.node.created >= made_) == is_new &&
                          (!must_match || selects(*plan_->sets[place].pod.constraints, node.node));
      if (counts && seeming_copies(task, node) > 0 &&
          fit_on_any(overlay, task, node, view).fits()) {
        nodes.push_back(&node);
        wanted -= copies_on(overlay, task, node, view, wanted);
      }
    });
  }
}

}  // namespace muster
