#include "effects/binder.hpp"

#include "judge/node_choice.hpp"
#include "judge/reasons.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// Lets a request that was cut off land first.
constexpr Duration kBeforeFirstRead = 500ms;
constexpr Duration kLongestBetweenReads = 30s;
/// A Binding that worked shows in the watch long before this.
constexpr Duration kBeforeDoubt = 30s;
constexpr Duration kBetweenJudgements = 1s;

}  // namespace

void Binder::answer(std::optional<CallId>& call, std::string error) {
  if (call) {
    context_.actions.emplace_back(
        AnswerBind{.call = *std::exchange(call, std::nullopt), .error = std::move(error)});
  }
}

void Binder::bind(CallId call, const BindRequest& request, Mode mode) {
  Cache& cache = context_.cache;
  const PodRef& pod = request.pod;
  const bool dry_run = is_dry_run(mode, pod.uid);
  const Task* task =
      pod.uid.empty() ? cache.find_task(pod.ns.view(), pod.name) : cache.find_task(pod.uid);
  std::optional<CallId> open = call;
  called_ |= !dry_run;
  if (task == nullptr || task->pod.ns != pod.ns || task->pod.name != pod.name) {
    answer(open,
           describe({.rule = Rule::NotPending,
                     .detail = pod.ns.str() + "/" + pod.name + " is not known with this UID"}));
    return;
  }
  if (answer_repeat(call, *task, request, dry_run)) {
    return;
  }
  if (task->held() && !dry_run) {
    refuse_held(cache.edit(*task), "muster: a later bind call has replaced this one");
  }
  const std::optional<Refusal> refusal = check(*task, request.node);
  if (!refusal && !dry_run) {
    accept(call, cache.edit(*task), cache.edit(*cache.find_node(request.node)));
    return;
  }
  if (refusal && !dry_run) {
    ++context_.refusals[name_of(refusal->rule)];
    if (task->state == TaskState::Assumed) {
      cache.release(cache.edit(*task));
    }
    if (Work* work = backlog_.owner_of(*task)) {
      reservations_.check_quota(*work);
    }
  }
  answer(open, refusal ? describe(*refusal) : "");
}

bool Binder::answer_repeat(CallId call, const Task& task, const BindRequest& request,
                           bool dry_run) {
  const bool same_node = task.node != nullptr && task.node->node.name.view() == request.node;
  if (!same_node || (!task.issued && task.state != TaskState::Bound)) {
    return false;
  }
  std::optional<CallId> open = call;
  if (const auto sent = sent_.find(task.pod.uid);
      sent != sent_.end() && !sent->second.answered && !dry_run) {
    std::swap(open, sent->second.call);
    answer(open, "muster: a later bind call has replaced this one");
  } else {
    answer(open, "");
  }
  return true;
}

std::optional<Refusal> Binder::check(const Task& task, const std::string& node_name) const {
  const Cache& cache = context_.cache;
  if (auto refusal = unplaceable(task)) {
    return refusal;
  }
  const NodeState* node = cache.find_node(node_name);
  if (node == nullptr) {
    return Refusal{.rule = Rule::UnknownNode};
  }
  if (!task.traits.served) {
    return std::nullopt;
  }
  const Permit permit = permit_for(context_, backlog_, task);
  if (permit.refusal) {
    return permit.refusal;
  }
  Overlay overlay = without(cache, {&task});
  if (task.state == TaskState::Assumed && !task.reservation) {
    overlay.claim(*node);  // filter has passed it, and plans made since then have seen it
  }
  const Asker asker{.task = &task, .precedence = permit.precedence};
  const auto misfit = fit_on_offered(overlay, asker, *node);
  return misfit ? std::optional{refusal_of(*misfit, overlay, asker, *node)} : std::nullopt;
}

