// The filter and prioritize verbs.
#include <algorithm>
#include <numeric>

#include "judge/node_choice.hpp"
#include "verbs/subject.hpp"

namespace muster {
namespace {

constexpr int kTopScore = 10;

FilterAnswer refuse_all(NodeNames nodes, const Refusal& refusal) {
  FilterAnswer answer{.reasons = {describe(refusal)}};
  answer.refused.resize(nodes.size());
  for (std::size_t position = 0; position < nodes.size(); ++position) {
    answer.refused[position].node = position;
  }
  return answer;
}

/// One call of filter for a pod that Muster serves.
class Filter {
 public:
  Filter(Parts& parts, const Subject& subject, NodeNames nodes)
      : parts_(parts),
        cache_(parts.context.cache),
        subject_(subject),
        task_(subject.task()),
        nodes_(nodes),
        overlay_(without(cache_, {&task_})) {}

  FilterAnswer run() {
    Permit permit = permit_for(parts_.context, parts_.backlog, task_);
    if (subject_.is_sketch() && !task_.traits.group.empty()) {
      permit.refusal = rehearse_group(std::move(permit.refusal));
    }
    if (subject_.claimable() != nullptr || task_.pod.deletion) {
      permit.refusal = unplaceable(task_) ? unplaceable(task_) : permit.refusal;
    }
    if (permit.refusal) {
      return refuse(refuse_all(nodes_, *permit.refusal), permit.refusal->rule);
    }
    asker_ = {.task = &task_, .precedence = permit.precedence};
    survey_ = survey(overlay_, asker_, nodes_);
    const Work* work = parts_.backlog.owner_of(task_);
    if (task_.reservation && parts_.evictor.may_spare(work->reserved->round)) {
      // Only the line can tell whether it fits without its victims.
      return refuse(refuse_all(nodes_, {.rule = Rule::AwaitingVictims}), Rule::AwaitingVictims);
    }
    return task_.reservation && work->has_firm_reservations() ? offer_reserved() : offer_best();
  }

 private:
  /// A dry run for a member that the cache does not know asks whether it would complete a plan.
  [[nodiscard]] std::optional<Refusal> rehearse_group(std::optional<Refusal> refusal) const {
    const Group* group = task_.group;
    std::int32_t size = group == nullptr ? 0 : group->min_member().value_or(0);
    if (obstacle_of(cache_, task_) || (group != nullptr && stage_of(*group) != Stage::Gathering)) {
      return refusal;
    }
    Members members{&task_};
    if (group != nullptr) {
      std::ranges::copy_if(group->tasks, std::back_inserter(members), &Task::waiting);
    } else if (task_.pod.min_member) {
      size = parse_min_member(*task_.pod.min_member);
    }
    const QuotaAsk ask = ask_for(*task_.account, group, members);
    if (size == 0) {
      refusal = task_.pod.min_member ? bad_min_member(*task_.pod.min_member)
                                     : Refusal{.rule = Rule::GroupSizeUnknown};
    } else if (std::ssize(members) < size) {
      refusal = Refusal{.rule = Rule::GroupIncomplete, .limit = size, .used = std::ssize(members)};
    } else if (auto shortage = first_shortage(ask)) {
      refusal = std::move(shortage->refusal);
    } else if (place_members(overlay_, members, {.precedence = precedence_of(ask)}).size() <
               members.size()) {
      refusal = lack_of_room(members, false);
    } else {
      return std::nullopt;
    }
    refusal->group = Symbol{task_.pod.ns.str() + "/" + task_.traits.group.str()};
    return refusal;
  }

  FilterAnswer offer_best() {
    const Settings& settings = cache_.settings();
    std::size_t most = settings.shortlist == 0 || has_scored_preference(task_) ? nodes_.size()
                                                                               : settings.shortlist;
    most = task_.traits.exclusivity == Exclusivity::None ? most : 1;
    survey_.keep_best(most, placement_of(task_, settings));
    FilterAnswer answer = with_misses();
    if (survey_.fits.empty()) {
      return refuse(std::move(answer),
                    survey_.misses.empty() ? Rule::NoRoom : survey_.misses.front().misfit.rule);
    }
    for (const Survey::Fit& fit : survey_.fits) {
      answer.passed.push_back(fit.position);
    }
    if (Task* task = subject_.claimable()) {
      if (Work* work = parts_.backlog.owner_of(*task); work != nullptr && task->reservation) {
        parts_.reservations.note_arrival();
        parts_.reservations.drop(*work);
      }
      claim(*task, *survey_.fits.front().rank.node);
    }
    return answer;
  }

