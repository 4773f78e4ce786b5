#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "muster/model/kinds.hpp"
#include "muster/model/labels.hpp"
#include "muster/model/time.hpp"

// The kind Reservation, which keeps nodes for a span of time.
namespace muster {

/// Messages quote it as its author wrote it, in their zone.
struct WrittenTime {
  Time at;
  Symbol text;
  friend bool operator==(const WrittenTime&, const WrittenTime&) = default;
};

struct NodeReservationSpec {
  WrittenTime start;
  WrittenTime end;
  Labels node_selector;
  std::optional<std::int32_t> nodes;  ///< absent for all that match
  std::vector<Symbol> queues;         ///< none for maintenance
  bool evict = false;
  std::string problem;  ///< a field that cannot be read; else empty
  friend bool operator==(const NodeReservationSpec&, const NodeReservationSpec&) = default;
};

enum class ReservationPhase : std::uint8_t { Pending, Active, Ended, Invalid };

struct NodeReservationStatus {
  std::optional<ReservationPhase> phase;  ///< absent until it is first written
  std::string message;
  std::vector<Symbol> nodes;       ///< in order; the next leader goes on with these
  std::vector<Symbol> in_the_way;  ///< jobs, as `namespace/Kind/name`
  std::vector<Symbol> clashes;
  friend bool operator==(const NodeReservationStatus&, const NodeReservationStatus&) = default;
};

struct NodeReservation {
  static constexpr Kind kKind = Kind::Reservation;
  Symbol name;
  Time created;
  NodeReservationSpec spec;
  NodeReservationStatus status;
  friend bool operator==(const NodeReservation&, const NodeReservation&) = default;
};

}  // namespace muster
