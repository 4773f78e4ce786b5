#pragma once

#include <algorithm>

#include "muster/cache/slots.hpp"
#include "muster/core/records.hpp"

namespace muster {

inline constexpr std::size_t kItemsAPage = 250;

/// Visits one page of the slots, and returns where the next begins.
template <typename Item, typename Visit>
std::optional<std::size_t> visit_page(const Slots<Item>& slots, std::size_t from, std::size_t most,
                                      Visit visit) {
  const std::size_t end = std::min(slots.extent(), from + most);
  for (std::size_t slot = from; slot < end; ++slot) {
    if (const Item* item = slots.at(slot)) {
      visit(*item);
    }
  }
  return end < slots.extent() ? std::optional{end} : std::nullopt;
}

template <typename View, typename Item, typename Add>
Page<View> page_of(const Slots<Item>& slots, std::size_t from, std::size_t most, Add add) {
  Page<View> page;
  page.next = visit_page(slots, from, most, [&](const Item& item) { add(item, page.items); });
  return page;
}

}  // namespace muster
