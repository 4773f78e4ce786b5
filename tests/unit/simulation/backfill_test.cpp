#include <doctest/doctest.h>

#include "muster/model/quantity.hpp"
#include "property.hpp"
#include "world.hpp"

namespace muster::testing {
namespace {

/// A cluster in which every job has a time limit, and nobody may evict.
class TimedWorld {
 public:
  explicit TimedWorld(Dice& dice) : dice_(dice), world_(cluster(dice), settings(), dice) {}

  /// The job runs for this share of its limit.
  void submit(int percent) {
    const std::string name = "j" + std::to_string(run_times_.size());
    const Duration limit = std::chrono::seconds{dice_.roll(60, 600)};
    PodOf model{name, gpus(dice_.roll(1, 4))};
    model.limited(format_duration(limit)).queue(dice_.one_in(2) ? "q" : "").owned("Job", name);
    const int size = dice_.one_in(2) ? 1 : dice_.roll(2, 3);
    run_times_[model.controller.name] = limit * percent / 100;
    world_.create(size == 1 ? Pods{model}
                            : gang_of(model.label("quorum", std::to_string(size)), size));
  }

  /// Lets a second pass, or less if a job ends sooner.
  void tick() {
    Time next = world_.now() + 1s;
    for (const auto& [name, pod] : std::map{world_.truth().pods}) {
      const Time end =
          holds_room(pod) ? *pod.bound_at + run_times_.at(pod.controller.name) : kNever;
      if (end <= world_.now()) {
        world_.finish(name);
      } else {
        next = std::min(next, end);
      }
    }
    world_.run(next - world_.now());
  }

  /// The expected start of each pod that waits, or of each that has room kept for it.
  [[nodiscard]] std::map<std::string, Time> expected_starts(bool only_kept) const {
    std::map<std::string, Time> starts;
    for (const auto& [name, pod] : world_.truth().pods) {
      const auto view = is_waiting(pod)
                            ? views::explain(world_.core(), "default", name, world_.now())
                            : std::nullopt;
      if (view && view->wait && view->wait->expected_start && (view->reservation || !only_kept)) {
        starts[name] = *view->wait->expected_start;
      }
    }
    return starts;
  }

  void run_to_the_end() {
    while (std::ranges::any_of(world_.truth().pods,
                               [](const auto& entry) { return holds_room(entry.second); })) {
      tick();
      tick();
    }
  }

  /// Each pod started no later than expected, and at most this much earlier.
  void require_starts(const std::map<std::string, Time>& expected, Duration early) const {
    constexpr Duration kRetry = 3s;  // kube-scheduler may wait before it tries a pod again
    const auto second = [](Time time) { return std::to_string((time - kStart) / 1s); };
    bool kept = true;
    std::string text;
    for (const auto& [name, pod] : world_.truth().pods) {
      const Time start = pod.bound_at.value_or(kNever);
      const Time due = expected.contains(name) ? expected.at(name) : start;
      kept &= start - due <= kRetry && due - start <= early + kRetry;
      text += name + " " + format_resources(*pod.request) + " queue " + queue_of(pod).str() +
              " limit " + pod.time_limit->str() + " on " + pod.node.str() + " at " + second(start) +
              ", expected at " + second(due) + "\n";
    }
    world_.require(kept, text);
  }

 private:
  static Truth cluster(Dice& dice) {
    Truth truth;
    for (int count = dice.roll(2, 4); count > 0; --count) {
      const std::string name = "n" + std::to_string(count);
      truth.nodes[name] = NodeOf(name, gpus(dice.roll(4, 6)));
    }
    truth.queues["q"] = QueueOf("q").capped(dice.one_in(2) ? gpus(dice.roll(6, 12)) : Resources{});
    return truth;
  }

  static Settings settings() { return {.placement = Placement::Pack, .starvation_after = 5s}; }

  Dice& dice_;
  World world_;
  std::map<Symbol, Duration> run_times_;
};

}  // namespace

TEST_CASE("backfilled work that keeps to its limit never delays a reserved start") {
  std::size_t promises = 0;
  for_all_worlds(10, [&](Dice& dice) {
    TimedWorld world{dice};
    std::map<std::string, Time> promised;
    for (int second = 0; second < 600; ++second) {
      if (second % 30 == 0) {
        world.submit(dice.one_in(2) ? 100 : dice.roll(20, 100));
      }
      world.tick();
      if (second % 10 == 0) {
        promised.merge(world.expected_starts(true));
      }
    }
    world.run_to_the_end();
    world.require_starts(promised, 24h);
    promises += promised.size();
  });
  CHECK(promises > 20);
}

TEST_CASE(
    "if every job runs to its limit and nothing arrives, each starts when it was expected to") {
  std::size_t forecasts = 0;
  for_all_worlds(10, [&](Dice& dice) {
    TimedWorld world{dice};
    for (int second = 0; second < 40; ++second) {
      if (second % 3 == 0 && second < 36) {
        world.submit(100);
      }
      world.tick();
    }
    const std::map<std::string, Time> expected = world.expected_starts(false);
    world.run_to_the_end();
    world.require_starts(expected, 0s);
    forecasts += expected.size();
  });
  CHECK(forecasts > 50);
}

}  // namespace muster::testing
