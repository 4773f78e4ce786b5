#include "admission/node_orders.hpp"

#include <algorithm>

#include "admission/delivery.hpp"
#include "backlog/asks.hpp"
#include "muster/model/quantity.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// Cluster Autoscaler takes one request a scan, so more would only wait.
constexpr std::size_t kMostOrders = 32;
/// From its last answer to any order, since that shows that it is working through them.
constexpr Duration kLongestSilence = 30s;
/// As long as Cluster Autoscaler waits for a node.
constexpr Duration kLongestDelivery = 15min;
constexpr Duration kFirstOrderBackOff = 1min;
constexpr Duration kLongestOrderBackOff = 10min;
/// A gang is incomplete for a moment while its controller makes or replaces a pod.
constexpr Duration kLongestAbsence = 5s;
/// Others can take an order's quota, and nothing makes its class due for that.
constexpr Duration kBetweenOrderChecks = 2s;

/// The same in every process, so that the next leader finds the order under the same name.
std::size_t wish_of(const Work& work, const Ask& ask) {
  return std::hash<std::string>{}(work.title() + "/" + std::to_string(ask.quorum) + "/" +
                                  format_resources(ask.quota.request));
}

bool has_started(const Work& work) {
  return work.group != nullptr && work.group->has_member_on_node();
}

/// Whether another queue, which lacks room for its share, would evict the work as soon as it ran.
bool would_be_reclaimed(const Backlog& backlog, const Ask& ask) {
  return std::ranges::any_of(backlog.short_of_room(), [&](const EquivalenceClass* other) {
    const QueueState* queue = other->head().account->queue;
    return other->has_share && other->could_run() && queue != nullptr &&
           queue != ask.account->queue && would_be_on_loan(ask.quota, *ask.account, queue);
  });
}

bool still_waits(const Work* work) {
  return work != nullptr && work->peers != nullptr &&
         (work->is(WorkState::Queued) || work->is(WorkState::Starving));
}

}  // namespace

std::optional<Kind> NodeOrders::kind() const {
  for (const Kind kind : {Kind::ProvisioningRequest, Kind::CapacityBuffer}) {
    // A snapshot serves nothing, but may show orders.
    if (context_.cache.is_served(kind) || !context_.cache.objects().all<OrderPart>(kind).empty()) {
      return kind;
    }
  }
  return std::nullopt;
}

bool NodeOrders::handles(const Work& work, const Ask& ask) const {
  if (!kind()) {
    return false;
  }
  const auto setback = setbacks_.find(work.id);
  if (setback != setbacks_.end() && setback->second.until > context_.now) {
    return !setback->second.unanswered;
  }
  return is_open(work) || is_inherited(work, ask) ||
         (context_.cache.is_served(*kind()) &&
          needs_order(context_.cache, ask, work.gated() || work.lacks_pods()));
}

bool NodeOrders::is_inherited(const Work& work, const Ask& ask) const {
  return context_.now < sweeps_from_ && work.quorum > 0 &&
         writer_.exists(writer_.form_for(*kind(), work, wish_of(work, ask)));
}

void NodeOrders::take_over() {
  if (!kind() || context_.cache.objects().all<OrderPart>(*kind()).empty()) {
    return;
  }
  for (Work* work : backlog_.works()) {
    if (!still_waits(work)) {
      continue;
    }
    if (const Ask ask = ask_of(*work); is_inherited(*work, ask)) {
      place(*work, ask);
    }
  }
  follow_orders(false);
  earmark();
}

bool NodeOrders::are_coming(const Work& work) const {
  const auto found = orders_.find(work.id);
  return found != orders_.end() &&
         (found->second.answer == OrderAnswer::Granted || found->second.has_new_nodes);
}

std::optional<Refusal> NodeOrders::refusal_of(const Work& work) const {
  if (are_coming(work)) {
    return Refusal{.rule = Rule::NodesComing};
  }
  // The words stay the same from round to round, so that users are not told anew each time.
  if (const auto setback = setbacks_.find(work.id);
      setback != setbacks_.end() && !setback->second.unanswered) {
    return Refusal{.rule = Rule::NodesRefused};
  }
  return is_open(work) ? std::optional{Refusal{.rule = Rule::NodesAsked}} : std::nullopt;
}