void Binder::accept(CallId call, Task& task, NodeState& node) {
  Cache& cache = context_.cache;
  if (task.traits.served) {
    const bool ranked_first = task.state == TaskState::Assumed && task.node == &node;
    decisions_[&task] = {.how = task.reservation ? "seat"
                                : ranked_first   ? "ranked-first"
                                                 : "scheduler-choice",
                         .keys = view_of(rank_of(without(cache, {&task}), {.task = &task}, node))};
  }
  if (Work* work = backlog_.owner_of(task);
      work != nullptr && task.reservation && !task.has_reservation(ReservationKind::Ready)) {
    reservations_.drop(*work);  // it has found room without the seats that it waited for
  }
  cache.bind(task, node);
  if (task.traits.served && task.group != nullptr && stage_of(*task.group) == Stage::Quorum) {
    held_[&task] = call;
    held_by_call_[call] = &task;
  } else {
    issue(task, call);
  }
}

void Binder::issue(Task& task, CallId call) {
  context_.cache.issue(task);
  Sent& sent = sent_[task.pod.uid];
  answer(sent.call, "muster: a later bind call has replaced this one");
  sent = {.pod = ref_of(task.pod),
          .node = task.node->node.name,
          .group = task.traits.group,
          .call = call};
  context_.actions.emplace_back(BindPod{.pod = sent.pod, .node = sent.node});
  last_binding_ = context_.now;
}

void Binder::abandon(CallId call) {
  if (const auto held = held_by_call_.find(call); held != held_by_call_.end()) {
    refuse_held(*held->second, "muster: the caller hung up");
  }
}

void Binder::refuse_held(Task& task, std::string error) {
  std::optional<CallId> call = held_.extract(&task).mapped();
  held_by_call_.erase(*call);
  answer(call, std::move(error));
  if (task.held() && !task.gone) {
    context_.cache.release(task);
  }
}

void Binder::finished(const std::string& uid, BindingResult result, const std::string& message) {
  const auto found = sent_.find(uid);
  if (found == sent_.end()) {
    return;
  }
  Sent& sent = found->second;
  const Task* task = context_.cache.find_task(uid);
  const bool settled = task == nullptr || !task->issued;
  const bool shown = settled && task != nullptr && task->pod.node == sent.node;
  if (result == BindingResult::Bound || shown) {
    answer(sent.call, "");
    sent.answered = true;
    settled ? void(sent_.erase(found)) : reads_.set(uid, context_.now + kBeforeDoubt);
  } else if (result == BindingResult::Failed || settled) {
    fail(uid, message);
  } else {
    sent.message = message;
    reads_.set(uid, context_.now + kBeforeFirstRead);
  }
}

void Binder::fail(const std::string& uid, const std::string& error) {
  Cache& cache = context_.cache;
  Sent sent = std::move(sent_.extract(uid).mapped());
  reads_.cancel(uid);
  context_.warn("could not bind pod " + sent.pod.ns.str() + "/" + sent.pod.name + ": " + error);
  answer(sent.call, "muster: the Binding failed: " + error);
  if (const auto launch = launch_failed_.find(cache.find_group(sent.pod.ns, sent.group));
      launch != launch_failed_.end()) {
    launch->second = true;
  }
  if (const Task* task = cache.find_task(uid); task != nullptr && task->issued) {
    cache.release(cache.edit(*task));
  }
}

void Binder::read(const std::string& uid, ReadResult result, const Symbol& node) {
  const auto found = sent_.find(uid);
  if (found == sent_.end() || !std::exchange(found->second.reading, false)) {
    return;
  }
  Sent& sent = found->second;
  Cache& cache = context_.cache;
  if (result == ReadResult::Gone || (result == ReadResult::Found && node.empty())) {
    fail(uid, result == ReadResult::Gone ? "the pod is gone" : sent.message);
    return;
  }
  if (result == ReadResult::Failed) {
    answer(sent.call, "muster: the Binding's outcome is unknown: " + sent.message);
    reads_.set(uid, context_.now + back_off(kBeforeFirstRead, sent.reads, kLongestBetweenReads));
    return;
  }
  answer(sent.call, node == sent.node ? "" : "muster: the pod is bound to another node");
  sent.answered = true;
  if (const NodeState* actual = cache.find_node(node.view());
      actual != nullptr && node != sent.node) {
    sent.node = node;
    cache.bind(cache.edit(*cache.find_task(uid)), cache.edit(*actual));
  }
  reads_.set(uid, context_.now + kBeforeDoubt);
}

