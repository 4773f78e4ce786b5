#pragma once

#include <array>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "muster/model/resources.hpp"

namespace muster {

/// Finds the nodes that have enough of every resource in a request, without reading the others.
///
/// It stores one amount for each node and resource. Nodes are known by their slot, and lie in
/// blocks of 64. Each block remembers its largest amount, so a block of full nodes costs one
/// comparison.
class RoomIndex {
 public:
  /// A negative amount is stored as zero.
  void set(std::size_t slot, const Symbol& resource, Amount amount);
  [[nodiscard]] Amount at(std::size_t slot, const Symbol& resource) const;
  /// Forgets the resources that no node has any of. Do not call it during `for_each`.
  void shrink();
  /// Whether each block's largest amount is right. The audit asks this.
  [[nodiscard]] bool is_consistent() const;

  /// Calls `visit` with each slot that has enough, until it returns false. It starts at `first` and
  /// wraps round. `visit` may lower amounts.
  template <typename Visit>
  void for_each(const Resources& request, std::size_t first, Visit visit) const {
    Query query = query_for(request);
    const std::uint64_t from_first = ~std::uint64_t{0} << (first % kBlock);
    for (std::size_t step = 0; query.blocks > 0 && step <= query.blocks; ++step) {
      const std::size_t block = ((first / kBlock) + step) % query.blocks;
      std::uint64_t found = enough_in(query, block);
      found &= step == 0 ? from_first : ~std::uint64_t{0};
      found &= step == query.blocks ? ~from_first : ~std::uint64_t{0};
      for (; found != 0; found &= found - 1) {
        if (!visit((block * kBlock) + static_cast<std::size_t>(std::countr_zero(found)))) {
          return;
        }
      }
    }
  }

 private:
  static constexpr std::size_t kBlock = 64;
  using Block = std::array<std::int64_t, kBlock>;

  struct Column {
    std::vector<std::int64_t> largest;
    /// Null where all amounts are zero, since few nodes may have this resource.
    std::vector<std::unique_ptr<Block>> blocks;
    std::size_t nodes = 0;  ///< with an amount above zero
  };
  struct Query {
    boost::container::small_vector<std::pair<const Column*, std::int64_t>, 6> least;
    std::size_t blocks = 0;
  };

  [[nodiscard]] Query query_for(const Resources& request) const;
  /// One bit for each node of the block.
  static std::uint64_t enough_in(Query& query, std::size_t block);

  std::unordered_map<Symbol, Column> columns_;
};

}  // namespace muster
