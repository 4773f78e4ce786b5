#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "muster/model/symbol.hpp"

namespace muster {

/// Thousandths for cpu and for devices, and whole units for the rest. One object's amount is below
/// 2^63, so no total over a cluster can overflow.
__extension__ using Amount = __int128;

/// One GPU, or one of any other extended resource. A share of a device is less.
inline constexpr Amount kDevice = 1'000;

const Symbol& cpu_resource();
/// Every pod takes one.
const Symbol& pods_resource();

/// Whether it is an extended resource, such as nvidia.com/gpu, or a class of devices. One
/// model or one selection of them is not, since those are counted under the plain name too.
bool is_extended(const Symbol& resource);

/// Whether it is quota for one model of an accelerator: `RESOURCE@MODEL`.
inline bool is_by_model(const Symbol& resource) {
  return resource.view().find('@') != std::string_view::npos;
}
Symbol name_by_model(const Symbol& resource, const Symbol& model);
/// Whether `name` is `resource`, or one model of it.
inline bool is_name_of(const Symbol& name, const Symbol& resource) {
  return name.view().substr(0, name.view().find('@')) == resource.view();
}
/// The amount that users write as 1.
Amount unit_of(const Symbol& resource);
/// In cores for cpu, and in whole devices.
inline double in_base_units(const Symbol& resource, Amount amount) {
  return static_cast<double>(amount) / static_cast<double>(unit_of(resource));
}

/// The nearest amount that fits in 64 bits.
inline std::int64_t narrowed(Amount amount) {
  const auto low = static_cast<std::int64_t>(amount);
  if (low == amount) [[likely]] {
    return low;
  }
  return amount < 0 ? INT64_MIN : INT64_MAX;
}

/// For figures that only order things. Converting 128 bits directly is far slower.
inline float rough(Amount amount) { return static_cast<float>(narrowed(amount)); }

/// Amounts by resource, in name order. `set` keeps a zero, which differs from absent in a limit;
/// arithmetic drops an entry that reaches zero.
class Resources {
 public:
  struct Entry {
    Symbol name;
    Amount amount = 0;
    friend std::strong_ordering operator<=>(const Entry&, const Entry&) = default;
  };

  Resources() = default;
  Resources(std::initializer_list<Entry> entries);

  [[nodiscard]] std::optional<Amount> find(const Symbol& name) const {
    for (const Entry& entry : entries_) {
      if (entry.name == name) {
        return entry.amount;
      }
    }
    return std::nullopt;
  }
  [[nodiscard]] Amount operator[](const Symbol& name) const { return find(name).value_or(0); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }

  void set(const Symbol& name, Amount amount);
  void add(const Symbol& name, Amount amount);
  void add(const Resources& other, Amount times = 1);
  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);

  friend std::strong_ordering operator<=>(const Resources&, const Resources&) = default;

 private:
  std::vector<Entry> entries_;
};

Resources operator+(Resources a, const Resources& b);
Resources operator-(Resources a, const Resources& b);
/// max(0, a - b) for each resource of `a`.
Resources excess(const Resources& a, const Resources& b);

}  // namespace muster
