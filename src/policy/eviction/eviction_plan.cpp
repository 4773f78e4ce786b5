#include "muster/policy/eviction/eviction_plan.hpp"

#include "muster/model/enum_array.hpp"

namespace muster {
namespace {

struct CauseText {
  std::string_view name;
  std::string_view rule;
};

CauseText text_of(Cause cause) {
  switch (cause) {
    case Cause::Reclaim:
      return {"reclaim", "its queue takes back what this pod's queue has borrowed"};
    case Cause::Priority:
      return {"priority", "it has a higher priority"};
    case Cause::Group:
      return {"group", "it has a higher priority, and needs room for all its members"};
    case Cause::Exclusive:
      return {"exclusive", "it has a higher priority, and needs a node to itself"};
    case Cause::Quota:
      return {"quota", "it has a higher priority, and needs quota in the same queue"};
    case Cause::Overrun:
      return {"overrun", "it needs the room, and this pod is past its time limit"};
    case Cause::Rollback:
      return {"rollback", "its quorum could not be bound in time"};
    case Cause::BrokenGang:
      return {"broken-gang", "it has been below its minimum for longer than --broken-gang-timeout"};
    case Cause::Hold:
      return {"hold", "its job has the annotation muster.scheduler/hold"};
    case Cause::Drain:
      return {"drain", "its queue is draining"};
    case Cause::Reservation:
      return {"reservation", "the Reservation has begun, and evicts what runs on its nodes"};
    case Cause::Count:
      break;
  }
  return {};
}

}  // namespace

std::string_view name_of(Cause cause) { return text_of(cause).name; }

std::optional<Cause> cause_named(std::string_view name) {
  for (const Cause cause : kAll<Cause>) {
    if (name_of(cause) == name) {
      return cause;
    }
  }
  return std::nullopt;
}

std::string_view grounds_of(Cause cause) { return text_of(cause).rule; }

}  // namespace muster
