// Explain must tell what the verbs would do.
#include <set>

#include "property.hpp"
#include "world.hpp"

namespace muster::testing {
namespace {

using NameSet = std::set<std::string>;

/// Muster sees the new work, and kube-scheduler does not try it.
void add_newcomers(World& world, Dice& dice) {
  world.scheduler_runs = false;
  for (int i = 0; i < 4; ++i) {
    Pods newcomers = random_work(dice, "new" + std::to_string(i));
    for (Pod& pod : newcomers) {
      ++pod.priority;
    }
    world.create(newcomers);
  }
  world.run(dice.one_in(2) ? 1500ms : 3500ms);
}

/// The nodes that pass kube-scheduler's own filters, leaving room aside.
std::vector<std::string_view> usable_nodes(const Truth& truth, const Pod& pod) {
  std::vector<std::string_view> names;
  for (const auto& [name, node] : truth.nodes) {
    if (matches(pod.constraints->node_selector, node.labels)) {
      names.emplace_back(name);
    }
  }
  return names;
}

/// Returns whether they named victims.
bool compare_with_preempt(const World& world, const Pod& pod, const PodView& view, Dice& dice) {
  std::vector<Victims> offered;
  for (const std::string_view node : usable_nodes(world.truth(), pod)) {
    offered.insert(dice.one_in(2) ? offered.begin() : offered.end(), {.node = std::string{node}});
  }
  const PreemptAnswer answer = world.core().preempt(pod, offered, Mode::DryRun, world.now());
  const Victims named = answer.nodes.empty() ? Victims{} : answer.nodes.front();
  NameSet explained;
  for (const VictimView& victim :
       view.eviction_plan->under_way ? std::vector<VictimView>{} : view.eviction_plan->victims) {
    // The verb lists only the victims on its node. Muster evicts the rest of their jobs itself.
    if (answer.nodes.empty() || victim.node.view() == named.node) {
      explained.insert(victim.pod.substr(victim.pod.find('/') + 1));
    }
  }
  world.require(explained == NameSet{named.uids.begin(), named.uids.end()},
                "explain and preempt name other victims for " + pod.name + ": " + answer.veto);
  return !explained.empty();
}

/// Returns whether filter passed the pod.
bool compare_with_filter(const World& world, const Pod& pod, const PodView& view) {
  const std::vector<std::string_view> offered = usable_nodes(world.truth(), pod);
  const FilterAnswer answer = world.core().filter(pod, offered, Mode::DryRun, world.now());
  const auto verdict_on = [&](std::size_t node) {
    return *std::ranges::find(view.nodes, offered[node],
                              [](const VerdictView& verdict) { return verdict.node.view(); });
  };
  const std::string reason = view.wait ? describe(view.wait->refusal) : "";
  for (const FilterAnswer::Refused& refused : answer.refused) {
    const std::string& said = answer.reasons[refused.reason];
    const VerdictView verdict = verdict_on(refused.node);
    world.require(said == reason || (verdict.refusal && said == describe(*verdict.refusal)),
                  std::string{"filter and explain differ for "}
                      .append(pod.name)
                      .append(":\n")
                      .append(said)
                      .append("\n")
                      .append(reason));
  }
  for (std::size_t place = 0; place < answer.passed.size(); ++place) {
    const VerdictView verdict = verdict_on(answer.passed[place]);
    world.require(view.reservation && view.reservation->node == verdict.node
                      ? verdict.rank > 0
                      : verdict.rank == place + 1,
                  "explain ranks another node than filter for " + pod.name);
  }
  world.require(answer.passed.empty() || !view.wait,
                "filter passes " + pod.name + ", and explain says: " + reason);
  return !answer.passed.empty();
}

}  // namespace

TEST_CASE("explain agrees with a dry run of preempt, and with a dry run of filter") {
  int with_victims = 0;
  int passed = 0;
  for_all_worlds(100, [&](Dice& dice) {
    Settings settings;
    Truth busy = busy_cluster(dice, settings);
    settings.starvation_after = dice.one_in(3) ? 1s : 24h;
    World world{std::move(busy), settings, dice};
    add_newcomers(world, dice);
    for (const auto& [name, pod] : world.truth().pods) {
      if (!is_waiting(pod)) {
        continue;
      }
      const PodView view = views::explain(world.core(), "default", name, world.now()).value();
      with_victims += view.eviction_plan && compare_with_preempt(world, pod, view, dice) ? 1 : 0;
      passed += !pod.gated && compare_with_filter(world, pod, view) ? 1 : 0;
    }
  });
  CHECK(with_victims > 10);
  CHECK(passed > 10);
}

}  // namespace muster::testing
