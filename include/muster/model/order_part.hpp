#pragma once

#include <cstdint>
#include <string>

#include "muster/model/kinds.hpp"
#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"

namespace muster {

/// What an autoscaler has said. If an order has several parts, the last of these that any has wins.
enum class OrderAnswer : std::uint8_t {
  Granted,  ///< the nodes may not exist yet
  Heard,
  None,
  Refused,  ///< or it has taken back what it granted
};

/// One object of an order for nodes: a PodTemplate, or the ProvisioningRequest or CapacityBuffer
/// that says how many such pods need room.
struct OrderPart {
  Kind kind = Kind::PodTemplate;
  Symbol ns;
  Symbol name;
  std::string uid;
  Symbol order;  ///< its label muster.scheduler/node-order
  Time created;
  OrderAnswer answer = OrderAnswer::None;
  std::string message;  ///< why it was refused

  friend bool operator==(const OrderPart&, const OrderPart&) = default;
};

}  // namespace muster
