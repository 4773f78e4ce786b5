#pragma once

#include <map>
#include <unordered_map>

#include "backlog/usage_meter.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Writes each PodGroup's and Queue's status when it differs from what the watch shows. Changes
/// that come close together make one write.
class StatusWriter final : public Part {
 public:
  StatusWriter(Context& context, const UsageMeter& meter)
      : Part(context, Step::Report), meter_(meter) {}

  void review_group(Group& group) override;
  void review_queue(const Symbol& name) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  void write(const Group& group);
  void write_queue(const Symbol& name);

  const UsageMeter& meter_;
  Timers<const Group*> groups_;
  Timers<Symbol> queues_;
  Timers<Symbol> figures_;  ///< when each queue's use over time is written again

  Time next_queue_write_;
};

}  // namespace muster
