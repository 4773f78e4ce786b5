#include "world.hpp"

namespace muster::testing {

World::World(Truth cluster, Settings settings, Dice& dice)
    : truth_(std::move(cluster)), settings_(std::move(settings)), dice_(dice) {
  restart();
}

std::unique_ptr<Core> World::start_core(bool leading) {
  auto core = std::make_unique<Core>(settings_);
  core->set_leading(leading, "", now_);
  const auto list = [&](const auto& objects) {
    for (const auto& [name, object] : objects) {
      core->apply({object}, now_);
    }
  };
  for (const auto& [name, node] : truth_.nodes) {
    core->apply({shown(node)}, now_);
  }
  list_devices(*core);
  list_orders(*core);
  list(truth_.queues);
  list(truth_.groups);
  for (const auto& [name, allowed] : truth_.budgets) {
    core->apply({truth_.budget(name)}, now_);
  }
  list_pods(*core);
  core->set_synced(now_);
  return core;
}

void World::list_pods(Core& core) {
  core.set_stale(true, now_);
  core.begin_list(Kind::Pod);
  for (const auto& [name, pod] : truth_.pods) {
    core.apply({shown(pod)}, now_);
  }
  core.end_list(Kind::Pod, now_);
  core.set_stale(false, now_);
}

/// What the leader had sent either lands now, or never. Its open bind calls fail.
void World::cut_connections() {
  std::erase_if(requests_, [&](const Message&) { return dice_.one_in(2); });
  while (deliver(requests_)) {
  }
  for (const auto& [name, pod] : truth_.pods) {
    if (being_bound_.contains(name)) {
      note_fault(pod);
    }
  }
  while (!calls_.empty()) {
    bind_answered(calls_.begin()->first, "connection reset");
  }
}

void World::restart() {
  cut_connections();
  being_bound_.clear();
  replies_.clear();
  node_watch_.clear();
  claim_watch_.clear();
  pod_watch_.clear();
  core_ = start_core(true);
  standby_ = start_core(false);
}

void World::change_leader() {
  core_->set_leading(false, "other", now_);
  collect_actions();
  cut_connections();
  for (const std::string& uid : std::exchange(being_bound_, {})) {
    core_->binding_finished(uid, BindingResult::Failed, "not sent", now_);
  }
  while (deliver(replies_)) {
  }
  // A replica takes over seconds after the other has stopped, so its watches have caught up.
  while (deliver_watch(pod_watch_) || deliver_watch(node_watch_) || deliver_watch(claim_watch_)) {
  }
  collect_actions();
  std::swap(core_, standby_);
  core_->set_leading(true, "", now_);
  retry_parked(true);
}

void World::relist() {
  pod_watch_.clear();
  list_pods(*core_);
  list_pods(*standby_);
  collect_actions();
}

void World::hang_up() {
  if (!calls_.empty()) {
    const CallId call = dice_.pick(calls_).first;
    replies_.emplace_back([this, call] { core_->abandon_bind(call, now_); });
    // The scheduler hangs up only on a call that has been held for minutes.
    const auto held = views::explain(*core_, "default", calls_.at(call), now_);
    held && held->state == "Binding" ? bind_answered(call, "timeout") : replies_.pop_back();
  }
}

void World::collect_actions() {
  const std::vector<Action> actions = core_->take_actions();
  check_quorums(actions);
  for (const Action& action : actions) {
    if (const auto* answer = std::get_if<AnswerBind>(&action)) {
      bind_answered(answer->call, answer->error);
    } else if (const auto* binding = std::get_if<BindPod>(&action)) {
      requests_.emplace_back([this, sent = *binding] { write_binding(sent); });
    } else if (const auto* eviction = std::get_if<EvictPod>(&action)) {
      requests_.emplace_back([this, sent = *eviction] { write_eviction(sent); });
    } else if (const auto* event = std::get_if<RecordEvent>(&action)) {
      for (Eviction& done : evictions) {
        done.grounds = done.victim.name == event->pod.name && event->reason == "Evicted"
                           ? event->message
                           : done.grounds;
      }
    } else if (const auto* status = std::get_if<WriteQueueStatus>(&action)) {
      truth_.queues.at(status->name.str()).status = status->status;
      node_watch_.emplace_back(Object{truth_.queues.at(status->name.str())});
    } else if (const auto* note = std::get_if<Note>(&action)) {
      if (const std::size_t start = note->text.find("takes the room that ");
          start != std::string::npos) {
        displaced += note->text.substr(start);
      }
      trace(note->text);
    } else {
      requests_.emplace_back([this, action] { write_patch(action); });
    }
  }
}

/// No group starts below its minimum, unless a fault has struck it.
void World::check_quorums(const std::vector<Action>& actions) {
  Pods sent;
  for (const Action& action : actions) {
    if (const auto* binding = std::get_if<BindPod>(&action)) {
      being_bound_.insert(binding->pod.name);
      sent.push_back(*core_->find_pod(binding->pod.uid));
    }
  }
  for (const Pod& member : sent) {
    const auto started = std::ranges::count_if(truth_.pods, [&](const auto& entry) {
      return group_of(entry.second) == group_of(member) &&
             (!is_waiting(entry.second) || being_bound_.contains(entry.first));
    });
    require(group_of(member).empty() || started >= quorum_of(member) ||
                faulted_.contains(group_of(member)),
            "pod " + member.name + " is bound without its group's quorum");
  }
}

bool World::deliver_watch(std::deque<Event>& watch) {
  if (watch.empty()) {
    return false;
  }
  core_->apply({watch.front()}, now_);
  standby_->apply({watch.front()}, now_);
  if (!dice_.one_in(10)) {  // else it comes again
    watch.pop_front();
  }
  return true;
}

bool World::deliver(std::vector<Message>& messages) {
  if (messages.empty()) {
    return false;
  }
  std::swap(dice_.pick(messages), messages.back());
  const Message message = std::move(messages.back());
  messages.pop_back();
  message();
  return true;
}

bool World::advance_core() {
  if (standby_->next_due() <= now_) {
    standby_->advance(now_);
  }
  for (const Action& action : standby_->take_actions()) {
    // It may still ask what became of a Binding that it sent as the leader.
    if (const auto* read = std::get_if<ReadPod>(&action)) {
      const auto found = truth_.pods.find(read->pod.name);
      const bool gone = found == truth_.pods.end();
      standby_->pod_read(read->pod.uid, gone ? ReadResult::Gone : ReadResult::Found,
                         gone ? Symbol{} : found->second.node, now_);
    } else {
      require(std::holds_alternative<Note>(action) || std::holds_alternative<AnswerBind>(action),
              "a standby wrote to the cluster");
    }
  }
  const bool due = core_->next_due() <= now_;
  if (due) {
    core_->advance(now_);
  }
  return due;
}

void World::step() {
  const std::array<std::function<bool()>, 7> moves{
      [&] { return deliver_watch(pod_watch_); },
      [&] { return deliver_watch(node_watch_) || deliver_watch(claim_watch_); },
      [&] { return deliver(requests_); },
      [&] { return deliver(replies_); },
      [&] { return schedule_one(); },
      [&] { return end_a_termination(); },
      [&] { return advance_core(); }};
  const auto first = static_cast<std::size_t>(dice_.roll(0, moves.size() - 1));
  bool moved = false;
  for (std::size_t i = 0; i < moves.size() && !moved; ++i) {
    moved = moves.at((first + i) % moves.size())();
  }
  now_ += Duration{moved ? dice_.roll(0, 20) : dice_.roll(100, 5'000)};
  collect_actions();
  check();
}

void World::run(Duration time) {
  writes_fail = false;
  refuse_orders();
  for (const Time until = now_ + time; now_ < until;) {
    int moves = 0;
    while (deliver_watch(pod_watch_) || deliver_watch(node_watch_) || deliver_watch(claim_watch_) ||
           advance_core() || deliver(replies_) || deliver(requests_) || end_a_termination() ||
           schedule_one()) {
      collect_actions();
      require(++moves < 20'000, "the cluster never comes to rest");
    }
    if (moves > 0) {
      check();
    }
    now_ = std::min({core_->next_due(), now_ + 1s, until});
  }
}

void World::trace(std::string line) {
  if (std::ranges::count(trail_, line) == 0) {
    trail_.push_back(std::move(line));
  }
  if (trail_.size() > 100) {
    trail_.pop_front();
  }
}

void World::check() const {
  for (const Core* core : {core_.get(), standby_.get()}) {
    for (std::optional<std::size_t> cursor = 0; cursor;) {
      const Page<std::string> page = core->audit(*cursor);
      require(page.items.empty(), page.items.empty() ? "" : page.items.front());
      cursor = page.next;
    }
  }
  const std::string violation = truth_.first_violation();
  require(violation.empty(), violation);
}

void World::require(bool holds, const std::string& message) const {
  if (holds) {
    return;
  }
  std::string text = message + truth_.text();
  for (const auto& [name, attempt] : attempts_) {
    const PodView view = views::explain(*core_, "default", name, now_).value_or(PodView{});
    text += "\n" + name + " is " + std::string{view.state} + (attempt.parked ? ", parked" : "") +
            ", nominated for '" + truth_.pods.at(name).nominated_node.str() + "', reservation '" +
            std::string{view.reservation.value_or(ReservationView{}).state} +
            "': " + (view.wait ? describe(view.wait->refusal) : "");
  }
  for (const std::string& line : trail_) {
    text += "\n" + line;
  }
  throw std::runtime_error{text};
}

Truth busy_cluster(Dice& dice, Settings& settings, bool as_devices) {
  settings.starvation_after = 24h;
  Settings peaceful = settings;
  peaceful.evictions = Evictions::Off;
  Truth empty = random_cluster(dice);
  empty.as_devices = as_devices;
  World filling{empty, peaceful, dice};
  for (int i = 0; i < 14; ++i) {
    filling.create(random_work(dice, "old" + std::to_string(i)));
  }
  filling.run(1s);
  Truth truth = filling.truth();
  std::erase_if(truth.pods, [](const auto& entry) { return is_waiting(entry.second); });
  std::erase_if(truth.claims, [&](const auto& entry) { return !truth.pods.contains(entry.first); });
  // A PodGroup with no pods would hold quota, which the truth does not show.
  std::erase_if(truth.groups,
                [&](const auto& entry) { return truth.running_members(entry.second.name) == 0; });
  return truth;
}

}  // namespace muster::testing
