#pragma once

#include <unordered_map>

#include "backlog/user_meter.hpp"
#include "part.hpp"

namespace muster {

/// Measures what each queue holds over time.
///
/// The leader writes the figures to the Queue's status. A new process, and a standby, go on from
/// there, so no figure is lost with the leader.
class UsageMeter final : public Part {
 public:
  explicit UsageMeter(Context& context) : Part(context), users_(context) {}

  void review_queue(const Symbol& name) override;

  [[nodiscard]] UseOverTime read(const QueueState& queue, Time now) const;
  /// The largest fraction of the cluster among the resources of its past use.
  [[nodiscard]] double past_fraction(const QueueState& queue, Time now) const;

  [[nodiscard]] UserMeter& users() { return users_; }
  [[nodiscard]] const UserMeter& users() const { return users_; }

 private:
  struct Meter {
    Symbol uid;
    UseOverTime use;
    Figures held;         ///< since `use.measured_at`
    UseOverTime adopted;  ///< the status that it last went on from
  };

  [[nodiscard]] Figures figures_of(const Resources& held) const;
  [[nodiscard]] UseOverTime advanced(UseOverTime use, const Figures& held, Time now) const;
  void adopt(Meter& meter, const QueueState& queue, const Figures& held) const;

  std::unordered_map<Symbol, Meter> meters_;
  UserMeter users_;
};

}  // namespace muster
