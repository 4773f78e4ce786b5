#include "muster/model/symbol.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <mutex>

namespace muster {

struct Symbol::Table {
  std::mutex mutex;
  boost::unordered_flat_map<std::string_view, std::unique_ptr<Entry>, std::hash<std::string_view>>
      entries;
};

Symbol::Table& Symbol::table() {
  // Never destroyed: Symbols in other static objects may outlive it at exit.
  static auto* const instance = new Table;
  return *instance;
}

Symbol::Symbol(std::string_view text) {
  if (text.empty()) {
    return;
  }
  Table& all = table();
  const std::scoped_lock lock{all.mutex};
  if (const auto found = all.entries.find(text); found != all.entries.end()) {
    entry_ = found->second.get();
  } else {
    auto entry = std::make_unique<Entry>();
    entry->text = text;
    entry_ = entry.get();
    all.entries.emplace(entry_->text, std::move(entry));
  }
  entry_->references.fetch_add(1, std::memory_order_relaxed);
}

void Symbol::release() noexcept {
  std::size_t count = entry_->references.load(std::memory_order_relaxed);
  while (count > 1) {
    if (entry_->references.compare_exchange_weak(count, count - 1, std::memory_order_acq_rel)) {
      return;
    }
  }
  // The last reference goes under the lock, so that a lookup cannot revive a dying entry.
  Table& all = table();
  const std::scoped_lock lock{all.mutex};
  if (entry_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    all.entries.erase(all.entries.find(entry_->text));
  }
}

}  // namespace muster
