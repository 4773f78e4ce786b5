// kube-scheduler, as far as an extender can tell. It retries a refused pod only for the events that
// the real one does, so a wake that the core misses leaves a pod waiting.
#include "world.hpp"

namespace muster::testing {

void World::retry_parked(bool all) {
  for (auto& [name, attempt] : attempts_) {
    attempt.parked &= !all && !attempt.by_extender;
  }
}

bool World::schedule_one() {
  const Pod* next = nullptr;
  for (const auto& [name, attempt] : attempts_) {
    const Pod& pod = truth_.pods.at(name);
    const bool ready = scheduler_runs && !attempt.parked && attempt.assumed.empty() &&
                       attempt.not_before <= now_ && !pod.gated;
    next = ready && (next == nullptr || pod.priority > next->priority) ? &pod : next;
  }
  if (next != nullptr) {
    try_pod(Pod{*next});
  }
  return next != nullptr;
}

bool World::has_room(const Pod& pod, const Node& node, std::int32_t ignored_below) const {
  Resources used;
  for (const auto& [name, other] : truth_.pods) {
    const auto attempt = attempts_.find(name);
    const bool assumed = attempt != attempts_.end() && attempt->second.assumed == node.name;
    const bool nominated = attempt != attempts_.end() && attempt->second.assumed.empty() &&
                           other.nominated_node == node.name && other.priority >= pod.priority;
    const bool there = assumed || (other.node == node.name && holds_room(other));
    if (name != pod.name && (nominated || (there && other.priority >= ignored_below))) {
      used += *other.request;
    }
  }
  return covers(node.allocatable - used, *shown(pod).request) && has_devices(pod, node);
}

void World::try_pod(const Pod& pod) {
  // With faults it sometimes offers full nodes, or only some, so that the core's own checks matter.
  const bool careless = writes_fail && dice_.one_in(3);
  std::vector<std::string_view> offered;
  for (const auto& [name, node] : truth_.nodes) {
    if (!node.unschedulable && matches(pod.constraints->node_selector, node.labels) &&
        (careless ? !dice_.one_in(3) && has_devices(pod, node) : has_room(pod, node, 0))) {
      offered.emplace_back(name);
    }
  }
  FilterAnswer answer;
  if (const auto nominated = std::ranges::find(offered, pod.nominated_node.view());
      nominated != offered.end()) {
    answer = core_->filter(shown(pod), {nominated, 1}, Mode::Real, now_);
    offered = answer.passed.empty() ? offered : std::vector{*nominated};
  }
  if (answer.passed.empty() && !offered.empty()) {
    answer = core_->filter(shown(pod), offered, Mode::Real, now_);
  }
  collect_actions();

  trace("filter " + pod.name + ": " + std::to_string(answer.passed.size()) + " of " +
        std::to_string(offered.size()) + " " +
        (answer.reasons.empty() ? "" : answer.reasons.front()));
  Attempt& attempt = attempts_.at(pod.name);
  if (answer.passed.empty()) {
    attempt = {.not_before = now_ + (careless ? 1s : 0s),
               .parked = !careless,
               .by_extender = !offered.empty()};
    try_preemption(pod);
    return;
  }
  const std::string node{
      offered[dice_.one_in(4) ? dice_.pick(answer.passed) : answer.passed.front()]};
  attempt = {.assumed = Symbol{node}};
  allocate(pod, truth_.nodes.at(node));
  calls_[++last_call_] = pod.name;
  replies_.emplace_back(
      [this, call = last_call_, request = BindRequest{.pod = ref_of(pod), .node = node}] {
        core_->bind(call, request, Mode::Real, now_);
      });
}

void World::try_preemption(const Pod& pod) {
  std::vector<Victims> candidates;
  for (const auto& [name, node] : truth_.nodes) {
    if (!node.unschedulable && matches(pod.constraints->node_selector, node.labels) &&
        !has_room(pod, node, 0) && has_room(pod, node, pod.priority)) {
      candidates.push_back({.node = name});
    }
  }
  Pod updated = pod;
  updated.unschedulable = true;
  updated.nominated_node = candidates.empty() ? Symbol{} : pod.nominated_node;
  const PreemptAnswer answer = candidates.empty()
                                   ? PreemptAnswer{}
                                   : core_->preempt(shown(pod), candidates, Mode::Real, now_);
  for (const Victims& victims : answer.nodes) {
    require(!victims.uids.empty(), "the preempt verb named a node and no victim");
    updated.nominated_node = Symbol{victims.node};
    for (const std::string& uid : victims.uids) {
      if (const auto victim = truth_.pods.find(uid);
          victim != truth_.pods.end() && !victim->second.deletion) {
        require(victim->second.node.view() == victims.node, "a victim is on another node");
        evict(uid);
      }
    }
  }
  if (updated != pod) {
    store(updated);
  }
  if (updated.nominated_node != pod.nominated_node && !pod.nominated_node.empty()) {
    retry_parked(true);
  }
}

void World::bind_answered(CallId call, const std::string& error) {
  const auto open = calls_.extract(call);
  const auto attempt = open.empty() ? attempts_.end() : attempts_.find(open.mapped());
  if (attempt == attempts_.end()) {
    return;
  }
  require(!error.empty(),
          "bind reported success for pod " + attempt->first + ", which has no node");
  attempt->second = {.not_before = now_ + 1s};
  unreserve_claim(attempt->first);
  Pod pod = truth_.pods.at(attempt->first);
  pod.nominated_node = {};
  store(pod);
  retry_parked(true);
}

}  // namespace muster::testing
