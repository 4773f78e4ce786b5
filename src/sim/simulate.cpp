#include "muster/sim/simulate.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "muster/sim/in_memory.hpp"
#include "scheduler.hpp"
#include "start.hpp"
#include "summary.hpp"

namespace muster::sim {
namespace {

/// Jobs that evict each other for ever must not keep the simulation from ending.
constexpr int kMostEvictions = 100;
/// With nothing left to arrive or to end, the core gets this long to start what still waits.
constexpr Duration kLastChance = std::chrono::hours{24};

/// Muster evicts for a Reservation once its start has certainly passed.
constexpr Duration kToBeSure = std::chrono::seconds{1};

/// Plays the users, the controllers and the kubelets, around a core and a model of kube-scheduler.
class Simulation {
 public:
  Simulation(Start start, const Trace& trace, Settings settings)
      : trace_(trace),
        names_(std::move(start.names)),
        shift_(start.shift),
        scheduler_name_(settings.schedulers.front()),
        now_(start.time),
        core_(std::move(settings)),
        jobs_(trace.jobs.size()),
        queues_(trace.jobs.size()),
        arrivals_(trace.jobs.size()) {
    std::vector<std::string> running;
    for (const Object& object : start.objects) {
      if (const auto* pod = std::get_if<Pod>(&object)) {
        running.push_back(pod->uid);
      } else if (const auto* reservation = std::get_if<NodeReservation>(&object)) {
        const NodeReservationSpec& spec = reservation->spec;
        last_opening_ = std::max(last_opening_, spec.start.at + kToBeSure);
        edges_.insert({spec.start.at + kToBeSure, spec.end.at});
      }
    }
    load(core_, std::move(start.objects), now_);
    for (std::string& uid : running) {
      if (const Time end = core_.brief(uid)->limit_ends_at; end != kNever) {
        snapshot_ends_.emplace(std::max(end, now_), std::move(uid));
      }
    }
    scheduler_.emplace(core_);
    std::iota(arrivals_.begin(), arrivals_.end(), 0);
    std::ranges::stable_sort(arrivals_, {}, [&](std::size_t job) { return submit_of(job); });
  }

  Outcome run(const Progress& progress) && {
    for (Time last_news = now_;;) {
      const std::size_t before = outcome_.runs.size() + ends_.size();
      const bool had_news = next_news() <= now_;
      take_news();
      settle();
      last_news = had_news || before != outcome_.runs.size() + ends_.size() ? now_ : last_news;
      if (progress && had_news) {
        progress(ended_);
      }
      const Time next = std::min({next_news(), core_.next_due(), scheduler_->next_due()});
      if ((ended_ == jobs_.size() && now_ >= last_opening_) ||
          (next_news() == kNever && next > last_news + kLastChance)) {
        break;
      }
      now_ = next;
    }
    list_left_over();
    summarise(outcome_, trace_, queues_, core_.allocatable(), core_.accelerators());
    return std::move(outcome_);
  }

 private:
  struct JobState {
    Symbol uid;                     ///< empty unless it waits or runs
    std::vector<std::string> uids;  ///< of its pods
    std::vector<Symbol> nodes;
    std::size_t bound = 0;
    Time start = kNever;
    int evictions = 0;
  };

  [[nodiscard]] Time submit_of(std::size_t job) const { return trace_.jobs[job].submit + shift_; }

  [[nodiscard]] Time next_news() const {
    return std::min({ends_.empty() ? kNever : ends_.begin()->first,
                     edges_.empty() ? kNever : *edges_.begin(),
                     snapshot_ends_.empty() ? kNever : snapshot_ends_.begin()->first,
                     arrived_ == arrivals_.size() ? kNever : submit_of(arrivals_[arrived_])});
  }

  void take_news() {
    edges_.erase(edges_.begin(), edges_.upper_bound(now_));
    while (!snapshot_ends_.empty() && snapshot_ends_.begin()->first <= now_) {
      remove({snapshot_ends_.extract(snapshot_ends_.begin()).mapped()});
    }
    while (!ends_.empty() && ends_.begin()->first <= now_) {
      const std::size_t job = ends_.begin()->second;
      end_run(job, Run::End::Finished);
      remove_job(job);
    }
    while (arrived_ < arrivals_.size() && submit_of(arrivals_[arrived_]) <= now_) {
      create(arrivals_[arrived_++]);
    }
  }

