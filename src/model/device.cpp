#include "muster/model/device.hpp"

#include <algorithm>

namespace muster {
namespace {

/// The request as the capacity's policy rounds it up. Absent if the policy does not allow it.
std::optional<Quantity> rounded_by_policy(const Capacity& capacity, Quantity asked) {
  if (capacity.least) {
    asked = std::max(asked, *capacity.least);
    if (const Amount step = capacity.step.value_or(Quantity{}).nanos; step > 0) {
      asked.nanos += (step - ((asked.nanos - capacity.least->nanos) % step)) % step;
    }
    return asked <= capacity.most.value_or(asked) ? std::optional{asked} : std::nullopt;
  }
  if (capacity.valid_values.empty()) {
    return asked;
  }
  const auto enough =
      std::ranges::find_if(capacity.valid_values, [&](Quantity valid) { return valid >= asked; });
  return enough == capacity.valid_values.end() ? std::nullopt : std::optional{*enough};
}

}  // namespace

bool is_name_of(const Symbol& name, const DeviceRequest& request,
                const DeviceRequest::Alternative& wanted) {
  const std::string_view text = name.view();
  const std::size_t slash = std::min(text.find('/'), text.size());
  return request.name.view() == text.substr(0, slash) &&
         wanted.name.view() == text.substr(std::min(slash + 1, text.size()));
}

bool tolerates(const DeviceRequest::Alternative& wanted, const DeviceTaint& taint) {
  return std::ranges::any_of(*wanted.tolerations, [&](const DeviceToleration& toleration) {
    return (toleration.key.empty() || toleration.key == taint.key) &&
           toleration.value.value_or(taint.value) == taint.value &&
           (toleration.effect.empty() ||
            toleration.effect.view() == (taint.evicts ? "NoExecute" : "NoSchedule"));
  });
}

std::optional<Consumption> consumption_of(const DeviceCapacities& capacities,
                                          const Quantities& asked) {
  Consumption consumption;
  std::size_t named = 0;
  for (const Capacity& capacity : capacities) {
    const auto found = asked.find(capacity.name);
    const std::optional<Quantity> taken = found == asked.end()
                                              ? capacity.by_default.value_or(capacity.value)
                                              : rounded_by_policy(capacity, found->second);
    if (!taken || *taken > capacity.value) {
      return std::nullopt;
    }
    consumption.push_back(*taken);
    named += found == asked.end() ? 0U : 1U;
  }
  return named == asked.size() ? std::optional{std::move(consumption)} : std::nullopt;
}

Consumption consumption_of(const DeviceCapacities& capacities, const Allocation::Result& share) {
  Consumption consumption;
  for (const Capacity& capacity : capacities) {
    const auto found = share.consumed->find(capacity.name);
    consumption.push_back(found == share.consumed->end() ? Quantity{} : found->second);
  }
  return consumption;
}

DeviceShare share_of(const DeviceCapacities& capacities, const Consumption& consumption) {
  // Rounding down lets three thirds fit a quota of one.
  DeviceShare share{.room = 0, .quota = 1};
  Amount parts = 0;
  for (std::size_t i = 0; i < capacities.size(); ++i) {
    if (const Amount all = capacities[i].value.nanos; all > 0) {
      const Amount part = std::min(consumption[i].nanos, all) * kDevice / all;
      share.room += part;
      share.quota = std::max(share.quota, part);
      ++parts;
    }
  }
  // With no capacity, any number of claims can have it, and none has a known part.
  return parts == 0 ? DeviceShare{.room = 0}
                    : DeviceShare{.room = share.room / parts, .quota = share.quota};
}

}  // namespace muster
