#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "muster/codec/delegation.hpp"
#include "muster/server/response.hpp"
#include "muster/views/reports.hpp"

// Which route a request is for, and whether its sender may use it, from the header alone.
namespace muster::server {

struct ViewRequest;

using Headers = std::vector<std::pair<std::string_view, std::string_view>>;

inline constexpr std::string_view kRelayPath = "/relay";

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
  Jobs,
  View,      ///< musterjobs, musterqueues or musternodes
  ViewFile,  ///< discovery, or a file of the page
  Relay,
};

/// Who may use a route.
enum class Access : std::uint8_t {
  Open,      ///< anyone, even before the cache is synced
  Operator,  ///< a client with a certificate from --client-ca
  Verb,      ///< the same for a dry run; a real call must come from the --verb-client
  Replica,   ///< a client that holds this server's own key
};

struct Peer {
  bool certified = false;  ///< it showed a certificate from --client-ca
  std::string common_name;
  bool replica = false;  ///< it showed this server's own certificate
  /// Set if it is the API server's front proxy.
  std::shared_ptr<const codec::FrontProxy> front_proxy;
};

struct AccessPolicy {
  bool needs_certificate = false;
  std::string verb_client;  ///< empty lets anyone call verbs for real
  bool serves_views = false;
};

struct Call {
  Route route = Route::Index;
  Access access = Access::Open;
  std::size_t max_body = 0;
  bool dry_run = false;
  /// Else only a dry run is allowed. A pod with no UID is one, so the body has the last word.
  bool may_claim = true;
  views::Format format = views::Format::Json;
  std::string ns;  ///< with `name`, the pod of `Route::Pod`
  std::string name;
  std::shared_ptr<const ViewRequest> view;
};

/// A call to serve, or the refusal.
using Verdict = std::variant<Call, Response>;

Verdict resolve(std::string_view method, std::string_view target, const Peer& peer,
                const AccessPolicy& policy, const Headers& headers = {});

/// The answer to `GET /`.
std::string describe_routes();

}  // namespace muster::server
