
#include <algorithm>
#include <utility>

#include "muster/kube/log.hpp"
#include "muster/kube/source.hpp"
#include "muster/sim/in_memory.hpp"

namespace muster::kube {
namespace {

class SnapshotSource final : public Source {
 public:
  SnapshotSource(Strand& strand, codec::Snapshot snapshot)
      : strand_(strand), snapshot_(std::move(snapshot)) {}

  void start() override {
    strand_.post([this](Core& core, Time now) {
      const std::size_t count = snapshot_.objects.size();
      sim::load(core, std::move(snapshot_.objects), now);
      core.set_stored_usage(std::move(snapshot_.usage));
      standing_.synced = true;
      log::info("loaded {} objects; actions apply in memory only", count);
    });
  }

  void perform(Action action) override {
    strand_.post([action = std::move(action)](Core& core, Time now) {
      if (const auto* event = std::get_if<RecordEvent>(&action)) {
        log::info("Event {} on {}/{}: {}", event->reason, event->pod.ns.view(), event->pod.name,
                  event->message);
      }
      sim::perform_in_memory(core, action, now);
    });
  }

  void wind_down() override {}
  [[nodiscard]] bool binding() const override { return false; }
  [[nodiscard]] const Standing& standing() const override { return standing_; }
  [[nodiscard]] SourceStatistics statistics() const override { return {}; }

 private:
  Strand& strand_;
  codec::Snapshot snapshot_;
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

std::unique_ptr<Source> snapshot_source(Strand& strand, codec::Snapshot snapshot,
                                        const std::vector<GroupApi>& group_apis,
                                        const Settings& settings) {
  std::vector<Object>& objects = snapshot.objects;
  warn_if_none_is_served(objects, settings);
  const std::size_t unread = std::erase_if(objects, [&](const Object& object) {
    const auto* group = std::get_if<PodGroup>(&object);
    return group != nullptr && !is_read(group->api, group_apis);
  });
  if (unread != 0) {
    log::warning("leaving out {} PodGroups of an API that --pod-group-api does not name", unread);
  }
  return std::make_unique<SnapshotSource>(strand, std::move(snapshot));
}

}  // namespace muster::kube
