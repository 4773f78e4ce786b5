// A node's devices: what a pod could have of them, and what is in use.
#include "muster/cache/devices/allocator.hpp"

#include <algorithm>

namespace muster {
namespace {

bool applies_to(const DeviceConstraint& constraint, const DeviceRequest& request,
                const DeviceRequest::Alternative& wanted) {
  return constraint.requests.empty() ||
         std::ranges::any_of(constraint.requests, [&](const Symbol& name) {
           return name == request.name || is_name_of(name, request, wanted);
         });
}

bool is_known(const DeviceConstraint& constraint) {
  return constraint.attribute.view().find('/') != std::string_view::npos;
}

}  // namespace

std::size_t DeviceNeeds::choices() const {
  std::size_t fewest = SIZE_MAX;
  for (const Request& request : requests) {
    std::size_t choices = 0;
    for (const Option& option : request.options) {
      choices += option.candidates.size();
    }
    fewest = std::min(fewest, choices);
  }
  return fewest;
}

Allocator::Allocator(const DeviceBook& book, const NodeState& node)
    : book_(&book), node_(&node), stocks_(book.stocks_on(node.node.name)) {
  for (const Stock* stock : stocks_) {
    slots_.reserve(slots_.size() + stock->items().size());
    for (std::size_t item = 0; item < stock->items().size(); ++item) {
      if (stock->items()[item].device->node == node.node.name) {
        slots_.push_back({.stock = stock, .item = item, .first_counter = counters_.size()});
      }
    }
    counters_.insert(counters_.end(), stock->counters().begin(), stock->counters().end());
  }
}

DeviceNeeds::Option Allocator::option_for(const DeviceRequest::Alternative& wanted,
                                          DeviceNeeds& needs) const {
  const DeviceSort* selection = book_->sorts().find(wanted.device_class, wanted.selectors);
  const DeviceSort* sort =
      selection == nullptr ? book_->sorts().find(wanted.device_class) : selection;
  if (sort == nullptr) {
    needs.impossible = true;
    return {};
  }
  // Who else has the devices that many nodes can use is not followed. So they are taken to do.
  if (book_->is_within_reach(*sort, node_->node)) {
    needs.guess = true;
    return {};
  }
  // The rest of a pool that is being published may bring the devices that the node seems to lack.
  needs.guess |= std::ranges::any_of(stocks_, [&](const Stock* stock) {
    return stock->is_incomplete() &&
           (wanted.all || match_all(sort->selectors, stock->driver(), nullptr) != Match::No);
  });
  DeviceNeeds::Option option;
  std::size_t matching = 0;
  bool is_unread = false;
  for (std::size_t device = 0; device < slots_.size(); ++device) {
    const Slot& slot = slots_[device];
    const Match match = slot.stock->match(*sort, slot.item);
    auto consumption =
        may_match(match) ? consumption_of(*slot.device().capacity, *wanted.capacity) : std::nullopt;
    if (!consumption) {
      continue;
    }
    ++matching;
    is_unread |= match == Match::Unknown || selection == nullptr;
    needs.guess |= is_unread || slot.listed().unsure;
    if (std::ranges::all_of(*slot.listed().taints,
                            [&](const DeviceTaint& taint) { return tolerates(wanted, taint); })) {
      option.candidates.push_back({.device = device, .consumption = std::move(*consumption)});
    } else {
      option.tainted.push_back(device);
    }
  }
  // `All` needs one device at least, and where it is unread no more than that is certain.
  option.all = wanted.all && !is_unread;
  option.count = option.all   ? std::max<std::size_t>(matching, 1)
                 : wanted.all ? 1
                              : static_cast<std::size_t>(wanted.count);
  return option;
}

void Allocator::add_claim(const ClaimSpec& spec, DeviceNeeds& needs) const {
  const std::size_t claim = needs.requests.empty() ? 0 : needs.requests.back().claim + 1;
  const std::size_t first_constraint = needs.constraints.size();
  for (const DeviceConstraint& constraint : *spec.constraints) {
    if (is_known(constraint)) {
      needs.constraints.push_back(&constraint);
    }
    needs.guess |= !is_known(constraint) || std::ranges::any_of(slots_, [&](const Slot& slot) {
      return label_value(slot.device().attributes, constraint.attribute).view() == "?";
    });
  }
  for (const DeviceRequest& request : spec.requests) {
    DeviceNeeds::Request made{.claim = claim, .admin = request.admin};
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      DeviceNeeds::Option& option = made.options.emplace_back(option_for(wanted, needs));
      for (std::size_t i = first_constraint; i < needs.constraints.size(); ++i) {
        if (applies_to(*needs.constraints[i], request, wanted)) {
          option.constraints.push_back(i);
        }
      }
    }
    needs.requests.push_back(std::move(made));
  }
}

DeviceNeeds Allocator::needs_of(const Claimed& claimed) const {
  DeviceNeeds needs;
  for (const ClaimSpec& spec : claimed.wanted) {
    add_claim(spec, needs);
  }
  ClaimSpec backing;
  for (const auto& [resource, device_class, count] : claimed.plain) {
    if (from_plugin(*node_, resource) > 0) {
      needs.from_plugins.add(resource, Amount{count} * kDevice);
    } else {
      backing.requests.push_back(
          {.alternatives = {{.device_class = device_class, .count = count}}});
    }
  }
  add_claim(backing, needs);
  needs.guess |= !counters_.empty() && may_lose_counters(needs);
  return needs;
}

