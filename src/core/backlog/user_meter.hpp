#pragma once

#include <unordered_map>

#include "part.hpp"

namespace muster {

/// Measures how much each user has used of each queue lately, as a fraction of the cluster.
class UserMeter final : public Part {
 public:
  explicit UserMeter(Context& context) : Part(context) {}

  void review_changes(const Changes& changes) override;
  /// `user` is one user's part of a queue.
  [[nodiscard]] double past_fraction(const QueueState& user, Time now) const;

 private:
  struct Meter {
    double past = 0;
    double held = 0;  ///< since `at`
    Time at;
  };

  [[nodiscard]] double past_of(const Meter& meter, Time now) const;
  void set_held(Meter& meter, double held) const;
  void measure(const Account& account);

  std::unordered_map<Symbol, Meter> meters_;  ///< by `QueueState::user_key`
};

}  // namespace muster
