#include "muster/sim/in_memory.hpp"

#include <algorithm>
#include <utility>

namespace muster::sim {
namespace {

constexpr std::size_t kObjectsABatch = 256;

class Performer {
 public:
  Performer(Core& core, Time now) : core_(core), now_(now) {}

  void operator()(const BindPod& action) const {
    const Pod* pod = core_.find_pod(action.pod.uid);
    if (pod == nullptr || pod->gated || pod->gated_by_other || !pod->node.empty()) {
      core_.binding_finished(action.pod.uid, BindingResult::Failed,
                             "the pod is gone, gated or already on a node", now_);
      return;
    }
    Pod bound = *pod;
    bound.node = action.node;
    bound.nominated_node = {};
    bound.unschedulable = false;
    bound.bound_at = now_;
    bound.started_with = action.started_with;
    bound.started_in = action.started_in;
    bound.scale_down_marks.add(action.marks);
    core_.binding_finished(action.pod.uid, BindingResult::Bound, "", now_);
    show(Object{std::move(bound)});
  }

  void operator()(const ReadPod& action) const {
    const Pod* pod = core_.find_pod(action.pod.uid);
    const Symbol node = pod == nullptr ? Symbol{} : pod->node;
    core_.pod_read(action.pod.uid, pod == nullptr ? ReadResult::Gone : ReadResult::Found, node,
                   now_);
  }

  void operator()(const EvictPod& action) const {
    const bool found = core_.find_pod(action.pod.uid) != nullptr;
    core_.eviction_finished(action, found ? EvictionResult::Accepted : EvictionResult::Gone, "",
                            now_);
    if (found && !action.dry_run) {
      release_claims(core_, action.pod.uid, now_);
      show(Removal{
          .kind = Kind::Pod, .ns = action.pod.ns, .name = action.pod.name, .uid = action.pod.uid});
    }
  }

  void operator()(const WakePod& action) const {
    if (!action.node.empty()) {
      change(core_.find_pod(action.pod.uid), [&](Pod& pod) { pod.nominated_node = action.node; });
    }
  }

  void operator()(const ClearNomination& action) const {
    change(core_.find_pod(action.pod.uid), [](Pod& pod) { pod.nominated_node = {}; });
  }

  void operator()(const OpenGate& action) const {
    change(core_.find_pod(action.pod.uid), [](Pod& pod) { pod.gated = false; });
  }

  void operator()(const MarkFailedLaunch& action) const {
    change(core_.find_pod(action.pod.uid), [&](Pod& pod) { pod.failed_launch = action.failed; });
  }

  void operator()(const RecordStart& action) const {
    change(core_.find_pod(action.pod.uid), [&](Pod& pod) {
      pod.started_in = action.queue;
      pod.scale_down_marks.add(action.marks);
    });
  }

  void operator()(const SaveMemory& action) const {
    const auto save = [&](auto& object) { object.memory = Rare{action.memory}; };
    if (action.kind == Kind::Pod) {
      change(core_.find_pod(action.object.uid), save);
    } else if (job_kind_of(action.kind) != nullptr) {
      change(core_.find_job(Symbol{action.object.uid}), save);
    } else {
      change(
          core_.find_pod_group(api_of(action.kind), action.object.ns, Symbol{action.object.name}),
          save);
    }
  }

  void operator()(const ChangeJob& action) const {
    change(core_.find_job(Symbol{action.job.uid}),
           [&](Job& job) { job = changed(std::move(job), action); });
  }

  void operator()(const UntrackPod& action) const {
    change(core_.find_pod(action.pod.uid), [&](Pod& pod) { pod.untracked = action.untracked; });
  }

  void operator()(const FailPod& action) const {
    change(core_.find_pod(action.pod.uid), [](Pod& pod) { pod.phase = PodPhase::Failed; });
  }

  void operator()(const ReadOwner& action) const { core_.owner_is_absent(action, now_); }

  /// Nothing admits pods here, so a template is as good as a pod.
  void operator()(const TryPod& action) const {
    if (const Job* job = core_.find_job(Symbol{action.job.uid})) {
      core_.pod_tried(action, Pod{*std::ranges::find(job->roles, action.role, &Role::name)->pod},
                      now_);
    }
  }

  void operator()(const ExplainGate& /*action*/) const {}
  void operator()(const WriteGroupStatus& action) const {
    change(core_.find_pod_group(action.api, action.ns, action.name),
           [&](PodGroup& group) { group.status = action.status; });
  }

  void operator()(const WriteQueueStatus& action) const {
    change(core_.find_queue(action.name), [&](Queue& queue) { queue.status = action.status; });
  }

  void operator()(const WriteReservationStatus& action) const {
    change(core_.find_reservation(action.name),
           [&](NodeReservation& reservation) { reservation.status = action.status; });
  }

  void operator()(const ClearClaim& action) const {
    change(core_.find_claim(action.ns, action.name), [](ResourceClaim& claim) {
      claim.allocation.reset();
      claim.reserved_for.clear();
    });
  }
  /// No autoscaler would answer.
  void operator()(const CreateOrderPart& /*action*/) const {}
  void operator()(const DeleteOrderPart& action) const {
    show(Removal{.kind = action.kind, .ns = action.part.ns, .name = action.part.name});
  }
  void operator()(const RecordEvent& /*action*/) const {}

  void operator()(const AnswerBind& /*action*/) const {}
  void operator()(const Note& /*action*/) const {}

 private:
  void show(Event event) const {
    std::vector<Event> events;
    events.push_back(std::move(event));
    core_.apply(std::move(events), now_);
  }

  template <typename Value, typename Edit>
  void change(const Value* current, Edit edit) const {
    if (current != nullptr) {
      Value changed = *current;
      edit(changed);
      show(Object{std::move(changed)});
    }
  }

  Core& core_;
  Time now_;
};

}  // namespace

Job changed(Job job, const ChangeJob& change) {
  using enum ChangeJob::To;
  job.stopped |= change.to == Fail;
  job.suspended = change.to == Suspend || change.to == Hold;
  job.suspended_for = job.suspended ? change.why : Symbol{};
  job.controls.hold = change.to == Hold ? Symbol{names::kHeldForOverrun} : job.controls.hold;
  return job;
}

void perform_in_memory(Core& core, const Action& action, Time now) {
  std::visit(Performer{core, now}, action);
}

void release_claims(Core& core, const std::string& uid, Time now) {
  const Pod* pod = core.find_pod(uid);
  std::vector<Event> events;
  for (const DeviceClaimRef& ref :
       pod == nullptr ? std::vector<DeviceClaimRef>{} : pod->claims->devices) {
    if (const ResourceClaim* found = core.find_claim(pod->ns, ref.claim)) {
      ResourceClaim claim = *found;
      std::erase(claim.reserved_for, Symbol{uid});
      claim.allocation = claim.reserved_for.empty() ? std::nullopt : claim.allocation;
      events.emplace_back(Object{std::move(claim)});
    }
  }
  if (!events.empty()) {
    core.apply(std::move(events), now);
  }
}

void load(Core& core, std::vector<Object> objects, Time now) {
  std::vector<Event> batch;
  for (Object& object : objects) {
    batch.emplace_back(std::move(object));
    if (batch.size() == kObjectsABatch) {
      core.apply(std::exchange(batch, {}), now);
    }
  }
  core.apply(std::move(batch), now);
  core.set_synced(now);
}

}  // namespace muster::sim