void NodeOrders::place(Work& work, const Ask& ask) {
  const auto setback = setbacks_.find(work.id);
  const bool was_set_back = setback != setbacks_.end();
  if (was_set_back && setback->second.until > context_.now) {
    return;
  }
  const std::size_t wish = wish_of(work, ask);
  if (is_open(work) && orders_.at(work.id).wish != wish) {
    close(work.id);
  }
  if (!is_open(work) && orders_.size() >= kMostOrders) {
    turned_away_.insert(work.id);
    return;
  }
  Order& order = orders_[work.id];
  if (order.plan.sets.empty()) {
    order.wish = wish;
    order.form = writer_.form_for(*kind(), work, wish);
    order.plan =
        plan_order(context_.cache, ask, was_set_back ? setback->second.rounds : 0, order.attempt);
    order.placed = order.last_wanted = context_.now;
    changed_ = true;
  }
  keep_quota(work, order);
}

/// The hold also makes the work a class of its own, so that the next of its kind can order too.
void NodeOrders::keep_quota(Work& work, Order& order) {
  if (work.is(WorkState::Starving)) {
    return;
  }
  order.keeps_quota = true;
  reservations_.keep_quota(work, {}, top_of_kept_quota(ask_of(work).quota, false));
}

void NodeOrders::cancel(Work& work) {
  if (is_open(work)) {
    close(work.id);
  }
}

void NodeOrders::close(WorkloadId id) {
  const Order order = std::move(orders_.extract(id).mapped());
  writer_.discard(order.form);
  if (Work* work = backlog_.find_work(id);
      work != nullptr && order.keeps_quota && work->reserved() == nullptr) {
    reservations_.stop_starving(*work);
  }
  for (const WorkloadId other : std::exchange(turned_away_, {})) {
    serve_again(other);
  }
  changed_ = true;
}

void NodeOrders::serve_again(WorkloadId id) {
  if (const Work* work = backlog_.find_work(id); work != nullptr && work->peers != nullptr) {
    backlog_.recheck(*work->peers);
  }
}

void NodeOrders::give_up(Work& work, const std::string& why, bool unanswered) {
  const OrderForm& form = orders_.at(work.id).form;
  Setback& setback = setbacks_[work.id];
  setback.unanswered = unanswered;
  setback.until = context_.now +
                  (unanswered ? kLongestOrderBackOff
                              : back_off(kFirstOrderBackOff, setback.rounds, kLongestOrderBackOff));
  context_.note(work.title() + " gets no nodes: " + why);
  if (setback.rounds++ == 0) {
    context_.actions.emplace_back(RecordEvent{.pod = form.owner,
                                              .kind = form.owner_kind,
                                              .warning = true,
                                              .reason = "NoNodesAdded",
                                              .message = "muster: " + why});
  }
  close(work.id);
  serve_again(work.id);
}

void NodeOrders::follow_answer(Work& work, Order& order) {
  const OrderWriter::Shown shown = writer_.write(order.form, order.plan);
  if (shown.answer != order.answer || shown.made != order.made) {
    last_answer_ = order.answer == OrderAnswer::None && shown.answer != order.answer ? context_.now
                                                                                     : last_answer_;
    order.answer = shown.answer;
    order.made = shown.made;
    changed_ = true;
    serve_again(work.id);
  }
  if (context_.stale) {
    order.placed = context_.now;  // an answer could not be seen
  } else if (order.answer == OrderAnswer::Refused && !order.plan.is_last) {
    writer_.discard(order.form);
    order = {.form = std::move(order.form),
             .wish = order.wish,
             .attempt = order.attempt + 1,
             .last_wanted = context_.now,
             .keeps_quota = order.keeps_quota};
    serve_again(work.id);
  } else if (order.answer == OrderAnswer::Refused) {
    give_up(work, "the autoscaler says: " + shown.message, false);
  } else if (order.answer == OrderAnswer::None &&
             context_.now >= std::max(order.placed, last_answer_) + kLongestSilence) {
    give_up(work, "no autoscaler has answered its " + std::string{info_of(order.form.kind).name},
            true);
  } else if (context_.now >= order.placed + kLongestDelivery) {
    give_up(work, "the nodes that were ordered have not come", false);
  }
}

