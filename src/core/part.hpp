#pragma once

#include "context.hpp"

namespace muster {

/// When in `Core::advance` a part acts on time.
enum class Step : std::uint8_t {
  Expire,  ///< on every replica
  Lapse,   ///< before the backlog is served
  Act,     ///< on what serving it has decided
  Report,
};

/// One part of the core. It is shown every change in the cache, in the order in which the parts
/// were made, and decides from the present state. It overrides only what it needs.
class Part {
 public:
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  virtual ~Part() = default;

  /// Whatever belongs to no one pod or group.
  virtual void review_changes(const Changes& /*changes*/) {}
  virtual void review_task(Task& /*task*/) {}
  virtual void review_group(Group& /*group*/) {}
  /// Once the backlog is true to the changed groups too.
  virtual void follow_up(Task& /*task*/) {}
  /// Once nothing else changes, so that no Binding is sent for a reservation that is spoiled.
  virtual void conclude(Group& /*group*/) {}
  /// The queue, or what it holds, may have changed.
  virtual void review_queue(const Symbol& /*name*/) {}

  virtual void advance() {}
  [[nodiscard]] virtual Time next_due() const { return kNever; }
  [[nodiscard]] Step step() const { return step_; }

 protected:
  explicit Part(Context& context, Step step = Step::Expire) : context_(context), step_(step) {
    context.parts.push_back(this);
  }

  Context& context_;  // NOLINT(*-non-private-member-variables-in-classes)

 private:
  Step step_;
};

}  // namespace muster
