// What the admission webhook changes in new pods and jobs.
#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <deque>
#include <ranges>

#include "muster/core/core.hpp"
#include "muster/model/duration.hpp"
#include "muster/policy/decide.hpp"
#include "parts.hpp"

namespace muster {
namespace {

bool has_queue(const Account& account) { return account.queue != nullptr || account.problem; }

/// Whether room is waiting for this new pod. A standby reserves nothing, and goes by the quota.
bool starts_at_once(const Parts& parts, const Pod& pod) {
  const Cache& cache = parts.context.cache;
  const Task* stand_in = cache.stand_in_for(pod);
  if (stand_in == nullptr) {
    return false;
  }
  const auto planned = std::views::values(stand_in->family->planned().stand_ins);
  if (parts.context.leading) {
    return stand_in->has_reservation(HoldKind::Ready) &&
           (stand_in->group != nullptr || planned.back()->has_reservation(HoldKind::Ready));
  }
  const Members members{planned.begin(), planned.end()};
  const std::int64_t own =
      stand_in->group != nullptr ? stand_in->group->counts.waiting : std::ssize(members);
  return stand_in->account->waiting_as_pods <= own &&
         fits(decide(cache, Ask{workload_of(*stand_in).with(cache, members, members.size())},
                     Detail::Quota));
}

/// A job that the API server has not stored yet, and the pods that it would make.
class NewJob {
 public:
  NewJob(const Cache& cache, const Job& job)
      : cache_(cache),
        family_{.key = job_key(job.ns, info_of(job.kind).name, job.name.view()),
                .kind = job.kind,
                .job = &job} {
    static const Role unknown{.pod = Rare{Pod{.scheduler = Symbol{names::kDefaultScheduler}}}};
    first_ = sketch(job.roles.empty() ? unknown : job.roles.front());
  }

  [[nodiscard]] const Task& first_pod() const { return first_; }

  [[nodiscard]] bool fits_now() {
    constexpr std::size_t kMostSketched = 256;
    std::deque<Task> pods;
    for (const RoleNow& now :
         family_.job->roles.empty() ? std::vector<RoleNow>{} : roles_now(lineage_from(&family_))) {
      const auto count = static_cast<std::size_t>(
          std::min(now.left, first_.traits.group.empty() ? 1 : now.minimum));
      if (pods.size() + count > kMostSketched) {
        return false;
      }
      pods.insert(pods.end(), count, sketch(*now.role));
    }
    Members members;
    for (Task& pod : pods) {
      pod.group = nullptr;
      members.push_back(&pod);
    }
    return !members.empty() &&
           fits(decide(cache_, Ask{workload_of(pods.front()).with(cache_, members, members.size())},
                       Detail::Verdict));
  }

 private:
  Task sketch(const Role& role) {
    Pod pod = cache_.likely_pod(*family_.job, role);
    pod.ns = family_.job->ns;
    if (Symbol given = cache_.scheduler_given_to(pod); !given.empty()) {
      pod.scheduler = std::move(given);
    }
    return cache_.sketch(std::move(pod), accounts_.emplace_back(), &family_);
  }

  const Cache& cache_;
  Family family_;
  std::deque<Account> accounts_;
  Task first_;
};

/// A job that has Muster's annotation or label means Muster to schedule it.
Symbol take_scheduler(Job& job, const Settings& settings) {
  const Symbol usual{names::kDefaultScheduler};
  const bool asks = (job.marks->gang && boost::iequals(job.marks->gang->view(), "true")) ||
                    !queue_label(job.marks->labels).empty();
  if (!asks || std::ranges::count(settings.schedulers, usual) > 0) {
    return {};
  }
  for (Role& role : job.roles) {
    if (Pod pod = *role.pod; pod.scheduler == usual && !role.path.empty()) {
      pod.scheduler = settings.schedulers.front();
      role.pod = Rare{std::move(pod)};
    }
  }
  return settings.schedulers.front();
}

bool must_wait_suspended(const Parts& parts, const Job& job, NewJob& made) {
  const Context& context = parts.context;
  const Task& pod = made.first_pod();
  if (job.is_held() || !has_queue(*pod.account)) {
    return job.is_held();
  }
  const auto line = context.cache.accounts().find(pod.account->key);
  const bool is_next = line == context.cache.accounts().end() ||
                       (line->second.suspended_pods == 0 && wants_pods_early(line->second));
  if (is_next && !job.deadline && pod.account->stopped_by == nullptr) {
    return false;
  }
  // A standby does not know what room the leader has given away, nor the leader until it has served
  // its line.
  const bool knows_room = context.leading && !parts.backlog.has_due();
  return !((knows_room || is_next) && made.fits_now());
}

}  // namespace

PodMutation Core::mutation_of(Pod pod) const {
  const Cache& cache = parts_->context.cache;
  if (!pod.node.empty()) {
    return {};
  }
  PodMutation mutation{.scheduler = cache.scheduler_given_to(pod)};
  pod.scheduler = mutation.scheduler.empty() ? pod.scheduler : mutation.scheduler;
  Account account;
  const Task task = cache.sketch(std::move(pod), account);
  mutation.is_served = task.traits.served;
  mutation.add_gate = task.traits.served && !task.pod.gated &&
                      (has_queue(account) || !task.traits.group.empty()) &&
                      !starts_at_once(*parts_, task.pod);
  return mutation;
}

JobMutation Core::mutation_of(Job job) const {
  const Context& context = parts_->context;
  if (job.is_part_of_another()) {
    return {};
  }
  JobMutation mutation{.scheduler = take_scheduler(job, context.settings()),
                       .release = job.controls.hold.view() == names::kHeldForOverrun};
  job.controls.hold = mutation.release ? Symbol{} : job.controls.hold;
  NewJob made{context.cache, job};
  const Task& pod = made.first_pod();
  if (!pod.traits.served) {
    return mutation;
  }
  mutation.is_served = true;
  mutation.ignore_disruption = pod.traits.group.empty();
  if (const Duration most = pod.account->times.max_limit; job.is_service() && most != kNoLimit) {
    mutation.warning = "queue " + pod.account->queue_name.str() + " has a maxTimeLimit, so after " +
                       format_duration(most) +
                       " these pods are evicted for any job that needs their room; a queue for "
                       "services has maxTimeLimit: none";
  }
  // A copy of a job that Muster suspended has the mark too, and is judged afresh.
  const bool has_mark = !job.suspended_for.empty();
  if (job.can_be_suspended && context.synced && (!job.suspended || has_mark)) {
    const bool waits = must_wait_suspended(*parts_, job, made);
    mutation.suspend = waits || has_mark ? std::optional{waits} : std::nullopt;
  }
  return mutation;
}

std::optional<Refusal> Core::refusal_of_resize(const Pod& resized) const {
  const Cache& cache = parts_->context.cache;
  const Task* task = cache.find_task(resized.uid);
  if (task == nullptr || task->state != TaskState::Bound) {
    return std::nullopt;
  }
  // The growth is asked for as if it were one more pod.
  const Task growth{
      .pod = {.ns = resized.ns, .request = Rare{excess(*resized.request, task->request())}},
      .traits = {.priority = task->traits.priority},
      .timing = task->timing,
      .account = task->account,
      .group = task->group};
  const Decision decision = decide(cache, ask_for(growth), Detail::Quota);
  const QuotaShortage* shortage = shortage_in(decision);
  return shortage == nullptr || growth.request().empty() ? std::nullopt
                                                         : std::optional{shortage->refusal};
}

}  // namespace muster
