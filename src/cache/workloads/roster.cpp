#include "muster/cache/workloads/roster.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace muster {
namespace {

std::int64_t number_in(std::string_view text) {
  std::int32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && number >= 0 ? number : PodRank::kNone;
}

/// The labels by which one operator numbers its pods.
struct Numbering {
  Symbol index;
  Symbol job;
  Symbol role;
  bool from_zero = false;  ///< number 0 of a role is always like the others
};

const Numbering* numbering_of(const Pod& pod) {
  static const std::array numberings{
      Numbering{.index = Symbol{"kueue.x-k8s.io/pod-group-pod-index"}},
      Numbering{.index = Symbol{"batch.kubernetes.io/job-completion-index"},
                .job = Symbol{"jobset.sigs.k8s.io/job-index"},
                .role = Symbol{"jobset.sigs.k8s.io/replicatedjob-name"},
                .from_zero = true},
      Numbering{.index = Symbol{"training.kubeflow.org/replica-index"},
                .role = Symbol{"training.kubeflow.org/replica-type"},
                .from_zero = true},
      Numbering{.index = Symbol{"leaderworkerset.sigs.k8s.io/worker-index"},
                .job = Symbol{"leaderworkerset.sigs.k8s.io/group-index"}}};
  const auto* found = std::ranges::find_if(numberings, [&](const Numbering& numbering) {
    return find_label(*pod.labels, numbering.index) != nullptr;
  });
  return found == numberings.end() ? nullptr : found;
}

/// A pod with no index label has the number that ends its name, as a StatefulSet's does.
std::int64_t number_of(const Pod& pod, const PodRank& rank) {
  const std::string_view name = pod.name;
  return rank.index != PodRank::kNone ? rank.index : number_in(name.substr(name.rfind('-') + 1));
}

}  // namespace

PodRank pod_rank_of(const Pod& pod) {
  const Numbering* numbering = numbering_of(pod);
  if (numbering == nullptr) {
    return {};
  }
  const auto text = [&](const Symbol& key) {
    const Symbol* value = find_label(*pod.labels, key);
    return value == nullptr ? std::string_view{} : value->view();
  };
  PodRank rank{.role = text(numbering->role),
               .job = number_in(text(numbering->job)),
               .index = number_in(text(numbering->index))};
  if (rank.job == PodRank::kNone) {
    rank.job = 0;
    // Plain Indexed Jobs that share a gang each count from zero.
    const bool is_own_role = rank.role.empty() && numbering->from_zero;
    rank.role = is_own_role ? pod.controller.name.view() : rank.role;
  }
  return rank;
}

void Roster::note(const Pod& pod, const Job* job, std::int64_t members) {
  const PodRank rank = pod_rank_of(pod);
  const std::int64_t number = number_of(pod, rank);
  most_members_ = std::max(most_members_, members);
  by_name_ |= rank.index == PodRank::kNone;
  // A Job that works through more indexes than it runs at once gives a new pod a new number.
  unnumbered_ |=
      number == PodRank::kNone || (job != nullptr && job->completions > job->parallelism);
  if (unnumbered_) {
    return;
  }
  const Numbering* numbering = numbering_of(pod);
  Role& role = roles_[std::string{rank.role}];
  role.jobs = std::max(role.jobs, rank.job + 1);
  role.first = numbering != nullptr && numbering->from_zero ? 0 : std::min(role.first, number);
  role.end = std::max({role.end, number + 1, std::int64_t{job == nullptr ? 0 : job->width()}});
}

std::optional<std::vector<std::int64_t>> Roster::places_of(std::span<const Pod* const> pods,
                                                           std::int64_t least,
                                                           bool has_leader) const {
  if (unnumbered_) {
    return std::nullopt;
  }
  struct Span {
    std::int64_t offset = 0;  ///< the place of its number 0
    std::int64_t width = 0;
  };
  std::map<std::string_view, Span> spans;
  std::int64_t size = 0;
  for (const auto& [name, seen] : roles_) {
    Role role = seen;

    // A new process has not seen the pods that were lost before it started.
    if (roles_.size() == 1 && role.jobs * (role.end - role.first) < least) {
      role.first = std::min<std::int64_t>(role.first, has_leader ? 1 : 0);
      role.end = std::max(role.end, role.first + ((least + role.jobs - 1) / role.jobs));
    }
    spans[name] = {.offset = size - role.first, .width = role.end - role.first};
    size = std::min(size + (role.jobs * (role.end - role.first)), INT64_MAX / 4);
  }
  // Names with gaps between their numbers only look numbered.
  if (by_name_ && size > std::max(most_members_, least)) {
    return std::nullopt;
  }
  std::vector<std::int64_t> places;
  for (const Pod* pod : pods) {
    const PodRank rank = pod_rank_of(*pod);
    const Span& span = spans[rank.role];
    places.push_back(span.offset + (rank.job * span.width) + number_of(*pod, rank));
  }
  return places;
}

}  // namespace muster