  void create(std::size_t job) {
    Job made = job_of(trace_.jobs[job], names_[job], scheduler_name_, now_);
    made.suspended = core_.mutation_of(made).suspend.value_or(false);
    made.suspended_for = Symbol{made.suspended ? names::kSuspendedToWait : ""};
    jobs_[job].uid = made.uid;
    job_by_uid_[made.uid.str()] = job;
    core_.apply({Object{made}}, now_);
    if (!made.suspended) {
      make_pods(job);
    }
    const std::optional<PodBrief> brief = core_.brief(made.uid.view());
    queues_[job] = brief ? brief->queue : trace_.jobs[job].queue;
  }

  void remove_job(std::size_t job) {
    job_by_uid_.erase(std::exchange(jobs_[job].uid, {}).str());
    core_.apply({Removal{.kind = Kind::Job, .ns = trace_.jobs[job].ns, .name = names_[job].str()}},
                now_);
    ++ended_;
  }

  void make_pods(std::size_t job) {
    JobState& state = jobs_[job];
    std::vector<Pod> pods = pods_of(*core_.find_job(state.uid), state.evictions, now_);
    const bool gated = core_.mutation_of(pods.front()).add_gate;
    std::vector<Event> events;
    for (Pod& pod : pods) {
      pod.gated = gated;
      member_by_uid_[pod.uid] = {job, state.uids.size()};
      state.uids.push_back(pod.uid);
      events.emplace_back(Object{std::move(pod)});
    }
    state.nodes.resize(state.uids.size());
    core_.apply(std::move(events), now_);

    for (std::size_t member = 0; !gated && member < state.uids.size(); ++member) {
      scheduler_->add(state.uids[member]);
    }
  }

  void remove(const std::vector<std::string>& uids) {
    std::vector<Event> events;
    for (const std::string& uid : uids) {
      release_claims(core_, uid, now_);
      events.emplace_back(Removal{.uid = uid});
      member_by_uid_.erase(uid);
    }
    core_.apply(std::move(events), now_);
    for (const std::string& uid : uids) {
      scheduler_->remove(uid);
    }
  }

  void end_run(std::size_t job, Run::End how) {
    JobState state =
        std::exchange(jobs_[job], {.uid = jobs_[job].uid, .evictions = jobs_[job].evictions});
    if (state.start != kNever) {
      ends_.erase({state.start + trace_.jobs[job].duration, job});
      outcome_.runs.push_back({.job = job,
                               .how = how,
                               .start = state.start - shift_,
                               .end = now_ - shift_,
                               .nodes = std::move(state.nodes)});
    }
    remove(state.uids);
  }

  /// The snapshot's pods are not made again.
  void remove_from_snapshot(const std::vector<std::string>& uids) {
    outcome_.snapshot_pods_evicted += std::ranges::count_if(
        uids, [&](const std::string& uid) { return core_.find_pod(uid) != nullptr; });
    remove(uids);
  }

  /// Returns whether the job is to run again.
  bool stop(std::size_t job, Run::End how) {
    scheduler_->note_evicted(jobs_[job].uid);
    end_run(job, how);
    if (how == Run::End::Evicted && ++jobs_[job].evictions < kMostEvictions) {
      return true;
    }
    remove_job(job);
    if (how == Run::End::Evicted) {
      outcome_.left_over.push_back(
          {.job = job,
           .reason = "it was given up after " + std::to_string(kMostEvictions) + " evictions"});
    }
    return false;
  }

  /// A job cannot go on without one of its pods, so it starts again whole.
  void evict(const std::string& uid) {
    const auto member = member_by_uid_.find(uid);
    if (member == member_by_uid_.end()) {
      remove_from_snapshot({uid});
    } else if (const std::size_t job = member->second.first; stop(job, Run::End::Evicted)) {
      make_pods(job);
    }
  }

  /// Does what the job's controller would.
  void follow(const ChangeJob& change) {
    const auto known = job_by_uid_.find(change.job.uid);
    const bool resumes = change.to == ChangeJob::To::Resume;
    if (known == job_by_uid_.end()) {
      remove_from_snapshot(resumes ? std::vector<std::string>{}
                                   : core_.pods_of_job(Symbol{change.job.uid}));
    } else if (const std::size_t job = known->second; resumes && jobs_[job].uids.empty()) {
      make_pods(job);
    } else if (!resumes && !jobs_[job].uids.empty()) {
      stop(job, change.to == ChangeJob::To::Suspend ? Run::End::Evicted : Run::End::TimedOut);
    }
  }

