#include "admission/admitter.hpp"

#include <algorithm>

#include "admission/proposal.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// Sweeps and searches for victims get about a tenth of a core.
constexpr std::size_t kEffortEachMillisecond = 1'500;
/// How far searches for newly blocked work may run ahead of that.
constexpr Duration kSearchCredit = 1s;
/// Changes that come within this time share one sweep.
constexpr Duration kBeforeSweep = 500ms;
/// While verbs come this close together, the sweep slows down by this much more.
constexpr Duration kVerbsFlowWithin = 20ms;
constexpr int kSlowerWhileVerbsFlow = 20;
constexpr std::size_t kEffortOfAGlance = 30;

/// Work that is seated now calls off its evictions. So it may not use room or quota that others
/// await, on the strength of victims who would then stay.
void check_without_victims(const Work& work, Appraisal& appraisal) {
  Members members;
  for (const Assignment& assignment : appraisal.assignments) {
    members.push_back(assignment.task);
    appraisal.short_of_room |=
        std::ranges::any_of(assignment.node->occupancy.occupants, [&](const auto& occupant) {
          return occupant.use == RoomUse::Awaited &&
                 std::ranges::count(work.reserved->tasks, occupant.task) == 0;
        });
  }
  QuotaAsk ask = work.ask(members);
  ask.holds_quota = false;
  appraisal.shortage = first_shortage(ask);
}

