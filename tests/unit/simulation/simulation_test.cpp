#include "property.hpp"
#include "world.hpp"

namespace muster::testing {
namespace {

void do_mischief(World& world, Dice& dice) {
  const Truth& truth = world.truth();
  const Pod pod = dice.pick(truth.pods).second;
  const int choice = dice.roll(1, 14);
  if (choice <= 5 && holds_room(pod) && !pod.deletion) {
    world.finish(pod.name);
  } else if (choice == 6 || choice == 7) {
    world.disrupt(pod.name);
  } else if (choice == 8) {
    world.toggle_cordon(dice.pick(truth.nodes).first);
  } else if (choice == 9) {
    world.restart();
  } else if (choice == 10) {
    world.relist();
  } else if (choice == 11) {
    world.change_leader();
  } else if (choice == 12 && truth.nodes.size() > 1) {
    const std::string node = dice.pick(truth.nodes).first;
    world.toggle_node(node);
    for (int steps = dice.roll(0, 20); steps > 0; --steps) {
      world.step();
    }
    if (dice.one_in(2)) {
      world.toggle_node(node);
    }
  } else {
    world.hang_up();
  }
}

/// Each waiting lone pod, and each complete group that has not started.
std::vector<Pods> new_work(const Truth& truth) {
  std::map<Symbol, Pods> work;
  for (const auto& [name, pod] : truth.pods) {
    const Symbol group = group_of(pod);
    if (is_waiting(pod) && group.empty()) {
      work[Symbol{name}] = {pod};
    } else if (is_waiting(pod) && truth.running_members(group) == 0 &&
               std::ssize(truth.waiting_members(group)) == quorum_of(pod)) {
      work[group] = truth.waiting_members(group);
    }
  }
  std::vector<Pods> all;
  all.reserve(work.size());
  for (const auto& [name, pods] : work) {
    all.push_back(pods);
  }
  return all;
}

void run_until_terminations_end(World& world) {
  world.run(10s);
  for (int laps = 0; laps < 200 && world.truth().has_terminating(); ++laps) {
    world.run(10s);
  }
  world.run(10s);
}

/// A group below its minimum holds quota that the truth does not show, so such groups end first.
void end_partial_groups(World& world) {
  for (bool any = true; any; run_until_terminations_end(world)) {
    any = false;
    for (const auto& [name, pod] : std::map{world.truth().pods}) {
      if (holds_room(pod) && !pod.deletion && !group_of(pod).empty() &&
          (name.find('+') != std::string::npos ||
           world.truth().running_members(group_of(pod)) != quorum_of(pod))) {
        world.finish(name);
        any = true;
      }
    }
  }
}

void require_no_work_fits(World& world) {
  // A PodGroup that waits for its pods holds quota too.
  for (const auto& [name, group] : std::map{world.truth().groups}) {
    if (world.truth().running_members(group.name) == 0 &&
        std::ssize(world.truth().waiting_members(group.name)) < group.spec.min_member) {
      world.delete_pod_group(name);
      end_partial_groups(world);
    }
  }
  for (const Pods& work : new_work(world.truth())) {
    world.require(!world.truth().has_place_for(work), work.front().name + " fits, and still waits");
  }
}

void require_evictions_stop(World& world) {
  std::size_t evicted = 0;
  // A chain of evictions takes as long as its victims take to stop.
  for (int laps = 0; laps < 12 && (laps < 3 || evicted < world.evictions.size()); ++laps) {
    evicted = world.evictions.size();
    world.run(world.truth().has_terminating() ? kLongGrace + 1min : 2min);
  }
  std::string later;
  for (const auto& [victim, grounds, members_left] : std::span{world.evictions}.subspan(evicted)) {
    later += "\n" + victim.name + " on " + victim.node.str() + ": " + grounds;
  }
  world.require(later.empty(), "evictions do not stop:" + later.substr(0, 1'000));
}

/// A victim with the rest of its group, if that went whole; else alone.
Pods unit_of(const Pod& victim, const Truth& before, const Truth& after) {
  Pods unit;
  const Symbol group = group_of(victim);
  for (const auto& [name, pod] : before.pods) {
    if (name == victim.name ||
        (!group.empty() && group_of(pod) == group && after.running_members(group) == 0)) {
      unit.push_back(pod);
    }
  }
  return unit;
}

void judge_evictions(const Truth& before, const World& world, const Pods& newcomers) {
  Truth cleared = before;
  for (const World::Eviction& eviction : world.evictions) {
    cleared.pods.erase(eviction.victim.name);
  }
  for (const auto& [victim, grounds, members_left] : world.evictions) {
    world.require(grounds.find(" default/new") != std::string::npos,
                  "no Event names the beneficiary of " + victim.name);
    world.require(world.ever_bound.contains(newcomers.front().name),
                  victim.name + " was evicted for nothing");
    const Symbol group = group_of(victim);
    const int left = group.empty() ? 0 : cleared.running_members(group);
    world.require(left == 0 || left >= quorum_of(victim),
                  "group " + group.str() + " is left below its minimum");

    Truth spared = cleared;
    for (const Pod& pod : unit_of(victim, before, cleared)) {
      spared.pods[pod.name] = pod;
    }
    // A group that goes on keeps its quorum's quota, which the truth does not show.
    world.require(
        left > 0 || !spared.has_place_for(newcomers),
        victim.name + " could have been spared, from:" + before.text() + "\nThe end was:");

    if (const Symbol queue = queue_of(victim);
        !queue.empty() && queue != queue_of(newcomers.front()) && !victim.time_limit) {
      const QueueSpec& spec = before.queues.at(queue.str()).spec;
      const Amount with_it = spared.used_in(queue)[gpu()];
      // A queue that does not use up its GPU guarantee can still have borrowed processors.
      const Resources used = before.used_in(queue);
      const auto cpu_share = spec.deserved.find(cpu_resource());
      const bool borrowed_cpu =
          used[gpu()] < spec.guarantee[gpu()] && cpu_share && used[cpu_resource()] > *cpu_share;
      world.require(borrowed_cpu || with_it > spec.guarantee[gpu()],
                    victim.name + " was within the guarantee of queue " + queue.str() +
                        ", from:" + before.text() + "\nThe end was:");
    }
  }
}

}  // namespace

TEST_CASE(
    "under any order of messages and faults the rules hold, and then all work that fits is "
    "placed") {
  bool as_devices = false;
  bool has_autoscaler = false;
  SUBCASE("with GPUs as an extended resource") {}
  SUBCASE("with GPUs as DRA devices") { as_devices = true; }
  SUBCASE("beside an autoscaler") { has_autoscaler = true; }
  int order_parts = 0;
  for_all_worlds(12, [&](Dice& dice) {
    Settings settings;
    const bool starves = dice.one_in(2);
    settings.starvation_after = starves ? 5s : 24h;
    settings.group_timeout = 10s;
    Truth cluster = random_cluster(dice);
    cluster.as_devices = as_devices;
    cluster.has_autoscaler = has_autoscaler;
    World world{cluster, settings, dice};
    world.writes_fail = true;
    for (int step = 0; step < 500; ++step) {
      if (step % 40 == 0) {
        world.create(random_work(dice, "w" + std::to_string(step)));
      } else if (dice.one_in(15)) {
        do_mischief(world, dice);
      }
      world.step();
    }
    require_evictions_stop(world);
    if (!starves) {
      end_partial_groups(world);
      require_no_work_fits(world);
    }
    // As running work ends, all that fits an empty cluster gets its turn.
    for (bool any = true; any;) {
      any = false;
      for (const auto& [name, pod] : std::map{world.truth().pods}) {
        any |= holds_room(pod);
        if (holds_room(pod) && !pod.deletion) {
          world.finish(name);
        }
      }
      world.run(10s);
    }
    require_no_work_fits(world);
    world.require(!world.has_orders(), "an order is left behind");
    order_parts += world.order_parts_made;
  });
  CHECK((order_parts > 0) == has_autoscaler);
}

TEST_CASE("an eviction places its beneficiary, spares whom it can, and breaks no guarantee") {
  bool as_devices = false;
  SUBCASE("with GPUs as an extended resource") {}
  SUBCASE("with GPUs as DRA devices") { as_devices = true; }
  std::size_t evictions = 0;
  for_all_worlds(60, [&](Dice& dice) {
    Settings settings;
    const Truth before = busy_cluster(dice, settings, as_devices);
    World world{before, settings, dice};
    world.recreates_victims = false;
    Pods newcomers = random_work(dice, "new");
    newcomers.resize(static_cast<std::size_t>(quorum_of(newcomers.front())));
    for (Pod& pod : newcomers) {
      ++pod.priority;
    }
    world.create(newcomers);
    run_until_terminations_end(world);
    judge_evictions(before, world, newcomers);
    evictions += world.evictions.size();
  });
  CHECK(evictions > 20);
}

TEST_CASE("nobody is evicted inside a minRunTime, or for an overrun that frees nothing needed") {
  std::size_t overruns = 0;
  for_all_worlds(60, [&](Dice& dice) {
    Settings settings;
    Truth before = busy_cluster(dice, settings);
    const Symbol safe{dice.one_in(2) ? "a" : "c"};
    before.queues.at(safe.str()).spec.min_run_time = {.length = 3h, .text = Symbol{"3h"}};
    std::map<Symbol, bool> late;
    for (auto& [name, pod] : before.pods) {
      pod.bound_at = kStart - 1h;
      if (late.try_emplace(pod.controller.name, dice.one_in(2)).first->second) {
        pod.time_limit = Symbol{"30m"};
      }
    }
    World world{before, settings, dice};
    world.recreates_victims = false;
    world.run(10s);
    world.require(world.evictions.empty(), "a pod was evicted while nothing waited");
    Pods newcomers = random_work(dice, "new");
    newcomers.resize(static_cast<std::size_t>(quorum_of(newcomers.front())));
    world.create(newcomers);
    run_until_terminations_end(world);
    judge_evictions(before, world, newcomers);
    for (const World::Eviction& eviction : world.evictions) {
      world.require(queue_of(eviction.victim) != safe,
                    eviction.victim.name + " was inside its minRunTime");
      overruns += eviction.victim.time_limit ? 1U : 0U;
    }
  });
  CHECK(overruns > 15);
}

TEST_CASE("with victims recreated at once, every beneficiary is placed and evictions stop") {
  std::size_t evictions = 0;
  for_all_worlds(15, [&](Dice& dice) {
    Settings settings;
    World world{busy_cluster(dice, settings), settings, dice};
    for (int i = 0; i < 6; ++i) {
      world.create(random_work(dice, "new" + std::to_string(i)));
      world.run(Duration{dice.roll(1, 3'000)});
    }
    require_evictions_stop(world);
    for (auto eviction = world.evictions.begin(); eviction != world.evictions.end(); ++eviction) {
      const std::string& grounds = eviction->grounds;
      const std::size_t start = grounds.find("default/") + std::string_view{"default/"}.size();
      const std::string beneficiary = grounds.substr(start, grounds.find(' ', start) - start);
      const auto placed = world.ever_bound.lower_bound(beneficiary);
      // Room may be made for one member of a running group, which other work then evicts whole.
      const bool lost_its_group =
          grounds.find("for pod ") != std::string::npos &&
          std::any_of(eviction + 1, world.evictions.end(), [&](const World::Eviction& later) {
            return later.members_left == 0 &&
                   beneficiary.starts_with(group_of(later.victim).str() + "-");
          });
      const bool outranked =
          world.displaced.find("/" + beneficiary + " waited for") != std::string::npos;
      world.require(lost_its_group || outranked ||
                        (placed != world.ever_bound.end() && placed->starts_with(beneficiary)),
                    eviction->victim.name + " was evicted for nothing: " + grounds);
    }
    evictions += world.evictions.size();
  });
  CHECK(evictions > 10);
}

}  // namespace muster::testing
