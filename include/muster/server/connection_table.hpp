#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string_view>

#include "muster/model/enum_array.hpp"
#include "muster/server/limits.hpp"

namespace muster::server {

/// Decides which connections to close so that the scheduler's calls always find room.
/// It does no I/O. A connection is a stranger until it is trusted.
class ConnectionTable {
  struct Entry;

 public:
  using Clock = std::chrono::steady_clock;
  using Handle = std::list<Entry>::iterator;
  /// By reason, which is a literal.
  using Refusals = std::map<std::string_view, std::uint64_t>;

  struct Capacity {
    std::size_t connections = limits::kConnections;
    std::size_t strangers = limits::kStrangers;
    std::size_t bodies = limits::kBodiesInFlight;
    std::size_t strangers_bodies = limits::kStrangersBodiesInFlight;
  };

  enum class Stage : std::uint8_t {
    Idle,     ///< between requests, or being closed
    Reading,  ///< a handshake or a request
    Serving,  ///< the answer is being made or written
  };

  explicit ConnectionTable(Capacity capacity);

  /// For one more connection, by closing the one that has waited longest on its client.
  /// False if every connection is a trusted one that is being served.
  bool make_room();
  /// `close` is called at most once, and must not call back.
  Handle add(std::function<void()> close, Clock::time_point deadline);
  void remove(Handle connection);

  void trust(Handle connection);
  /// `Idle` also gives up the connection's share of the budget for bodies.
  void enter(Handle connection, Stage stage, Clock::time_point deadline);
  /// Sets the connection's share of that budget, if need be by closing one that is still reading a
  /// larger body. False if there is none.
  bool reserve_body(Handle connection, std::size_t size);
  void close_overdue(Clock::time_point now);
  /// Unless the table itself ended it, which has been counted.
  void count_failed_handshake(Handle connection);

  [[nodiscard]] bool serving() const;
  [[nodiscard]] const Refusals& refusals() const { return refusals_; }

 private:
  enum class Rank : std::uint8_t { Stranger, Waiting, Served, Closed, Count };

  struct Entry {
    std::function<void()> close;
    Clock::time_point deadline;
    Stage stage = Stage::Reading;
    Rank rank = Rank::Stranger;
    bool trusted = false;
    std::size_t body = 0;
    std::uint64_t last_change = 0;
  };

  /// Oldest change first.
  std::list<Entry>& list(Rank rank) { return lists_[rank]; }
  void move(Handle connection, Rank rank);
  void close(Handle connection);
  void set_body(Entry& entry, std::size_t size);

  Capacity capacity_;
  EnumArray<Rank, std::list<Entry>> lists_;
  std::size_t bodies_ = 0;
  std::size_t strangers_bodies_ = 0;
  std::uint64_t changes_ = 0;
  Refusals refusals_;
};

}  // namespace muster::server
