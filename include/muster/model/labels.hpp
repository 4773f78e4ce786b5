#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "muster/model/symbol.hpp"

namespace muster {

struct Label {
  Symbol key;
  Symbol value;
  friend std::strong_ordering operator<=>(const Label&, const Label&) = default;
};

/// In key order.
using Labels = std::vector<Label>;

/// Null if absent, which differs from an empty value.
const Symbol* find_label(const Labels& labels, const Symbol& key);
/// Empty if absent.
const Symbol& label_value(const Labels& labels, const Symbol& key);

enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

struct Requirement {
  Symbol key;
  Operator op = Operator::In;
  std::vector<Symbol> values;  ///< in order
  friend std::strong_ordering operator<=>(const Requirement&, const Requirement&) = default;
};

/// All must hold, so an empty selector matches everything. A `matchLabels` entry is an `In`.
using Selector = std::vector<Requirement>;

/// `value` is null where the label is absent.
bool matches(const Requirement& requirement, const Symbol* value);
bool matches(const Selector& selector, const Labels& labels);

}  // namespace muster
