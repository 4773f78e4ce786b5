#include "muster/cache/objects.hpp"

namespace muster {

std::vector<ObjectName> Objects::unlisted(Kind kind) const {
  std::vector<ObjectName> names;
  const auto add = [&](const auto& table) {
    for (const auto& [name, entry] : table) {
      if (entry.listed != lists_[kind]) {
        names.push_back(name);
      }
    }
  };
  std::visit(add, tables_[kind]);
  return names;
}

std::optional<ObjectName> Objects::add_page(std::vector<Object>& objects, Kind kind,
                                            const ObjectName& from, std::size_t most) const {
  const auto add = [&](const auto& table) {
    auto entry = table.lower_bound(from);
    for (; entry != table.end() && most > 0; ++entry, --most) {
      objects.emplace_back(entry->second.value);
    }
    return entry == table.end() ? std::nullopt : std::optional{entry->first};
  };
  return std::visit(add, tables_[kind]);
}

}  // namespace muster
