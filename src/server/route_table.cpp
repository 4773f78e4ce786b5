#include "muster/server/route_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/url/parse.hpp>
#include <vector>

#include "muster/server/limits.hpp"
#include "muster/server/view_request.hpp"

namespace muster::server {
namespace {

namespace urls = boost::urls;

struct Entry {
  Route route;
  Access access;
  std::string_view method;
  std::string_view path;
  std::size_t max_body;
  std::string_view purpose;
};

constexpr std::string_view kPodPrefix = "/v1/pods/";
constexpr std::string_view kPodPath = "/v1/pods/NS/NAME";

constexpr auto kRoutes = std::to_array<Entry>({
    {Route::Filter, Access::Verb, "POST", "/filter", limits::kVerbBody,
     "the offered nodes that a pod may use"},
    {Route::Prioritize, Access::Verb, "POST", "/prioritize", limits::kVerbBody,
     "a score for each offered node"},
    {Route::Preempt, Access::Verb, "POST", "/preempt", limits::kVerbBody,
     "the cheapest node and its victims"},
    {Route::Bind, Access::Verb, "POST", "/bind", limits::kBindBody,
     "bind a pod, once its whole group can be"},
    {Route::Nodes, Access::Operator, "GET", "/v1/nodes", 0,
     "each node's room, jobs and exclusivity"},
    {Route::Queues, Access::Operator, "GET", "/v1/queues", 0, "each queue's usage and limits"},
    {Route::Groups, Access::Operator, "GET", "/v1/groups", 0,
     "each group's phase, reservations and reason to wait"},
    {Route::Jobs, Access::Operator, "GET", "/v1/jobs", 0,
     "each job's state, place in line and reason to wait"},
    {Route::Pod, Access::Operator, "GET", kPodPath, 0,
     "why a pod waits, or why it went where it did"},
    {Route::Audit, Access::Operator, "GET", "/v1/audit", 0, "how the totals differ from a recount"},
    {Route::Snapshot, Access::Operator, "GET", "/v1/snapshot", 0,
     "the cache, as a file for --snapshot"},
    {Route::History, Access::Operator, "GET", "/v1/history", 0,
     "the jobs that have ended, as a CSV for muster simulate"},
    {Route::ViewFile, Access::Operator, "GET", kPagePath, 0, "the page, for a browser"},
    {Route::Relay, Access::Replica, "POST", kRelayPath, limits::kRelayBody,
     "a view, for a standby replica"},
    {Route::Index, Access::Open, "GET", "/", 0, "this list"},
    {Route::Health, Access::Open, "GET", "/healthz", 0, "200 while the process answers"},
    {Route::Ready, Access::Open, "GET", "/readyz", 0,
     "200 once the cache is synced; names the leader"},
    {Route::Metrics, Access::Open, "GET", "/metrics", 0, "Prometheus metrics"},
    {Route::Mutate, Access::Open, "POST", "/mutate", limits::kReviewBody,
     "the webhook that gates new pods"},
});

const Entry* find_route(const urls::url_view& url, Call& call) {
  std::string path = url.path();
  if (path.starts_with(kPodPrefix)) {
    const std::vector<std::string> parts{url.segments().begin(), url.segments().end()};
    if (parts.size() != 4 || parts[2].empty() || parts[3].empty()) {
      return nullptr;
    }
    call.ns = parts[2];
    call.name = parts[3];
    path = kPodPath;
  }
  const auto* entry = std::ranges::find(kRoutes, path, &Entry::path);
  // The page is only listed here. `resolve_view` serves it.
  return entry == kRoutes.end() || entry->route == Route::ViewFile ? nullptr : entry;
}

/// What is wrong with the parameter; empty if it was taken. One that is not known is refused,
/// since a misspelt dryRun would otherwise claim for real.
std::string take_parameter(const urls::param& parameter, Call& call) {
  const std::string_view known = call.access == Access::Verb ? "dryRun" : "format";
  const std::string& value = parameter.value;
  if (parameter.key != known) {
    return fmt::format("\"{}\" is not a parameter of this route, which takes {}", parameter.key,
                       known);
  }
  if (call.access == Access::Verb) {
    call.dry_run |= value == "true";
    return value == "true" || value == "false" ? "" : "dryRun must be true or false";
  }
  call.format = value == "text" ? views::Format::Text : views::Format::Json;
  if (call.route == Route::History) {
    return value == "csv" ? "" : "format must be csv for the history";
  }
  if (call.route == Route::Snapshot) {
    return value == "json" ? "" : "format must be json for a snapshot";
  }
  return value == "json" || value == "text" ? "" : "format must be json or text";
}

std::optional<Response> refusal_of_peer(Access access, const Peer& peer, const AccessPolicy& policy,
                                        const Headers& headers) {
  if (access == Access::Open) {
    return std::nullopt;
  }
  // One CA may vouch for both the front proxy and operators. Then a named user tells them apart.
  if (peer.front_proxy && (!peer.certified || user_named_by(headers, *peer.front_proxy))) {
    return error_response(403, "the front proxy may reach only the aggregated API");
  }
  if (access == Access::Replica) {
    return peer.replica && policy.serves_views
               ? std::nullopt
               : std::optional{error_response(401, "this route is for Muster's own replicas")};
  }
  if (policy.needs_certificate && !peer.certified) {
    return error_response(401, "this route needs a valid client certificate from --client-ca");
  }
  return std::nullopt;
}

}  // namespace

Verdict resolve(std::string_view method, std::string_view target, const Peer& peer,
                const AccessPolicy& policy, const Headers& headers) {
  if (is_view_target(target)) {
    return resolve_view(method, target, peer, policy, headers);
  }
  const auto url = urls::parse_origin_form(target);
  if (!url) {
    return error_response(400, "the request target is not a percent-encoded path and query");
  }
  Call call;
  const Entry* entry = find_route(*url, call);
  if (entry == nullptr) {
    return error_response(404, fmt::format("no route is at {}; GET / lists them",
                                           std::string_view{url->encoded_path()}));
  }
  call.route = entry->route;
  call.access = entry->access;
  call.max_body = entry->max_body;
  if (auto refusal = refusal_of_peer(call.access, peer, policy, headers)) {
    return std::move(*refusal);
  }
  if ((method == "HEAD" ? "GET" : method) != entry->method) {
    Response refusal = error_response(405, fmt::format("{} takes {}", entry->path, entry->method));
    refusal.allow = entry->method == "GET" ? "GET, HEAD" : "POST";
    return refusal;
  }
  // The open routes take no parameters, but the API server adds one when it calls a webhook.
  if (call.access == Access::Open) {
    return call;
  }
  for (const urls::param& parameter : url->params()) {
    if (parameter.key.empty() && !parameter.has_value) {
      continue;
    }
    if (const std::string problem = take_parameter(parameter, call); !problem.empty()) {
      return error_response(400, problem);
    }
  }
  call.may_claim = policy.verb_client.empty() || peer.common_name == policy.verb_client;
  return call;
}

std::string describe_routes() {
  std::string text = "Muster " MUSTER_VERSION ", a kube-scheduler extender\n\n";
  for (const Entry& entry : kRoutes) {
    text += fmt::format("{:<4} {:<17} {}\n", entry.method, entry.path, entry.purpose);
  }
  return text +
         "\nAdd ?dryRun=true to a verb to claim nothing, and ?format=text to a /v1 route for a "
         "table.\n";
}

}  // namespace muster::server
