#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

/// A string that is stored once however many objects repeat it, so equality compares pointers.
/// The text is freed with its last Symbol. Symbols may be made and dropped on any thread.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);
  Symbol(const Symbol& other) noexcept : entry_(other.entry_) {
    if (entry_ != nullptr) {
      entry_->references.fetch_add(1, std::memory_order_relaxed);
    }
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) {
      release();
    }
  }

  [[nodiscard]] bool empty() const { return entry_ == nullptr; }
  /// Its data is never null, since libraries pass that to `memcpy`.
  [[nodiscard]] std::string_view view() const {
    return entry_ == nullptr ? std::string_view{""} : entry_->text;
  }
  [[nodiscard]] std::string str() const { return std::string{view()}; }
  /// Equal for equal text, for as long as a Symbol with that text lives.
  [[nodiscard]] const void* identity() const { return entry_; }

  friend bool operator==(const Symbol& a, const Symbol& b) { return a.entry_ == b.entry_; }
  /// By text, so that no order depends on an address.
  friend std::strong_ordering operator<=>(const Symbol& a, const Symbol& b) {
    return a == b ? std::strong_ordering::equal : a.view() <=> b.view();
  }

 private:
  struct Entry {
    std::atomic<std::size_t> references;
    std::string text;
  };
  struct Table;

  static Table& table();
  void release() noexcept;

  Entry* entry_ = nullptr;
};

}  // namespace muster

template <>
struct std::hash<muster::Symbol> {
  std::size_t operator()(const muster::Symbol& symbol) const noexcept {
    return std::hash<const void*>{}(symbol.identity());
  }
};
