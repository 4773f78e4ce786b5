#pragma once

#include <unordered_map>

#include "muster/model/usage.hpp"
#include "part.hpp"

namespace muster {

/// Measures how much each user has used of each queue lately, as a fraction of the cluster.
class UserMeter final : public Part {
 public:
  explicit UserMeter(Context& context) : Part(context) {}

  void review_changes(const Changes& changes) override;
  /// Goes on from the usage records, which know what was used before this process began. Only the
  /// first call counts.
  void recall(const StoredUsage& stored);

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

  bool has_recalled_ = false;
  std::unordered_map<Symbol, Meter> meters_;  ///< by `QueueState::user_key`
};

}  // namespace muster
