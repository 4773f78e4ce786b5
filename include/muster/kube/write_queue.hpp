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

/// Whether it is the Binding of a pod in no gang. A delay must not part a gang's Bindings.
bool goes_in_batches(const Action& action);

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

  /// The write that `pop` would give.
  struct Next {
    Urgency urgency = Urgency::Binding;
    Clock::time_point queued;
    bool may_wait = false;  ///< every write that could be sent now `goes_in_batches`
  };

  /// Of unsent patches and status writes, which the core repeats.
  static constexpr std::size_t kMaxPatches = 20'000;
  static constexpr std::size_t kMaxEvents = 10'000;

  /// False if it was dropped for want of room. An action that reports back never is.
  bool push(Action action, Clock::time_point now);
  /// Nothing if no write can be sent.
  [[nodiscard]] std::optional<Next> next() const;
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
    bool pressing = false;         ///< it is in `ready_`, with a write that does not go in batches
    std::optional<Ticket> ticket;  ///< its place in `ready_`
  };

  /// Brings a lane's ticket up to date, and forgets a lane that has nothing left.
  void settle(const std::string& key);
  void count(const Action& action, int change);

  std::unordered_map<std::string, Lane> lanes_;
  std::map<Ticket, std::string> ready_;
  std::ptrdiff_t pressing_lanes_ = 0;
  std::uint64_t sequence_ = 0;
  std::int64_t patches_ = 0;
  std::int64_t events_ = 0;
};

WriteQueue::Urgency urgency_of(const Action& action);
/// Whether such a write only informs people, so that no pod waits for it.
inline bool is_report(WriteQueue::Urgency urgency) {
  return urgency >= WriteQueue::Urgency::Status;
}

}  // namespace muster::kube
