// Stand-ins for the pods that a job has not made yet, and how the real pods take them over.
#include <algorithm>
#include <ranges>
#include <set>

#include "muster/cache/cache.hpp"
#include "muster/model/names.hpp"

namespace muster {
namespace {

/// A job that would pass one of these is not planned ahead, and waits as pods do.
constexpr std::int32_t kMostOfARole = 10'000;
constexpr std::int64_t kMostStandIns = 250'000;
/// Of a job that is no gang, no more pods than this get room before they exist.
constexpr std::int32_t kMostThatGoAlone = 256;

const Symbol& leader_group_of(const Pod& pod) {
  static const Symbol key{names::kLeaderGroup};
  return label_value(*pod.labels, key);
}

/// Its number among the role's pods; negative if it has none.
std::int64_t number_of(const Pod& pod, const Role& role) {
  const PodRank rank = role.index_label.empty() ? PodRank{} : pod_rank_of(pod);
  return rank.index == PodRank::kNone
             ? -1
             : ((role.replicas > 1 ? rank.job : 0) * role.width) + rank.index - role.first_index;
}

auto of_role(PodPlan& plan, const Symbol& group, const Symbol& role) {
  return std::ranges::subrange{plan.stand_ins.lower_bound({group, role, 0}),
                               plan.stand_ins.upper_bound({group, role, INT32_MAX})};
}

}  // namespace

/// Brings one job's stand-ins, or those of one group of a LeaderWorkerSet, into line with its pods.
class Cache::StandIns {
 public:
  StandIns(Cache& cache, const Lineage& lineage, const Group* gang)
      : cache_(cache),
        lineage_(lineage),
        top_(*lineage.top()),
        body_(*lineage.body()),
        suspended_(top_.is_suspended()),
        begins_(top_.planned().begins && gang == nullptr),
        awaits_stage_(gang != nullptr && (!gang->run.running || gang->was_raised()) &&
                      gang->counts.members() > gang->counts.stand_ins) {
    if (gang != nullptr && body_.kind == Kind::LeaderWorkerSet) {
      gang_ = gang;
      group_ = leader_group_of((*gang->tasks.rbegin())->pod);
    }
  }

  void settle() {
    const auto has_stages = [](const Role& role) { return role.first_later != Role::kNoneLater; };
    if (body_.planned().stand_ins.empty() && !begins_ &&
        !(suspended_ && top_.job->is_suspended_by_muster()) &&
        !(awaits_stage_ && std::ranges::any_of(body_.job->roles, has_stages))) {
      return;
    }
    for (Task* task : gang_ != nullptr ? std::vector(gang_->tasks.begin(), gang_->tasks.end())
                                       : pods_below(body_)) {
      if (is_alive(*task) && lineage_of(*task).top() == &top_) {
        alive_[role_of(*body_.job, task->pod)].push_back(task);
        group_size_ = std::max(group_size_, task->pod.group_size);
      }
    }
    PodPlan& wishes = top_.edit_plan();
    wishes.gave_up &= !suspended_ && !begins_;
    wishes.begins &= !begins_;
    for (const RoleNow& now : roles_now(lineage_, group_size_)) {
      settle(now);
    }
  }

 private:
  [[nodiscard]] bool has_group_label(const RoleNow& now) const {
    static const Symbol key{names::kGroupLabel};
    return now.role->has_group_label ||
           std::ranges::any_of(lineage_.families, [](const Family* family) {
             return find_label(family->job->marks->labels, key) != nullptr ||
                    !family->job->marks->group_annotation.empty();
           });
  }

  /// How many pods the role should have, real ones and stand-ins together.
  [[nodiscard]] std::int32_t wanted(const RoleNow& now) const {
    // The operator gives the pods to a PodGroup of its own, which may have to be admitted first.
    const bool goes_by_pod_group =
        !has_group_label(now) && std::ranges::any_of(lineage_.families, [](const Family* family) {
          return family->pod_groups > 0;
        });
    const bool makes_pods =
        suspended_ ? top_.job->is_suspended_by_muster() && alive_.empty() : !goes_by_pod_group;
    if (!makes_pods || !now.role->pod) {
      return 0;
    }
    if (now.in_gang || has_group_label(now)) {
      const std::int32_t count = now.in_gang ? std::min(now.minimum, now.left) : now.left;
      return count > kMostOfARole ? 0 : count;
    }
    return now.role->first_later == 0 || top_.job->is_service()
               ? 0
               : std::min(now.left, suspended_ || now.role->first_later != Role::kNoneLater
                                        ? 1
                                        : kMostThatGoAlone);
  }

