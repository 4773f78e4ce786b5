#include "effects/binder.hpp"

#include "backlog/asks.hpp"
#include "backlog/reasons.hpp"
#include "effects/rank_view.hpp"
#include "effects/start_recorder.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// Lets a request that was cut off land first.
constexpr Duration kBeforeFirstRead = 500ms;
constexpr Duration kLongestBetweenReads = 30s;
/// A Binding that worked shows in the watch long before this.
constexpr Duration kBeforeDoubt = 30s;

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
  if (task->awaits_gang() && !dry_run) {
    refuse_held(cache.edit(*task), "muster: a later bind call has replaced this one");
  }
  std::optional<Refusal> refusal = check(*task, request.node);
  if (!dry_run) {
    if (!refusal && task->traits.served && claim_keeper_.may_have_cleared(*task)) {
      refusal = Refusal{.rule = Rule::ClaimCleared};
    }
    lifetimes_.note_call(*task);
  }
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
  if (auto refusal = needs_no_node(task)) {
    return refusal;
  }
  const NodeState* node = cache.find_node(node_name);
  if (node == nullptr) {
    return Refusal{.rule = Rule::UnknownNode};
  }
  if (!task.traits.served) {
    return std::nullopt;
  }
  Ask ask = ask_of_pod(context_, backlog_, task, {&node, 1});
  ask.passed_for = task.state == TaskState::Assumed && !task.reservation ? node : nullptr;
  const Decision decision = decide(cache, ask, Detail::EachNode);
  const auto* lack = std::get_if<LacksRoom>(&decision);
  return lack != nullptr ? refusal_of(lack->survey.misses.front().fit, node)
                         : refusal_in(decision, ask);
}

void Binder::accept(CallId call, Task& task, NodeState& node) {
  Cache& cache = context_.cache;
  if (task.traits.served) {
    const bool ranked_first = task.state == TaskState::Assumed && task.node == &node;
    decisions_[&task] = {
        .how = task.reservation ? "seat"
               : ranked_first   ? "ranked-first"
                                : "scheduler-choice",
        .keys = view_of(rank_of(without(cache, {&task}), task, node, Outlook::Offered))};
  }
  if (Work* work = backlog_.owner_of(task);
      work != nullptr && task.reservation && !task.has_reservation(HoldKind::Ready)) {
    reservations_.drop(*work);  // it has found room without the nodes that it waited for
  }
  cache.bind(task, node);
  if (task.traits.served && stage_of(task) == Stage::Quorum) {
    held_[&task] = call;
    held_by_call_[call] = &task;
  } else {
    issue(task, call);
  }
}

void Binder::issue(Task& task, CallId call) {
  const Group* group = task.traits.served ? task.group : nullptr;
  const std::int32_t size = group == nullptr ? 0 : group->working_size();
  context_.cache.issue(task);
  Sent& sent = sent_[task.pod.uid];
  answer(sent.call, "muster: a later bind call has replaced this one");
  sent = {.pod = ref_of(task.pod),
          .node = task.node->node.name,
          .group = task.group == nullptr ? Symbol{} : task.group->name,
          .call = call};
  context_.actions.emplace_back(BindPod{.pod = sent.pod,
                                        .node = sent.node,
                                        .started_with = size > 1 ? size : 0,
                                        .started_in = task.account->queue_name,
                                        .marks = marks_missing_on(task)});
  context_.last_binding = context_.now;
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
  if (task.awaits_gang() && !task.gone) {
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
  if (const Group* group = cache.workloads().find_group(sent.pod.ns, sent.group)) {
    rollbacks_.note_failed_binding(*group, uid);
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

void Binder::follow_up(Task& task) {
  if (held_.contains(&task) && (!task.awaits_gang() || task.gone || !task.reservation)) {
    const auto reason = task.gone ? std::nullopt : known_reason(context_, backlog_, task);
    const bool lapsed = reason && reason->rule != Rule::InLine;
    refuse_held(task, lapsed
                          ? describe(*reason)
                          : "muster: the pod's reservation was withdrawn while its bind was held");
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

void Binder::conclude(Group& group) {
  const Stage stage = group.counts.held == 0 ? Stage::Barred : stage_of(group);
  // The pods of a later stage are made only once these run, so their reservations must do.
  const Work* work =
      stage == Stage::Quorum && group.counts.later > 0 ? backlog_.find(group) : nullptr;
  const auto later = work != nullptr && work->is_ready()
                         ? std::ranges::count_if(work->reserved()->pods, &Task::comes_later)
                         : 0;
  const bool complete = stage == Stage::Quorum && group.counts.held + later == group.missing();
  if (!complete && stage != Stage::Finishing) {
    return;
  }
  std::vector<Task*> held;
  std::ranges::copy_if(group.tasks, std::back_inserter(held), &Task::awaits_gang);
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
    rollbacks_.note_launch(group);
  }
}

bool Binder::is_doubtful(const Task& task) const {
  const auto sent = task.issued ? sent_.find(task.pod.uid) : sent_.end();
  return sent != sent_.end() && !sent->second.answered && !sent->second.call;
}

void Binder::read_doubtful() {
  for (auto& [uid, sent] : sent_) {
    if (reads_.has(uid) && !sent.answered) {
      sent.reads = 0;
      reads_.set(uid, context_.now);
    }
  }
}

void Binder::stand_down() {
  while (!held_by_call_.empty()) {
    refuse_held(*held_by_call_.begin()->second, "muster: this replica no longer leads");
  }
}

void Binder::advance() {
  while (const auto uid = reads_.take_due(context_.now)) {
    Sent& sent = sent_.at(*uid);
    sent.reading = true;
    ++sent.reads;
    context_.actions.emplace_back(ReadPod{.pod = sent.pod});
  }
}

const DecisionView* Binder::decision(const Task& task) const {
  const auto found = decisions_.find(&task);
  return found == decisions_.end() ? nullptr : &found->second;
}

}  // namespace muster
