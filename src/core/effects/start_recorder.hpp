#pragma once

#include "part.hpp"

namespace muster {

/// An autoscaler would evict one member of a gang to free its node, and so end the whole job.
ScaleDownMarks marks_missing_on(const Task& task);

/// Annotates each running pod that Muster's bind verb did not bind: with its queue, so that it
/// stays in that after a restart, and with a gang's marks. After an upgrade that is every pod, so
/// it goes round them slowly.
class StartRecorder final : public Part {
 public:
  explicit StartRecorder(Context& context) : Part(context, Step::Report) {}

  void take_over() { another_lap_ = true; }
  void follow_up(Task& task) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  void record(const Task& task);

  bool another_lap_ = false;
  std::size_t slot_ = 0;  ///< where this lap goes on
  Time rests_until_;
};

}  // namespace muster
