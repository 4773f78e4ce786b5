// The columns of `kubectl get`.
#include <fmt/format.h>

#include <array>

#include "api/objects.hpp"
#include "api/usage.hpp"
#include "muster/model/duration.hpp"
#include "muster/model/quantity.hpp"
#include "phrases.hpp"
#include "table.hpp"

namespace muster::views {
namespace {

constexpr auto kMusterJobColumns = std::to_array<ViewColumn>({
    {"Name", "The name of its PodGroup, its top owner or its one pod."},
    {"Queue", "The queue that it is charged to."},
    {"State", "Waiting, Held, Starting, Running, Stuck, Terminating, Evicted or Ended."},
    {"Pods", "Its pods that run, and those that run or wait."},
    {"Accelerators", "The GPUs and other devices that those pods request."},
    {"Place", "Its place in the line of the whole cluster."},
    {"Time", "How long it has run, or else waited."},
    {"Starts", "When it starts, if every job runs to its time limit."},
    {"Limit", "Its time limit.", true},
    {"Priority", "The highest priority among its pods.", true},
    {"User", "Who made it.", true},
    {"Reason", "Why it waits, or why it was evicted."},
});

constexpr auto kQueueColumns = std::to_array<ViewColumn>({
    {"Name", "The Queue's name, indented under its parent."},
    {"Used", "What it and its descendants hold."},
    {"Deserved", "Its fair share. What it uses beyond that may be reclaimed."},
    {"Limit", "Its capability."},
    {"Past-Use", "Its average use, with older use fading."},
    {"Running", "Its jobs that run."},
    {"Waiting", "Its jobs that wait."},
    {"Borrowed", "Its accelerators beyond what it deserves.", true},
    {"Held-Back-By", "What keeps its first job waiting, besides the nodes and its own limits.",
     true},
    {"Guarantee", "What is kept free for it.", true},
    {"Per-User", "The most that one user may hold.", true},
    {"State", "Open, Paused or Draining.", true},
    {"Message", "What is wrong with it.", true},
});

constexpr auto kNodeColumns = std::to_array<ViewColumn>({
    {"Name", "The Node's name."},
    {"Model", "The model of its accelerators."},
    {"Domain", "Where it is in the topology."},
    {"Free", "Its accelerators that a new pod could have."},
    {"Accelerators", "All its accelerators."},
    {"Reserved", "Its accelerators that are reserved for waiting pods."},
    {"Jobs", "The jobs that have a pod on it."},
    {"Notes", "Why it is unusable, and whom it is kept for."},
});

constexpr auto kReservationColumns = std::to_array<ViewColumn>({
    {"Name", "The Reservation's name."},
    {"Phase", "Pending, Active, Ended or Invalid."},
    {"Start", "In UTC."},
    {"End", "In UTC."},
    {"Nodes", "How many it keeps."},
    {"Queues", "Who may use them. None may in maintenance."},
});

/// Two units at most, as in kubectl's AGE.
std::string short_span(Duration span) {
  const std::int64_t hours = span / std::chrono::hours{1};
  return hours >= 48 ? fmt::format("{}d{}h", hours / 24, hours % 24)
                     : show_duration(std::max(span, Duration{}));
}

std::string time_since(Time start, Time now) {
  return is_known(start) ? short_span(now - start) : "";
}

std::string reason_cell(const JobView& job) {
  if (std::string reason = wait_words(job, job.wait.get()).reason; !reason.empty()) {
    return reason;
  }
  if (state_of(job) == JobState::Evicted) {
    return fmt::format("evicted{} ({}): {}",
                       job.eviction->for_job.empty() ? "" : " for another job", job.eviction->cause,
                       job.eviction->grounds);
  }
  if (state_of(job) == JobState::Ended) {
    return fmt::format("{} succeeded, {} failed{}{}", job.pods.succeeded, job.pods.failed,
                       job.failure.empty() ? "" : ": ", job.failure.view());
  }
  return job.backfilled ? "backfilled" : "";
}

/// Of its CPUs, if it has neither limits nor accelerators.
Resources telling_use(const QueueView& queue) {
  Resources used = limited_use(queue);
  if (used.empty()) {
    used.set(cpu_resource(), queue.status.used[cpu_resource()]);
  }
  return used;
}

std::string past_use_cell(const QueueView& queue, const Resources& resources) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    const Figures& past = queue.status.over_time.past_use;
    if (const auto found = past.find(name); found != past.end()) {
      constexpr double kGibibyte = 1 << 30;
      const bool bytes = found->second >= kGibibyte / 1024;
      text += fmt::format("{}{}={:.1f}{}", text.empty() ? "" : ",", name.view(),
                          found->second / (bytes ? kGibibyte : 1), bytes ? "Gi" : "");
    }
  }
  return text;
}

}  // namespace