/// Whether lanes of other queues were left to kube-scheduler too, and a limit has no room for them
/// all. kube-scheduler would serve them by age, and reclaim would then evict pods it had just
/// bound.
bool is_contested(const Cache& cache, const EquivalenceClass& peers,
                  const std::set<EquivalenceClass*>& open) {
  const QueueState* queue = peers.head().account().queue;
  const auto is_over = [&](const QueueState& level, const Symbol& resource) {
    const auto limit = level.queue.spec.capability.find(resource);
    const auto& usage = level.usage[resource];
    const Amount used = usage.sum(used_at(Horizon::Now));
    if (!limit || used + usage[Charge::Exposed] <= *limit) {
      return false;
    }
    Amount asked = 0;
    bool rivals = false;
    for (const EquivalenceClass* other : open) {
      const Work& head = other->head();
      if (level.contains(head.account().queue)) {
        const Amount each = other->key->shapes.front().first.request[resource];
        asked += each * std::ssize(other->works);
        rivals |= each > 0 && head.account().queue != queue;
      }
    }
    return rivals && used + asked > *limit;
  };
  for (const QueueState* level = queue == nullptr ? &cache.queues().cluster() : queue;
       level != nullptr && open.size() > 1; level = level->parent) {
    if (std::ranges::any_of(peers.head().task->pod.request,
                            [&](const auto& entry) { return is_over(*level, entry.name); })) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Admitter::serve_next() {
  EquivalenceClass& peers = *backlog_.first_due();
  const Work& work = peers.head();
  const bool takes_turn =
      work.group != nullptr || peers.takes_turns || peers.key->gated || peers.key->solo != 0;
  Appraisal appraisal =
      appraise(context_.cache, work, takes_turn ? Detail::Seats : Detail::WhetherItFits,
               peers.hints ? &*peers.hints : nullptr);
  context_.cache.note_effort(kEffortOfAGlance + work.members.size());
  peers.precedence = appraisal.precedence;
  if (appraisal.fits() && work.reserved && evictor_.may_spare(work.reserved->round)) {
    check_without_victims(work, appraisal);
  }
  if (appraisal.fits()) {
    admit(peers, appraisal, takes_turn);
  } else {
    block(peers, appraisal);
  }
}

void Admitter::admit(EquivalenceClass& peers, const Appraisal& appraisal, bool takes_turn) {
  Work& work = peers.head();
  peers.search_due = true;
  if (!takes_turn) {
    open_ahead_.push_back(subject_of(work));
    backlog_.park(peers, std::nullopt, nullptr, false);
    if (is_contested(context_.cache, peers, backlog_.left_open())) {
      backlog_.have_open_classes_take_turns();
    }
    return;
  }
  // Pods ahead in line that were left to kube-scheduler must not lose their room to this work.
  if (!open_ahead_.empty()) {
    for (const void* subject : std::exchange(open_ahead_, {})) {
      if (const Work* ahead = backlog_.find_work(subject);
          ahead != nullptr && ahead->peers != nullptr) {
        ahead->peers->takes_turns = true;
        backlog_.mark_due(*ahead->peers);
      }
    }
    return;
  }
  if (work.needed == 0) {
    reservations_.admit_without_pods(work);
  } else if (work.takes_more_reservations()) {
    reservations_.extend(work, appraisal.assignments);
  } else {
    reservations_.grant(work, appraisal.assignments, ReservationKind::Ready);
  }
}

void Admitter::block(EquivalenceClass& peers, const Appraisal& appraisal) {
  Work& work = peers.head();
  std::optional<QuotaShortage> shortage = appraisal.shortage;
  const bool too_large = appraisal.short_of_room && never_fits(context_, peers);
  if (work.has(ReservationKind::Awaited) || work.has(ReservationKind::Ready)) {
    reservations_.check_quota(work);
  } else {
    if (peers.key->gated && !shortage) {
      shortage = open_gates(work);
      if (!shortage) {
        return;
      }
    }
    const bool hopeless = too_large || (shortage && shortage->hopeless);
    if (hopeless && work.needed > 0) {
      reservations_.withdraw(work);
    } else if (peers.search_due && make_room(peers, appraisal.shortage.has_value())) {
      return;
    }
    starvation_.consider(work, appraisal);
    if (std::exchange(work.owed_room, false)) {
      reservations_.touch(work);
    }
  }
  backlog_.park(peers, shortage ? shortage->refusal : lack_of_room(work.first_members(), too_large),
                shortage ? &*shortage : nullptr, appraisal.short_of_room);
}

std::optional<QuotaShortage> Admitter::open_gates(const Work& work) {
  const Members members = work.first_members();
  const ResourcesByQueue hopeless = backlog_.hopeless_requests();
  std::optional<QuotaShortage> shortage =
      first_shortage(work.ask(members), {.for_gate = true, .hopeless = &hopeless});
  for (const Task* member : shortage ? Members{} : members) {
    if (member->gated()) {
      context_.cache.set_gate_opened(context_.cache.edit(*member), true);
    }
  }
  return shortage;
}

bool Admitter::make_room(EquivalenceClass& peers, bool short_of_quota) {
  Work& work = peers.head();
  if (busy_until_ > context_.now + kSearchCredit && !work.owed_room) {
    backlog_.sweep_first(peers);
    last_step_ = std::max(last_step_, context_.now);
    return false;
  }
  const std::size_t effort_before = context_.cache.effort();
  const Proposal proposal = propose(context_, backlog_, evictor_, work, short_of_quota);
  spend(context_.cache.effort() - effort_before);
  if (proposal.plan) {
    displace(work, *proposal.plan, {.cause = proposal.cause, .beneficiary = work.title()});
  }
  peers.search_due = work.has(ReservationKind::Awaited);
  return peers.search_due;
}

void Admitter::displace(Work& work, const EvictionPlan& plan, EvictionReason reason) {
  if (!plan.victims.empty() && context_.settings().evictions == Evictions::DryRun) {
    Members victims;
    for (const Victim& victim : plan.victims) {
      victims.push_back(victim.task);
    }
    if (std::exchange(work.rehearsed, fingerprint_of(victims)) != fingerprint_of(victims)) {
      evictor_.rehearse(plan.victims, reason);
    }
    return;
  }
  reservations_.grant(work, plan.assignments, ReservationKind::Awaited);
  if (!plan.victims.empty()) {
    reason.job = plan.assignments.front().task->traits.job;
    reservations_.set_round(work, evictor_.begin(plan.victims, std::move(reason)));
  }
}

void Admitter::end_pass() {
  open_ahead_.clear();
  starvation_.elect();
}

void Admitter::spend(std::size_t effort) {
  unspent_ += effort;
  busy_until_ = std::max(busy_until_, context_.now) + Duration{unspent_ / kEffortEachMillisecond};
  unspent_ %= kEffortEachMillisecond;
}

Time Admitter::next_sweep() const {
  if (backlog_.is_sweeping()) {
    const Time rested = last_step_ + ((busy_until_ - last_step_) * kSlowerWhileVerbsFlow);
    return std::max(busy_until_, std::min(rested, context_.last_verb + kVerbsFlowWithin));
  }
  const bool unplanned =
      sweep_at_ == kNever && !backlog_.classes().empty() && swept_version_ != context_.version();
  return unplanned ? Time::min() : std::max(busy_until_, sweep_at_);
}

void Admitter::sweep() {
  if (next_sweep() > context_.now) {
    return;
  }
  if (!backlog_.is_sweeping() && sweep_at_ == kNever) {
    sweep_at_ = context_.now + kBeforeSweep;
    return;
  }
  if (!backlog_.is_sweeping()) {
    sweep_at_ = kNever;
    swept_version_ = context_.version();
    backlog_.start_sweep();
  }
  if (!backlog_.is_sweeping()) {
    return;
  }
  last_step_ = context_.now;
  EquivalenceClass& peers = backlog_.take_swept();
  peers.search_due = true;
  backlog_.mark_due(peers);
  spend(peers.short_queue && !peers.short_of_room
            ? kEffortOfAGlance
            : context_.cache.nodes().size() * peers.samples.size());
}

Time Admitter::next_due() const {
  return backlog_.has_due() ? Time::min() : std::min(starvation_.next_due(), next_sweep());
}

}  // namespace muster
