#pragma once

#include <atomic>
#include <cstddef>
#include <span>

namespace muster {

/// Asks the processor to load these objects, which will be read soon.
template <typename Object>
void prefetch(std::span<const Object> objects) {
  constexpr std::size_t kCacheLine = 64;
  const std::span<const std::byte> bytes = std::as_bytes(objects);
  for (std::size_t offset = 0; offset < bytes.size(); offset += kCacheLine) {
    __builtin_prefetch(&bytes[offset]);
    // Without this, g++ finds that the loop has no effect, and removes it.
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  if (!bytes.empty()) {
    __builtin_prefetch(&bytes.back());
  }
}

}  // namespace muster
