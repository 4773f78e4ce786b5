#include "admission/forecast.hpp"

#include <deque>
#include <list>
#include <ranges>

#include "backlog/asks.hpp"
#include "muster/cache/effort.hpp"
#include "muster/policy/time/shut_out.hpp"
#include "muster/policy/time/time_rules.hpp"

namespace muster {
namespace {

/// One replay of admission. It follows `Admitter` and `Starvation`, but evicts only overruns.
class Replay {
 public:
  Replay(const Context& context, const UsageMeter& meter, KeptPools& pools)
      : cache_(context.cache),
        meter_(meter),
        pools_(pools),
        timeline_(cache_),
        last_effort_(cache_.effort() + effort::kSearch) {}

  void add(const Work& work) {
    if (work.peers == nullptr || work.quorum == 0 || work.peers->never_fits ||
        !added_.insert(&work).second) {
      return;
    }
    const Hold* turn = work.starving();
    Waiter& waiter = waiters_.emplace_back(
        Waiter{.starver = starver_of(work), .ask = ask_of(work), .starving = turn != nullptr});
    waiter.ask.future = &timeline_;
    waiter.ask.any_part = false;
    if (turn != nullptr && turn->quota.serial != 0) {
      waiter.quota_serial = turn->quota.serial;
      waiter.quota_top = turn->quota.only_for_user ? work.account->users.front().get()
                         : turn->quota.top.empty() ? &cache_.queues().cluster()
                                                   : cache_.queues().find(turn->quota.top);
      last_serial_ = std::max(last_serial_, turn->quota.serial);
    }
  }

  std::unordered_map<std::uint64_t, Time> run() && {
    for (Time time = timeline_.now(); time != kNever && !waiters_.empty() && !is_spent();
         time = next_news()) {
      freed_ = timeline_.advance_to(time);
      for (Waiter& waiter : waiters_) {
        waiter.starver.overdue = waiter.starver.work->overdue_at <= time;
      }
      // A change to what is kept may let in work that has just been refused.
      do {
        serve();
      } while (!is_spent() && elect());
    }
    return std::move(starts_);
  }

 private:
  struct Waiter {
    Starver starver;
    Ask ask;
    std::uint64_t quota_serial = 0;
    const QueueState* quota_top = nullptr;
    SortKey key;
    std::optional<QuotaShortage> shortage;
    bool starving = false;
    bool lacks_room = false;  ///< on every node but those of `freed_`
  };

  [[nodiscard]] bool is_spent() const { return cache_.effort() > last_effort_; }
  [[nodiscard]] Time protected_at(const Waiter& waiter) const {
    return protected_from(*waiter.starver.work, cache_.settings());
  }

  [[nodiscard]] Time next_news() const {
    Time next = timeline_.next_end();
    if (next == kNever && !changed_keeps_matter()) {
      return kNever;
    }
    for (const Waiter& waiter : waiters_) {
      for (const Time time : {protected_at(waiter), waiter.starver.work->overdue_at}) {
        next = time > timeline_.now() ? std::min(next, time) : next;
      }
    }
    return next;
  }

  /// With nothing left to end, work can still start where overdue work takes another's turn.
  [[nodiscard]] bool changed_keeps_matter() const { return cache_.settings().max_wait.has_value(); }

  void sort() {
    std::set<std::int32_t> overdue;
    for (const Waiter& waiter : waiters_) {
      if (waiter.starver.overdue) {
        overdue.insert(waiter.starver.priority());
      }
    }
    const Order order{meter_, cache_.settings(), timeline_.now(), std::move(overdue)};
    for (Waiter& waiter : waiters_) {
      waiter.key =
          order.key_of(*waiter.starver.work,
                       {.overdue = waiter.starver.overdue, .kept_firmly = waiter.starver.keep.firm},
                       timeline_.relief());
    }
    cache_.note_effort(waiters_.size() * effort::kNode);
    waiters_.sort([](const Waiter& a, const Waiter& b) { return a.key < b.key; });
  }

  /// Starts all that can start now, in order.
  void serve() {
    sort();
    std::unordered_map<const EquivalenceClass*, const Waiter*> refused;
    std::deque<Waiter*> refused_ahead;
    for (auto waiter = waiters_.begin(); waiter != waiters_.end() && !is_spent();) {
      if (elect_ahead_of(*waiter, refused_ahead)) {
        note_keeps_changed();
      }
      const auto peer =
          waiter->starving ? refused.end() : refused.find(waiter->starver.work->peers);
      const bool follows_peer = peer != refused.end();
      if (follows_peer) {
        waiter->shortage = peer->second->shortage;
        waiter->lacks_room = peer->second->lacks_room;
      } else if (try_starting(*waiter)) {
        const bool frees_keep = waiter->starving;
        waiters_.erase(waiter);
        if (frees_keep) {
          note_keeps_changed();
          refused.clear();
        }
        plans_hold_ = false;
        refused_ahead.clear();
        sort();
        waiter = waiters_.begin();
        continue;
      } else if (!waiter->starving && keep_quota_for(*waiter)) {
        note_keeps_changed();
      } else if (!waiter->starving) {
        refused.emplace(waiter->starver.work->peers, &*waiter);
      }
      if (!follows_peer) {
        refused_ahead.push_back(&*waiter);
      }
      ++waiter;
    }
  }

