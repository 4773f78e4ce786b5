#include "muster/views/overview.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>
#include <tuple>
#include <unordered_map>

#include "muster/cache/workloads/traits.hpp"
#include "muster/codec/text.hpp"
#include "phrases.hpp"

namespace muster::views {
namespace {

constexpr std::size_t kLongestJobName = 240;
/// It also ends the walk up a cycle.
constexpr std::size_t kMostAncestors = 64;

/// A group's name may come from an annotation, and so be any text. This one can be part of a URL's
/// path, and be typed.
std::string addressable(std::string_view text) {
  std::string name = codec::valid_utf8(std::string{codec::cut(text, kLongestJobName)});
  std::ranges::replace_if(
      name, [](unsigned char c) { return c == '/' || c == '%' || c <= ' ' || c == 0x7F; }, '.');
  return name.find_first_not_of('.') == std::string::npos ? "unnamed" : name;
}

void sort_by_name(std::deque<JobView>& jobs) {
  std::ranges::sort(
      jobs, {}, [](const JobView& job) { return std::tie(job.ns, job.name, job.job, job.gang); });
}

/// Renames each job of every run that shares a name. Returns whether there was any.
template <typename Rename>
bool rename_namesakes(std::deque<JobView>& jobs, Rename rename) {
  bool renamed = false;
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto last = std::find_if(first, jobs.end(), [&](const JobView& job) {
      return job.ns != first->ns || job.name != first->name;
    });
    for (auto job = first; last - first > 1 && job != last; ++job) {
      rename(*job, job - first + 1);
      renamed = true;
    }
    first = last;
  }
  if (renamed) {
    sort_by_name(jobs);
  }
  return renamed;
}

void name_jobs(std::deque<JobView>& jobs) {
  for (JobView& job : jobs) {
    job.name = addressable(job.gang.empty() ? bare_name(job.job) : job.gang.view());
  }
  sort_by_name(jobs);
  bool renamed = rename_namesakes(jobs, [](JobView& job, std::ptrdiff_t /*number*/) {
    job.name += "." + boost::to_lower_copy(addressable(kind_in(job.job)));
  });
  while (renamed) {
    renamed = rename_namesakes(jobs, [](JobView& job, std::ptrdiff_t number) {
      job.name += "." + std::to_string(number);
    });
  }
}

void put_in_tree_order(std::vector<QueueView>& queues, const std::deque<JobView>& jobs) {
  std::unordered_map<Symbol, QueueView*> by_name;
  for (QueueView& queue : queues) {
    by_name[queue.name] = &queue;
  }
  std::unordered_map<Symbol, std::pair<std::int64_t, std::int64_t>> own_jobs;
  for (const JobView& job : jobs) {
    const JobState state = state_of(job);
    auto& [running, waiting] = own_jobs[job.queue];
    running += state == JobState::Running || state == JobState::Stuck ? 1 : 0;
    waiting += state == JobState::Waiting || state == JobState::Starting ? 1 : 0;
  }
  for (QueueView& queue : queues) {
    const auto [running, waiting] = own_jobs[queue.name];
    std::set<Symbol> seen;
    for (auto level = by_name.find(queue.name);
         level != by_name.end() && seen.size() <= kMostAncestors &&
         seen.insert(level->first).second;
         level = by_name.find(level->second->spec.parent)) {
      level->second->jobs_running += running;
      level->second->jobs_waiting += waiting;
      queue.path.insert(0, level->first.str() + " ");
    }
    queue.depth = seen.size() - 1;
  }
  std::ranges::sort(queues, {}, &QueueView::path);
}

}  // namespace

JobState state_of(const JobView& job) {
  const PodCounts& pods = job.pods;
  if (job.stuck) {
    return JobState::Stuck;
  }
  if (pods.running > 0) {
    return JobState::Running;
  }
  if (pods.starting > 0) {
    return JobState::Starting;
  }
  if (pods.waiting > 0) {
    return job.wait && job.wait->refusal.rule == Rule::Held ? JobState::Held : JobState::Waiting;
  }
  if (job.eviction && pods.succeeded == 0) {
    return JobState::Evicted;
  }
  if (pods.terminating > 0) {
    return JobState::Terminating;
  }
  return pods.succeeded + pods.failed == 0 ? JobState::Waiting : JobState::Ended;
}

std::string_view name_of(JobState state) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Waiting", "Starting", "Running", "Terminating", "Evicted", "Ended", "Held", "Stuck"});
  return kNames.at(static_cast<std::size_t>(state));
}

const JobView* Overview::find_job(std::string_view ns, std::string_view name) const {
  const auto key_of = [](const JobView& job) {
    return std::pair{job.ns.view(), std::string_view{job.name}};
  };
  const auto found = std::ranges::lower_bound(jobs, std::pair{ns, name}, {}, key_of);
  return found != jobs.end() && key_of(*found) == std::pair{ns, name} ? &*found : nullptr;
}

Overview make_overview(std::deque<JobView> jobs, std::vector<QueueView> queues,
                       std::vector<NodeView> nodes, Time now) {
  name_jobs(jobs);
  for (JobView& job : jobs) {
    std::ranges::sort(job.nodes);
    job.nodes.erase(std::ranges::unique(job.nodes).begin(), job.nodes.end());
  }
  put_in_tree_order(queues, jobs);
  std::ranges::sort(nodes, {}, &NodeView::name);
  return {now, std::move(jobs), std::move(queues), std::move(nodes)};
}

}  // namespace muster::views
