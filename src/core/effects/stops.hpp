#pragma once

#include <optional>
#include <unordered_map>

#include "effects/evictor.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Stops the pods that may not run on; see `stop_of`.
class Stops final : public Part {
 public:
  Stops(Context& context, Evictor& evictor) : Part(context, Step::Lapse), evictor_(evictor) {}

  void review_changes(const Changes& changes) override;
  void review_task(Task& task) override;
  /// Looks at every running pod, if a queue drains or a window is open.
  void look_again();
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  void consider(const Task& task);
  void stop(const Task& task);

  Evictor& evictor_;
  Timers<const Task*> due_;
  std::unordered_map<const Task*, Time> rests_until_;  ///< after a try, which a budget may refuse
  std::optional<std::size_t> slot_;                    ///< the next task of a look at all
  Time next_opening_ = kNever;
};

}  // namespace muster
