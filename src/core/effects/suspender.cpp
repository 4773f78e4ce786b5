#include "effects/suspender.hpp"

#include <algorithm>

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBeforeChangingAgain = 1s;
constexpr Duration kLongestBetweenChanges = 30s;
constexpr Duration kBetweenTrials = 5s;
constexpr Amount kMostPodsMadeEarly = 256;

bool has_pod(const Family& top, bool on_node) {
  return std::ranges::any_of(pods_below(top), [&](const Task* task) {
    return is_alive(*task) && (!on_node || task->state == TaskState::Bound || task->issued);
  });
}

/// Such a job would stay suspended for ever. A TrainJob's roles come with its JobSet.
bool has_nothing_to_plan(const Family& top) {
  const std::vector<Task*> pods = pods_below(top);
  return (top.kind != Kind::TrainJob || !top.children.empty()) &&
         std::ranges::none_of(pods,
                              [](const Task* task) { return task->stand_in || is_alive(*task); });
}

}  // namespace

bool wants_pods_early(const Account& account) {
  // All that runs could end at once.
  const Amount running = account.usage[pods_resource()].sum(kAllocated);
  return account.waiting_as_pods < std::clamp<Amount>(running, 1, kMostPodsMadeEarly);
}

void Suspender::stop(const Family& top, ChangeJob::To to, Cause cause) {
  stops_[top.key] = {
      .kind = top.kind, .job = ref_of(*top.job), .to = to, .why = Symbol{name_of(cause)}};
  sent_.erase(top.key);
  writes_.set(top.key, context_.now);
}

void Suspender::resume(Family& top) {
  if (top.is_suspended() && top.job->is_suspended_by_muster() && !top.job->is_held() &&
      context_.active()) {
    context_.cache.set_resuming(top, true);
  }
}

void Suspender::make_real(const Workload& work) {
  for (const Task* member : work.first_members()) {
    make_real(*member);
  }
}

void Suspender::make_real(const Task& stand_in) {
  if (!stand_in.stand_in) {
    return;
  }
  const Lineage lineage = lineage_of(stand_in);
  const Job& body = *lineage.body()->job;
  // Its deadline would run while it waits.
  const bool stays_suspended = stand_in.suspended && lineage.job()->deadline;
  if (!stays_suspended) {
    resume(*lineage.top());
  }
  const Role& role = *role_of(body, stand_in.pod);
  const std::string trial = body.uid.str() + "/" + role.name.str();
  if ((stays_suspended || stand_in.comes_later) && !stand_in.tried && !trials_.has(trial)) {
    trials_.set(trial, context_.now + kBetweenTrials);
    context_.actions.emplace_back(
        TryPod{.kind = body.kind, .job = ref_of(body), .role = role.name, .path = role.path});
  }
}

void Suspender::follow_up(Task& task) {
  if (!context_.active()) {
    return;
  }
  if (task.account->suspended_pods > 0) {
    lines_.insert(task.account->key);
  }
  if (task.stand_in && task.has_reservation(HoldKind::Ready)) {
    resume(*lineage_of(task).top());
  } else if (task.has_reservation(HoldKind::Awaited)) {
    make_real(task);
  }
}

void Suspender::review_changes(const Changes& changes) {
  for (const Symbol& key : context_.active() ? changes.jobs : std::vector<Symbol>{}) {
    const Family* top = context_.cache.families().find(key);
    const Job* job = top == nullptr ? nullptr : top->job;
    const auto sent = sent_.find(key);
    const bool is_musters =
        job != nullptr && job->can_be_suspended && (!job->suspended_for.empty() || job->is_held());
    // A write that has met another version is repeated at once.
    if (sent == sent_.end()
            ? is_musters
            : job == nullptr || job->version != sent->second.version || job->version.empty()) {
      writes_.set(key, context_.now);
    }
  }
}

std::optional<ChangeJob> Suspender::due_change(Family& top) {
  const Job& job = *top.job;
  if (const auto stop = stops_.find(top.key); stop != stops_.end()) {
    const bool done = job.stopped || job.suspended || job.uid.view() != stop->second.job.uid ||
                      (stop->second.to == ChangeJob::To::Fail && job.deadline == 1s);
    if (!done) {
      return stop->second;
    }
    stops_.erase(stop);
  }
  if (job.stopped || !job.can_be_suspended) {
    return std::nullopt;
  }
  ChangeJob change{.kind = job.kind, .job = ref_of(job)};
  if (job.is_held() && !job.suspended && !has_pod(top, true)) {
    change.to = ChangeJob::To::Suspend;
    change.why = Symbol{name_of(Cause::Hold)};
    return change;
  }
  if (top.is_suspended() && has_nothing_to_plan(top)) {
    resume(top);
  }
  // If its owner has resumed it, only the mark comes off. Its next suspension is then not Muster's.
  return !job.suspended_for.empty() && !top.is_suspended() ? std::optional{change} : std::nullopt;
}

void Suspender::write(const Symbol& key) {
  Family* top = context_.cache.families().find(key);
  std::optional<ChangeJob> change =
      top == nullptr || top->job == nullptr ? std::nullopt : due_change(*top);
  if (!change) {
    stops_.erase(key);
    sent_.erase(key);
    return;
  }
  Sent& sent = sent_[key];
  sent.version = change->version = top->job->version;
  context_.actions.emplace_back(std::move(*change));
  writes_.set(
      key, context_.now + back_off(kBeforeChangingAgain, sent.attempts++, kLongestBetweenChanges));
}

void Suspender::resume_next_of(const Account& account) {
  const EquivalenceClass* next = nullptr;
  std::optional<SortKey> first;
  for (const auto& [key, peers] : backlog_.classes_of(account)) {
    if (key.presence == Presence::Suspended) {
      if (SortKey place = backlog_.sort_key(peers); !first || place < *first) {
        first = std::move(place);
        next = &peers;
      }
    }
  }
  for (const Task* member : next == nullptr ? Members{} : next->head().members) {
    if (member->suspended) {
      resume(*lineage_of(*member).top());
    }
  }
}

void Suspender::advance() {
  const auto& accounts = context_.cache.accounts();
  for (const Account::Key& key : std::exchange(lines_, {})) {
    if (const auto found = accounts.find(key);
        found != accounts.end() && wants_pods_early(found->second)) {
      resume_next_of(found->second);
    }
  }
  while (const auto key = writes_.take_due(context_.now)) {
    write(*key);
  }
  while (trials_.take_due(context_.now)) {
  }
}

Time Suspender::next_due() const {
  return lines_.empty() ? std::min(writes_.next(), trials_.next()) : Time::min();
}

void Suspender::take_over() {
  std::set<Symbol> marked;
  for (const auto& [key, family] : context_.cache.families().all()) {
    if (family->job != nullptr && (!family->job->suspended_for.empty() || family->job->is_held())) {
      marked.insert(key);
    }
  }
  for (const Symbol& key : marked) {
    context_.cache.touch(*context_.cache.families().find(key));
  }
}

void Suspender::stand_down() {
  for (const auto& [key, family] : context_.cache.families().all()) {
    if (family->planned().resuming) {
      context_.cache.set_resuming(*family, false);
    }
  }
  stops_.clear();
  sent_.clear();
  writes_ = {};
}

}  // namespace muster