  void note_binding(const BindPod& binding) {
    const auto [job, member] = member_by_uid_.at(binding.pod.uid);
    JobState& state = jobs_[job];
    scheduler_->note_bound(binding.pod.uid, binding.node);
    state.nodes[member] = binding.node;
    if (++state.bound == state.nodes.size()) {
      state.start = now_;
      ends_.emplace(now_ + trace_.jobs[job].duration, job);
    }
  }

  void perform(const Action& action) {
    if (const auto* eviction = std::get_if<EvictPod>(&action);
        eviction != nullptr && !eviction->dry_run) {
      core_.eviction_finished(*eviction, EvictionResult::Accepted, "", now_);
      evict(eviction->pod.uid);
      return;
    }
    perform_in_memory(core_, action, now_);
    const auto exists = [&](const PodRef& pod) { return member_by_uid_.contains(pod.uid); };
    if (const auto* answer = std::get_if<AnswerBind>(&action)) {
      scheduler_->answered(*answer, now_);
    } else if (const auto* binding = std::get_if<BindPod>(&action);
               binding != nullptr && exists(binding->pod)) {
      note_binding(*binding);
    } else if (const auto* gate = std::get_if<OpenGate>(&action);
               gate != nullptr && exists(gate->pod)) {
      scheduler_->add(gate->pod.uid);
    } else if (const auto* change = std::get_if<ChangeJob>(&action)) {
      follow(*change);
    } else if (const auto* wake = std::get_if<WakePod>(&action)) {
      scheduler_->wake(wake->pod.uid);
    } else if (const auto* clear = std::get_if<ClearNomination>(&action)) {
      scheduler_->wake(clear->pod.uid);
    }
  }

  /// Lets everyone act until nobody has anything to do at this moment.
  void settle() {
    for (bool busy = true; busy;) {
      const std::vector<Action> actions = core_.take_actions();
      for (const Action& action : actions) {
        perform(action);
      }
      std::vector<std::string> victims;
      if (core_.next_due() <= now_) {
        core_.advance(now_);
      } else {
        busy = !actions.empty() || scheduler_->step(now_, victims);
      }
      for (const std::string& uid : victims) {
        evict(uid);
      }
    }
  }

  void list_left_over() {
    for (std::size_t job = 0; job < jobs_.size(); ++job) {
      if (!jobs_[job].uid.empty()) {
        const std::optional<Refusal> reason =
            core_.brief(jobs_[job].uid.view()).value_or(PodBrief{}).reason;
        outcome_.runs.push_back({.job = job, .how = Run::End::NeverStarted});
        outcome_.left_over.push_back(
            {.job = job, .reason = reason ? describe(*reason) : "kube-scheduler found it no node"});
      }
    }
  }

  const Trace& trace_;
  const std::vector<Symbol> names_;
  const Duration shift_;
  const Symbol scheduler_name_;
  Time now_;
  Core core_;
  std::optional<Scheduler> scheduler_;
  std::vector<JobState> jobs_;
  std::vector<Symbol> queues_;
  std::vector<std::size_t> arrivals_;
  std::size_t arrived_ = 0;
  std::size_t ended_ = 0;
  std::set<std::pair<Time, std::size_t>> ends_;
  std::multimap<Time, std::string> snapshot_ends_;  ///< the UIDs of its pods that have a limit
  std::set<Time> edges_;                            ///< where Reservations start and end
  Time last_opening_;                               ///< it runs until then, to show what they evict
  /// The job, and the pod's position in it.
  std::unordered_map<std::string, std::pair<std::size_t, std::size_t>> member_by_uid_;
  std::unordered_map<std::string, std::size_t> job_by_uid_;
  Outcome outcome_;
};

}  // namespace

Outcome simulate(std::vector<Object> snapshot, const Trace& trace, Settings settings,
                 const Progress& progress) {
  settings.writes_reports = false;
  settings.requests_stand_for_claims = true;
  return Simulation{start_of(std::move(snapshot), trace), trace, std::move(settings)}.run(progress);
}

}  // namespace muster::sim
