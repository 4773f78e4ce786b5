#include "muster/kube/credentials.hpp"

#include <doctest/doctest.h>

#include "unit/kube/folder.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using test::refuses;

std::string shell(const std::string& script, Duration limit = 60s) {
  return run_plugin({.command = "sh", .args = {"-c", script}, .env = {{"HOME", "/set"}}}, "info",
                    limit, {});
}

TEST_CASE("a refused token is read again, and a file that has become unusable keeps the old one") {
  test::Folder folder;
  Credentials credentials{{.token = {.file = folder.write("token", "old\r\n")}}};
  const auto old = credentials.current({});
  CHECK(old->token == "old");
  CHECK_FALSE(credentials.replace(*old, {}));
  for (const std::string bad : {"", "two\r\nHeader: lines"}) {
    folder.write("token", bad);
    CHECK_FALSE(credentials.replace(*old, {}));
  }
  folder.write("token", "new");
  CHECK(credentials.replace(*old, {}));
  CHECK(credentials.current({})->token == "new");
}

TEST_CASE("a plugin gets its variables and no input") {
  CHECK(shell("cat; echo $HOME $KUBERNETES_EXEC_INFO") == "/set info\n");
}

TEST_CASE("a token that cannot go into a header is refused") {
  CHECK(refuses([] { Credentials{{.token = {.text = "a b"}}}; }, "a blank"));
  CHECK(refuses([] { Credentials{{.token = {.text = std::string(70'000, 'a')}}}; }, "is over"));
}

TEST_CASE("a plugin that fails, hangs, floods or is missing is reported") {
  CHECK(refuses([] { shell("echo log in first >&2; exit 3"); }, "saying \"log in first\""));
  CHECK(refuses([] { shell("sleep 600", 50ms); }, "did not finish in time"));
  CHECK(refuses([] { shell("yes"); }, "over 1 MiB"));
  CHECK(refuses([] { run_plugin({.command = "/absent", .install_hint = "get it"}, "", 60s, {}); },
                "get it"));
}

TEST_CASE("a credential's expiry is read in any zone") {
  for (const std::string time : {"1970-01-02T00:00:00Z", "1970-01-02T01:30:00.0004+01:30"}) {
    const std::string output = R"({"status":{"token":"t","expirationTimestamp":")" + time + "\"}}";
    CHECK(decode_exec_credential(output).expires == Time{24h});
  }
}

TEST_CASE("output that holds no credential is refused") {
  for (const std::string output : {"", "[]", R"({"status":{}})", R"({"status":{"token":7}})",
                                   R"({"status":{"token":"t","clientKeyData":"k"}})",
                                   R"({"status":{"token":"t","expirationTimestamp":"soon"}})"}) {
    CHECK_THROWS_AS(decode_exec_credential(output), ConfigError);
  }
}

}  // namespace
}  // namespace muster::kube
