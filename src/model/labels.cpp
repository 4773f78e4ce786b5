#include "muster/model/labels.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <optional>

namespace muster {
namespace {

/// Equality compares pointers and order compares text, so a scan is quicker until the list is long.
template <typename Item, typename Key>
const Item* find_sorted(const std::vector<Item>& items, const Symbol& wanted, Key key) {
  constexpr std::size_t kLongestScan = 128;
  const auto found = items.size() <= kLongestScan
                         ? std::ranges::find(items, wanted, key)
                         : std::ranges::lower_bound(items, wanted, {}, key);
  return found != items.end() && std::invoke(key, *found) == wanted ? &*found : nullptr;
}

std::optional<std::int64_t> as_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

bool compares(const Requirement& requirement, const Symbol& value) {
  if (requirement.values.size() != 1) {
    return false;
  }
  const auto actual = as_integer(value.view());
  const auto bound = as_integer(requirement.values.front().view());
  return actual && bound && (requirement.op == Operator::Gt ? *actual > *bound : *actual < *bound);
}

}  // namespace

const Symbol* find_label(const Labels& labels, const Symbol& key) {
  const Label* found = find_sorted(labels, key, &Label::key);
  return found == nullptr ? nullptr : &found->value;
}

const Symbol& label_value(const Labels& labels, const Symbol& key) {
  static const Symbol absent;
  const Symbol* value = find_label(labels, key);
  return value == nullptr ? absent : *value;
}

bool matches(const Requirement& requirement, const Symbol* value) {
  const bool listed =
      value != nullptr && find_sorted(requirement.values, *value, std::identity{}) != nullptr;
  switch (requirement.op) {
    case Operator::In:
      return listed;
    case Operator::NotIn:
      return !listed;
    case Operator::Exists:
      return value != nullptr;
    case Operator::DoesNotExist:
      return value == nullptr;
    case Operator::Gt:
    case Operator::Lt:
      return value != nullptr && compares(requirement, *value);
  }
  return false;
}

bool matches(const Selector& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const Requirement& requirement) {
    return matches(requirement, find_label(labels, requirement.key));
  });
}

}  // namespace muster
