#include "backlog/work.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace muster {

QuotaAsk Work::ask(const Members& some) const {
  QuotaAsk result = ask_for(account(), any_group(), some);
  result.keep = keep_rank();
  return result;
}

std::uint64_t Work::keep_rank() const {
  // Work that has nodes kept for it yields to no keep, whose owner may be waiting for those nodes.
  if (has(SeatKind::Starving)) {
    return 1;
  }
  return starving ? starving->keep : 0;
}

bool Work::has_firm_seats() const {
  return reservation && !has(SeatKind::Starving) && (group != nullptr || reservation->displaced);
}

bool Work::is_barred_from_evicting(std::uint64_t nodes_epoch) const {
  return setbacks.barred_at_epoch == nodes_epoch && setbacks.fingerprint == fingerprint_of(members);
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