void Binder::review(Task& task) {
  if (held_.contains(&task) && (!task.held() || task.gone || !task.reservation)) {
    const auto reason = task.gone ? std::nullopt : known_reason(context_, backlog_, task);
    const bool lapsed = reason && reason->rule != Rule::InLine;
    refuse_held(task, lapsed ? describe(*reason)
                             : "muster: the pod's seat was withdrawn while its bind was held");
  }
  if (task.gone || task.state == TaskState::Ended) {
    decisions_.erase(&task);
  }
  // While its POST is unanswered, a Binding is left to `finished`.
  const auto sent = task.issued && !task.gone ? sent_.end() : sent_.find(task.pod.uid);
  if (sent == sent_.end() || (!reads_.has(task.pod.uid) && !sent->second.reading)) {
    return;
  }
  if (sent->second.answered || task.pod.node == sent->second.node) {
    answer(sent->second.call, "");
    reads_.cancel(task.pod.uid);
    sent_.erase(sent);
  } else {
    fail(task.pod.uid, "the pod was deleted or bound elsewhere");
  }
}

void Binder::review(Group& group) {
  if (group.run.running || !group.has_member_on_node()) {
    launch_failed_.erase(&group);
    launches_.cancel(&group);
  }
  const Stage stage = group.counts.held == 0 ? Stage::Barred : stage_of(group);
  const bool complete = stage == Stage::Quorum && group.counts.held == missing_members(group);
  if (!complete && stage != Stage::Finishing) {
    return;
  }
  std::vector<Task*> held;
  std::ranges::copy_if(group.tasks, std::back_inserter(held), &Task::held);
  if (!std::ranges::all_of(held, [](const Task* task) { return task->reservation.has_value(); })) {
    return;  // each is about to be refused
  }
  for (Task* task : held) {
    const CallId call = held_.extract(task).mapped();
    held_by_call_.erase(call);
    issue(*task, call);
  }
  if (complete) {
    reservations_.renew(*backlog_.find(group));
    launch_failed_[&group] = false;
    launches_.set(&group, context_.now + hold_time(group, context_.settings()));
  }
}

void Binder::judge_launch(Group& group) {
  if (group.counts.issued > 0 || context_.stale) {
    launches_.set(&group, context_.now + kBetweenJudgements);
    return;
  }
  if (!launch_failed_.extract(&group).mapped() || context_.settings().evictions == Evictions::Off) {
    return;
  }
  std::vector<Victim> victims;
  for (const Task* task : group.tasks) {
    if (task->state == TaskState::Bound && !task->evicting) {
      victims.push_back({.task = task});
    }
  }
  const EvictionReason reason{.cause = Cause::Rollback,
                              .beneficiary = "group " + group.full_name.str()};
  if (context_.settings().evictions == Evictions::DryRun) {
    evictor_.rehearse(victims, reason);
  } else if (!victims.empty()) {
    evictor_.begin(victims, reason);
  }
}

void Binder::stand_down() {
  while (!held_by_call_.empty()) {
    refuse_held(*held_by_call_.begin()->second, "muster: this replica no longer leads");
  }
  launch_failed_.clear();
  launches_ = {};
}

void Binder::advance() {
  while (const auto uid = reads_.take_due(context_.now)) {
    Sent& sent = sent_.at(*uid);
    sent.reading = true;
    ++sent.reads;
    context_.actions.emplace_back(ReadPod{.pod = sent.pod});
  }
  while (const auto group = launches_.take_due(context_.now)) {
    judge_launch(**group);
  }
}

const DecisionView* Binder::decision(const Task& task) const {
  const auto found = decisions_.find(&task);
  return found == decisions_.end() ? nullptr : &found->second;
}

}  // namespace muster
