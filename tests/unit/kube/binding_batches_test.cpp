#include "muster/kube/binding_batches.hpp"

#include <doctest/doctest.h>

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using Clock = BindingBatches::Clock;

struct Batching {
  BindingBatches batches;
  Clock::time_point now{1h};

  /// Returns how long the new Binding is to wait, if no other comes.
  Clock::duration add_after(Clock::duration gap) {
    now += gap;
    batches.add(now);
    return batches.due(now) - now;
  }

  void begin() {
    for (std::size_t count = 0; count < Burst::kShort; ++count) {
      REQUIRE(add_after(1ms) == 0ms);
    }
  }
};

TEST_CASE_FIXTURE(Batching, "only a long burst is gathered, and a pause ends it") {
  begin();
  CHECK(add_after(1ms) == 30ms);
  CHECK(add_after(249ms) == 30ms);
  CHECK(add_after(250ms) == 0ms);
}

TEST_CASE_FIXTURE(Batching, "a full batch leaves at once, and does not wait for the next") {
  begin();
  const Clock::time_point first = now + 1ms;
  for (int count = 1; count < 32; ++count) {
    REQUIRE(add_after(1ms) == 30ms);
    REQUIRE(batches.due(first) == now + 30ms);
  }
  CHECK(add_after(1ms) == 0ms);
  const Clock::time_point last = now;
  CHECK(add_after(1ms) == 30ms);
  CHECK(batches.due(first) <= last);
  CHECK(batches.due(last) == last);
}

TEST_CASE_FIXTURE(Batching,
                  "a batch that keeps growing leaves when its first Binding is 200 ms old") {
  begin();
  const Clock::time_point first = now + 20ms;
  for (int count = 0; count < 10; ++count) {
    add_after(20ms);
  }
  CHECK(batches.due(first) == first + 200ms);
  CHECK(add_after(20ms) == 30ms);
  CHECK(batches.due(first) == first);
}

}  // namespace
}  // namespace muster::kube
