#include <fmt/format.h>

#include <algorithm>

#include "cluster.hpp"
#include "figures.hpp"
#include "muster/codec/verbs.hpp"
#include "muster/codec/watch.hpp"
#include "muster/core/core.hpp"
#include "rig.hpp"
#include "rows.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kGroupSize = 1000;
constexpr std::size_t kCandidates = 500;
constexpr std::size_t kEvents = 200;
/// The core puts off its sweep of the backlog, and gives it a bounded share of the time.
constexpr Duration kBackground = 20s;

Event pod_event(std::string_view type, const PodShape& pod) {
  return std::get<Event>(
      codec::decode_watch_line(Kind::Pod, event_json(type, pod_json(pod))).content);
}

Pod pod_of(const PodShape& pod) { return std::get<Pod>(std::get<Object>(pod_event("ADDED", pod))); }

void measure_codec(const Cluster& cluster) {
  const std::vector<std::string> names = cluster.node_names(0, 5000);
  const std::string body = filter_body(cluster.newcomer("p"), names);
  FilterAnswer answer{.passed = {0}, .reasons = {"muster: node lacks room for cpu: request 1"}};
  for (std::size_t node = 1; node < names.size(); ++node) {
    answer.refused.push_back({.node = node});
  }
  Samples samples(200);
  std::ranges::generate(samples, [&] {
    return milliseconds_of(
        [&] { codec::encode_filter_reply(codec::decode_nodes_request(body), answer); });
  });
  print_figure(fmt::format("decode a filter of {} names and encode their refusal", names.size()),
               quantile(samples, 0.5), "ms");

  const std::string page = cluster.page(Kind::Pod, 0, kPageSize);
  std::ranges::generate(
      samples, [&] { return milliseconds_of([&] { codec::decode_list_page(Kind::Pod, page); }); });
  print_figure(fmt::format("decode a page of {} pods", kPageSize), quantile(samples, 0.5), "ms");
}

/// From the arrival of the last member until every member has a reservation.
double plan_group(Rig& rig, const Cluster& cluster, const std::string& name) {
  const std::vector<PodShape> members = cluster.new_group(name, kGroupSize);
  std::vector<Event> early;
  std::vector<Event> deletions;
  for (const PodShape& member : members) {
    early.push_back(pod_event("ADDED", member));
    deletions.push_back(pod_event("DELETED", member));
  }
  Event last = std::move(early.back());
  early.pop_back();
  rig.apply(std::move(early));
  const double time = rig.apply({std::move(last)});
  for (const PodShape* member : {&members.front(), &members.back()}) {
    const std::optional<PodView> view =
        views::explain(rig.core(), member->ns, member->name, rig.now());
    require(view && view->reservation, "the group was not planned");
  }
  rig.apply(std::move(deletions));
  return time;
}

void measure_plans(Rig& rig, const Cluster& cluster) {
  Samples samples(9);
  std::ranges::generate(samples, [&, round = 0]() mutable {
    return plan_group(rig, cluster, fmt::format("large-{}", round++));
  });
  print_under(fmt::format("plan and reserve a group of {}", kGroupSize), quantile(samples, 0.5), 20,
              "ms");

  PodShape shape = cluster.newcomer("urgent");
  shape.gpus = 4;
  shape.priority = 1000;
  const Pod preemptor = pod_of(shape);
  std::vector<Victims> offered;
  for (std::size_t node = 0; node < std::min(kCandidates, cluster.nodes()); ++node) {
    const PodShape first = cluster.gpu_pod(node, 2);
    offered.push_back(
        {.node = first.node,
         .uids = {uid_of(first.ns, first.name), uid_of(first.ns, cluster.gpu_pod(node, 3).name)}});
  }
  std::ranges::generate(samples, [&] {
    return milliseconds_of([&] {
      const PreemptAnswer answer = rig.core().preempt(preemptor, offered, Mode::DryRun, rig.now());
      require(answer.nodes.size() == 1, "preempt was vetoed: " + answer.veto);
    });
  });
  print_under(fmt::format("choose victims over {} nodes", offered.size()), quantile(samples, 0.5),
              20, "ms");
}

/// Muster's own search for victims, which has every node to choose from.
void measure_reclaim(Rig& rig, const Cluster& cluster) {
  Samples samples(9);
  std::ranges::generate(samples, [&, round = 0]() mutable {
    std::vector<Event> additions;
    std::vector<Event> deletions;
    for (PodShape member : cluster.new_group(fmt::format("reclaiming-{}", round++), 8)) {
      member.gpus = 4;
      additions.push_back(pod_event("ADDED", member));
      deletions.push_back(pod_event("DELETED", member));
    }
    const double time = rig.apply_evicting(std::move(additions));
    rig.apply(std::move(deletions));
    rig.run_for(5s);
    return time;
  });
  print_under("plan a reclaim over all nodes, for a group of two shapes", quantile(samples, 0.5),
              50, "ms");
}

/// The percentage of one core that goes to work put off, while pods change every second.
double background_load(Rig& rig, const Event& deletion, const Event& addition) {
  double busy = 0;
  for (Duration passed{}; passed < kBackground; passed += 1s) {
    rig.apply({deletion});
    rig.apply({addition});
    busy += milliseconds_of([&] { rig.run_for(1s); });
  }
  return 100 * busy / static_cast<double>(kBackground.count());
}

/// In microseconds.
struct EventCosts {
  double update = 0;
  double deletion = 0;
};

EventCosts event_costs(Rig& rig, const Cluster& cluster) {
  Samples updates;
  Samples deletions;
  for (std::size_t round = 0; round < kEvents; ++round) {
    const PodShape shape = cluster.gpu_pod(round * 37 % cluster.nodes(), 3);

    // As when a kubelet reports a status: nothing that Muster reads has changed.
    updates.push_back(rig.apply({pod_event("MODIFIED", shape)}));

    const std::string uid = uid_of(shape.ns, shape.name);
    require(rig.core().find_pod(uid) != nullptr, "a running pod is not cached");
    deletions.push_back(rig.apply({pod_event("DELETED", shape)}));
    require(rig.core().find_pod(uid) == nullptr, "a deleted pod is still cached");
    rig.apply({pod_event("ADDED", shape)});
  }
  return {.update = 1000 * quantile(updates, 0.5), .deletion = 1000 * quantile(deletions, 0.5)};
}

void compare_event_costs(std::string_view grown, const Cluster& smaller, const EventCosts& full) {
  Rig rig{smaller};
  const EventCosts before = event_costs(rig, smaller);
  print_no_dearer(fmt::format("a harmless pod update, with ten times the {}", grown), before.update,
                  full.update, "us");
  print_no_dearer(fmt::format("a deletion that frees room, with ten times the {}", grown),
                  before.deletion, full.deletion, "us");
}

}  // namespace

void measure_core(double scale) {
  print_heading("IN PROCESS (medians)");
  const Cluster cluster{scale, scale};
  measure_codec(cluster);
  EventCosts costs;
  {
    Rig rig{cluster};
    print_figure("judge the whole backlog once", rig.first_pass() / 1000, "s");
    measure_plans(rig, cluster);
    measure_reclaim(rig, cluster);
    costs = event_costs(rig, cluster);
    const PodShape pod = cluster.gpu_pod(0, 3);
    print_figure("background sweeps, while pods come and go",
                 background_load(rig, pod_event("DELETED", pod), pod_event("ADDED", pod)),
                 "% of a core");
  }
  compare_event_costs("pods", {scale / 10, scale}, costs);
  compare_event_costs("backlog", {scale, scale / 10}, costs);
}

}  // namespace muster::bench
