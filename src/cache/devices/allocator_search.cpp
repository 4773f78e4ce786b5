// Finding devices for all of one pod's requests.
#include <algorithm>

#include "muster/cache/devices/allocator.hpp"

namespace muster {
namespace {

/// Kubernetes allocates no more to one claim.
constexpr std::size_t kMostDevicesOfAClaim = 32;
/// The choices multiply, and no verb is answered meanwhile. This is about a tenth of a millisecond.
constexpr std::size_t kMostSteps = 4'000;
/// The search goes one call deeper with each.
constexpr std::size_t kMostRequests = 256;

}  // namespace

class Allocator::Search {
 public:
  /// With `repeats`, one request may have several shares of one device.
  Search(Allocator& devices, const DeviceNeeds& needs, bool repeats)
      : devices_(devices), needs_(needs), repeats_(repeats) {}

  Outcome run() {
    const auto is_possible = [&](const DeviceNeeds::Request& request) {
      return std::ranges::any_of(request.options, [&](const DeviceNeeds::Option& option) {
        return has_enough(request, option, 0, option.count);
      });
    };
    if (!std::ranges::all_of(needs_.requests, is_possible)) {
      return Outcome::Fails;
    }
    const bool is_too_large = needs_.requests.size() > kMostRequests;
    const bool found = !is_too_large && meet(0);
    devices_.steps_ += steps_;
    if (found) {
      return repeats_ ? Outcome::MayFit : Outcome::Fits;
    }
    return is_too_large || steps_ > kMostSteps ? Outcome::MayFit : Outcome::Fails;
  }

 private:
  using Option = DeviceNeeds::Option;
  using Candidate = DeviceNeeds::Candidate;
  struct Pick {
    const DeviceNeeds::Request* request = nullptr;
    const Option* option = nullptr;
    std::size_t device = 0;
  };

  [[nodiscard]] const Device& device_of(std::size_t device) const {
    return devices_.slots_[device].device();
  }
  [[nodiscard]] bool may_repeat(const Option& option, const Candidate& candidate) const {
    return repeats_ && !option.all && device_of(candidate.device).shareable;
  }

  /// Admin access is given beside other claims' use, but not beside its own claim's.
  [[nodiscard]] bool is_available(const DeviceNeeds::Request& request,
                                  const Candidate& candidate) const {
    const bool is_picked = !device_of(candidate.device).shareable &&
                           std::ranges::any_of(picks_, [&](const Pick& pick) {
                             return pick.device == candidate.device &&
                                    (!request.admin || pick.request->claim == request.claim);
                           });
    return !is_picked && (request.admin || devices_.can_give(candidate));
  }

  bool has_enough(const DeviceNeeds::Request& request, const Option& option, std::size_t from,
                  std::size_t wanted) {
    std::size_t found = 0;
    for (; from < option.candidates.size() && found < wanted; ++from, ++steps_) {
      if (is_available(request, option.candidates[from])) {
        found += may_repeat(option, option.candidates[from]) ? wanted : 1;
      }
    }
    return found >= wanted;
  }

  [[nodiscard]] bool suits(std::size_t constraint, std::size_t device) const {
    const DeviceConstraint& rule = *needs_.constraints[constraint];
    const Symbol& value = label_value(device_of(device).attributes, rule.attribute);
    return !value.empty() && std::ranges::all_of(picks_, [&](const Pick& pick) {
      return std::ranges::count(pick.option->constraints, constraint) == 0 || value.view() == "?" ||
             (label_value(device_of(pick.device).attributes, rule.attribute) != value) ==
                 rule.distinct;
    });
  }

  void count(const DeviceNeeds::Request& request, const Candidate& candidate, int sign) {
    if (!request.admin) {
      devices_.count(candidate.device,
                     device_of(candidate.device).shareable ? &candidate.consumption : nullptr,
                     sign);
    }
  }

  /// This request, and those after it.
  bool meet(std::size_t position) {
    if (position == needs_.requests.size()) {
      return true;
    }
    const DeviceNeeds::Request& request = needs_.requests[position];
    const auto so_far = static_cast<std::size_t>(std::ranges::count_if(
        picks_, [&](const Pick& pick) { return pick.request->claim == request.claim; }));
    return std::ranges::any_of(request.options, [&](const Option& option) {
      return ++steps_ <= kMostSteps && option.count <= kMostDevicesOfAClaim - so_far &&
             pick(position, option, 0, option.count);
    });
  }

  bool pick(std::size_t position, const Option& option, std::size_t from, std::size_t wanted) {
    if (wanted == 0) {
      return meet(position + 1);
    }
    const DeviceNeeds::Request& request = needs_.requests[position];
    for (std::size_t next = from; next < option.candidates.size() && ++steps_ <= kMostSteps;
         ++next) {
      const Candidate& candidate = option.candidates[next];
      if (!is_available(request, candidate) ||
          !std::ranges::all_of(option.constraints, [&](std::size_t constraint) {
            return suits(constraint, candidate.device);
          })) {
        continue;
      }
      count(request, candidate, 1);
      picks_.push_back({.request = &request, .option = &option, .device = candidate.device});
      const std::size_t rest = next + (may_repeat(option, candidate) ? 0 : 1);
      if (has_enough(request, option, rest, wanted - 1) &&
          pick(position, option, rest, wanted - 1)) {
        return true;
      }
      picks_.pop_back();
      count(request, candidate, -1);
    }
    return false;
  }

  Allocator& devices_;
  const DeviceNeeds& needs_;
  bool repeats_;
  std::vector<Pick> picks_;
  std::size_t steps_ = 0;
};

Allocator::Outcome Allocator::allocate(const DeviceNeeds& needs) {
  const auto is_short = [&](const Resources::Entry& entry) {
    return from_plugins_[entry.name] + entry.amount > from_plugin(*node_, entry.name);
  };
  if (needs.impossible || std::ranges::any_of(needs.from_plugins, is_short)) {
    return Outcome::Fails;
  }
  Outcome outcome = Search{*this, needs, false}.run();
  // Kubernetes 1.34 lets one request have a shareable device twice, and later releases do not.
  if (outcome == Outcome::Fails &&
      std::ranges::any_of(slots_, [](const Slot& slot) { return slot.device().shareable; })) {
    outcome = Search{*this, needs, true}.run();
  }
  if (outcome != Outcome::Fails) {
    from_plugins_ += needs.from_plugins;
  }
  return outcome;
}

}  // namespace muster
