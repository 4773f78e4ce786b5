#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "muster/model/device.hpp"

namespace muster {

namespace cel {
struct Term;
}  // namespace cel

enum class Match : std::uint8_t {
  No,
  Yes,
  Unknown,  ///< the answer depends on something that Muster cannot read
  Fault,    ///< CEL gives an error, as for a missing attribute. kube-scheduler then fails the pod.
};

inline bool may_match(Match match) { return match == Match::Yes || match == Match::Unknown; }

/// The key of a test on `device.driver`. An attribute's key always has a slash.
inline constexpr std::string_view kDriverKey = "driver";

/// A CEL expression about a device, such as
///
///     device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
///
/// Any text makes one. What cannot be read is unknown, so `false && f(x)` is still false.
class DeviceSelector {
 public:
  explicit DeviceSelector(std::string_view expression);

  /// With no device, it answers for any device of the driver.
  [[nodiscard]] Match match(const Symbol& driver, const Device* device) const;
  /// The `==` tests that every matching device passes, in order, with values as in
  /// `Device::attributes`.
  [[nodiscard]] const Labels& equalities() const { return equalities_; }
  [[nodiscard]] bool is_only_equalities() const { return is_only_equalities_; }

 private:
  std::shared_ptr<const cel::Term> root_;
  Labels equalities_;
  bool is_only_equalities_ = false;
};

/// As kube-scheduler applies a list: in order, until one does not match.
Match match_all(std::span<const DeviceSelector> selectors, const Symbol& driver,
                const Device* device);

}  // namespace muster
