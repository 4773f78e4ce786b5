#include "effects/start_recorder.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kReadsAStep = 2'000;
constexpr std::size_t kWritesAStep = 5;
constexpr Duration kBetweenSteps = 250ms;
constexpr Duration kBetweenLaps = 5s;

bool lacks_record(const Task& task) {
  return task.state == TaskState::Bound && !task.gone &&
         ((task.pod.started_in.empty() && !task.account->queue_name.empty()) ||
          marks_missing_on(task).any());
}

}  // namespace

ScaleDownMarks marks_missing_on(const Task& task) {
  const Group* group = task.traits.served ? task.group : nullptr;
  const bool in_gang = group != nullptr && group->working_size() > 1;
  return in_gang ? task.pod.scale_down_marks.missing() : ScaleDownMarks{};
}

void StartRecorder::record(const Task& task) {
  const Symbol& queue =
      task.pod.started_in.empty() ? task.account->queue_name : task.pod.started_in;
  context_.actions.emplace_back(
      RecordStart{.pod = ref_of(task.pod), .queue = queue, .marks = marks_missing_on(task)});
}

void StartRecorder::follow_up(Task& task) {
  if (!lacks_record(task)) {
    return;
  }
  another_lap_ = true;
  // Its labels name another queue already, so only this process knows the right one.
  if (task.account->key.kept && context_.active()) {
    record(task);
  }
}

void StartRecorder::advance() {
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

Time StartRecorder::next_due() const {
  return (another_lap_ || slot_ > 0) && context_.settings().writes_reports ? rests_until_ : kNever;
}

}  // namespace muster
