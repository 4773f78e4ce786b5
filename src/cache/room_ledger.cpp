#include "muster/cache/room_ledger.hpp"

namespace muster {

void RoomLedger::add(RoomUse use, const Resources& resources, int sign) {
  totals_.add(use, resources, sign);
  settled_.clear();
  for (const Row& row : totals_.rows()) {
    const Amount free = unclaimed(row);
    if (settled_.size() < settled_.capacity() && row[RoomUse::Provisional] == 0 &&
        !is_changing_hands(row) && free == narrowed(free)) {
      settled_.push_back({.resource = row.resource.identity(), .free = narrowed(free)});
    }
  }
}

}  // namespace muster
