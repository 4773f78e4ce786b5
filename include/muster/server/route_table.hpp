#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "muster/codec/views.hpp"
#include "muster/server/response.hpp"

// Which route a request is for, and whether its sender may use it, from the header alone.
namespace muster::server {

enum class Route : std::uint8_t {
  Filter,
  Prioritize,
  Preempt,
  Bind,
  Nodes,
  Queues,
  Groups,
  Pod,
  Audit,
  Snapshot,
  History,
  Index,
  Health,
  Ready,
  Metrics,
  Mutate,
};

/// Who may use a route.
enum class Access : std::uint8_t {
  Open,      ///< anyone, even before the cache is synced
  Operator,  ///< a client with a certificate from --client-ca
  Verb,      ///< the same for a dry run; a real call must come from the --verb-client
};

struct Peer {
  bool certified = false;  ///< it showed a certificate from --client-ca
  std::string common_name;
};

struct AccessPolicy {
  bool needs_certificate = false;
  std::string verb_client;  ///< empty lets anyone call verbs for real
};

struct Call {
  Route route = Route::Index;
  Access access = Access::Open;
  std::size_t max_body = 0;
  bool dry_run = false;
  /// Else only a dry run is allowed. A pod with no UID is one, so the body has the last word.
  bool may_claim = true;
  codec::Format format = codec::Format::Json;
  std::string ns;  ///< with `name`, the pod of `Route::Pod`
  std::string name;
};

/// A call to serve, or the refusal.
using Verdict = std::variant<Call, Response>;

Verdict resolve(std::string_view method, std::string_view target, const Peer& peer,
                const AccessPolicy& policy);

/// The answer to `GET /`.
std::string describe_routes();

}  // namespace muster::server