std::span<const ViewColumn> columns_of(ViewResource resource) {
  if (resource == ViewResource::Jobs) {
    return kMusterJobColumns;
  }
  if (resource == ViewResource::Reservations) {
    return kReservationColumns;
  }
  if (resource == ViewResource::Usage) {
    return usage_columns();
  }
  return resource == ViewResource::Nodes ? std::span<const ViewColumn>{kNodeColumns}
                                         : kQueueColumns;
}

std::vector<std::string> view_cells(const JobView& job, Time now) {
  const WaitView* wait = job.wait.get();
  const std::int32_t wanted = job.pods.active() > 0 || state_of(job) != JobState::Waiting
                                  ? job.pods.active()
                                  : job.min_member.value_or(0);
  std::string starts;
  if (wait != nullptr && wait->expected_start) {
    starts = *wait->expected_start > now ? "in " + short_span(*wait->expected_start - now) : "now";
  } else if (wait != nullptr && wait->no_start == NoStart::Never) {
    starts = "never";
  }
  return {job.name,
          job.queue.str(),
          std::string{name_of(state_of(job))},
          fmt::format("{}/{}", job.pods.running, wanted),
          fmt::format("{}", job.accelerators),
          wait != nullptr && wait->place ? std::to_string(*wait->place) : "",
          wanted == 0 ? "" : time_since(job.pods.running > 0 ? job.started : job.created, now),
          std::move(starts),
          job.time_limit ? format_duration(*job.time_limit) : "",
          std::to_string(job.priority),
          job.user.str(),
          reason_cell(job)};
}

std::vector<std::string> view_cells(const QueueView& queue, Time /*now*/) {
  const Resources used = telling_use(queue);
  return {indented(queue.name, queue.depth),
          show_resources(used),
          show_resources(queue.deserved),
          show_resources(queue.spec.capability),
          past_use_cell(queue, used),
          std::to_string(queue.jobs_running),
          std::to_string(queue.jobs_waiting),
          show_resources(queue.borrowed),
          held_back_by(queue),
          show_resources(queue.spec.guarantee),
          show_resources(queue.spec.per_user),
          std::string{codec::word_for(codec::kQueueModes, queue.state)},
          queue.status.message};
}

std::vector<std::string> view_cells(const ReservationRow& reservation, Time /*now*/) {
  const auto& [name, spec, status] = reservation;
  std::string queues;
  for (const Symbol& queue : spec.queues) {
    append_item(queues, queue.view(), ",");
  }
  return {name.str(),
          std::string{status.phase ? word_for(codec::kReservationPhases, *status.phase) : ""},
          spec.problem.empty() ? to_the_second(spec.start.at) : "",
          spec.problem.empty() ? to_the_second(spec.end.at) : "",
          std::to_string(status.nodes.size()),
          std::move(queues)};
}

std::vector<std::string> view_cells(const NodeView& node, VisibleNamespaces& visible) {
  std::string notes{node.outage};
  bool has_open_window = false;
  for (const KeeperView& keeper : node.kept_for) {
    append_item(notes, keeper_words(keeper, visible));
    has_open_window |= keeper.why == KeeperView::Why::Reservation;
  }
  if (node.window && !has_open_window) {
    append_item(notes, "Reservation " + node.window->name.str() + " from " +
                           to_the_second(node.window->start));
  }
  return {node.name.str(),
          node.model.str(),
          node.domain,
          fmt::format("{}", node.accelerators.free),
          fmt::format("{}", node.accelerators.all),
          fmt::format("{}", node.accelerators.reserved),
          std::to_string(node.jobs),
          std::move(notes)};
}

}  // namespace muster::views
