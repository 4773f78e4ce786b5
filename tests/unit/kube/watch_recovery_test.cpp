#include "muster/kube/watch_recovery.hpp"

#include <doctest/doctest.h>

#include <set>

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using Call = WatchRecovery::Call;
using Failure = WatchRecovery::Failure;

WatchRecovery watching(Served served = Served::Always) {
  WatchRecovery recovery{served, 1};
  recovery.listed("", "100");
  recovery.opened();
  return recovery;
}

TEST_CASE("a collection is live only once its list is complete and its watch is open") {
  WatchRecovery recovery{Served::Always, 1};
  recovery.listed("next", "100");
  CHECK(recovery.call() == Call::List);
  CHECK(recovery.continue_token() == "next");
  CHECK_FALSE(recovery.live());
  recovery.listed("", "100");
  CHECK(recovery.call() == Call::Watch);
  CHECK(recovery.resource_version() == "100");
  CHECK_FALSE(recovery.live());
  recovery.opened();
  CHECK(recovery.live());
}

TEST_CASE("a routine end resumes at once from the last version seen, and stays live") {
  WatchRecovery recovery = watching();
  recovery.saw("107");
  recovery.saw("");
  recovery.closed(25s, std::nullopt);
  CHECK(recovery.call() == Call::Watch);
  CHECK(recovery.resource_version() == "107");
  CHECK(recovery.delay() == 0ms);
  CHECK(recovery.live());
}

TEST_CASE("a watch that ends at once is a failure, even with no error") {
  WatchRecovery recovery = watching();
  recovery.closed(5ms, std::nullopt);
  CHECK(recovery.delay() > 0ms);
  CHECK_FALSE(recovery.live());
}

TEST_CASE("a version that is gone or too large leads to a new list") {
  for (const Failure& failure :
       {Failure{.status = 410},
        Failure{.status = 504, .message = "Too large resource version: 9"}}) {
    WatchRecovery recovery = watching();
    recovery.closed(5s, failure);
    CHECK(recovery.call() == Call::List);
    CHECK_FALSE(recovery.live());
  }
}

TEST_CASE("a failed page is asked for again, unless its token has expired") {
  WatchRecovery recovery{Served::Always, 1};
  recovery.listed("next", "100");
  recovery.failed({.status = 500});
  CHECK(recovery.continue_token() == "next");
  recovery.failed({.status = 410});
  CHECK(recovery.continue_token().empty());
  CHECK(recovery.call() == Call::List);
}

TEST_CASE("a broken watch resumes only if the server has not gone back in time") {
  WatchRecovery recovery = watching();
  recovery.closed(5s, Failure{});
  REQUIRE(recovery.call() == Call::Probe);
  SUBCASE("it has not") {
    recovery.probed("100");
    CHECK(recovery.call() == Call::Watch);
    CHECK_FALSE(recovery.live());
    recovery.opened();
    CHECK(recovery.live());
  }
  SUBCASE("it has") {
    recovery.probed("99");
    CHECK(recovery.call() == Call::List);
  }
  SUBCASE("its versions are not numbers") {
    recovery.probed("200x");
    CHECK(recovery.call() == Call::List);
  }
}

TEST_CASE("back-off doubles to its cap with jitter, and a healthy watch resets it") {
  WatchRecovery recovery = watching();
  std::set<Duration> at_cap;
  for (int failures = 0; failures < 20; ++failures) {
    recovery.failed({});
    const Duration longest = std::min<Duration>(WatchRecovery::kFirstBackOff * (1 << failures),
                                                WatchRecovery::kLongestBackOff);
    CHECK(recovery.delay() >= longest / 2);
    CHECK(recovery.delay() <= longest);
    if (longest == WatchRecovery::kLongestBackOff) {
      at_cap.insert(recovery.delay());
    }
  }
  CHECK(at_cap.size() > 5);
  recovery.probed("100");
  recovery.opened();
  recovery.closed(5s, Failure{});
  CHECK(recovery.delay() <= WatchRecovery::kFirstBackOff);
}

TEST_CASE("lists that succeed do not reset the back-off of watches that fail") {
  WatchRecovery recovery{Served::Always, 1};
  for (int round = 0; round < 10; ++round) {
    recovery.listed("", "100");
    recovery.closed(5ms, Failure{.status = 410});
  }
  CHECK(recovery.delay() >= WatchRecovery::kLongestBackOff / 2);
}

TEST_CASE("Retry-After is honoured, up to a minute") {
  WatchRecovery recovery{Served::Always, 1};
  recovery.failed({.status = 429, .retry_after = 7s});
  CHECK(recovery.delay() == 7s);
  recovery.failed({.status = 429, .retry_after = 1h});
  CHECK(recovery.delay() == 1min);
}

TEST_CASE("a missing CRD is live and polled; any other missing collection is a fault") {
  WatchRecovery custom = watching(Served::IfInstalled);
  custom.closed(5ms, Failure{.status = 404});
  CHECK_FALSE(custom.missing());  // not until a list says so too
  CHECK_FALSE(custom.live());
  REQUIRE(custom.call() == Call::List);
  custom.failed({.status = 404});
  CHECK(custom.missing());
  CHECK(custom.live());
  CHECK(custom.call() == Call::List);
  CHECK(custom.delay() == WatchRecovery::kMissingPoll);
  custom.listed("", "5");
  CHECK_FALSE(custom.missing());

  WatchRecovery built_in{Served::Always, 1};
  built_in.failed({.status = 404});
  CHECK_FALSE(built_in.missing());
  CHECK_FALSE(built_in.live());
}

TEST_CASE("an API that is turned off counts as empty only until it has been listed") {
  WatchRecovery recovery{Served::IfEnabled, 1};
  recovery.failed({.status = 404});
  CHECK(recovery.missing());
  CHECK(recovery.live());

  recovery.listed("", "100");
  recovery.opened();
  recovery.closed(5s, Failure{.status = 404});
  REQUIRE(recovery.call() == Call::List);
  recovery.failed({.status = 404});
  CHECK_FALSE(recovery.missing());
  CHECK_FALSE(recovery.live());
}

TEST_CASE("a collection that Muster may not read is neither empty nor live") {
  for (const Served served : {Served::Always, Served::IfEnabled, Served::IfInstalled}) {
    WatchRecovery recovery{served, 1};
    recovery.failed({.status = 403});
    CHECK_FALSE(recovery.missing());
    CHECK_FALSE(recovery.live());
  }
}

}  // namespace
}  // namespace muster::kube
