#include "muster/views/outcome.hpp"

#include <fmt/format.h>

#include "codec/csv.hpp"
#include "json.hpp"
#include "table.hpp"

namespace muster::views {
namespace {

constexpr Words<sim::Run::End, 4> kRunEnds{{{"timed-out", sim::Run::End::TimedOut},
                                            {"finished", sim::Run::End::Finished},
                                            {"evicted", sim::Run::End::Evicted},
                                            {"never-started", sim::Run::End::NeverStarted}}};

double in_seconds(Duration duration) { return std::chrono::duration<double>{duration}.count(); }

json::object write_summary(const sim::Summary& summary) {
  return {{"jobs", summary.jobs},
          {"neverStarted", summary.never_started},
          {"meanWaitSeconds", in_seconds(summary.mean_wait)},
          {"p95WaitSeconds", in_seconds(summary.p95_wait)},
          {"longestWaitSeconds", in_seconds(summary.longest_wait)},
          {"acceleratorHours", summary.accelerator_hours},
          {"acceleratorUse", summary.accelerator_use},
          {"evictions", summary.evictions},
          {"lostAcceleratorHours", summary.lost_hours}};
}

std::string outcome_as_json(const sim::Outcome& outcome, const Trace& trace) {
  const auto write_queue_summary = [](const sim::Summary& summary) {
    json::object object = write_summary(summary);
    object["name"] = summary.queue.empty() ? json::value() : json::value(summary.queue.view());
    return object;
  };
  const auto write_left_over = [&](const sim::LeftOver& left) {
    const TraceJob& job = trace.jobs[left.job];
    return json::object{{"namespace", job.ns.view()}, {"name", job.name}, {"reason", left.reason}};
  };
  return json_text(json::object{{"queues", write_each(outcome.queues, write_queue_summary)},
                                {"total", write_summary(outcome.total)},
                                {"neverStarted", write_each(outcome.left_over, write_left_over)},
                                {"snapshotPodsEvicted", outcome.snapshot_pods_evicted}}) +
         "\n";
}

std::string outcome_as_text(const sim::Outcome& outcome, const Trace& trace) {
  Table table{{"QUEUE", "JOBS", "MEAN-WAIT", "P95-WAIT", "LONGEST-WAIT", "ACCELERATOR-HOURS", "USE",
               "EVICTIONS", "HOURS-LOST"}};
  const auto add = [&](std::string name, const sim::Summary& summary) {
    table.add({std::move(name), std::to_string(summary.jobs), show_duration(summary.mean_wait),
               show_duration(summary.p95_wait), show_duration(summary.longest_wait),
               fmt::format("{:.1f}", summary.accelerator_hours),
               fmt::format("{:.1f}%", 100 * summary.accelerator_use),
               std::to_string(summary.evictions), fmt::format("{:.1f}", summary.lost_hours)});
  };
  for (const sim::Summary& summary : outcome.queues) {
    add(summary.queue.empty() ? "(none)" : summary.queue.str(), summary);
  }
  add("(all)", outcome.total);
  std::string text = table.str();
  if (outcome.snapshot_pods_evicted > 0) {
    text += fmt::format("\nPods of the snapshot that were evicted: {}\n",
                        outcome.snapshot_pods_evicted);
  }
  Table left_over{{"NEVER STARTED", "REASON"}};
  for (const sim::LeftOver& left : outcome.left_over) {
    const TraceJob& job = trace.jobs[left.job];
    left_over.add({job.ns.str() + "/" + job.name, left.reason});
  }
  return outcome.left_over.empty() ? text : text + "\n" + left_over.str();
}

}  // namespace

std::string encode_runs(const sim::Outcome& outcome, const Trace& trace) {
  std::string text;
  codec::append_csv(text, {"name", "start", "end", "outcome", "nodes"});
  for (const sim::Run& run : outcome.runs) {
    const auto time = [&](Time when) {
      return run.how == sim::Run::End::NeverStarted ? ""
                                                    : codec::seconds_cell(when.time_since_epoch());
    };
    std::string nodes;
    for (const Symbol& node : run.nodes) {
      nodes.append(nodes.empty() ? "" : " ").append(node.view());
    }
    codec::append_csv(
        text, {codec::as_cell_text(trace.jobs[run.job].name), time(run.start), time(run.end),
               std::string{word_for(kRunEnds, run.how)}, codec::as_cell_text(nodes)});
  }
  return text;
}

std::string encode_outcome(const sim::Outcome& outcome, const Trace& trace, Format format) {
  return format == Format::Json ? outcome_as_json(outcome, trace) : outcome_as_text(outcome, trace);
}

}  // namespace muster::views