void NodeOrders::share_out_nodes() {
  struct Claimant {
    WorkloadId id;
    Earmark earmark;
    Delivery delivery;
    bool has_new_nodes = false;
  };
  Cache& cache = context_.cache;
  std::vector<Claimant> claimants;
  std::map<Symbol, std::int32_t> jobs;
  for (const auto& [id, order] : orders_) {
    const Work* work = backlog_.find_work(id);
    if (!still_waits(work) || work->members.empty()) {
      continue;
    }
    if (Ask ask = ask_of(*work); !would_be_reclaimed(backlog_, ask)) {
      const Traits& traits = work->members.front()->traits;
      const Earmark earmark{
          .job = traits.job, .priority = traits.priority, .pickiness = pickiness_of(order.plan)};
      jobs[traits.job] = std::max(jobs[traits.job], earmark.pickiness);
      claimants.push_back({.id = id,
                           .earmark = earmark,
                           .delivery = {cache, std::move(ask), order.plan, order.made,
                                        order.answer == OrderAnswer::Granted}});
    }
  }
  std::ranges::stable_sort(claimants, std::greater{},
                           [](const Claimant& each) { return each.earmark.pickiness; });
  for (const auto take : {&Delivery::take_ordered, &Delivery::take_strays}) {
    for (Claimant& each : claimants) {
      for (const NodeState* node : (each.delivery.*take)()) {
        cache.set_earmark(*node, each.earmark);
        each.has_new_nodes |= node->node.created >= orders_.at(each.id).made;
      }
      each.earmark.pickiness = 0;  // a stray is as likely to be another order's
    }
  }
  for (const Claimant& each : claimants) {
    if (std::exchange(orders_.at(each.id).has_new_nodes, each.has_new_nodes) !=
        each.has_new_nodes) {
      serve_again(each.id);
    }
  }
  cache.set_ordering_jobs(std::move(jobs));
}

/// From nothing each time, since which order a node is for can only be guessed.
void NodeOrders::earmark() {
  Cache& cache = context_.cache;
  if (orders_.empty() && cache.ordering_jobs().empty()) {
    return;
  }
  std::vector<std::pair<const NodeState*, Symbol>> before;
  cache.nodes().for_each([&](const NodeState& node) {
    if (!node.earmark.job.empty()) {
      before.emplace_back(&node, node.earmark.job);
      cache.set_earmark(node, {});
    }
  });
  share_out_nodes();
  for (const auto& [node, job] : before) {
    if (node->earmark.job != job) {
      backlog_.note_unkept(*node);
      ++context_.wakeups;
    }
  }
}

void NodeOrders::review_changes(const Changes& changes) {
  changed_ |= changes.orders;
  // At once, before the backlog is offered a node that has just come.
  if (changes.nodes) {
    earmark();
  }
}

void NodeOrders::end_pass() {
  sweeps_from_ = std::min(sweeps_from_, context_.now + kLongestAbsence);
}

void NodeOrders::stand_down() {
  orders_.clear();
  setbacks_.clear();
  turned_away_.clear();
  writer_.forget();
  sweeps_from_ = kNever;
  has_swept_ = false;
  earmark();
}

void NodeOrders::follow_orders(bool checks) {
  for (auto entry = orders_.begin(); entry != orders_.end();) {
    const WorkloadId id = entry->first;
    Order& order = entry++->second;
    Work* work = backlog_.find_work(id);
    // It outlasts the work's reservation, which may lapse or be lost with its leader.
    const bool is_wanted = still_waits(work) || (work != nullptr && work->is_ready());
    order.last_wanted = is_wanted ? context_.now : order.last_wanted;
    if (!still_waits(work)) {
      const bool may_return = work != nullptr && work->is(WorkState::Blocked) &&
                              !has_started(*work) &&
                              context_.now < order.last_wanted + kLongestAbsence;
      if (!is_wanted && !may_return) {
        close(id);
      }
    } else if (checks || changed_) {
      if (checks) {
        serve_again(id);
      }
      if (!order.plan.sets.empty()) {
        follow_answer(*work, order);
      }
    }
  }
}

void NodeOrders::advance() {
  works_changed_ = false;
  const bool checks = next_check_ <= context_.now;
  next_check_ = checks ? context_.now + kBetweenOrderChecks : next_check_;
  follow_orders(checks);
  if (!checks && !changed_) {
    return;
  }
  std::erase_if(setbacks_,
                [&](const auto& entry) { return backlog_.find_work(entry.first) == nullptr; });
  for (auto& [id, setback] : setbacks_) {
    if (setback.until <= context_.now && std::exchange(setback.until, Time{}) != Time{}) {
      serve_again(id);
    }
  }
  changed_ = false;
  earmark();
  std::set<ObjectName> open;
  for (const auto& [id, order] : orders_) {
    open.insert({order.form.owner.ns, order.form.name});
  }
  has_swept_ = context_.now >= sweeps_from_;
  writer_.delete_unwanted(has_swept_ ? &open : nullptr);
}

Time NodeOrders::next_due() const {
  const bool busy =
      !orders_.empty() || !setbacks_.empty() || writer_.is_deleting() || (!has_swept_ && kind());
  if (changed_ || works_changed_) {
    return Time::min();
  }
  return busy ? next_check_ : kNever;
}

}  // namespace muster
