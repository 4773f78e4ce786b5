#pragma once

#include <optional>
#include <string_view>

#include "muster/model/labels.hpp"

namespace muster {

/// The key of a test on `device.driver`. An attribute's key always has a slash.
inline constexpr std::string_view kDriverKey = "driver";

/// Reads a CEL expression that is `==` tests joined by `&&`, such as
///
///     device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
///
/// Each test comes back with its value as in `Device::attributes`. Absent for any other expression.
std::optional<Labels> read_device_selector(std::string_view expression);

}  // namespace muster