std::optional<std::size_t> Allocator::find(const Allocation::Result& result) const {
  const auto found = std::ranges::find_if(slots_, [&](const Slot& slot) {
    return slot.device().name == result.device && slot.stock->pool() == result.pool &&
           slot.stock->driver() == result.driver;
  });
  return found == slots_.end() || result.admin
             ? std::nullopt
             : std::optional{static_cast<std::size_t>(found - slots_.begin())};
}

std::vector<bool> Allocator::reach_of(const DeviceNeeds& needs) const {
  std::vector<bool> reach(slots_.size() + counters_.size());
  for (const DeviceNeeds::Request& request : needs.requests) {
    for (const DeviceNeeds::Option& option : request.options) {
      for (const DeviceNeeds::Candidate& candidate : option.candidates) {
        const Slot& slot = slots_[candidate.device];
        reach[candidate.device] = true;
        for (const Stock::Draw& draw : slot.listed().draws) {
          reach[slots_.size() + slot.first_counter + draw.counter] = true;
        }
      }
    }
  }
  return reach;
}

bool Allocator::touches(const std::vector<bool>& reach, std::size_t device) const {
  const Slot& slot = slots_[device];
  return reach[device] || std::ranges::any_of(slot.listed().draws, [&](const Stock::Draw& draw) {
           return reach[slots_.size() + slot.first_counter + draw.counter];
         });
}

/// kube-scheduler draws a device's counters before it looks at taints and constraints. If those
/// refuse the device, the counters stay drawn for the rest of that pod's search.
bool Allocator::may_lose_counters(const DeviceNeeds& needs) const {
  const std::vector<bool> reach = reach_of(needs);
  const auto matters = [&](std::size_t device) {
    return !slots_[device].listed().draws.empty() && touches(reach, device);
  };
  const auto may_lose = [&](const DeviceNeeds::Option& option) {
    return std::ranges::any_of(option.tainted, matters) ||
           (!option.constraints.empty() &&
            std::ranges::any_of(option.candidates, matters, &DeviceNeeds::Candidate::device));
  };
  return std::ranges::any_of(needs.requests, [&](const DeviceNeeds::Request& request) {
    return std::ranges::any_of(request.options, may_lose);
  });
}

bool Allocator::contend(const DeviceNeeds& a, const DeviceNeeds& b) const {
  const std::vector<bool> ours = reach_of(a);
  const std::vector<bool> theirs = reach_of(b);
  for (std::size_t place = 0; place < ours.size(); ++place) {
    if (ours[place] && theirs[place]) {
      return true;
    }
  }
  return std::ranges::any_of(a.from_plugins, [&](const Resources::Entry& entry) {
    return b.from_plugins[entry.name] > 0;
  });
}

bool Allocator::contend(const DeviceNeeds& needs,
                        std::span<const Allocation::Result> allocated) const {
  const std::vector<bool> reach = reach_of(needs);
  return std::ranges::any_of(allocated, [&](const Allocation::Result& result) {
    const auto device = find(result);
    return device && touches(reach, *device);
  });
}

void Allocator::count(std::size_t device, const Consumption* share, int sign) {
  Slot& slot = slots_[device];
  slot.users += sign;
  // A device draws on its counters once, however many claims share it.
  if (slot.users == (sign > 0 ? 1 : 0)) {
    for (const Stock::Draw& draw : slot.listed().draws) {
      counters_[slot.first_counter + draw.counter] -= sign * draw.amount;
    }
  }
  if (share == nullptr) {
    slot.is_taken_whole = sign > 0;
    return;
  }
  slot.consumed.resize(share->size());
  for (std::size_t i = 0; i < share->size(); ++i) {
    slot.consumed[i].nanos += sign * (*share)[i].nanos;
  }
}

void Allocator::take(std::span<const Allocation::Result> allocated) {
  for (const Allocation::Result& result : allocated) {
    if (const auto device = find(result)) {
      const Device& listed = slots_[*device].device();
      const Consumption share = consumption_of(*listed.capacity, result);
      count(*device, result.is_share && listed.shareable ? &share : nullptr, 1);
    }
  }
}

bool Allocator::has_counters_for(const Slot& slot) const {
  return std::ranges::all_of(slot.listed().draws, [&](const Stock::Draw& draw) {
    return draw.amount <= counters_[slot.first_counter + draw.counter];
  });
}

bool Allocator::can_give(const DeviceNeeds::Candidate& candidate) const {
  const Slot& slot = slots_[candidate.device];
  for (std::size_t i = 0; i < slot.consumed.size(); ++i) {
    if (slot.consumed[i].nanos + candidate.consumption[i].nanos >
        (*slot.device().capacity)[i].value.nanos) {
      return false;
    }
  }
  return !slot.is_taken_whole && (slot.users > 0 || has_counters_for(slot));
}

Amount Allocator::obtainable(const Symbol& resource) const {
  Amount total = 0;
  for (const Slot& slot : slots_) {
    const bool counts = std::ranges::any_of(book_->sorts().all(), [&](const auto& entry) {
      return entry.second.resource == resource &&
             may_match(slot.stock->match(entry.second, slot.item));
    });
    const bool is_open = slot.users > 0 ? !slot.is_taken_whole : has_counters_for(slot);
    total += counts && is_open && !slot.listed().taints ? kDevice : 0;
  }
  return total;
}

}  // namespace muster
