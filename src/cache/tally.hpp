#pragma once

#include <map>

namespace muster {

/// Adds to the key's count. A count of zero is not kept.
template <typename Key, typename Count>
void tally(std::map<Key, Count>& counts, const Key& key, int sign) {
  if (const auto count = counts[key] += sign; count == 0) {
    counts.erase(key);
  }
}

/// The default if the key is absent.
template <typename Key, typename Value>
Value value_in(const std::map<Key, Value>& values, const Key& key) {
  const auto found = values.find(key);
  return found == values.end() ? Value{} : found->second;
}

}  // namespace muster