  bool try_starting(Waiter& waiter) {
    Ask& ask = waiter.ask;
    ask.precedence = precedence_of(ask.quota, timeline_.relief());
    ask.freed = waiter.lacks_room ? &freed_ : nullptr;
    cache_.note_effort(effort::kChange);
    Decision decision = decide(cache_, ask, Detail::Verdict);
    ask.freed = nullptr;
    if (!fits(decision)) {
      const QuotaShortage* shortage = shortage_in(decision);
      waiter.shortage = shortage == nullptr ? std::nullopt : std::optional{*shortage};
      waiter.lacks_room = lacks_room(decision);
      return false;
    }
    // Filter gives a lone pod its best node, whatever was kept for it.
    if (!ask.whole_group && waiter.starving) {
      timeline_.keep_nodes(ask.members, {}, {});
    }
    decision = decide(cache_, ask, Detail::BestNodes);
    if (fits(decision)) {
      timeline_.start(ask, std::get<Fits>(decision).assignments);
      starts_[waiter.starver.work->serial] = timeline_.now();
    }
    return fits(decision);
  }

  void note_keeps_changed() {
    KeptQuota kept;
    for (Waiter& waiter : waiters_) {
      waiter.lacks_room = false;
      const QuotaAsk& quota = waiter.ask.quota;
      for (const QueueState* level : waiter.quota_top == nullptr
                                         ? std::vector<const QueueState*>{}
                                         : levels_kept_for(quota, waiter.quota_top)) {
        kept[level].push_back({.serial = waiter.quota_serial,
                               .priority = quota.priority,
                               .amount = quota.extra[Horizon::Now],
                               .keep = waiter.starver.keep});
      }
    }
    timeline_.set_kept_quota(std::move(kept));
  }

  void end_turns_of(const std::vector<const Work*>& rivals) {
    for (Waiter& waiter : waiters_) {
      if (std::ranges::count(rivals, waiter.starver.work) > 0) {
        timeline_.keep_nodes(waiter.ask.members, {}, {});
        waiter.starver.keep = {};
        waiter.starver.nodes.clear();
        waiter.starving = false;
        waiter.quota_top = nullptr;
        waiter.ask.quota.seniority = 0;
      }
    }
  }

  template <typename Holds>
  [[nodiscard]] std::vector<Starver> holders(Holds holds) const {
    std::vector<Starver> found;
    for (const Waiter& waiter : waiters_) {
      if (holds(waiter)) {
        found.push_back(waiter.starver);
      }
    }
    return found;
  }

  bool keep_nodes_for(Waiter& waiter, std::span<const Starver> others) {
    const auto election =
        is_shut_out(cache_, waiter.ask)
            ? std::nullopt
            : elect_for_nodes(pools_, timeline_, waiter.ask, waiter.starver, others);
    if (!election) {
      return false;
    }
    end_turns_of(election->rivals);
    waiter.starver = election->winner;
    timeline_.keep_nodes(waiter.ask.members, waiter.starver.nodes, waiter.starver.keep);
    waiter.starving = true;
    waiter.quota_top = top_of_kept_quota(waiter.ask.quota, waiter.starver.overdue);
    waiter.quota_serial = ++last_serial_;
    waiter.ask.quota.seniority = 1;
    return true;
  }

  [[nodiscard]] std::vector<Starver> node_holders() const {
    return holders([](const Waiter& any) { return !any.starver.nodes.empty(); });
  }

  /// As `Starvation::elect` with a class that is due. False if nothing more is kept.
  bool elect_ahead_of(const Waiter& next, std::deque<Waiter*>& refused) {
    bool kept = false;
    for (; !refused.empty() &&
           keeps_room_before(refused.front()->key, protected_at(next) <= timeline_.now());
         refused.pop_front()) {
      Waiter& waiter = *refused.front();
      kept |= !waiter.shortage && waiter.starver.nodes.empty() &&
              protected_at(waiter) <= timeline_.now() && keep_nodes_for(waiter, node_holders());
    }
    return kept;
  }

