#include "backlog/work.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace muster {

QuotaAsk Work::ask(const Members& some) const {
  QuotaAsk result = ask_for(account(), any_group(), some);
  result.seniority = quota_seniority();
  return result;
}

std::uint64_t Work::quota_seniority() const {
  // Work that has nodes kept for it yields to no keep, whose owner may be waiting for those nodes.
  if (has(ReservationKind::Starving)) {
    return 1;
  }
  return starving ? starving->kept_quota : 0;
}

bool Work::has_firm_reservations() const {
  return reserved && !has(ReservationKind::Starving) && (group != nullptr || reserved->displaced);
}

bool Work::is_barred_from_evicting(std::uint64_t nodes_epoch) const {
  return retry.barred_at_epoch == nodes_epoch && retry.fingerprint == fingerprint_of(members);
}

bool Work::gated() const {
  return std::ranges::any_of(std::span{members}.first(needed), &Task::gated);
}

std::string Work::title() const {
  return group != nullptr ? "group " + group->full_name.str() : "pod " + full_name(task->pod);
}

std::size_t fingerprint_of(const Members& members) {
  std::size_t sum = 1;
  for (const Task* member : members) {
    sum += std::hash<std::string>{}(member->pod.uid);
  }
  return sum;
}

}  // namespace muster
