// The API server, the kubelets and the controllers.
#include "world.hpp"

namespace muster::testing {

void World::store(const Pod& pod) {
  truth_.pods[pod.name] = pod;
  pod_watch_.emplace_back(Object{shown(pod)});
  if (truth_.as_devices) {
    follow_claim_of(pod, false);
  }
  if (is_waiting(pod)) {
    attempts_.try_emplace(pod.name);
  } else {
    ever_bound.insert(pod.name);
    attempts_.erase(pod.name);
  }
}

void World::erase(const std::string& name) {
  if (truth_.as_devices) {
    follow_claim_of(truth_.pods.at(name), true);
  }
  publish_budget_of(truth_.pods.extract(name).mapped());
  attempts_.erase(name);
  pod_watch_.emplace_back(Removal{.uid = name});
  retry_parked(true);
}

void World::publish_budget_of(const Pod& pod) {
  if (!budget_of(pod).empty()) {
    node_watch_.emplace_back(Object{truth_.budget(budget_of(pod).str())});
  }
}

void World::create(const Pods& pods) {
  const Pod& first = pods.front();
  if (!group_of(first).empty() && !first.min_member &&
      !truth_.groups.contains(group_of(first).str())) {
    PodGroup& group = truth_.groups[group_of(first).str()] = random_pod_group(dice_, first);
    group.created = now_;
    node_watch_.emplace_back(Object{group});
  }
  for (Pod pod : pods) {
    pod.created = now_;
    store(pod);
  }
}

void World::finish(const std::string& pod) {
  Pod ended = truth_.pods.at(pod);
  ended.phase = PodPhase::Succeeded;
  store(ended);
  retry_parked(true);
}

void World::disrupt(const std::string& pod) {
  note_fault(truth_.pods.at(pod));
  terminate(pod);
}

void World::evict(const std::string& name) {
  const Pod victim = truth_.pods.at(name);
  disrupt(name);
  evictions.push_back({.victim = victim, .members_left = truth_.running_members(group_of(victim))});
}

void World::terminate(const std::string& name) {
  Pod pod = truth_.pods.at(name);
  if (pod.deletion || pod.phase == PodPhase::Succeeded) {
    return;
  }
  if (is_waiting(pod)) {
    erase(name);
  } else {
    pod.deletion = now_ + pod.grace_period;
    pod.disrupted = true;
    store(pod);
    publish_budget_of(pod);
  }
  if (recreates_victims) {
    pod.uid = pod.name = name.substr(0, name.find('+')) + "+" + std::to_string(++recreated_);
    pod.node = pod.nominated_node = {};
    pod.deletion.reset();
    pod.bound_at.reset();
    pod.started_with = 0;
    pod.started_in = {};
    pod.memory = {};
    pod.disrupted = pod.unschedulable = pod.failed_launch = false;
    create({pod});
  }
}

void World::toggle_cordon(const std::string& node) {
  Node& changed = truth_.nodes.at(node);
  changed.unschedulable = !changed.unschedulable;
  node_watch_.emplace_back(Object{shown(changed)});
  retry_parked(true);
}

void World::delete_pod_group(const std::string& name) {
  const PodGroup group = truth_.groups.extract(name).mapped();
  node_watch_.emplace_back(
      Removal{.kind = group.api == GroupApi::Volcano ? Kind::VolcanoPodGroup : Kind::PodGroup,
              .ns = group.ns,
              .name = name});
}

void World::toggle_node(const std::string& node) {
  if (auto deleted = deleted_nodes_.extract(node)) {
    node_watch_.emplace_back(Object{shown(deleted.mapped())});
    truth_.nodes.insert(std::move(deleted));
    retry_parked(true);
    return;
  }
  deleted_nodes_.insert(truth_.nodes.extract(node));
  node_watch_.emplace_back(Removal{.kind = Kind::Node, .name = node});
  for (const auto& [name, pod] : std::map{truth_.pods}) {
    if (pod.node.view() == node && holds_room(pod)) {
      disrupt(name);
      erase(name);
    }
  }
}

void World::write_binding(const BindPod& binding) {
  const auto found = truth_.pods.find(binding.pod.name);
  const bool exists = found != truth_.pods.end();
  const bool unanswered = writes_fail && dice_.one_in(8);
  const bool lands = exists && is_waiting(found->second) && !(writes_fail && dice_.one_in(6));
  being_bound_.erase(binding.pod.name);
  if (lands) {
    Pod pod = found->second;
    pod.node = binding.node;
    pod.bound_at = now_;
    pod.started_with = binding.started_with;
    pod.started_in = binding.started_in;
    pod.scale_down_marks.add(binding.marks);
    store(pod);
    retry_parked(false);
    if (!truth_.nodes.contains(pod.node.str())) {
      disrupt(pod.name);
      erase(pod.name);
    }
  } else if (exists) {
    note_fault(found->second);
  }
  const BindingResult known = lands ? BindingResult::Bound : BindingResult::Failed;
  const bool conflict = exists && !lands && !is_waiting(found->second);
  replies_.emplace_back([this, uid = binding.pod.uid,
                         result = unanswered || conflict ? BindingResult::Unknown : known] {
    core_->binding_finished(uid, result, "fault", now_);
  });
}

void World::write_eviction(const EvictPod& eviction) {
  const auto found = truth_.pods.find(eviction.pod.name);
  EvictionResult result =
      found == truth_.pods.end() ? EvictionResult::Gone : EvictionResult::Accepted;
  result = writes_fail && dice_.one_in(4) ? EvictionResult::Failed : result;
  const bool running =
      result == EvictionResult::Accepted && !found->second.deletion && holds_room(found->second);
  if (running && !budget_of(found->second).empty() &&
      truth_.budget(budget_of(found->second).str()).disruptions_allowed == 0) {
    result = EvictionResult::Failed;
  } else if (running && !eviction.dry_run) {
    evict(eviction.pod.name);
  }
  replies_.emplace_back(
      [this, eviction, result] { core_->eviction_finished(eviction, result, "fault", now_); });
}

void World::write_patch(const Action& action) {
  const bool fails = writes_fail && dice_.one_in(4);
  const auto patch = [&](const PodRef& ref, const auto& change) {
    if (const auto found = truth_.pods.find(ref.name); found != truth_.pods.end() && !fails) {
      Pod pod = found->second;
      change(pod);
      store(pod);
      if (const auto attempt = attempts_.find(ref.name); attempt != attempts_.end()) {
        attempt->second.parked &= !attempt->second.by_extender;
      }
    }
  };
  if (const auto* wake = std::get_if<WakePod>(&action)) {
    trace("wake " + wake->pod.name + " " + wake->node.str());
    patch(wake->pod, [&](Pod& pod) {
      pod.nominated_node = wake->node.empty() ? pod.nominated_node : wake->node;
    });
  } else if (const auto* clear = std::get_if<ClearNomination>(&action)) {
    patch(clear->pod, [](Pod& pod) { pod.nominated_node = {}; });
    retry_parked(true);
  } else if (const auto* gate = std::get_if<OpenGate>(&action)) {
    patch(gate->pod, [](Pod& pod) { pod.gated = false; });
  } else if (const auto* mark = std::get_if<MarkFailedLaunch>(&action)) {
    patch(mark->pod, [&](Pod& pod) { pod.failed_launch = mark->failed; });
  } else if (const auto* record = std::get_if<RecordStart>(&action)) {
    patch(record->pod, [&](Pod& pod) {
      pod.started_in = record->queue;
      pod.scale_down_marks.add(record->marks);
    });
  } else if (const auto* save = std::get_if<SaveMemory>(&action)) {
    patch(save->object, [&](Pod& pod) { pod.memory = Rare{save->memory}; });
    if (const auto group = truth_.groups.find(save->object.name);
        group != truth_.groups.end() && !fails) {
      group->second.memory = Rare{save->memory};
      node_watch_.emplace_back(Object{group->second});
    }
  } else if (const auto* status = std::get_if<WriteGroupStatus>(&action);
             status != nullptr && !fails && truth_.groups.contains(status->name.str())) {
    truth_.groups.at(status->name.str()).status = status->status;
    node_watch_.emplace_back(Object{truth_.groups.at(status->name.str())});
  } else if (const auto* claim = std::get_if<ClearClaim>(&action); claim != nullptr && !fails) {
    clear_claim(*claim);
  } else if (const auto* read = std::get_if<ReadPod>(&action)) {
    answer_read(*read, fails);
  } else if (!fails) {
    write_order(action);
  }
}

void World::answer_read(const ReadPod& read, bool fails) {
  const auto found = truth_.pods.find(read.pod.name);
  const bool gone = found == truth_.pods.end();
  const ReadResult known = gone ? ReadResult::Gone : ReadResult::Found;
  replies_.emplace_back(
      [this, uid = read.pod.uid, result = fails ? ReadResult::Failed : known,
       node = gone ? Symbol{} : found->second.node] { core_->pod_read(uid, result, node, now_); });
}

bool World::end_a_termination() {
  const auto terminating = std::ranges::find_if(truth_.pods, [&](const auto& entry) {
    return entry.second.deletion && *entry.second.deletion - 28s <= now_;
  });
  if (terminating == truth_.pods.end()) {
    return false;
  }
  erase(std::string{terminating->first});
  return true;
}

}  // namespace muster::testing
