#pragma once

#include <map>
#include <unordered_map>

#include "effects/lifetimes.hpp"
#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// Frees the devices that a failed bind left allocated. kube-scheduler allocates before it calls
/// bind, and does not take that back. This also stops counting on a claim that its controller
/// should have cleared long ago.
class ClaimKeeper final : public Part {
 public:
  ClaimKeeper(Context& context, const Lifetimes& lifetimes)
      : Part(context), lifetimes_(lifetimes) {}

  void review_changes(const Changes& changes) override;
  void review_task(Task& task) override;
  /// One of the pod's claims may lose its devices at any moment, and kube-scheduler would not
  /// notice.
  [[nodiscard]] bool is_clearing(const Task& task) const;
  /// This or an earlier leader may have cleared one of the pod's claims since kube-scheduler
  /// allocated it. Nothing else checks that before the pod is bound.
  [[nodiscard]] bool may_have_cleared(const Task& task) const;
  void advance() override;
  [[nodiscard]] Time next_due() const override { return timers_.next(); }

 private:
  struct Watched {
    ClaimBook::Name name;
    ClaimBook::Fate fate = ClaimBook::Fate::Kept;
    bool reserved = false;
    bool clearing = false;
  };

  void review(const ClaimBook::Name& name);
  /// When a claim with this fate is to be cleared, or given up on.
  [[nodiscard]] Time due_time(const Watched& watched) const;
  void clear(const Symbol& key, Watched& watched);

  const Lifetimes& lifetimes_;
  std::unordered_map<Symbol, Watched> watched_;  ///< by `namespace/name`
  /// The version at which each claim of a pod was cleared while it was reserved.
  std::unordered_map<const Task*, std::map<Symbol, Symbol>> cleared_;
  Timers<Symbol> timers_;
};

}  // namespace muster
