// What pods claim.
#include <utility>

#include "muster/cache/cache.hpp"

namespace muster {

void Cache::put(Volume volume) { claims_.put(std::move(volume), generations_[Kind::Volume]); }

void Cache::put(VolumeClaim claim) {
  claims_.put(std::move(claim), generations_[Kind::VolumeClaim]);
}

void Cache::settle_claims() {
  if (!synced_) {
    return;
  }
  for (Task* task : claims_.take_stale_users()) {
    if (*task->claimed != claims_.resolve(*task)) {
      adopt(*task, task->pod);
    }
  }
}

}  // namespace muster
