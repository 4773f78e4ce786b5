#pragma once

#include <algorithm>

#include "muster/cache/slots.hpp"
#include "muster/core/records.hpp"

namespace muster {

inline constexpr std::size_t kItemsAPage = 250;

template <typename View, typename Item, typename Add>
Page<View> page_of(const Slots<Item>& slots, std::size_t from, std::size_t most, Add add) {
  Page<View> page;
  const std::size_t end = std::min(slots.extent(), from + most);
  for (std::size_t slot = from; slot < end; ++slot) {
    if (const Item* item = slots.at(slot)) {
      add(*item, page.items);
    }
  }
  page.next = end < slots.extent() ? std::optional{end} : std::nullopt;
  return page;
}

}  // namespace muster
