#pragma once

#include <chrono>
#include <cstddef>

#include "muster/model/time.hpp"

// What one client may ask of the server. docs/configuration.md repeats these.
// A stranger is a connection that has not shown a client certificate, where one is asked for.
namespace muster::server::limits {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

inline constexpr std::size_t kHeader = 16 * kKiB;
/// The API server sends a line for each of the user's groups.
inline constexpr std::size_t kFrontProxyHeader = 256 * kKiB;
/// 5,000 whole Nodes of 25 KiB each.
inline constexpr std::size_t kVerbBody = 128 * kMiB;
inline constexpr std::size_t kBindBody = 64 * kKiB;
/// A request's header, as JSON.
inline constexpr std::size_t kRelayBody = 8 * kFrontProxyHeader;
/// The API server takes no object above 3 MiB.
inline constexpr std::size_t kReviewBody = 4 * kMiB;
inline constexpr std::size_t kBodiesInFlight = 192 * kMiB;
inline constexpr std::size_t kStrangersBodiesInFlight = 32 * kMiB;

/// Each held bind takes one.
inline constexpr std::size_t kConnections = 8192;
inline constexpr std::size_t kStrangers = 1024;

inline constexpr Duration kHandshakeTime = std::chrono::seconds{5};
/// kube-scheduler keeps an idle connection for 90 s, and does not resend a call that meets a close.
inline constexpr Duration kIdleTime = std::chrono::seconds{120};

/// To send us a header, or to send or take a body of `size` bytes.
constexpr Duration transfer_time(std::size_t size = 0) {
  return std::chrono::seconds{10 + size / kMiB};
}

}  // namespace muster::server::limits