  /// Its own seat's node, else a like member's, else the best other node that has room.
  FilterAnswer offer_reserved() {
    const auto own = std::ranges::find(survey_.fits, task_.reservation->node,
                                       [](const Survey::Fit& fit) { return fit.rank.node; });
    if (own != survey_.fits.end()) {
      return pass(own->position, *own->rank.node);
    }
    if (auto answer = swap_reservations(false)) {
      return std::move(*answer);
    }
    survey_.keep_best(1, placement_of(task_, cache_.settings()));
    if (!survey_.fits.empty() && survey_.fits.front().rank.room >= Ratio{1, 1}) {
      return pass(survey_.fits.front().position, *survey_.fits.front().rank.node);
    }
    // A volume may tie it to the node of a member that has been sent for.
    if (auto answer = swap_reservations(true)) {
      return std::move(*answer);
    }
    const Refusal refusal{.rule = task_.has_reservation(ReservationKind::Ready)
                                      ? Rule::SeatElsewhere
                                      : Rule::AwaitingVictims,
                          .group = task_.group == nullptr ? Symbol{} : task_.group->full_name};
    return refuse(refuse_all(nodes_, refusal), refusal.rule);
  }

  std::optional<FilterAnswer> swap_reservations(bool even_if_sent_for) {
    const auto [position, sibling] = find_sibling(even_if_sent_for);
    if (sibling == nullptr) {
      return std::nullopt;
    }
    const NodeState& node = *sibling->reservation->node;
    if (subject_.claimable() != nullptr) {
      cache_.reserve(cache_.edit(*sibling), *task_.reservation->node, ReservationKind::Ready);
    }
    return pass(position, node);
  }

  /// A waiting member of the same shape whose seat is on an offered node.
  [[nodiscard]] std::pair<std::size_t, const Task*> find_sibling(bool even_if_sent_for) const {
    const Work* work = parts_.backlog.owner_of(task_);
    if (work->group == nullptr || !task_.has_reservation(ReservationKind::Ready)) {
      return {};
    }
    const Shape shape = shape_of(cache_, task_);
    const auto can_swap = [&](const Task& other) {
      const bool sent_for = !other.pod.nominated_node.empty() || parts_.waker.was_refused(other);
      return other.group == task_.group && other.state == TaskState::Pending &&
             parts_.backlog.owner_of(other) == work && (even_if_sent_for || !sent_for) &&
             shape_of(cache_, other) == shape;
    };
    for (std::size_t position = 0; position < nodes_.size(); ++position) {
      const NodeState* node = cache_.find_node(nodes_[position]);
      if (node == nullptr || node->occupancy.reservations == 0 || node == task_.reservation->node) {
        continue;
      }
      for (const auto& occupant : node->occupancy.occupants) {
        if (occupant.use == RoomUse::Reserved && can_swap(*occupant.task)) {
          return {position, occupant.task};
        }
      }
    }
    return {};
  }

  FilterAnswer pass(std::size_t position, const NodeState& node) {
    if (Task* task = subject_.claimable()) {
      Work& work = *parts_.backlog.owner_of(*task);
      if (task->has_reservation(ReservationKind::Awaited)) {
        parts_.reservations.grant(work, {{.task = task, .node = &node}}, ReservationKind::Ready);
      }
      parts_.reservations.note_arrival();
      claim(*task, node);
    }
    return {.passed = {position}};
  }

  void claim(Task& task, const NodeState& node) {
    cache_.assume(task, cache_.edit(node));
    parts_.lifetimes.note_claim(task, parts_.binder.has_been_called());
    parts_.waker.note_pass(task);
  }

  FilterAnswer refuse(FilterAnswer answer, Rule rule) {
    if (Task* task = subject_.claimable()) {
      ++parts_.context.refusals[name_of(rule)];
      if (task->state == TaskState::Assumed) {
        cache_.release(*task);
      }
      if (Work* work = task->has_reservation(ReservationKind::Ready)
                           ? parts_.backlog.owner_of(*task)
                           : nullptr) {
        parts_.reservations.check_quota(*work);
      }
      parts_.waker.note_refusal(*task, answer.reasons.empty() ? "" : answer.reasons.front());
    }
    return answer;
  }

