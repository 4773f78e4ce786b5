#pragma once

#include <boost/mp11/algorithm.hpp>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "muster/model/object.hpp"

namespace muster {

/// A namespace, if the kind has any, and a name.
using ObjectName = std::pair<Symbol, Symbol>;

/// An object, and the number of the last list of its kind that showed it.
template <typename Value>
struct Listed {
  Value value;
  std::uint32_t listed = 0;
};

/// The objects of every watched kind but pods, as the API server has them. An object keeps its
/// address until it is removed.
///
/// Each change is told to `follow(before, after)`. `before` is null for a new object, and `after`
/// for one that is gone.
class Objects {
 public:
  template <typename Value>
  using Table = std::map<ObjectName, Listed<Value>>;

  template <typename Value>
  [[nodiscard]] const Table<Value>& all(Kind kind = Value::kKind) const {
    static const Table<Value> none;
    const auto* table = std::get_if<Table<Value>>(&tables_[kind]);
    return table == nullptr ? none : *table;
  }

  template <typename Value>
  [[nodiscard]] const Value* find(const ObjectName& name, Kind kind = Value::kKind) const {
    const Table<Value>& table = all<Value>(kind);
    const auto found = table.find(name);
    return found == table.end() ? nullptr : &found->second.value;
  }

  template <typename Value, typename Follow>
  void put(Value value, Follow follow) {
    const Kind kind = kind_of(value);
    if (!std::holds_alternative<Table<Value>>(tables_[kind])) {
      tables_[kind] = Table<Value>{};
    }
    ObjectName name{{}, value.name};
    if constexpr (requires { value.ns; }) {
      name.first = value.ns;
    }
    const auto [entry, added] = std::get<Table<Value>>(tables_[kind]).try_emplace(std::move(name));
    entry->second.listed = lists_[kind];
    if (added || entry->second.value != value) {
      std::swap(entry->second.value, value);
      follow(added ? nullptr : &std::as_const(value), &std::as_const(entry->second.value));
    }
  }

  template <typename Follow>
  void remove(Kind kind, const ObjectName& name, Follow follow) {
    const auto remove_from = [&]<typename Value>(Table<Value>& table) {
      if (const auto gone = table.extract(name)) {
        follow(&std::as_const(gone.mapped().value), static_cast<const Value*>(nullptr));
      }
    };
    std::visit(remove_from, tables_[kind]);
  }

  void begin_list(Kind kind) { ++lists_[kind]; }
  /// How many lists of the kind have begun. A snapshot has none.
  [[nodiscard]] std::uint32_t lists(Kind kind) const { return lists_[kind]; }
  /// What the last list of the kind has not shown.
  [[nodiscard]] std::vector<ObjectName> unlisted(Kind kind) const;
  /// Adds up to `most` objects, from this name on. Returns the next name.
  std::optional<ObjectName> add_page(std::vector<Object>& objects, Kind kind,
                                     const ObjectName& from, std::size_t most) const;

 private:
  using AnyTable = boost::mp11::mp_transform<Table, boost::mp11::mp_remove<Object, Pod>>;

  EnumArray<Kind, AnyTable> tables_;
  EnumArray<Kind, std::uint32_t> lists_;
};

}  // namespace muster
