#pragma once

#include <map>

#include "effects/evictor.hpp"

namespace muster {

/// Stops the running pods of jobs that are held.
class HeldJobs final : public Part {
 public:
  HeldJobs(Context& context, Evictor& evictor) : Part(context, Step::Lapse), evictor_(evictor) {}

  void review_changes(const Changes& changes) override;
  void advance() override;
  [[nodiscard]] Time next_due() const override { return tries_.next(); }

 private:
  /// Empty unless the job is held.
  [[nodiscard]] std::vector<Victim> running_pods_of(const Symbol& key) const;

  Evictor& evictor_;
  Timers<Symbol> tries_;  ///< by the family's key
};

}  // namespace muster