  /// The numbers below `count` that no real pod has. Pods with no such number take the lowest.
  [[nodiscard]] std::set<std::int32_t> free_numbers(const Role& role, std::int32_t count) {
    const auto all = std::views::iota(0, count);
    std::set<std::int32_t> numbers{all.begin(), all.end()};
    std::size_t others = 0;
    if (const auto pods = alive_.find(&role); pods != alive_.end()) {
      for (const Task* task : pods->second) {
        const std::int64_t number = number_of(task->pod, role);
        others += number < count && numbers.erase(static_cast<std::int32_t>(number)) > 0 ? 0U : 1U;
      }
    }
    // Those that still have a stand-in are the last to go, since it may have room.
    for (const bool planned : {false, true}) {
      for (auto number = numbers.begin(); number != numbers.end() && others > 0;) {
        const bool goes =
            planned || !body_.planned().stand_ins.contains({group_, role.name, *number});
        others -= goes ? 1U : 0U;
        number = goes ? numbers.erase(number) : std::next(number);
      }
    }
    return numbers;
  }

  void settle(const RoleNow& now) {
    const Role& role = *now.role;
    PodPlan& plan = body_.edit_plan();
    std::set<std::int32_t> numbers = free_numbers(role, wanted(now));
    const auto present = of_role(plan, group_, role.name);
    for (auto entry = present.begin(); entry != present.end();) {
      Task& task = *entry->second;
      if (numbers.erase(entry->first.number) > 0 && (task.comes_later || !top_.planned().gave_up)) {
        cache_.set_suspended(task, suspended_);
        ++entry;
      } else {
        entry = plan.stand_ins.erase(entry);
        --cache_.stand_ins_;
        cache_.forget(task);
      }
    }
    const auto comes_later = [&](std::int32_t number) {
      return number % std::max(role.width, 1) >= role.first_later;
    };
    std::erase_if(numbers, [&](std::int32_t number) {
      return !suspended_ && !begins_ && !(awaits_stage_ && now.in_gang && comes_later(number));
    });
    if (numbers.empty() || cache_.stand_ins_ + std::ssize(numbers) > kMostStandIns) {
      return;
    }
    const Pod model = cache_.likely_pod(*body_.job, role);
    if (is_worth_planning(model)) {
      for (const std::int32_t number : numbers) {
        add(model, role, number, comes_later(number));
      }
    }
  }

  /// A pod with no queue and no gang is left to kube-scheduler.
  [[nodiscard]] bool is_worth_planning(const Pod& model) const {
    // Its labels may name another owner, and another controller opens a gate only on a real pod.
    if (cache_.families_.find(model) != &body_ || model.gated_by_other) {
      return false;
    }
    Account account;
    const Task task = cache_.sketch(model, account, &body_);
    return task.traits.served && (suspended_ || account.queue != nullptr || account.problem ||
                                  !task.traits.group.empty());
  }

  void add(Pod pod, const Role& role, std::int32_t number, bool later) {
    static const Symbol job_index{names::kJobIndex};
    static const Symbol leader_group{names::kLeaderGroup};
    PodPlan& plan = body_.edit_plan();
    std::string place;
    for (const std::string& part : {group_.str(), role.name.str(), std::to_string(number)}) {
      place += part.empty() ? "" : "-" + part;
    }
    pod.uid = body_.job->uid.str() + "/" + place;
    pod.name = body_.job->name.str() + place + ".planned";
    pod.gated = !later;
    pod.group_size = group_size_;
    if (!role.index_label.empty()) {
      const std::int32_t index = role.replicas > 1 ? number % role.width : number;
      set_label(pod, role.index_label.view(), std::to_string(index + role.first_index));
    }
    if (body_.kind == Kind::JobSet) {
      set_label(pod, job_index.view(), std::to_string(number / role.width));
    } else if (gang_ != nullptr) {
      set_label(pod, leader_group.view(), group_.view());
    }
    const bool leads = plan.stand_ins.empty();
    ++cache_.stand_ins_;
    plan.stand_ins[{group_, role.name, number}] =
        &cache_.insert({.pod = std::move(pod),
                        .stand_in = true,
                        .comes_later = later,
                        .suspended = suspended_,
                        .tried = plan.tried.contains(role.name),
                        .leads = leads});
  }