  bool keep_quota_for(Waiter& waiter) {
    if (!waiter.shortage || protected_at(waiter) > timeline_.now() ||
        is_shut_out(cache_, waiter.ask)) {
      return false;
    }
    const QuotaShortage& shortage = *waiter.shortage;
    const std::vector<Starver> others = holders([&](const Waiter& other) {
      return other.quota_top != nullptr &&
             std::ranges::count(levels_kept_for(other.ask.quota, other.quota_top), shortage.level) >
                 0;
    });
    const auto election = elect_for_quota(waiter.starver, shortage, others);
    if (!election) {
      return false;
    }
    end_turns_of(election->rivals);
    note_keeps_changed();
    waiter.starver.keep = plan_quota(timeline_, waiter.ask, waiter.starver);
    waiter.starving = true;
    waiter.quota_top = shortage.level;
    waiter.quota_serial = waiter.ask.quota.seniority = ++last_serial_;
    return true;
  }

  /// Keeps room for one more piece of work, or moves what is kept. False if nothing changes.
  bool elect() {
    const std::vector<Starver> others = node_holders();
    std::unordered_set<const EquivalenceClass*> tried;
    for (Waiter& waiter : waiters_) {
      const bool holds_nodes = !waiter.starver.nodes.empty();
      if (protected_at(waiter) > timeline_.now() || (holds_nodes && plans_hold_) || is_spent() ||
          (!waiter.starving && !tried.insert(waiter.starver.work->peers).second)) {
        continue;
      }
      cache_.note_effort(effort::kPod);
      if ((holds_nodes || !waiter.shortage) && keep_nodes_for(waiter, others)) {
        note_keeps_changed();
        return true;
      }
    }
    plans_hold_ = true;
    return false;
  }

  const Cache& cache_;
  const UsageMeter& meter_;
  KeptPools& pools_;
  Timeline timeline_;
  const std::size_t last_effort_;
  std::list<Waiter> waiters_;
  std::unordered_set<const Work*> added_;
  Nodes freed_;
  bool plans_hold_ = true;  ///< nothing has started since the holders' plans were made
  std::uint64_t last_serial_ = 1;
  std::unordered_map<std::uint64_t, Time> starts_;
};

}  // namespace

bool Forecast::has_endless_job(const QueueState* level, bool accelerated) const {
  if (std::exchange(endless_version_, context_.version()) != context_.version()) {
    endless_.clear();
    accounts_below_.clear();
    for (const Account& account : std::views::values(context_.cache.accounts())) {
      accounts_below_[nullptr].push_back(&account);
      for (const QueueState* above = account.queue; above != nullptr; above = above->parent) {
        accounts_below_[above].push_back(&account);
      }
    }
  }
  const auto [known, is_new] = endless_.try_emplace({level, accelerated});
  if (is_new) {
    const auto is_endless = [&](const Task* task) {
      return task->state == TaskState::Bound && !task->traits.node_bound &&
             (task->traits.accelerated || !accelerated) && limit_of(*task) == kNoLimit;
    };
    known->second = std::ranges::any_of(accounts_below_[level], [&](const Account* account) {
      return std::ranges::any_of(account->tasks, is_endless);
    });
  }
  return known->second;
}

std::optional<Time> Forecast::start_of(const Work& work, Time now) const {
  constexpr std::size_t kRestsTimesAsLong = 10;
  constexpr Duration kHolds = std::chrono::seconds{1};
  const Cache& cache = context_.cache;
  if (work.peers == nullptr || work.place == 0 || work.place > Backlog::kFront ||
      (!cache.has_time_limits() && cache.windows().empty()) ||
      (work.retry.overran && has_overruns(cache))) {
    return std::nullopt;
  }
  if (now >= rested_at_ && (version_ != context_.version() || now >= made_at_ + kHolds)) {
    const std::size_t effort_before = cache.effort();
    Replay replay{context_, meter_, pools_};
    for (const WorkloadId id : backlog_.front()) {
      if (const Work* ahead = backlog_.find_work(id)) {
        replay.add(*ahead);
      }
    }
    // What is kept for work further back stands in the way all the same.
    for (const Work* holder : reservations_.room_starvers()) {
      replay.add(*holder);
    }
    for (const Work* holder : std::views::values(reservations_.quota_starvers())) {
      replay.add(*holder);
    }
    starts_ = std::move(replay).run();
    version_ = context_.version();
    made_at_ = now;
    const std::size_t milliseconds = (cache.effort() - effort_before) / effort::kMillisecond;
    rested_at_ = now + Duration{milliseconds * kRestsTimesAsLong};
  }
  const auto found = starts_.find(work.serial);
  return found == starts_.end() ? std::nullopt : std::optional{std::max(found->second, now)};
}

}  // namespace muster
