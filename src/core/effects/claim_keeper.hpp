#pragma once

#include <unordered_map>

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Frees the devices that a failed bind left allocated. kube-scheduler allocates before it calls
/// bind, and does not take that back. This also stops counting on a claim that its controller
/// should have cleared long ago.
class ClaimKeeper final : public Part {
 public:
  explicit ClaimKeeper(Context& context) : Part(context) {}

  void review_changes(const Changes& changes) override;
  /// One of the pod's claims may lose its devices at any moment, and kube-scheduler would not
  /// notice.
  [[nodiscard]] bool is_clearing(const Task& task) const;
  void advance() override;
  [[nodiscard]] Time next_due() const override { return timers_.next(); }

 private:
  struct Watched {
    ClaimBook::Name name;
    ClaimBook::Fate fate = ClaimBook::Fate::Kept;
    bool clearing = false;
  };

  void review(const ClaimBook::Name& name);
  void wait(const Symbol& key, const Watched& watched);

  std::unordered_map<Symbol, Watched> watched_;  ///< by `namespace/name`
  Timers<Symbol> timers_;
};

}  // namespace muster
