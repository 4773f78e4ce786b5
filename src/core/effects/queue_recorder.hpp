#pragma once

#include "part.hpp"

namespace muster {

/// Writes down the queue of each running pod that Muster's bind verb did not bind, so that the pod
/// stays in it after a restart. After an upgrade that is every pod, so it goes round them slowly.
class QueueRecorder final : public Part {
 public:
  explicit QueueRecorder(Context& context) : Part(context, Step::Report) {}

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
