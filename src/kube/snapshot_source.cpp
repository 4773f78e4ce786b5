
#include <algorithm>
#include <utility>

#include "muster/kube/log.hpp"
#include "muster/kube/source.hpp"

namespace muster::kube {
namespace {

constexpr std::size_t kObjectsABatch = 256;

/// Does to the core's objects what the API server would, and shows the core the result.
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
  void operator()(const ExplainGate& /*action*/) const {}
  void operator()(const WriteGroupStatus& action) const {
    change(core_.find_pod_group(action.api, action.ns, action.name),
           [&](PodGroup& group) { group.status = action.status; });
  }

  void operator()(const WriteQueueStatus& action) const {
    change(core_.find_queue(action.name), [&](Queue& queue) { queue.status = action.status; });
  }

  void operator()(const RecordEvent& action) const {
    log::info("Event {} on {}/{}: {}", action.reason, action.pod.ns.view(), action.pod.name,
              action.message);
  }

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

class SnapshotSource final : public Source {
 public:
  SnapshotSource(Strand& strand, std::vector<Object> objects)
      : strand_(strand), objects_(std::move(objects)) {}

  void start() override {
    strand_.post([this](Core& core, Time now) {
      std::vector<Object> objects = std::move(objects_);
      std::vector<Event> slice;
      for (Object& object : objects) {
        slice.emplace_back(std::move(object));
        if (slice.size() == kObjectsABatch) {
          core.apply(std::exchange(slice, {}), now);
        }
      }
      core.apply(std::move(slice), now);
      core.set_synced(now);
      standing_.synced = true;
      log::info("loaded {} objects; actions apply in memory only", objects.size());
    });
  }

  void perform(Action action) override {
    strand_.post([action = std::move(action)](Core& core, Time now) {
      std::visit(Performer{core, now}, action);
    });
  }

  void wind_down() override {}
  [[nodiscard]] bool binding() const override { return false; }
  [[nodiscard]] const Standing& standing() const override { return standing_; }
  [[nodiscard]] SourceStatistics statistics() const override { return {}; }

 private:
  Strand& strand_;
  std::vector<Object> objects_;
  Standing standing_;
};

void warn_if_none_is_served(const std::vector<Object>& objects, const Settings& settings) {
  const Pod* unserved = nullptr;
  for (const Object& object : objects) {
    const auto* pod = std::get_if<Pod>(&object);
    if (pod != nullptr && pod->node.empty() && pod->phase == PodPhase::Pending) {
      if (std::ranges::count(settings.schedulers, pod->scheduler) > 0) {
        return;
      }
      unserved = pod;
    }
  }
  if (unserved != nullptr) {
    log::warning("no pending pod names a scheduler that is served; add --scheduler-name {}",
                 unserved->scheduler.view());
  }
}

}  // namespace

std::unique_ptr<Source> snapshot_source(Strand& strand, std::vector<Object> objects,
                                        const std::vector<GroupApi>& group_apis,
                                        const Settings& settings) {
  warn_if_none_is_served(objects, settings);
  const std::size_t unread = std::erase_if(objects, [&](const Object& object) {
    const auto* group = std::get_if<PodGroup>(&object);
    return group != nullptr && std::ranges::find(group_apis, group->api) == group_apis.end();
  });
  if (unread != 0) {
    log::warning("leaving out {} PodGroups of an API that --pod-group-api does not name", unread);
  }
  return std::make_unique<SnapshotSource>(strand, std::move(objects));
}

}  // namespace muster::kube
