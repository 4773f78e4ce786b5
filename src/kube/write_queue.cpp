#include "muster/kube/write_queue.hpp"

#include <algorithm>
#include <utility>

namespace muster::kube {
namespace {

using Urgency = WriteQueue::Urgency;

template <typename... Kinds>
bool is(const Action& action) {
  return (std::holds_alternative<Kinds>(action) || ...);
}

std::string lane_of_part(Kind kind, const Symbol& ns, std::string_view name) {
  return std::string{info_of(kind).label}.append("/").append(ns.view()).append("/").append(name);
}

struct LaneName {
  std::string operator()(const WriteGroupStatus& write) const {
    return (write.api == GroupApi::Volcano ? "volcano/" : "group/") + write.ns.str() + "/" +
           write.name.str();
  }
  std::string operator()(const WriteQueueStatus& write) const {
    return "queue/" + write.name.str();
  }
  std::string operator()(const WriteReservationStatus& write) const {
    return "reservation/" + write.name.str();
  }
  std::string operator()(const ClearClaim& write) const {
    return "claim/" + write.ns.str() + "/" + write.name.str();
  }
  std::string operator()(const CreateOrderPart& write) const {
    return lane_of_part(write.kind, write.owner.ns, write.name.view());
  }
  std::string operator()(const DeleteOrderPart& write) const {
    return lane_of_part(write.kind, write.part.ns, write.part.name);
  }
  /// These two are not in the pod's lane, where a Binding would have to wait for them.
  std::string operator()(const SaveMemory& save) const { return "memory/" + save.object.uid; }
  std::string operator()(const RecordEvent& event) const { return "event/" + event.pod.uid; }
  std::string operator()(const ChangeJob& change) const { return "job/" + change.job.uid; }
  std::string operator()(const ReadOwner& read) const {
    return "owner/" + read.job.ns.str() + "/" + read.job.name;
  }
  std::string operator()(const TryPod& trial) const {
    return "try/" + trial.job.uid + "/" + trial.role.str();
  }
  std::string operator()(const AnswerBind& /*action*/) const { return {}; }
  std::string operator()(const Note& /*action*/) const { return {}; }
  std::string operator()(const auto& action) const { return "pod/" + action.pod.uid; }
};

/// Whether sending `newer` leaves no point in `older`, which is for the same object.
bool supersedes(const Action& newer, const Action& older) {
  if (is<BindPod>(newer)) {
    return is<WakePod, ClearNomination>(older);
  }
  if (const auto* wake = std::get_if<WakePod>(&newer)) {
    // A wake with no node leaves the nomination as it is.
    const auto* earlier = std::get_if<WakePod>(&older);
    return wake->node.empty() ? earlier != nullptr && earlier->node.empty()
                              : is<WakePod, ClearNomination>(older);
  }
  if (is<ClearNomination>(newer)) {
    const auto* earlier = std::get_if<WakePod>(&older);
    return is<ClearNomination>(older) || (earlier != nullptr && !earlier->node.empty());
  }
  if (const auto* event = std::get_if<RecordEvent>(&newer)) {
    return event->reason == std::get<RecordEvent>(older).reason;
  }
  return (is<OpenGate>(newer) && is<ExplainGate>(older)) ||
         (is<OpenGate, ChangeJob, TryPod, UntrackPod, FailPod, MarkFailedLaunch, RecordStart,
             SaveMemory, ExplainGate, WriteGroupStatus, WriteQueueStatus, WriteReservationStatus,
             ClearClaim, CreateOrderPart, DeleteOrderPart>(newer) &&
          newer.index() == older.index());
}

Urgency urgency_of(const Action& action) {
  if (is<BindPod, ReadPod>(action)) {
    return Urgency::Binding;
  }
  if (is<EvictPod, UntrackPod>(action)) {
    return Urgency::Eviction;
  }
  if (is<WakePod, ClearNomination, OpenGate, ChangeJob, ReadOwner, TryPod, FailPod,
         MarkFailedLaunch, SaveMemory, ClearClaim, CreateOrderPart, DeleteOrderPart>(action)) {
    return Urgency::PodPatch;
  }
  return is<RecordEvent>(action) ? Urgency::Event : Urgency::Status;
}

}  // namespace

bool WriteQueue::push(Action action, Clock::time_point now) {
  const std::string key = std::visit(LaneName{}, action);
  std::vector<Write>& unsent = lanes_[key].unsent;
  std::erase_if(unsent, [&](const Write& older) {
    const bool replaced = supersedes(action, older.action);
    count(older.action, replaced ? -1 : 0);
    return replaced;
  });
  const Urgency urgency = urgency_of(action);
  const bool fits = urgency == Urgency::Event
                        ? std::cmp_less(events_, kMaxEvents)
                        : urgency < Urgency::PodPatch || std::cmp_less(patches_, kMaxPatches);
  if (fits) {
    count(action, 1);
    unsent.push_back({.action = std::move(action), .lane = key, .queued = now});
  }
  settle(key);
  return fits;
}

std::optional<Urgency> WriteQueue::next() const {
  return ready_.empty() ? std::nullopt : std::optional{ready_.begin()->first.first};
}

WriteQueue::Write WriteQueue::pop() {
  Lane& lane = lanes_.at(ready_.begin()->second);
  Write write = std::move(lane.unsent.front());
  lane.unsent.erase(lane.unsent.begin());
  lane.in_flight = true;
  count(write.action, -1);
  settle(write.lane);
  return write;
}

void WriteQueue::finish(const Write& write) {
  lanes_.at(write.lane).in_flight = false;
  settle(write.lane);
}

std::vector<Action> WriteQueue::withdraw(const std::function<bool(const Action&)>& matches) {
  std::vector<Action> taken;
  for (auto entry = lanes_.begin(); entry != lanes_.end();) {
    auto& [key, lane] = *entry++;
    const std::size_t removed = std::erase_if(lane.unsent, [&](const Write& write) {
      const bool matched = matches(write.action);
      if (matched) {
        count(write.action, -1);
        taken.push_back(write.action);
      }
      return matched;
    });
    if (removed != 0) {
      settle(key);
    }
  }
  return taken;
}

void WriteQueue::settle(const std::string& key) {
  const auto entry = lanes_.find(key);
  Lane& lane = entry->second;
  const bool ready = !lane.in_flight && !lane.unsent.empty();
  Urgency urgency = Urgency::Event;
  for (const Write& write : lane.unsent) {
    urgency = std::min(urgency, urgency_of(write.action));
  }
  // A lane keeps its place while its urgency stands, or a busy object would never be written.
  if (lane.ticket && (!ready || lane.ticket->first != urgency)) {
    ready_.erase(*lane.ticket);
    lane.ticket.reset();
  }
  if (ready && !lane.ticket) {
    lane.ticket = Ticket{urgency, ++sequence_};
    ready_.emplace(*lane.ticket, key);
  }
  if (!ready && !lane.in_flight) {
    lanes_.erase(entry);
  }
}

void WriteQueue::count(const Action& action, int change) {
  const Urgency urgency = urgency_of(action);
  if (urgency >= Urgency::PodPatch) {
    (urgency == Urgency::Event ? events_ : patches_) += change;
  }
}

}  // namespace muster::kube