  /// Nodes that fail the same way share one text, which kube-scheduler then counts together.
  [[nodiscard]] FilterAnswer with_misses() const {
    FilterAnswer answer;
    std::vector<Misfit> distinct;
    answer.refused.reserve(survey_.misses.size());
    for (const Survey::Miss& miss : survey_.misses) {
      const auto reason =
          static_cast<std::size_t>(std::ranges::find(distinct, miss.misfit) - distinct.begin());
      if (reason == distinct.size()) {
        distinct.push_back(miss.misfit);
        answer.reasons.push_back(
            describe(miss.node == nullptr ? Refusal{.rule = miss.misfit.rule}
                                          : refusal_of(miss.misfit, overlay_, asker_, *miss.node)));
      }
      answer.refused.push_back({.node = miss.position, .reason = reason});
    }
    return answer;
  }

  Parts& parts_;
  Cache& cache_;
  const Subject& subject_;
  const Task& task_;
  NodeNames nodes_;
  Overlay overlay_;
  Asker asker_;
  Survey survey_;
};

}  // namespace

FilterAnswer Core::filter(Pod pod, NodeNames nodes, Mode mode, Time now) {
  Parts& parts = *parts_;
  parts.context.now = now;
  const bool dry_run = is_dry_run(mode, pod.uid);
  FilterAnswer answer{.error = parts.unavailable(dry_run)};
  if (!answer.error.empty()) {
    return answer;
  }
  parts.settle_for_verb();
  const Subject subject{parts, std::move(pod), dry_run};
  if (Task* task = subject.claimable()) {
    if (task->held()) {
      parts.binder.refuse_held(*task, "muster: the pod was filtered again");
    }
    // A member that the watch has not shown yet may complete its group.
    task->group != nullptr ? parts.settle_for_verb() : parts.absorb();
  }
  if (subject.task().traits.served) {
    answer = Filter{parts, subject, nodes}.run();
  } else {
    answer.passed.resize(nodes.size());
    std::iota(answer.passed.begin(), answer.passed.end(), 0);
  }
  parts.absorb();
  return answer;
}

Scores Core::prioritize(Pod pod, NodeNames nodes, Mode mode, Time now) {
  Parts& parts = *parts_;
  Cache& cache = parts.context.cache;
  parts.context.now = now;
  const bool claims = mode == Mode::Real && parts.context.active();
  const Subject subject{parts, std::move(pod), true};
  const Task& task = subject.task();
  Scores scores(nodes.size());
  if (!task.traits.served) {
    return scores;
  }
  const Overlay overlay = without(cache, {&task});
  const Asker asker{.task = &task,
                    .precedence = precedence_of(ask_for(*task.account, task.group, {&task}))};
  Survey found = survey(overlay, asker, nodes);
  const bool any_fits = !found.fits.empty();
  for (const Survey::Miss& miss : found.misses) {
    if (!any_fits && miss.node != nullptr) {
      found.fits.push_back(
          {.position = miss.position, .rank = rank_of(overlay, asker, *miss.node)});
    }
  }
  found.keep_best(nodes.size(), placement_of(task, cache.settings()));
  if (task.has_reservation(ReservationKind::Ready)) {
    std::ranges::stable_partition(found.fits, [&](const Survey::Fit& fit) {
      return fit.rank.node == task.reservation->node;
    });
  }
  // The first alone gets the top score. The others step down from just below it.
  const std::size_t steps = std::max<std::size_t>(found.fits.size(), kTopScore + 1) - 1;
  for (std::size_t rank = 0; rank < found.fits.size(); ++rank) {
    scores[found.fits[rank].position] =
        rank == 0 ? kTopScore : kTopScore - 1 - static_cast<int>((rank - 1) * kTopScore / steps);
  }
  // Another extender may have removed the node that filter ranked first.
  if (claims && any_fits && task.state == TaskState::Assumed && !task.reservation &&
      task.node != found.fits.front().rank.node) {
    cache.assume(cache.edit(task), cache.edit(*found.fits.front().rank.node));
    parts.absorb();
  }
  return scores;
}

}  // namespace muster
