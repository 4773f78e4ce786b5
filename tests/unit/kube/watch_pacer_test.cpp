#include "muster/kube/watch_pacer.hpp"

#include <doctest/doctest.h>

#include <future>

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

struct PacedWatch {
  WatchPacer pacer;
  /// Long past, so that a pause takes no time.
  WatchPacer::Clock::time_point now = WatchPacer::Clock::now() - 1h;
  std::stop_source stop;

  void bind(int pods) {
    for (int count = 0; count < pods; ++count) {
      pacer.note(BindPod{}, now += 1ms);
    }
  }
  bool pauses() { return pacer.pause(now, stop.get_token()); }
};

TEST_CASE_FIXTURE(PacedWatch, "the watch pauses only during a long burst of Bindings") {
  bind(32);
  CHECK(!pauses());
  bind(1);
  CHECK(pauses());
  now += 249ms;
  CHECK(pauses());
  now += 1ms;
  CHECK(!pauses());
}

TEST_CASE_FIXTURE(PacedWatch, "after a write that needs news, the burst must begin again") {
  for (const Action& action : std::vector<Action>{WakePod{}, OpenGate{}, ReadPod{}, EvictPod{},
                                                  EvictPod{.dry_run = true}}) {
    bind(33);
    pacer.note(action, now);
    bind(32);
    CHECK(!pauses());
  }
}

TEST_CASE_FIXTURE(PacedWatch, "statuses and Events do not end the burst") {
  bind(33);
  for (const Action& action :
       std::vector<Action>{WriteQueueStatus{}, WriteGroupStatus{}, RecordEvent{}}) {
    pacer.note(action, now);
    CHECK(pauses());
  }
}

TEST_CASE_FIXTURE(PacedWatch, "the dry run of an eviction ends a pause that has begun") {
  now = WatchPacer::Clock::now() + 1h;
  bind(33);
  auto paused = std::async(std::launch::async, [&] { return pauses(); });
  CHECK(paused.wait_for(100ms) == std::future_status::timeout);
  pacer.note(EvictPod{.dry_run = true}, now);
  CHECK(paused.wait_for(30s) == std::future_status::ready);
  stop.request_stop();
  CHECK(!paused.get());
}

}  // namespace
}  // namespace muster::kube
