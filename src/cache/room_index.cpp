#include "muster/cache/room_index.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace muster {
namespace {

std::int64_t stored(Amount amount) { return std::max<std::int64_t>(narrowed(amount), 0); }

}  // namespace

void RoomIndex::set(std::size_t slot, const Symbol& resource, Amount amount) {
  const std::int64_t value = stored(amount);
  if (value == 0 && at(slot, resource) == 0) {
    return;
  }
  Column& column = columns_[resource];
  const std::size_t block = slot / kBlock;
  if (block >= column.blocks.size()) {
    column.blocks.resize(block + 1);
    column.largest.resize(block + 1);
  }
  if (!column.blocks[block]) {
    column.blocks[block] = std::make_unique<Block>();
  }
  Block& amounts = *column.blocks[block];
  const std::int64_t before = std::exchange(amounts[slot % kBlock], value);
  column.nodes += before == 0 ? 1 : 0;
  column.nodes -= value == 0 ? 1 : 0;
  std::int64_t& largest = column.largest[block];
  if (value >= largest) {
    largest = value;
  } else if (before == largest) {
    largest = std::ranges::max(amounts);
  }
}

Amount RoomIndex::at(std::size_t slot, const Symbol& resource) const {
  const auto found = columns_.find(resource);
  if (found == columns_.end() || slot / kBlock >= found->second.blocks.size()) {
    return 0;
  }
  const auto& block = found->second.blocks[slot / kBlock];
  return block ? (*block)[slot % kBlock] : 0;
}

void RoomIndex::shrink() {
  std::erase_if(columns_, [](const auto& entry) { return entry.second.nodes == 0; });
}

bool RoomIndex::is_consistent() const {
  return std::ranges::all_of(columns_, [](const auto& entry) {
    return std::ranges::equal(
        entry.second.largest, entry.second.blocks, {}, {},
        [](const auto& block) { return block ? std::ranges::max(*block) : 0; });
  });
}

RoomIndex::Query RoomIndex::query_for(const Resources& request) const {
  Query query{.blocks = request.empty() ? 0 : std::numeric_limits<std::size_t>::max()};
  for (const auto& [resource, amount] : request) {
    const auto found = columns_.find(resource);
    if (found == columns_.end()) {
      return {};
    }
    query.least.emplace_back(&found->second, std::max<std::int64_t>(stored(amount), 1));
    query.blocks = std::min(query.blocks, found->second.blocks.size());
  }
  return query;
}

std::uint64_t RoomIndex::enough_in(Query& query, std::size_t block) {
  for (auto& entry : query.least) {
    if (entry.first->largest[block] < entry.second) {
      std::swap(entry,
                query.least.front());  // the same resource will probably rule out the next block
      return 0;
    }
  }
  std::uint64_t found = ~std::uint64_t{0};
  for (const auto& [column, least] : query.least) {
    const Block& amounts = *column->blocks[block];
    std::uint64_t enough = 0;
    for (std::size_t i = 0; i < kBlock; ++i) {
      enough |= static_cast<std::uint64_t>(amounts[i] >= least) << i;
    }
    found &= enough;
  }
  return found;
}

}  // namespace muster
