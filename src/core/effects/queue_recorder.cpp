#include "effects/queue_recorder.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kReadsAStep = 2'000;
constexpr std::size_t kWritesAStep = 5;
constexpr Duration kBetweenSteps = 250ms;
constexpr Duration kBetweenLaps = 5s;

bool lacks_record(const Task& task) {
  return task.state == TaskState::Bound && !task.gone && task.pod.started_in.empty() &&
         !task.account->queue_name.empty();
}

}  // namespace

void QueueRecorder::record(const Task& task) {
  context_.actions.emplace_back(
      RecordQueue{.pod = ref_of(task.pod), .queue = task.account->queue_name});
}

void QueueRecorder::follow_up(Task& task) {
  if (!lacks_record(task)) {
    return;
  }
  another_lap_ = true;
  // Its labels name another queue already, so only this process knows the right one.
  if (task.account->key.kept && context_.active()) {
    record(task);
  }
}

void QueueRecorder::advance() {
  if (next_due() > context_.now) {
    return;
  }
  const Slots<Task>& tasks = context_.cache.tasks();
  const std::size_t end = std::min(tasks.extent(), slot_ + kReadsAStep);
  another_lap_ &= slot_ > 0;
  for (std::size_t writes = 0; slot_ < end && writes < kWritesAStep; ++slot_) {
    if (const Task* task = tasks.at(slot_); task != nullptr && lacks_record(*task)) {
      record(*task);
      ++writes;
      another_lap_ = true;  // the write may fail
    }
  }
  slot_ = slot_ < tasks.extent() ? slot_ : 0;
  rests_until_ = context_.now + (slot_ == 0 ? kBetweenLaps : kBetweenSteps);
}

Time QueueRecorder::next_due() const {
  return (another_lap_ || slot_ > 0) && context_.settings().writes_reports ? rests_until_ : kNever;
}

}  // namespace muster
