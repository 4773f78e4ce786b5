#include "muster/model/accelerators.hpp"

#include <algorithm>
#include <array>

namespace muster {
namespace {

constexpr auto kWellKnown = std::to_array<std::string_view>({
    "*/gpu",
    "*/tpu",
    "*/npu",
    "nvidia.com/gpu.shared",
    "nvidia.com/mig-*",
    "gpu.intel.com/i915",
    "gpu.intel.com/xe",
    "habana.ai/gaudi",
    "aws.amazon.com/neuron*",
    "huawei.com/Ascend*",
    "cambricon.com/mlu*",
    "gpu.*.deviceclass.resource.k8s.io/devices",
    "tpu.*.deviceclass.resource.k8s.io/devices",
    "npu.*.deviceclass.resource.k8s.io/devices",
    "mig.*.deviceclass.resource.k8s.io/devices",
    "gaudi.*.deviceclass.resource.k8s.io/devices",
    "neuron.*.deviceclass.resource.k8s.io/devices",
});

bool fits_pattern(std::string_view name, std::string_view pattern) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return name == pattern;
  }
  return name.starts_with(pattern.substr(0, star)) &&
         name.substr(star).ends_with(pattern.substr(star + 1));
}

}  // namespace

bool Accelerators::has(const Symbol& resource) const {
  const auto names_it = [&](std::string_view pattern) {
    return fits_pattern(resource.view(), pattern);
  };
  return is_extended(resource) && ((patterns_.empty() ? std::ranges::any_of(kWellKnown, names_it)
                                                      : std::ranges::any_of(patterns_, names_it)) ||
                                   classes_.contains(resource));
}

double Accelerators::count_in(const Resources& resources) const {
  Amount total = 0;
  for (const auto& [name, amount] : resources) {
    total += has(name) ? amount : 0;
  }
  return static_cast<double>(total) / static_cast<double>(kDevice);
}

}  // namespace muster
