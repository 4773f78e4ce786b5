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
  for (const PlannedSeat& seat : appraisal.seats) {
    members.push_back(seat.task);
    appraisal.short_of_room |=
        std::ranges::any_of(seat.node->occupancy.occupants, [&](const auto& occupant) {
          return occupant.stake == Stake::Awaited &&
                 std::ranges::count(work.reservation->seated, occupant.task) == 0;
        });
  }
  QuotaAsk ask = work.ask(members);
  ask.holds_quota = false;
  appraisal.shortage = first_shortage(ask);
}

/// Whether lanes of other queues were left to kube-scheduler too, and a limit has no room for them
/// all. kube-scheduler would serve them by age, and reclaim would then evict pods it had just
/// bound.
bool is_contested(const Cache& cache, const Lane& lane, const std::set<Lane*>& open) {
  const QueueState* queue = lane.head().account().queue;
  const auto is_over = [&](const QueueState& level, const Symbol& resource) {
    const auto limit = level.queue.spec.capability.find(resource);
    const auto& usage = level.usage[resource];
    const Amount used = usage.sum(used_at(Horizon::Now));
    if (!limit || used + usage[Charge::Exposed] <= *limit) {
      return false;
    }
    Amount asked = 0;
    bool rivals = false;
    for (const Lane* other : open) {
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
    if (std::ranges::any_of(lane.head().task->pod.request,
                            [&](const auto& entry) { return is_over(*level, entry.name); })) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Admitter::serve_next() {
  Lane& lane = *line_.first_due();
  const Work& work = lane.head();
  const bool takes_turn =
      work.group != nullptr || lane.takes_turns || lane.key->gated || lane.key->solo != 0;
  Appraisal appraisal =
      appraise(context_.cache, work, takes_turn ? Detail::Seats : Detail::WhetherItFits,
               lane.hints ? &*lane.hints : nullptr);
  context_.cache.note_effort(kEffortOfAGlance + work.members.size());
  lane.precedence = appraisal.precedence;
  if (appraisal.fits() && work.reservation && evictor_.may_spare(work.reservation->round)) {
    check_without_victims(work, appraisal);
  }
  if (appraisal.fits()) {
    admit(lane, appraisal, takes_turn);
  } else {
    block(lane, appraisal);
  }
}

void Admitter::admit(Lane& lane, const Appraisal& appraisal, bool takes_turn) {
  Work& work = lane.head();
  lane.search_due = true;
  if (!takes_turn) {
    open_ahead_.push_back(subject_of(work));
    line_.park(lane, std::nullopt, nullptr, false);
    if (is_contested(context_.cache, lane, line_.left_open())) {
      line_.have_open_lanes_take_turns();
    }
    return;
  }
  // Pods ahead in line that were left to kube-scheduler must not lose their room to this work.
  if (!open_ahead_.empty()) {
    for (const void* subject : std::exchange(open_ahead_, {})) {
      if (const Work* ahead = line_.find_work(subject);
          ahead != nullptr && ahead->lane != nullptr) {
        ahead->lane->takes_turns = true;
        line_.mark_due(*ahead->lane);
      }
    }
    return;
  }
  if (work.needed == 0) {
    reservations_.admit_without_pods(work);
  } else if (work.takes_more_seats()) {
    reservations_.extend(work, appraisal.seats);
  } else {
    reservations_.grant(work, appraisal.seats, SeatKind::Ready);
  }
}

void Admitter::block(Lane& lane, const Appraisal& appraisal) {
  Work& work = lane.head();
  std::optional<Shortage> shortage = appraisal.shortage;
  const bool too_large = appraisal.short_of_room && never_fits(context_, lane);
  if (work.has(SeatKind::Awaited) || work.has(SeatKind::Ready)) {
    reservations_.check_quota(work);
  } else {
    if (lane.key->gated && !shortage) {
      shortage = open_gates(work);
      if (!shortage) {
        return;
      }
    }
    const bool hopeless = too_large || (shortage && shortage->hopeless);
    if (hopeless && work.needed > 0) {
      reservations_.withdraw(work);
    } else if (lane.search_due && make_room(lane, appraisal.shortage.has_value())) {
      return;
    }
    starvation_.consider(work, appraisal);
    if (std::exchange(work.heir, false)) {
      reservations_.touch(work);
    }
  }
  line_.park(lane, shortage ? shortage->refusal : lack_of_room(work.first_members(), too_large),
             shortage ? &*shortage : nullptr, appraisal.short_of_room);
}

std::optional<Shortage> Admitter::open_gates(const Work& work) {
  const Members members = work.first_members();
  const Relief hopeless = line_.hopeless_requests();
  std::optional<Shortage> shortage =
      first_shortage(work.ask(members), {.for_gate = true, .hopeless = &hopeless});
  for (const Task* member : shortage ? Members{} : members) {
    if (member->gated()) {
      context_.cache.set_gate_opened(context_.cache.edit(*member), true);
    }
  }
  return shortage;
}

bool Admitter::make_room(Lane& lane, bool short_of_quota) {
  Work& work = lane.head();
  if (busy_until_ > context_.now + kSearchCredit && !work.heir) {
    line_.sweep_first(lane);
    last_step_ = std::max(last_step_, context_.now);
    return false;
  }
  const std::size_t effort_before = context_.cache.effort();
  const Proposal proposal = propose(context_, line_, evictor_, work, short_of_quota);
  spend(context_.cache.effort() - effort_before);
  if (proposal.plan) {
    displace(work, *proposal.plan, {.cause = proposal.cause, .beneficiary = work.title()});
  }
  lane.search_due = work.has(SeatKind::Awaited);
  return lane.search_due;
}

void Admitter::displace(Work& work, const Displacement& plan, Warrant warrant) {
  if (!plan.victims.empty() && context_.settings().evictions == Evictions::DryRun) {
    Members victims;
    for (const Victim& victim : plan.victims) {
      victims.push_back(victim.task);
    }
    if (std::exchange(work.rehearsed, fingerprint_of(victims)) != fingerprint_of(victims)) {
      evictor_.rehearse(plan.victims, warrant);
    }
    return;
  }
  reservations_.grant(work, plan.seats, SeatKind::Awaited);
  if (!plan.victims.empty()) {
    warrant.job = plan.seats.front().task->traits.job;
    reservations_.set_round(work, evictor_.begin(plan.victims, std::move(warrant)));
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
  if (line_.is_sweeping()) {
    const Time rested = last_step_ + ((busy_until_ - last_step_) * kSlowerWhileVerbsFlow);
    return std::max(busy_until_, std::min(rested, context_.last_verb + kVerbsFlowWithin));
  }
  const bool unplanned =
      sweep_at_ == kNever && !line_.lanes().empty() && swept_version_ != context_.version();
  return unplanned ? Time::min() : std::max(busy_until_, sweep_at_);
}

void Admitter::sweep() {
  if (next_sweep() > context_.now) {
    return;
  }
  if (!line_.is_sweeping() && sweep_at_ == kNever) {
    sweep_at_ = context_.now + kBeforeSweep;
    return;
  }
  if (!line_.is_sweeping()) {
    sweep_at_ = kNever;
    swept_version_ = context_.version();
    line_.start_sweep();
  }
  if (!line_.is_sweeping()) {
    return;
  }
  last_step_ = context_.now;
  Lane& lane = line_.take_swept();
  lane.search_due = true;
  line_.mark_due(lane);
  spend(lane.short_queue && !lane.short_of_room
            ? kEffortOfAGlance
            : context_.cache.nodes().size() * lane.samples.size());
}

Time Admitter::next_due() const {
  return line_.has_due() ? Time::min() : std::min(starvation_.next_due(), next_sweep());
}

}  // namespace muster
