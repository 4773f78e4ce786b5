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

}  // namespace muster
