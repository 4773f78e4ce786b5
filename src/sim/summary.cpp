#include "summary.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace muster::sim {
namespace {

struct Tally {
  Summary summary;
  std::vector<Duration> waits;
};

double hours_of(Duration duration) {
  return std::chrono::duration<double, std::ratio<3600>>{duration}.count();
}

Summary finish(Tally tally, double hours_offered) {
  Summary& summary = tally.summary;
  std::vector<Duration>& waits = tally.waits;
  summary.never_started = summary.jobs - std::ssize(waits);
  summary.accelerator_use = hours_offered > 0 ? summary.accelerator_hours / hours_offered : 0;
  if (!waits.empty()) {
    std::ranges::sort(waits);
    summary.mean_wait = std::accumulate(waits.begin(), waits.end(), Duration{}) / std::ssize(waits);
    summary.p95_wait = waits[(((waits.size() * 95) + 99) / 100) - 1];
    summary.longest_wait = waits.back();
  }
  return std::move(summary);
}

}  // namespace

void summarise(Outcome& outcome, const Trace& trace, const std::vector<Symbol>& queues,
               const Resources& cluster_size, const Accelerators& accelerators) {
  std::map<Symbol, Tally> by_queue;
  Tally total;
  std::vector<std::optional<Duration>> waits(trace.jobs.size());
  std::vector<Time> waiting_since(trace.jobs.size());
  std::ranges::transform(trace.jobs, waiting_since.begin(), &TraceJob::submit);
  const Time first = waiting_since.empty() ? Time{} : std::ranges::min(waiting_since);
  Time last = first;
  for (const Run& run : outcome.runs) {
    if (run.how == Run::End::NeverStarted) {
      continue;
    }
    const TraceJob& job = trace.jobs[run.job];
    waits[run.job] = waits[run.job].value_or(Duration{}) +
                     (run.start - std::exchange(waiting_since[run.job], run.end));
    last = std::max(last, run.end);
    const double held =
        accelerators.count_in(job.request) * job.pods * hours_of(run.end - run.start);
    for (Summary* summary : {&total.summary, &by_queue[queues[run.job]].summary}) {
      summary->accelerator_hours += held;
      summary->evictions += run.how != Run::End::Finished ? 1 : 0;
      summary->lost_hours += run.how != Run::End::Finished ? held : 0;
    }
  }
  for (std::size_t job = 0; job < waits.size(); ++job) {
    for (Tally* tally : {&total, &by_queue[queues[job]]}) {
      ++tally->summary.jobs;
      if (waits[job]) {
        tally->waits.push_back(*waits[job]);
      }
    }
  }
  const double offered = accelerators.count_in(cluster_size) * hours_of(last - first);
  for (auto& [name, tally] : by_queue) {
    tally.summary.queue = name;
    outcome.queues.push_back(finish(std::move(tally), offered));
  }
  outcome.total = finish(std::move(total), offered);
}

}  // namespace muster::sim
