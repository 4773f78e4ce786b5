#pragma once

#include <array>
#include <cstddef>

namespace muster {

/// The number of values of an enum that ends with `Count`.
template <typename Enum>
inline constexpr auto kCountOf = static_cast<std::size_t>(Enum::Count);

/// Every value of such an enum, without `Count`.
template <typename Enum>
inline constexpr auto kAll = [] {
  std::array<Enum, kCountOf<Enum>> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<Enum>(i);
  }
  return values;
}();

/// One item for each value of such an enum. It has no list initializer, so that nothing can depend
/// on the order of the values.
template <typename Enum, typename Item>
class EnumArray {
 public:
  [[nodiscard]] Item& operator[](Enum key) { return items_[static_cast<std::size_t>(key)]; }
  [[nodiscard]] const Item& operator[](Enum key) const {
    return items_[static_cast<std::size_t>(key)];
  }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  void fill(const Item& item) { items_.fill(item); }

  friend bool operator==(const EnumArray&, const EnumArray&) = default;

 private:
  std::array<Item, kCountOf<Enum>> items_{};
};

}  // namespace muster