  Cache& cache_;
  const Lineage& lineage_;
  Family& top_;
  Family& body_;
  const bool suspended_;
  const bool begins_;
  const bool awaits_stage_;
  const Group* gang_ = nullptr;  ///< set only for a LeaderWorkerSet, as are the next two
  Symbol group_;
  std::int32_t group_size_ = 0;
  std::map<const Role*, Members> alive_;
};

void Cache::plan_pods(const Lineage& lineage, const Group* gang) {
  StandIns{*this, lineage, gang}.settle();
}

Pod Cache::likely_pod(const Job& job, const Role& role) const {
  Pod pod = *role.pod;
  pod.controller = {.kind = Symbol{info_of(job.kind).name}, .name = job.name, .uid = job.uid};
  pod.created = now();
  pod.node = {};
  if (const Family* family = families_.find(pod);
      family != nullptr && family->job == &job && family->planned().tried.contains(role.name)) {
    const Pod& tried = *family->planned().tried.at(role.name);
    std::tie(pod.request, pod.constraints, pod.priority, pod.never_preempts, pod.scheduler) =
        std::tie(tried.request, tried.constraints, tried.priority, tried.never_preempts,
                 tried.scheduler);
    return pod;
  }
  if (Symbol given = scheduler_given_to(pod); !given.empty()) {
    pod.scheduler = std::move(given);
  }
  for (const auto& [name, entry] : objects_.all<PriorityClass>()) {
    const PriorityClass& named = entry.value;
    if (role.priority_class.empty() ? named.global_default && role.pod->priority == 0
                                    : named.name == role.priority_class) {
      pod.priority = named.value;
      pod.never_preempts = named.never_preempts;
    }
  }
  pod.constraints = Rare{tolerating_devices(*pod.constraints, *pod.request)};
  return pod;
}

const Task* Cache::stand_in_for(const Pod& pod) const {
  const Lineage lineage = stand_ins_ == 0 ? Lineage{} : lineage_of(pod, families_.find(pod));
  Family* body = lineage.body();
  const Role* role = body == nullptr || !body->plan ? nullptr : role_of(*body->job, pod);
  if (role == nullptr || !pod.node.empty() || pod.deletion || pod.phase != PodPhase::Pending) {
    return nullptr;
  }
  auto& stand_ins = body->plan->stand_ins;
  const Symbol group = body->kind == Kind::LeaderWorkerSet ? leader_group_of(pod) : Symbol{};
  const auto alike = of_role(*body->plan, group, role->name);
  auto found = stand_ins.find(
      {group, role->name,
       static_cast<std::int32_t>(std::min<std::int64_t>(number_of(pod, *role), INT32_MAX))});
  // Room in one segment's domain is of no use to a pod of another.
  if (found == stand_ins.end() && !alike.empty() &&
      (role->index_label.empty() || !alike.begin()->second->topology()->segment_size)) {
    found = alike.begin();
  }
  return found == stand_ins.end() ? nullptr : found->second;
}

Task* Cache::take_stand_in_for(const Pod& pod) {
  const Task* stand_in = stand_in_for(pod);
  if (stand_in == nullptr) {
    return nullptr;
  }
  if (traits_of(pod, *inheritance_of(pod, {}), settings_).group != stand_in->traits.group) {
    give_up_on(*stand_in);
    return nullptr;
  }
  auto& stand_ins = stand_in->family->plan->stand_ins;
  stand_ins.erase(std::ranges::find(stand_ins, stand_in,
                                    [](const auto& entry) -> const Task* { return entry.second; }));
  --stand_ins_;
  return &edit(*stand_in);
}

void Cache::give_up_on(const Task& stand_in) {
  Family& top = *lineage_of(stand_in).top();
  top.edit_plan().gave_up = true;
  changed_jobs_.insert(top.key);
}

void Cache::set_tried(Family& body, const Symbol& role, const Pod& pod) {
  const auto found = std::ranges::find(body.job->roles, role, &Role::name);
  if (found == body.job->roles.end() || !body.plan) {
    return;
  }
  body.plan->tried[role] = Rare{pod};
  const Pod likely = likely_pod(*body.job, *found);
  for (const auto& [place, task] : body.plan->stand_ins) {
    if (place.role == role) {
      Pod changed = likely;
      std::tie(changed.uid, changed.name, changed.labels, changed.created, changed.gated,
               changed.group_size) =
          std::tie(task->pod.uid, task->pod.name, task->pod.labels, task->pod.created,
                   task->pod.gated, task->pod.group_size);
      task->tried = true;
      adopt(*task, std::move(changed));
    }
  }
}

void Cache::drop_stand_ins(Family& body) {
  if (body.plan) {
    body.plan->tried.clear();
    for (const auto& [place, task] : std::exchange(body.plan->stand_ins, {})) {
      --stand_ins_;
      forget(*task);
    }
  }
}

}  // namespace muster
