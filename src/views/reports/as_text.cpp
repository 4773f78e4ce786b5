#include <fmt/format.h>

#include <map>
#include <ranges>

#include "muster/model/duration.hpp"
#include "muster/views/reports.hpp"
#include "phrases.hpp"
#include "table.hpp"

namespace muster::views {
namespace {

using std::to_string;

std::string show_ratio(const std::optional<double>& ratio) {
  return ratio ? fmt::format("{:.2f}", *ratio) : "";
}

/// Pods have a column of their own.
std::string show_without_pods(const Resources& resources) {
  Resources rest = resources;
  rest.add(pods_resource(), -rest[pods_resource()]);
  return show_resources(rest);
}

std::string show_free(const NodeView& node) {
  std::string text;
  for (const auto& [name, amount] : node.allocatable) {
    if (name != pods_resource()) {
      text.append(text.empty() ? "" : ",").append(name.view()).append("=");
      text += show_amount(name, node.free[name]) + "/" + show_amount(name, amount);
    }
  }
  return text;
}

std::string show_notes(const NodeView& node) {
  std::string notes = std::string{node.outage};
  VisibleNamespaces everything{true};
  for (const KeeperView& keeper : node.kept_for) {
    append_item(notes, keeper.is_lasting() ? "" : keeper_words(keeper, everything));
  }
  append_item(notes, node.exclusive_to.empty()
                         ? ""
                         : "exclusive to " + node.exclusive_kind + " " + node.exclusive_to);
  for (const auto& [key, value] : node.dedicated) {
    append_item(notes, key.str().substr(key.view().find('/') + 1) + "=" + value.str());
  }
  for (const auto& [word, amounts] :
       {std::pair{"reserved ", &node.reserved}, std::pair{"releasing ", &node.releasing},
        std::pair{"assumed ", &node.assumed}}) {
    const std::string shown = show_without_pods(*amounts);
    append_item(notes, shown.empty() ? "" : word + shown);
  }
  return notes;
}

std::string show_time(const std::optional<Time>& time) { return time ? to_the_second(*time) : ""; }

std::string show_wait(const std::optional<WaitView>& wait) {
  if (!wait) {
    return "";
  }
  const std::string start =
      wait->expected_start ? ", expected at " + show_time(wait->expected_start) : "";
  return (wait->place ? "#" + to_string(*wait->place) + " in line" + start + ": " : "") +
         describe(wait->refusal);
}

/// Only the resources that its limits name, if they name any, which keeps the row short.
std::string show_usage(const QueueView& queue) {
  const Resources limited = limited_use(queue);
  return show_resources(limited.empty() ? queue.status.used : limited);
}

void add_queue(Table& table, const QueueView& queue, std::size_t depth) {
  const bool broken = !queue.status.valid.value_or(true);
  table.add({indented(queue.name, depth), show_usage(queue), show_resources(queue.spec.guarantee),
             show_resources(queue.deserved), show_resources(queue.spec.capability),
             show_ratio(queue.share), to_string(queue.status.waiting_pods),
             broken ? "not valid: " + queue.status.message
             : queue.first_waiting || queue.status.message.empty() ? show_wait(queue.first_waiting)
                                                                   : queue.status.message});
}

std::string show_rank_keys(const RankView& keys) {
  const std::string room =
      keys.room ? "room " + show_ratio(keys.room) + " by " + keys.tightest.str() + ", " : "";
  const std::string loss = keys.loss ? fmt::format("loss {:.3g}%, ", 100 * *keys.loss) : "";
  return loss + room + "jobs " + to_string(keys.jobs) + ", pods " + to_string(keys.pods);
}

std::string show_eviction_plan(const EvictionPlanView& plan) {
  if (plan.victims.empty()) {
    return plan.why_nobody ? "nobody: " + describe_in_full(*plan.why_nobody) : "nobody";
  }
  return "the victims below (" + std::string{plan.cause} +
         (plan.under_way ? ", under way" : ", not begun") + "); jobs broken " +
         to_string(plan.jobs_broken) + ", budget violations " + to_string(plan.budget_violations) +
         ", " + format_gpu_hours(plan.lost_hours) + " lost";
}

Table facts_of(const PodView& pod) {
  Table facts;
  const auto fact = [&](const char* name, std::string value) {
    if (!value.empty()) {
      facts.add({name, std::move(value)});
    }
  };
  std::string state{pod.state};
  append_item(state, pod.gated ? "gated" : "");
  append_item(state, pod.served ? "" : "of a scheduler that Muster does not serve");
  fact("Pod:", pod.pod.ns.str() + "/" + pod.pod.name);
  fact("State:", state);
  fact("Node:", pod.node.str());
  fact("Queue:", pod.queue.str());
  fact("User:", pod.user.view() == names::kUnknownUser ? "" : pod.user.str());
  fact("Group:", pod.group.str());
  fact("Job:", pod.job);
  fact("Priority:", to_string(pod.priority));
  fact("Request:", show_without_pods(pod.request));
  fact("Time limit:", pod.time_limit ? format_duration(*pod.time_limit) : "");
  fact("Limit ends at:", show_time(pod.limit_ends_at));
  if (pod.reservation) {
    fact("Seat:", pod.reservation->node.str() + ", " + std::string{pod.reservation->state});
  }
  if (pod.wait) {
    fact("Waits because:", describe(pod.wait->refusal));
    fact("To unblock:", remedy(pod.wait->refusal));
    fact("Place in line:", pod.wait->place ? to_string(*pod.wait->place) : "");
    fact("Waited:", show_duration(pod.wait->waited));
    fact("Expected start:", show_time(pod.wait->expected_start));
    fact("No start time:", std::string{why_no_start(*pod.wait)});
  }
  if (pod.decision) {
    fact("Placed:", std::string{pod.decision->how} + "; " + show_rank_keys(pod.decision->keys));
  }
  if (pod.eviction_plan) {
    fact("Displaces:", show_eviction_plan(*pod.eviction_plan));
  }
  return facts;
}

Table victims_of(const EvictionPlanView& plan) {
  Table table{{"VICTIM", "NODE", "QUEUE", "PRIORITY", "REQUEST", "NOTES"}};
  for (const VictimView& victim : plan.victims) {
    table.add({victim.pod, victim.node.str(), victim.queue.str(), to_string(victim.priority),
               show_without_pods(victim.request), victim.with_job ? "goes with its job" : ""});
  }
  return table;
}

Table verdicts_of(const PodView& pod) {
  Table table{{"NODE", "RANK", "VERDICT"}};
  for (const auto& [node, refusal, rank, keys] : pod.nodes) {
    table.add({node.str(), refusal ? "" : to_string(rank),
               refusal ? describe(*refusal) : "fits: " + show_rank_keys(keys)});
  }
  return table;
}

}  // namespace

std::string as_text(const std::vector<NodeView>& nodes) {
  Table table{{"NODE", "FREE/ALLOCATABLE", "PODS", "JOBS", "NOTES"}};
  for (const NodeView& node : nodes) {
    table.add({node.name.str(), show_free(node),
               to_string(node.pods) + "/" +
                   show_amount(pods_resource(), node.allocatable[pods_resource()]),
               to_string(node.jobs), show_notes(node)});
  }
  return table.str();
}

std::string as_text(const std::vector<QueueView>& queues) {
  std::map<Symbol, std::vector<const QueueView*>> children;
  std::map<Symbol, bool> shown;
  for (const QueueView& queue : queues) {
    children[queue.spec.parent].push_back(&queue);
    shown[queue.name] = false;
  }
  Table table{
      {"QUEUE", "USED", "GUARANTEE", "DESERVED", "CAPABILITY", "SHARE", "WAITING", "NOTES"}};
  const auto add_tree = [&](const QueueView& top) {
    std::vector<std::pair<const QueueView*, std::size_t>> pending{{&top, 0}};
    while (!pending.empty()) {
      const auto [queue, depth] = pending.back();
      pending.pop_back();
      if (!std::exchange(shown[queue->name], true)) {
        add_queue(table, *queue, depth);
        for (const QueueView* child : std::views::reverse(children[queue->name])) {
          pending.emplace_back(child, depth + 1);
        }
      }
    }
  };
  for (const QueueView& queue : queues) {
    if (!shown.contains(queue.spec.parent)) {
      add_tree(queue);
    }
  }
  // What is left is in a cycle, or under one.
  std::ranges::for_each(queues, add_tree);
  return table.str();
}

std::string as_text(const std::vector<GroupView>& groups) {
  Table table{{"GROUP", "PHASE", "QUEUE", "MIN", "BOUND", "BINDING", "WAITING", "SEATS",
               "TIME-LEFT", "NOTES"}};
  for (const GroupView& group : groups) {
    table.add({group.ns.str() + "/" + group.name.str(), std::string{name_of(group.phase)},
               group.queue.str(), group.min_member ? to_string(*group.min_member) : "",
               to_string(group.bound), to_string(group.binding), to_string(group.waiting),
               to_string(group.reservations.size()),
               group.time_left ? show_duration(*group.time_left) : "", show_wait(group.wait)});
  }
  return table.str();
}

std::string as_text(const PodView& pod) {
  std::string text = facts_of(pod).str();
  if (pod.eviction_plan && !pod.eviction_plan->victims.empty()) {
    text.append("\n").append(victims_of(*pod.eviction_plan).str());
  }
  if (!pod.nodes.empty()) {
    text.append("\n").append(verdicts_of(pod).str());
  }
  return text;
}

std::string as_text(const std::vector<std::string>& differences) {
  Table table{
      {differences.empty() ? "No differences: every total equals its recount." : "DIFFERENCE"}};
  for (const std::string& difference : differences) {
    table.add({difference});
  }
  return table.str();
}

}  // namespace muster::views
