#include "muster/server/bind_pacer.hpp"

#include <doctest/doctest.h>

#include <vector>

namespace muster::server {
namespace {

using namespace std::chrono_literals;

struct Burst {
  /// So many calls arrive, and then all succeed.
  void bind_together(int count) {
    for (int i = 0; i < count; ++i) {
      pacer.note_call(now);
    }
    for (int i = 0; i < count; ++i) {
      pacer.add([this, number = calls++] { answered.push_back(number); }, now);
    }
  }

  BindPacer pacer;
  BindPacer::Clock::time_point now{1h};
  int calls = 0;
  std::vector<int> answered;
};

TEST_CASE_FIXTURE(Burst, "binds that come one or two at a time are answered at once") {
  for (const int count : {1, 1, 2, 1, 2, 2}) {
    bind_together(count);
    CHECK(std::ssize(answered) == calls);
  }
  CHECK_FALSE(pacer.next_due());
}

TEST_CASE_FIXTURE(Burst, "past two, each new call lets one answer go, and silence lets all go") {
  bind_together(5);
  CHECK(answered == std::vector{0, 1});
  pacer.note_call(now);
  CHECK(answered == std::vector{0, 1, 2});
  CHECK(pacer.next_due() == now + 250ms);
  pacer.advance(now + 249ms);
  CHECK(answered.size() == 3);
  pacer.advance(now + 250ms);
  CHECK(answered == std::vector{0, 1, 2, 3, 4});
}

TEST_CASE_FIXTURE(Burst, "a trickle of calls keeps no answer past a second") {
  bind_together(50);
  for (auto passed = 100ms; passed < 1s; passed += 100ms) {
    pacer.note_call(now + passed);
  }
  CHECK(answered.size() == 11);
  pacer.advance(now + 1s);
  CHECK(answered.size() == 50);
}

}  // namespace
}  // namespace muster::server
