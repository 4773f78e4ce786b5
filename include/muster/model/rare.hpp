#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <compare>
#include <utility>

namespace muster {

/// A value that few objects set, or that many set alike. While it has its default, it takes no
/// memory but a pointer's. Copies share it, so it is replaced and never changed.
template <typename Value>
class Rare {
 public:
  Rare() = default;
  explicit Rare(Value value) : value_(value == Value{} ? nullptr : new Box{std::move(value)}) {}

  /// Whether it differs from the default.
  explicit operator bool() const { return value_ != nullptr; }
  [[gnu::always_inline]] const Value& operator*() const {
    static const Value unset{};
    return value_ ? value_->value : unset;
  }
  const Value* operator->() const { return &**this; }

  /// Replaces it with a changed copy.
  template <typename Change>
  void edit(Change change) {
    Value copy = **this;
    change(copy);
    *this = Rare{std::move(copy)};
  }

  friend bool operator==(const Rare& a, const Rare& b) { return a.value_ == b.value_ || *a == *b; }
  friend std::strong_ordering operator<=>(const Rare& a, const Rare& b) {
    return a.value_ == b.value_ ? std::strong_ordering::equal : *a <=> *b;
  }

 private:
  struct Box : boost::intrusive_ref_counter<Box> {
    explicit Box(Value held) : value(std::move(held)) {}
    Value value;
  };

  /// Half the size of a `shared_ptr`, and each pod has several.
  boost::intrusive_ptr<const Box> value_;
};

}  // namespace muster
