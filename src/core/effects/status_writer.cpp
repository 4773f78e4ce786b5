#include "effects/status_writer.hpp"

#include "muster/cache/queue_status.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGather = 200ms;
/// After a write the object is left alone this long. Then it is compared again, so a write that
/// failed is repeated.
constexpr Duration kBetweenWrites = 1s;
/// However many queues change, their statuses take little of the API server's time.
constexpr Duration kBetweenQueues = 20ms;
constexpr int kQueuesEachTime = 256;
/// Use over time changes at every moment, and is written this often.
constexpr Duration kBetweenFigures = 45s;

GroupStatus status_of(const Group& group, GroupApi api) {
  const GroupPhase phase = group.phase();
  return {.phase = phase == GroupPhase::Failed && api == GroupApi::Volcano ? GroupPhase::Finished
                                                                           : phase,
          .running = group.counts.bound,
          .succeeded = group.counts.succeeded,
          .failed = group.counts.failed};
}

}  // namespace

void StatusWriter::review_group(Group& group) {
  if (group.writable_object() == nullptr || group.foreign || !context_.settings().writes_reports) {
    groups_.cancel(&group);
  } else if (!groups_.has(&group)) {
    groups_.set(&group, context_.now + kGather);
  }
}

void StatusWriter::review_queue(const Symbol& name) {
  if (!queues_.has(name) && context_.settings().writes_reports) {
    queues_.set(name, context_.now + kGather);
  }
}

void StatusWriter::write(const Group& group) {
  for (const PodGroup* object : group.objects) {
    if (object != nullptr && object->api != GroupApi::Native &&
        object->status != status_of(group, object->api)) {
      context_.actions.emplace_back(WriteGroupStatus{.api = object->api,
                                                     .ns = group.ns,
                                                     .name = group.name,
                                                     .status = status_of(group, object->api)});
      groups_.set(&group, context_.now + kBetweenWrites);
    }
  }
}

void StatusWriter::write_queue(const Symbol& name) {
  const QueueState* state = context_.cache.queues().find(name);
  if (state == nullptr) {
    return;
  }
  QueueStatus status = status_of(*state);
  status.over_time = meter_.read(*state, context_.now);
  QueueStatus stored = state->queue.status;
  const bool still_changing = !status.over_time.past_use.empty() ||
                              !stored.over_time.past_use.empty() || !status.allocated.empty();
  stored.over_time = status.over_time;
  if (status != stored || (still_changing && !figures_.has(name))) {
    if (still_changing) {
      figures_.set(name, context_.now + kBetweenFigures);
    }
    context_.actions.emplace_back(WriteQueueStatus{.name = name, .status = std::move(status)});
    queues_.set(name, context_.now + kBetweenWrites);

    next_queue_write_ = context_.now + kBetweenQueues;
  }
}

void StatusWriter::advance() {
  while (const auto name = figures_.take_due(context_.now)) {
    queues_.set(*name, context_.now);
  }
  while (const auto group = groups_.take_due(context_.now)) {
    write(**group);
  }
  for (int compared = 0; compared < kQueuesEachTime && next_queue_write_ <= context_.now &&
                         queues_.next() <= context_.now;
       ++compared) {
    write_queue(*queues_.take_due(context_.now));
  }
}

Time StatusWriter::next_due() const {
  return std::min({groups_.next(), figures_.next(), std::max(queues_.next(), next_queue_write_)});
}

}  // namespace muster
