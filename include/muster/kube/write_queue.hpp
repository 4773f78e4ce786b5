#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "muster/core/actions.hpp"

namespace muster::kube {

/// The actions that wait for the API server, in the order to send them. It does no I/O.
///
/// Bindings go first and Events last. Each object has a lane, whose writes leave in order and one
/// at a time; a lane is as urgent as its most urgent write.
class WriteQueue {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Urgency : std::uint8_t { Binding, Eviction, PodPatch, Status, Event };

  struct Write {
    Action action;
    std::string lane;
    Clock::time_point queued;
  };

  /// Of unsent patches and status writes, which the core repeats.
  static constexpr std::size_t kMaxPatches = 20'000;
  static constexpr std::size_t kMaxEvents = 10'000;

  /// False if it was dropped for want of room. An action that reports back never is.
  bool push(Action action, Clock::time_point now);
  /// The urgency of the write that `pop` would give; nothing if none can be sent.
  [[nodiscard]] std::optional<Urgency> next() const;
  /// Needs a `next`. The write's lane stays shut until `finish`.
  Write pop();
  void finish(const Write& write);
  /// Takes out the unsent actions that match.
  std::vector<Action> withdraw(const std::function<bool(const Action&)>& matches);

 private:
  using Ticket = std::pair<Urgency, std::uint64_t>;

  struct Lane {
    std::vector<Write> unsent;
    bool in_flight = false;
    std::optional<Ticket> ticket;  ///< its place in `ready_`
  };

  /// Brings a lane's ticket up to date, and forgets a lane that has nothing left.
  void settle(const std::string& key);
  void count(const Action& action, int change);

  std::unordered_map<std::string, Lane> lanes_;
  std::map<Ticket, std::string> ready_;
  std::uint64_t sequence_ = 0;
  std::int64_t patches_ = 0;
  std::int64_t events_ = 0;
};

}  // namespace muster::kube
