// Inputs that make searches as long as they can be.
#include <fmt/format.h>

#include "figures.hpp"
#include "rig.hpp"
#include "rows.hpp"
#include "unit/core/builders.hpp"

namespace muster::bench {
namespace {

using namespace testing;

using Events = std::vector<Event>;

std::string gpu_node_name(int number) { return fmt::format("node-{}", number); }

/// Nodes of 8 GPUs. The first `full` of them each run eight pods like the model.
Events gpu_cluster(int nodes, int full, PodOf model) {
  Events objects;
  for (int node = 0; node < nodes; ++node) {
    objects.emplace_back(NodeOf(gpu_node_name(node), gpus(8) + cores(64))
                             .label("rack", std::to_string(node / 20))
                             .label("block", std::to_string(node / 200)));
    model.name = fmt::format("running-{}", node);
    for (const Pod& pod : copies(model.on(gpu_node_name(node)), node < full ? 8 : 0)) {
      objects.emplace_back(pod);
    }
  }
  return objects;
}

/// Gives the core a hundred events at a time, as a watch does.
void arrive(Rig& rig, const std::vector<Pod>& pods) {
  for (auto next = pods.begin(); next != pods.end();) {
    const auto first = std::exchange(next, next + std::min<std::ptrdiff_t>(100, pods.end() - next));
    rig.apply({first, next});
  }
}

PodView timed_explain(Rig& rig, const std::string& pod, double& longest) {
  std::optional<PodView> view;
  longest = std::max(longest, milliseconds_of([&] {
                       view = views::explain(rig.core(), "default", pod, rig.now());
                     }));
  return view.value();
}

/// The slowest of several searches: for room and for quota, among lone pods and among one gang.
void measure_exhausted_budget() {
  double longest = 0;
  for (const bool for_quota : {false, true}) {
    for (const bool one_gang : {false, true}) {
      PodOf running = PodOf("", gpus(1)).queue("q").label("budget", "none");
      Events objects = gpu_cluster(for_quota ? 2'100 : 2'000, 2'000,
                                   one_gang ? running.gang("all", 16'000) : running);
      objects.emplace_back(QueueOf("q").capped(for_quota ? gpus(16'000) : Resources{}));
      objects.emplace_back(budget_for("none", 0));
      Rig rig{std::move(objects)};
      rig.take_longest_call();
      arrive(rig, gang_of(PodOf("urgent", gpus(8)).queue("q").rank(9), 8));
      rig.run_for(5s);
      longest = std::max(longest, rig.take_longest_call());
      require(timed_explain(rig, "urgent-0", longest).eviction_plan->victims.empty(),
              "a budget was passed");
    }
  }
  print_under("a victim search among 16,000 pods that a budget protects", longest, 50, "ms");
}

/// No two members ask for the same, and each needs a whole node. The gang outranks the running
/// pods, and a budget protects those, so every step of the search is taken.
void measure_motley_gang() {
  constexpr int kMembers = 2'000;
  std::vector<Pod> members = gang_of(PodOf("motley", gpus(8)).rank(9), kMembers);
  for (Amount size = kCore; Pod & member : members) {
    set_request(member, cpu_resource(), size++);
  }
  Events objects =
      gpu_cluster(5'000, 5'000 - kMembers + 1, PodOf("", gpus(1)).label("budget", "none"));
  objects.emplace_back(budget_for("none", 0));
  Rig rig{std::move(objects)};
  rig.take_longest_call();
  arrive(rig, members);
  rig.run_for(2 * Settings{}.starvation_after);
  print_under("longest call, while 2,000 unlike members are one node short",
              rig.take_longest_call(), 100, "ms");
  double explaining = 0;
  require(timed_explain(rig, "motley-0", explaining).wait.has_value(), "the gang does not wait");
  print_under("explaining one of them", explaining, 100, "ms");
  rig.apply({NodeOf("last", gpus(8) + cores(64))});
  print_under("longest call, when the last node arrives", rig.take_longest_call(), 100, "ms");
  require(views::explain(rig.core(), "default", "motley-0", rig.now())->reservation->state ==
              "reserved",
          "the gang was not planned");
}

/// 5,000 nodes in 250 racks.
void measure_topology() {
  const Settings settings{.topology_levels = {Symbol{"block"}, Symbol{"rack"}}};
  Rig idle{gpu_cluster(5'000, 1'000, PodOf("", gpus(1))), settings};
  const PodOf model =
      PodOf("wide", gpus(8)).together({.required = Symbol{"rack"}, .segment_size = Symbol{"8"}});
  std::vector<Pod> members = gang_of(model, 1'000);
  const Pod last = members.back();
  members.pop_back();
  arrive(idle, members);
  print_under("plan a gang of 1,000 in segments of 8, over 250 racks", idle.apply({last}), 50,
              "ms");
  require(views::explain(idle.core(), "default", last.name, idle.now())->reservation.has_value(),
          "the gang was not planned");

  Events objects = gpu_cluster(5'000, 5'000, PodOf("", gpus(1)));
  for (std::int32_t number = 0; Event & event : objects) {
    if (auto* pod = std::get_if<Pod>(&std::get<Object>(event))) {
      pod->priority = ++number % 1'009 % 7;
    }
  }
  Rig full{std::move(objects), settings};
  const std::vector<Pod> urgent = gang_of(PodOf("urgent", gpus(8)).within("rack").rank(9), 16);
  print_under("choose the cheapest of 250 full racks, for a gang of 16",
              full.apply_evicting({urgent.begin(), urgent.end()}), 100, "ms");
}

}  // namespace

void measure_hard_cases() {
  print_heading("HARD CASES, IN PROCESS (the longest)");
  measure_exhausted_budget();
  measure_motley_gang();
  measure_topology();
}

}  // namespace muster::bench
