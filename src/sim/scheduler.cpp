#include "scheduler.hpp"

#include <algorithm>

namespace muster::sim {
namespace {

constexpr Duration kAfterFailedCall = std::chrono::seconds{1};

/// How many feasible nodes kube-scheduler looks for, with percentageOfNodesToScore unset.
std::size_t sample_size(std::size_t nodes, bool preempting) {
  const std::size_t percent = preempting ? 10 : 50 - std::min<std::size_t>(nodes / 125, 45);
  return std::max<std::size_t>(100, nodes * percent / 100);
}

}  // namespace

Scheduler::Scheduler(Core& core) : core_(core) {
  std::vector<std::string> pods;
  for (std::optional cursor{SnapshotPlace{}}; cursor;) {
    SnapshotPage page = core.objects(*cursor);
    for (Object& object : page.items) {
      if (auto* node = std::get_if<Node>(&object)) {
        hosts_.push_back({.node = std::move(*node)});
      } else if (auto* pod = std::get_if<Pod>(&object)) {
        pods.push_back(std::move(pod->uid));
      }
    }
    cursor = page.next;
  }
  std::ranges::sort(hosts_, {}, [](const Host& host) { return host.node.name.view(); });
  for (Host& host : hosts_) {
    host_by_name_[host.node.name.view()] = &host;
    read_room(host);
  }
  for (const std::string& uid : pods) {
    add(uid);
  }
}

void Scheduler::add(const std::string& uid) {
  const Pod& pod = *core_.find_pod(uid);
  if (entries_.contains(uid) || (!pod.node.empty() && !host_by_name_.contains(pod.node.view()))) {
    return;
  }
  PodBrief brief = *core_.brief(uid);
  Entry& entry = entries_[uid] = {.uid = uid,
                                  .turn = {-std::int64_t{pod.priority}, ++arrivals_},
                                  .request = std::move(brief.request)};
  if (!pod.node.empty()) {
    entry.host = host_by_name_.at(pod.node.view());
    entry.bound = true;
    count_running(entry, 1);
    return;
  }
  entry.constraints = *pod.constraints;
  entry.kind = kinds_
                   .try_emplace({.priority = pod.priority,
                                 .request = entry.request,
                                 .constraints = *pod.constraints,
                                 .ns = pod.ns,
                                 .queue = brief.queue,
                                 .in_gang = pod.min_member.has_value(),
                                 .evicted_job = evicted_jobs_.contains(pod.controller.uid)
                                                    ? pod.controller.uid
                                                    : Symbol{}})
                   .first;
  ++entry.kind->second.pods;
  wake(uid);
}

void Scheduler::move_to(Entry& entry, Line* line) {
  if (entry.line != nullptr) {
    entry.line->erase(entry.turn);
  }
  entry.line = line;
  if (line != nullptr) {
    line->emplace(entry.turn, &entry);
  }
}

void Scheduler::stop_waiting(Entry& entry) {
  move_to(entry, nullptr);
  nominate(entry, {});
  if (--entry.kind->second.pods == 0) {
    kinds_.erase(entry.kind);
  }
}

void Scheduler::count_running(const Entry& entry, int sign) {
  entry.host->used_by_priority[entry.priority()].add(entry.request, sign);
  running_by_priority_[entry.priority()] += sign;
  if (running_by_priority_[entry.priority()] == 0) {
    running_by_priority_.erase(entry.priority());
  }
}

void Scheduler::note_bound(const std::string& uid, const Symbol& node) {
  Entry& entry = entries_.at(uid);
  stop_waiting(entry);
  entry.host = host_by_name_.at(node.view());
  entry.bound = true;
  count_running(entry, 1);
  // The real one retries after every Binding, and a pod of higher priority may preempt this one.
  retry_above(entry.priority());
}

void Scheduler::remove(const std::string& uid) {
  const auto found = entries_.find(uid);
  if (found == entries_.end()) {
    return;
  }
  Entry& entry = found->second;
  entry.bound ? count_running(entry, -1) : stop_waiting(entry);
  Host* host = entry.host;
  entries_.erase(found);
  if (host != nullptr) {
    on_freed(*host);
  }
}

void Scheduler::wake(const std::string& uid) {
  if (const auto found = entries_.find(uid);
      found != entries_.end() && found->second.host == nullptr) {
    nominate(found->second, core_.find_pod(uid)->nominated_node);
    move_to(found->second, &ready_);
  }
}

void Scheduler::nominate(Entry& entry, const Symbol& node) {
  Host* host = node.empty() ? nullptr : host_by_name_.at(node.view());
  Host* before = std::exchange(entry.nominated, host);
  if (host != nullptr) {
    host->nominees.emplace(entry.turn, &entry);
  }
  if (before != nullptr && before != host) {
    before->nominees.erase(entry.turn);
    if (before != entry.host) {
      on_freed(*before);
    }
  }
}

void Scheduler::answered(const AnswerBind& answer, Time now) {
  const auto found = entries_.find(calls_.extract(answer.call).mapped());
  if (!answer.error.empty() && found != entries_.end() && !found->second.bound) {
    on_freed(*std::exchange(found->second.host, nullptr));
    later_.emplace(now + kAfterFailedCall, found->first);
  }
}

void Scheduler::read_room(Host& host) { host.free = core_.free_room_of(host.node.name); }

void Scheduler::retry_first(const Line& line) {
  if (!line.empty()) {
    move_to(*line.begin()->second, &ready_);
  }
}

void Scheduler::on_freed(Host& host) {
  read_room(host);
  for (const auto& [turn, nominee] : host.nominees) {
    move_to(*nominee, &ready_);
  }
  freed_.insert(&host);
  if (!running_by_priority_.empty()) {
    retry_above(running_by_priority_.begin()->first);
  }
}

void Scheduler::retry_above(std::int32_t priority) {
  for (auto kind = kinds_.rbegin(); kind != kinds_.rend() && kind->first.priority > priority;
       ++kind) {
    retry_first(kind->second.without_room);
    retry_first(kind->second.refused);
  }
}

void Scheduler::retry_on_freed() {
  Entry* first = nullptr;
  for (auto kind = kinds_.begin(); !freed_.empty() && kind != kinds_.end(); ++kind) {
    const Line& line = kind->second.without_room;
    if (!line.empty() && (first == nullptr || line.begin()->first < first->turn) &&
        std::ranges::any_of(freed_, [&](const Host* host) {
          return has_room(*host, *line.begin()->second, false);
        })) {
      first = line.begin()->second;
    }
  }
  first == nullptr ? freed_.clear() : move_to(*first, &ready_);
}

bool Scheduler::has_room(const Host& host, const Entry& entry, bool preempting) {
  const auto is_there = [&](const Resources::Entry& request) {
    Amount free = host.free[request.name];
    for (const auto& [turn, other] : host.nominees) {
      free -= other != &entry && other->priority() >= entry.priority()
                  ? other->request[request.name]
                  : 0;
    }
    for (auto lower = host.used_by_priority.begin();
         preempting && lower != host.used_by_priority.end() && lower->first < entry.priority();
         ++lower) {
      free += lower->second[request.name];
    }
    return free >= request.amount;
  };
  return std::ranges::all_of(entry.request, is_there) && !host.node.unschedulable &&
         selects(entry.constraints, host.node) && tolerates_taints(entry.constraints, host.node);
}

std::vector<std::string_view> Scheduler::sample(const Entry& entry, bool preempting) {
  std::vector<std::string_view> found;
  const std::size_t wanted = sample_size(hosts_.size(), preempting);
  for (std::size_t left = hosts_.size(); left > 0 && found.size() < wanted; --left) {
    const Host& host = hosts_[next_host_];
    next_host_ = (next_host_ + 1) % hosts_.size();
    if (has_room(host, entry, preempting) && !(preempting && has_room(host, entry, false))) {
      found.push_back(host.node.name.view());
    }
  }
  return found;
}

bool Scheduler::step(Time now, std::vector<std::string>& victims) {
  while (next_due() <= now) {
    wake(later_.extract(later_.begin()).mapped());
  }
  if (ready_.empty()) {
    retry_on_freed();
  }
  if (ready_.empty()) {
    return false;
  }
  Entry& entry = *ready_.begin()->second;
  Kind& kind = entry.kind->second;
  const Pod pod = *core_.find_pod(entry.uid);
  move_to(entry, nullptr);

  std::vector<std::string_view> offered;
  FilterAnswer answer;
  if (entry.nominated != nullptr && has_room(*entry.nominated, entry, false)) {
    offered = {entry.nominated->node.name.view()};
    answer = core_.filter(pod, offered, Mode::Real, now);
  }
  if (answer.passed.empty()) {
    offered = sample(entry, false);
    answer = offered.empty() ? FilterAnswer{} : core_.filter(pod, offered, Mode::Real, now);
  }
  const bool got_further = !answer.passed.empty() || preempt(entry, pod, now, victims);
  // What this pod has left may do for the next of its kind.
  if (got_further || !offered.empty()) {
    retry_first(kind.without_room);
  }
  if (answer.passed.empty()) {
    move_to(entry, offered.empty() ? &kind.without_room : &kind.refused);
  } else {
    bind(entry, pod, offered[answer.passed.front()], now);
  }
  return true;
}

void Scheduler::bind(Entry& entry, const Pod& pod, std::string_view node, Time now) {
  entry.host = host_by_name_.at(node);
  calls_[++last_call_] = entry.uid;
  core_.bind(last_call_, {.pod = ref_of(pod), .node = std::string{node}}, Mode::Real, now);
  read_room(*entry.host);
  nominate(entry, {});
}

bool Scheduler::preempt(Entry& entry, const Pod& pod, Time now, std::vector<std::string>& victims) {
  if (running_by_priority_.empty() || running_by_priority_.begin()->first >= pod.priority) {
    return false;
  }
  std::vector<Victims> candidates;
  for (const std::string_view node : sample(entry, true)) {
    candidates.push_back({.node = std::string{node}});
  }
  const PreemptAnswer answer =
      candidates.empty() ? PreemptAnswer{} : core_.preempt(pod, candidates, Mode::Real, now);
  for (const Victims& chosen : answer.nodes) {
    nominate(entry, Symbol{chosen.node});
    victims.insert(victims.end(), chosen.uids.begin(), chosen.uids.end());
  }
  return !answer.nodes.empty();
}

}  // namespace muster::sim
