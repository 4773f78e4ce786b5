#include "muster/server/view_request.hpp"

#include <doctest/doctest.h>

namespace muster::server {
namespace {

const std::string kApi = "/apis/views.muster.scheduler/v1alpha1";
const AccessPolicy kWithViews{.needs_certificate = true, .serves_views = true};

Peer front_proxy(bool certified = false) {
  return {.certified = certified,
          .front_proxy = std::make_shared<const codec::FrontProxy>(
              codec::FrontProxy{.user_headers = {"X-Remote-User"},
                                .group_headers = {"X-Remote-Group"},
                                .extra_prefixes = {"X-Remote-Extra-"}})};
}

int view_status(const std::string& target, const Peer& peer = {.certified = true},
                const Headers& headers = {}, const AccessPolicy& policy = kWithViews) {
  const Verdict verdict = resolve("GET", target, peer, policy, headers);
  return std::holds_alternative<Call>(verdict) ? 200 : std::get<Response>(verdict).status;
}

TEST_CASE("the front proxy's headers give the user, the groups and the extra fields") {
  const Headers headers{{"x-remote-user", "alice"},
                        {"X-Remote-Group", "a"},
                        {"X-Remote-Group", "b"},
                        {"X-Remote-Extra-Acme.com%2fProject", "p"}};
  const Call call = std::get<Call>(resolve("GET", kApi + "/musterjobs?labelSelector=a+in+(b)",
                                           front_proxy(), kWithViews, headers));
  CHECK(call.view->asked.user ==
        codec::User{.name = "alice", .groups = {"a", "b"}, .extra = {{"acme.com/project", {"p"}}}});
  CHECK(call.view->query.labels.size() == 1);
  CHECK(codec::decode_relayed(codec::encode_relayed(call.view->asked)) == call.view->asked);
}

TEST_CASE("a named user gets no operator's rights, even where one CA vouches for both") {
  const Headers named{{"X-Remote-User", "alice"}};
  for (const AccessPolicy& policy : {kWithViews, AccessPolicy{.serves_views = true}}) {
    for (const char* target : {"/v1/jobs", "/ui/musterjobs", "/filter", "/relay"}) {
      CHECK(view_status(target, front_proxy(true), named, policy) == 403);
      CHECK(view_status(target, front_proxy(), named, policy) == 403);
    }
    CHECK(view_status(kApi + "/musterjobs", front_proxy(), {}, policy) == 401);
    CHECK(view_status(kApi + "/musterjobs", {.certified = true}, named, policy) == 401);
  }
  CHECK(view_status("/v1/jobs", front_proxy(true)) == 200);
}

TEST_CASE("the API is off without --views, and the page is not") {
  CHECK(view_status(kApi, {}, {}, {}) == 404);
  CHECK(view_status("/ui/musterjobs", {}, {}, {}) == 200);
  CHECK(view_status("/relay", {.replica = true}, {}, {}) == 401);
}

TEST_CASE("a path that is not a view's is not found") {
  for (const char* path : {"", "/musterjobs", "/namespaces/a/musterjobs/b", "/musternodes/n"}) {
    CHECK(view_status(kApi + path) == 200);
  }
  for (const char* path : {"/musterjobs/b", "/namespaces//musterjobs", "/namespaces/a/musternodes",
                           "/namespaces/a", "/namespaces/a/musterjobs/b/c", "/pods", "x"}) {
    CHECK_MESSAGE(view_status(kApi + path) == 404, path);
  }
  // Any other answer would stop the API server from asking the older way.
  CHECK(view_status("/apis", front_proxy(), {{"X-Remote-User", "system:kube-aggregator"}}) == 404);
}

TEST_CASE("a bad parameter of a view is refused") {
  for (const char* query : {"limit=-1", "limit=x", "continue=x", "order=age", "labelSelector=("}) {
    CHECK_MESSAGE(view_status(kApi + "/musterjobs?" + query) == 400, query);
  }
  CHECK(view_status(kApi + "/musterjobs?watch=1") == 405);
  CHECK(view_status(kApi + "/musterjobs?watch=false&timeout=32s") == 200);
}

}  // namespace
}  // namespace muster::server
