// The filter and prioritize verbs.
#include <algorithm>
#include <numeric>

#include "backlog/asks.hpp"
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
        nodes_(nodes) {}

  FilterAnswer run() {
    if (const std::optional<std::size_t> position = reserved_node_that_fits()) {
      return pass(*position, *task_.reservation->node);
    }
    found_ = cache_.find_nodes(nodes_);
    const Ask ask = ask_about(found_);
    Decision decision = decide(cache_, ask, Detail::EachNode);
    if (auto* found = std::get_if<Fits>(&decision)) {
      survey_ = std::move(found->survey);
    } else if (auto* lack = std::get_if<LacksRoom>(&decision)) {
      survey_ = std::move(lack->survey);
    } else {
      const Refusal refusal = *refusal_in(decision, ask);
      return refuse(refuse_all(nodes_, refusal), refusal.rule);
    }
    if (may_spare_victims()) {
      return refuse(refuse_all(nodes_, {.rule = Rule::AwaitingVictims}), Rule::AwaitingVictims);
    }
    if (!is_firmly_reserved()) {
      return offer_best();
    }
    layout_ = layout_of(cache_, ask);
    return offer_instead_of_reserved();
  }

 private:
  [[nodiscard]] Ask ask_about(const Nodes& nodes) const {
    Ask ask = ask_of_pod(parts_.context, parts_.backlog, task_, nodes);
    if (subject_.is_sketch() && !task_.traits.group.empty()) {
      ask.held_back = refusal_with_new_member(cache_, task_, std::move(ask.held_back));
    }
    if (auto placed = subject_.editable() != nullptr || task_.pod.deletion ? needs_no_node(task_)
                                                                           : std::nullopt) {
      ask.held_back = std::move(placed);
    }
    if (subject_.editable() == nullptr) {
      return ask;
    }
    if (!ask.held_back && parts_.admitter.is_still_to_serve_work_ahead_of(task_)) {
      ask.held_back = Refusal{.rule = Rule::InLine};
    }
    // kube-scheduler may be first to see that a node has opened. Work that waits for room must hear
    // of that before this pod can take it.
    ask.scope.as_cached = cache_.is_watched(Kind::Node) && !parts_.backlog.short_of_room().empty();
    return ask;
  }

  [[nodiscard]] const Unit* unit() const { return layout_ ? layout_->unit_of(task_) : nullptr; }

  [[nodiscard]] bool is_firmly_reserved() const {
    const Work* work = task_.reservation ? parts_.backlog.owner_of(task_) : nullptr;
    return work != nullptr && work->has_firm_reservations();
  }

  /// Only admission can tell whether the pod fits without its victims.
  [[nodiscard]] bool may_spare_victims() const {
    return task_.reservation &&
           parts_.evictor.may_spare(parts_.backlog.owner_of(task_)->reserved()->round);
  }

  /// Its position among those offered. If the pod can go there, no other node need be read.
  [[nodiscard]] std::optional<std::size_t> reserved_node_that_fits() const {
    if (!is_firmly_reserved() || may_spare_victims()) {
      return std::nullopt;
    }
    const Nodes own{task_.reservation->node};
    const auto offered = std::ranges::find(nodes_, own.front()->node.name.view());
    if (offered == nodes_.end() || !own.front()->present ||
        !fits(decide(cache_, ask_about(own), Detail::EachNode))) {
      return std::nullopt;
    }
    return static_cast<std::size_t>(offered - nodes_.begin());
  }

  FilterAnswer offer_best() {
    survey_.keep_best(nodes_to_pass(task_, cache_), placement_of(task_, cache_));
    FilterAnswer answer = with_misses();
    if (survey_.matches.empty()) {
      return refuse(std::move(answer), survey_.misses.empty()
                                           ? Rule::NoRoom
                                           : survey_.misses.front().fit.broken_rule.value());
    }
    for (const Survey::Match& match : survey_.matches) {
      if (may_stand_in(survey_.matches.front().rank, match.rank, cache_)) {
        answer.passed.push_back(match.position);
      }
    }
    if (Task* task = subject_.editable()) {
      if (Work* work = parts_.backlog.owner_of(*task); work != nullptr && task->reservation) {
        parts_.reservations.note_arrival();
        parts_.reservations.drop(*work);
      }
      assume(*task, *survey_.matches.front().rank.node);
    }
    return answer;
  }

  /// For a pod whose reserved node was not offered, or does not fit. It swaps with a member of its
  /// shape, or else moves to the best offered node that has room.
  FilterAnswer offer_instead_of_reserved() {
    // kube-scheduler offers a nominated node first, so a member whose very node matters waits for
    // that.
    const bool has_own_place = unit() != nullptr && !unit()->implied;
    const bool is_untried = task_.has_reservation(HoldKind::Ready) &&
                            task_.pod.nominated_node != task_.reservation->node->node.name;
    if (has_own_place && is_untried) {
      return refuse_elsewhere();
    }
    if (auto answer = swap_reservations(false)) {
      return std::move(*answer);
    }
    survey_.keep_best(1, placement_of(task_, cache_));
    if (!survey_.matches.empty() && survey_.matches.front().rank.room >= Ratio{1, 1} &&
        !(is_untried && insists_on_preferences())) {
      return pass(survey_.matches.front().position, *survey_.matches.front().rank.node);
    }
    // A volume may tie it to the node of a member that has already been woken or nominated.
    if (auto answer = swap_reservations(true)) {
      return std::move(*answer);
    }
    return refuse_elsewhere();
  }

  /// The offered nodes are only a sample, and may lack all that it prefers.
  [[nodiscard]] bool insists_on_preferences() const {
    return states_preferences(*task_.pod.constraints) &&
           parts_.backlog.owner_of(task_)->retry.failures == 0;
  }

  FilterAnswer refuse_elsewhere() {
    const Refusal refusal{.rule = task_.has_reservation(HoldKind::Ready) ? Rule::ReservedElsewhere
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
    if (subject_.editable() != nullptr) {
      cache_.reserve(cache_.edit(*sibling), *task_.reservation);
    }
    return pass(position, node);
  }

  /// A waiting member of the same shape whose reservation is on an offered node.
  [[nodiscard]] std::pair<std::size_t, const Task*> find_sibling(bool even_if_sent_for) const {
    const Work* work = parts_.backlog.owner_of(task_);
    if (!work->whole_group || !task_.has_reservation(HoldKind::Ready)) {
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
      const NodeState* node = found_[position];
      if (node == nullptr || node->occupancy.reservations == 0 || node == task_.reservation->node ||
          (unit() != nullptr && !unit()->may_use(*node))) {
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
    if (Task* task = subject_.editable()) {
      Work& work = *parts_.backlog.owner_of(*task);
      if (task->has_reservation(HoldKind::Awaited)) {
        parts_.reservations.reserve(work, {{.task = task, .node = &node}});
      }
      parts_.reservations.note_arrival();
      assume(*task, node);
    }
    return {.passed = {position}};
  }

  void assume(Task& task, const NodeState& node) {
    cache_.assume(task, cache_.edit(node));
    parts_.lifetimes.note_pass(task, parts_.binder.has_been_called());
    parts_.waker.note_pass(task);
  }

  FilterAnswer refuse(FilterAnswer answer, Rule rule) {
    if (Task* task = subject_.editable()) {
      ++parts_.context.refusals[name_of(rule)];
      if (task->state == TaskState::Assumed) {
        cache_.release(*task);
      }
      if (Work* work =
              task->has_reservation(HoldKind::Ready) ? parts_.backlog.owner_of(*task) : nullptr) {
        parts_.reservations.check_quota(*work);
      }
      parts_.waker.note_refusal(*task, answer.reasons.empty() ? "" : answer.reasons.front());
    }
    return answer;
  }

  /// Nodes that fail the same way share one text, which kube-scheduler then counts together.
  [[nodiscard]] FilterAnswer with_misses() const {
    FilterAnswer answer;
    std::vector<std::pair<Rule, const Resources::Entry*>> distinct;
    answer.refused.reserve(survey_.misses.size());
    for (const Survey::Miss& miss : survey_.misses) {
      const std::pair kind{*miss.fit.broken_rule, miss.fit.request};
      const auto reason =
          static_cast<std::size_t>(std::ranges::find(distinct, kind) - distinct.begin());
      if (reason == distinct.size()) {
        distinct.push_back(kind);
        answer.reasons.push_back(describe(refusal_of(miss.fit, miss.node)));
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
  Nodes found_;  ///< null where a name is not cached
  Survey survey_;
  std::shared_ptr<const Layout> layout_;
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
  if (Task* task = subject.editable()) {
    // After an error kube-scheduler tries again by itself. After a refusal it waits for its watch,
    // which can take a minute to return from the outage that caused the doubt.
    if (parts.binder.is_doubtful(*task)) {
      return {.error = "muster: the outcome of the pod's last Binding is not known yet"};
    }
    if (parts.claim_keeper.is_clearing(*task)) {
      return {.error =
                  "muster: the devices that the pod's last bind left allocated are being freed"};
    }
    parts.lifetimes.note_call(*task);
    if (task->awaits_gang()) {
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
  const bool is_real = mode == Mode::Real && parts.context.active();
  const Subject subject{parts, std::move(pod), true};
  const Task& task = subject.task();
  Scores scores(nodes.size());
  if (!task.traits.served) {
    return scores;
  }
  const Nodes offered = cache.find_nodes(nodes);
  Survey found = survey_nodes(cache, ask_of_pod(parts.context, parts.backlog, task, offered));
  const bool any_fits = !found.matches.empty();
  if (!any_fits) {
    const Overlay overlay = without(cache, {&task});
    for (const Survey::Miss& miss : found.misses) {
      if (miss.node != nullptr) {
        found.matches.push_back({.position = miss.position,
                                 .rank = rank_of(overlay, task, *miss.node, Outlook::Offered)});
      }
    }
  }
  found.keep_best(nodes.size(), placement_of(task, cache));
  if (task.has_reservation(HoldKind::Ready)) {
    std::ranges::stable_partition(found.matches, [&](const Survey::Match& match) {
      return match.rank.node == task.reservation->node;
    });
  }
  // The first alone gets the top score. The others step down from just below it.
  const std::size_t steps = std::max<std::size_t>(found.matches.size(), kTopScore + 1) - 1;
  for (std::size_t rank = 0; rank < found.matches.size(); ++rank) {
    scores[found.matches[rank].position] =
        rank == 0 ? kTopScore : kTopScore - 1 - static_cast<int>((rank - 1) * kTopScore / steps);
  }
  // Another extender may have removed the node that filter ranked first.
  if (is_real && any_fits && task.state == TaskState::Assumed && !task.reservation &&
      task.node != found.matches.front().rank.node) {
    cache.assume(cache.edit(task), cache.edit(*found.matches.front().rank.node));
    parts.absorb();
  }
  return scores;
}

}  // namespace muster
