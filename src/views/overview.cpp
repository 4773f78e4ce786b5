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
#include "queue_sums.hpp"

namespace muster::views {
namespace {

constexpr std::size_t kLongestJobName = 240;

/// A group's name may come from an annotation, and so be any text. This one can be part of a URL's
/// path, and be typed.
std::string addressable(std::string_view text) {
  std::string name = codec::valid_utf8(std::string{codec::cut(text, kLongestJobName)});
  std::ranges::replace_if(
      name, [](unsigned char c) { return c == '/' || c == '%' || c <= ' ' || c == 0x7F; }, '.');
  return name.find_first_not_of('.') == std::string::npos ? "unnamed" : name;
}

std::string with_kind(const JobView& job, const std::string& name) {
  return name + "." + boost::to_lower_copy(addressable(kind_in(job.job)));
}

std::string plain_name_of(const JobView& job) {
  return addressable(job.gang.empty() ? bare_name(job.job) : job.gang.view());
}

/// Namesakes are in order of age. Times have whole seconds, and a pod is the likeliest to be new.
void sort_by_name(std::deque<JobView>& jobs) {
  std::ranges::sort(jobs, [](const JobView& a, const JobView& b) {
    const auto among_namesakes = [](const JobView& job) {
      return std::tuple{job.created, kind_in(job.job) == "Pod", job.job.view(), job.gang.view()};
    };
    const auto by_name = std::tie(a.ns, a.name) <=> std::tie(b.ns, b.name);
    return by_name != 0 ? by_name < 0 : among_namesakes(a) < among_namesakes(b);
  });
}

/// Renames all but the oldest of each run that shares a name, so that a link to a job goes on
/// working. Returns whether there was any.
template <typename Rename>
bool rename_namesakes(std::deque<JobView>& jobs, Rename rename) {
  bool renamed = false;
  for (auto first = jobs.begin(); first != jobs.end();) {
    auto job = first + 1;
    for (; job != jobs.end() && job->ns == first->ns && job->name == first->name; ++job) {
      rename(*job, job - first + 1);
      renamed = true;
    }
    first = job;
  }
  if (renamed) {
    sort_by_name(jobs);
  }
  return renamed;
}

void name_jobs(std::deque<JobView>& jobs) {
  for (JobView& job : jobs) {
    job.name = plain_name_of(job);
  }
  sort_by_name(jobs);
  bool renamed = rename_namesakes(
      jobs, [](JobView& job, std::ptrdiff_t /*number*/) { job.name = with_kind(job, job.name); });
  while (renamed) {
    renamed = rename_namesakes(jobs, [](JobView& job, std::ptrdiff_t number) {
      job.name += "." + std::to_string(number);
    });
  }
}

void name_keepers(std::vector<NodeView>& nodes, const std::deque<JobView>& jobs) {
  std::unordered_multimap<Symbol, KeeperView*> by_key;
  for (NodeView& node : nodes) {
    for (KeeperView& keeper : node.kept_for) {
      if (!keeper.key.empty()) {
        by_key.emplace(keeper.key, &keeper);
      }
    }
  }
  for (auto job = jobs.begin(); !by_key.empty() && job != jobs.end(); ++job) {
    for (auto [keeper, end] = by_key.equal_range(job->key); keeper != end; ++keeper) {
      keeper->second->name = job->name;
    }
  }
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
  if (job.evicted) {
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
  const auto named = [&](std::string_view wanted) {
    const auto found = std::ranges::lower_bound(jobs, std::pair{ns, wanted}, {}, key_of);
    return found != jobs.end() && key_of(*found) == std::pair{ns, wanted} ? &*found : nullptr;
  };
  if (const JobView* job = named(name)) {
    return job;
  }
  const JobView* job = named(name.substr(0, name.rfind('.')));
  return job != nullptr && with_kind(*job, job->name) == name ? job : nullptr;
}

Overview make_overview(Rows rows, Time now) {
  std::deque<JobView>& jobs = rows.tally.jobs;
  rows.tally.by_key = {};
  name_jobs(jobs);
  for (JobView& job : jobs) {
    std::ranges::sort(job.nodes);
    job.nodes.erase(std::ranges::unique(job.nodes).begin(), job.nodes.end());
  }
  sum_up_queues(rows, now);
  name_keepers(rows.nodes, jobs);
  std::ranges::sort(rows.nodes, {}, &NodeView::name);
  return {.made_at = now,
          .jobs = std::move(jobs),
          .queues = std::move(rows.queues),
          .nodes = std::move(rows.nodes),
          .reservations = std::move(rows.reservations),
          .pods = std::move(rows.tally.pods)};
}

}  // namespace muster::views
