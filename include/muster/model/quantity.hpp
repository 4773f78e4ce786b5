#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "muster/model/resources.hpp"

namespace muster {

/// A Kubernetes quantity, exact to 10^-9. Its magnitude is capped at 2^63-1 whole units.
struct Quantity {
  Amount nanos = 0;
  friend std::strong_ordering operator<=>(const Quantity&, const Quantity&) = default;
};

/// Requests and allocatable round up, as in kube-scheduler. So a device is asked for whole.
/// A queue's limits and totals round down, and may hold a part of one.
enum class Rounding : std::uint8_t { Up, Down };

std::optional<Quantity> parse_quantity(std::string_view text);
/// In the resource's unit, capped at 2^63-1.
Amount to_amount(const Symbol& resource, Quantity quantity, Rounding rounding);
/// As users write it: `500m`, `4`, `16Gi`. It parses back to the same amount.
std::string format_amount(const Symbol& resource, Amount amount);
/// It parses back to the same quantity, which must not be negative.
std::string format_quantity(Quantity quantity);
/// `cpu=4,memory=16Gi`
std::string format_resources(const Resources& resources);
/// For people. Bytes that make a long number are rounded up, as `132259258Ki` is to `126.14Gi`.
std::string show_amount(const Symbol& resource, Amount amount);
std::string show_resources(const Resources& resources);

}  // namespace muster
