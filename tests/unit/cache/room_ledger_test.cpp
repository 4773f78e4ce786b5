#include "muster/cache/room_ledger.hpp"

#include <doctest/doctest.h>

#include "unit/core/builders.hpp"

namespace muster::testing {
namespace {

/// -1 if the ledger does not say.
std::int64_t settled_in(const RoomLedger& ledger, const Symbol& resource) {
  const std::int64_t* free = ledger.settled(resource);
  return free == nullptr ? -1 : *free;
}

TEST_CASE("room is settled unless some of it is provisional or changing hands") {
  RoomLedger ledger;
  ledger.add(RoomUse::Allocatable, {{cpu_resource(), 4000}, {gpu(), 16}}, 1);
  ledger.add(RoomUse::NodeBound, {{gpu(), 1}}, 1);
  ledger.add(RoomUse::Firm, {{gpu(), 2}}, 1);
  ledger.add(RoomUse::Reserved, {{gpu(), 4}}, 1);
  for (const RoomUse use :
       {RoomUse::Terminating, RoomUse::Awaited, RoomUse::Provisional, RoomUse::Starving}) {
    ledger.add(use, {{gpu(), 1}}, 1);
    CHECK(ledger.settled(gpu()) == nullptr);
    CHECK(settled_in(ledger, cpu_resource()) == 4000);
    ledger.add(use, {{gpu(), 1}}, -1);
    CHECK(settled_in(ledger, gpu()) == 9);
  }
}

TEST_CASE("an amount beyond 64 bits is left to the totals") {
  RoomLedger ledger;
  ledger.add(RoomUse::Firm, {{gpu(), INT64_MAX}}, 1);
  CHECK(settled_in(ledger, gpu()) == -INT64_MAX);
  ledger.add(RoomUse::Firm, {{gpu(), INT64_MAX}}, 1);
  CHECK(ledger.settled(gpu()) == nullptr);
}

TEST_CASE("a node with many resources gives no resource another's amount") {
  Resources size;
  for (int amount = 1; amount <= 20; ++amount) {
    size.set(Symbol{"example.com/r" + std::to_string(amount)}, amount);
  }
  RoomLedger ledger;
  ledger.add(RoomUse::Allocatable, size, 1);
  std::size_t settled = 0;
  for (const auto& [resource, amount] : size) {
    const std::int64_t free = settled_in(ledger, resource);
    CHECK((free == -1 || free == amount));
    settled += free == -1 ? 0 : 1;
  }
  CHECK(settled >= RoomLedger::kUsualRows);
}

}  // namespace
}  // namespace muster::testing
