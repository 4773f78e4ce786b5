#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "muster/model/enum_array.hpp"
#include "muster/model/resources.hpp"

namespace muster {

/// A set of an enumeration's values.
template <typename Column>
class Columns {
 public:
  constexpr Columns(std::initializer_list<Column> columns) {
    for (const Column column : columns) {
      bits_ |= bit(column);
    }
  }
  [[nodiscard]] constexpr bool has(Column column) const { return (bits_ & bit(column)) != 0; }
  [[nodiscard]] constexpr Columns with(Column column) const {
    Columns more = *this;
    more.bits_ |= bit(column);
    return more;
  }
  [[nodiscard]] constexpr Columns without(Column column) const {
    Columns fewer = *this;
    fewer.bits_ &= ~bit(column);
    return fewer;
  }

 private:
  static constexpr unsigned bit(Column column) { return 1U << static_cast<unsigned>(column); }

  unsigned bits_ = 0;
};

/// Totals with a row for each resource and a column for each way of holding it. Up to `kInlineRows`
/// are stored in the ledger itself, which spares a reader of many ledgers a cache miss for each.
template <typename Column, std::size_t kInlineRows = 0>
class Ledger {
 public:
  struct Row {
    Symbol resource;
    EnumArray<Column, Amount> amounts;

    [[nodiscard]] Amount operator[](Column column) const { return amounts[column]; }
    [[nodiscard]] Amount sum(Columns<Column> columns) const {
      Amount total = 0;
      for (const Column column : kAll<Column>) {
        total += columns.has(column) ? amounts[column] : 0;
      }
      return total;
    }
    friend bool operator==(const Row&, const Row&) = default;
  };

  /// All zeros for a resource that nothing holds.
  [[nodiscard]] const Row& operator[](const Symbol& resource) const {
    for (const Row& row : rows_) {
      if (row.resource == resource) {
        return row;
      }
    }
    return kNothing;
  }
  [[nodiscard]] std::span<const Row> rows() const { return {rows_.data(), rows_.size()}; }

  [[nodiscard]] Resources total(Columns<Column> columns) const {
    Resources result;
    for (const Row& row : rows_) {
      result.add(row.resource, row.sum(columns));
    }
    return result;
  }

  void add(Column column, const Symbol& resource, Amount amount) {
    if (amount == 0) {
      return;
    }
    auto row = std::ranges::find(rows_, resource, &Row::resource);
    if (row == rows_.end()) {
      row = rows_.insert(std::ranges::lower_bound(rows_, resource, {}, &Row::resource),
                         Row{.resource = resource});
    }
    row->amounts[column] += amount;
    if (row->amounts == kNothing.amounts) {
      rows_.erase(row);
    }
  }
  void add(Column column, const Resources& resources, int sign) {
    for (const auto& [resource, amount] : resources) {
      add(column, resource, amount * sign);
    }
  }
  void add(const Ledger& other, int sign) {
    for (const Row& row : other.rows_) {
      for (const Column column : kAll<Column>) {
        add(column, row.resource, row[column] * sign);
      }
    }
  }

  friend bool operator==(const Ledger&, const Ledger&) = default;

 private:
  static inline const Row kNothing{};

  // Boost 1.81 misaligns a small_vector that has no inline items.
  std::conditional_t<kInlineRows == 0, std::vector<Row>,
                     boost::container::small_vector<Row, kInlineRows>>
      rows_;
};

}  // namespace muster
