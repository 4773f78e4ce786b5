#include "muster/server/route_table.hpp"

#include <doctest/doctest.h>

namespace muster::server {
namespace {

int status_of(std::string_view method, std::string_view target, const Peer& peer = {},
              const AccessPolicy& policy = {}) {
  const Verdict verdict = resolve(method, target, peer, policy);
  return std::holds_alternative<Call>(verdict) ? 200 : std::get<Response>(verdict).status;
}

Call call_of(std::string_view method, std::string_view target) {
  return std::get<Call>(resolve(method, target, {}, {}));
}

TEST_CASE("verbs and /v1 need a certificate, and the other routes do not") {
  const AccessPolicy policy{.needs_certificate = true};
  for (const char* verb :
       {"/filter", "/prioritize", "/preempt", "/bind", "/%62ind", "/filter?dryRun=true"}) {
    CHECK(status_of("POST", verb, {}, policy) == 401);
    CHECK(status_of("POST", verb, {.certified = true}, policy) == 200);
  }
  for (const char* view :
       {"/v1/nodes", "/v1/queues", "/v1/groups", "/v1/pods/a/b", "/v1/audit", "/v1/snapshot"}) {
    CHECK(status_of("GET", view, {}, policy) == 401);
    CHECK(status_of("GET", view, {.certified = true}, policy) == 200);
  }
  for (const char* open : {"/", "/healthz", "/readyz", "/metrics"}) {
    CHECK(status_of("GET", open, {}, policy) == 200);
  }
  CHECK(status_of("POST", "/mutate?timeout=10s", {}, policy) == 200);
}

TEST_CASE("only the verb client may claim") {
  const AccessPolicy policy{.needs_certificate = true, .verb_client = "scheduler"};
  const Peer reader{.certified = true, .common_name = "reader"};
  const Peer scheduler{.certified = true, .common_name = "scheduler"};
  CHECK_FALSE(std::get<Call>(resolve("POST", "/bind", reader, policy)).may_claim);
  CHECK(status_of("POST", "/bind?dryRun=true", reader, policy) == 200);
  CHECK_FALSE(std::get<Call>(resolve("POST", "/filter", reader, policy)).may_claim);
  CHECK(std::get<Call>(resolve("POST", "/bind", scheduler, policy)).may_claim);
}

TEST_CASE("a pod's path is two percent-decoded segments") {
  const Call call = call_of("GET", "/v1/pods/a%2Fb/c%20d?format=text");
  CHECK(call.ns == "a/b");
  CHECK(call.name == "c d");
  CHECK(call.format == views::Format::Text);
  for (const char* target :
       {"/v1/pods/", "/v1/pods/a", "/v1/pods/a/", "/v1/pods/a/b/c", "/v1", "/nodes"}) {
    CHECK(status_of("GET", target) == 404);
  }
  CHECK(status_of("GET", "/v1/pods/a/%zz") == 400);
}

TEST_CASE("a mistyped dry run is refused, so that it never claims") {
  CHECK(call_of("POST", "/filter?dryRun=true").dry_run);
  CHECK(call_of("POST", "/filter?dryRun=true&dryRun=false").dry_run);
  CHECK_FALSE(call_of("POST", "/filter?dryRun=false").dry_run);
  CHECK_FALSE(call_of("POST", "/filter?").dry_run);
  for (const char* target :
       {"/filter?dryrun=true", "/filter?dryRun", "/filter?dryRun=1", "/bind?dryRun=All"}) {
    CHECK(status_of("POST", target) == 400);
  }
}

TEST_CASE("a format that a route does not have is refused") {
  CHECK(status_of("GET", "/v1/nodes?format=yaml") == 400);
  CHECK(status_of("GET", "/v1/snapshot?format=text") == 400);
}

TEST_CASE("a wrong method is told the right one") {
  CHECK(std::get<Response>(resolve("GET", "/filter", {}, {})).allow == "POST");
  CHECK(status_of("DELETE", "/v1/nodes") == 405);
  CHECK(status_of("HEAD", "/healthz") == 200);
}

}  // namespace
}  // namespace muster::server
