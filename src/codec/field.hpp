#pragma once

#include <boost/json/fwd.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "muster/codec/error.hpp"
#include "muster/codec/text.hpp"
#include "muster/model/quantity.hpp"
#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"

namespace muster::codec {

/// On the wire a scalar has one right type. In a file, which people write, every scalar is kept
/// as its text and read as whatever is wanted.
enum class Origin : std::uint8_t { Wire, File };

/// A place in a parsed document, which must outlive it. Null is absent, and an absent field reads
/// as empty, zero or false. A wrong type throws a DecodeError that gives the path.
class Field {
 public:
  Field(const boost::json::value& root, Origin origin);

  /// This field as the root of the paths in errors.
  [[nodiscard]] Field as_root() const;
  [[nodiscard]] Origin origin() const { return origin_; }
  explicit operator bool() const { return value_ != nullptr; }

  Field operator[](std::string_view key) const;
  [[nodiscard]] Field in_any_case(std::string_view key) const;
  /// Throws if it is absent or an empty string.
  [[nodiscard]] Field required(std::string_view key) const;
  [[nodiscard]] std::vector<Field> items() const;
  /// The `text` of each of `items`.
  [[nodiscard]] std::vector<std::string_view> texts() const;
  /// In key order.
  [[nodiscard]] std::vector<std::pair<std::string_view, Field>> members() const;

  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::string str() const { return std::string{text()}; }
  [[nodiscard]] Symbol symbol() const { return Symbol{text()}; }
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t int64() const;
  [[nodiscard]] std::int32_t int32() const;
  /// To twelve digits, so that it reads back as it was written. Always finite.
  [[nodiscard]] double number() const;
  /// Never negative.
  [[nodiscard]] Quantity quantity() const;
  [[nodiscard]] std::optional<Time> time() const;
  [[nodiscard]] std::string json() const;

  /// Throws `path: problem`.
  [[noreturn]] void fail(std::string_view problem) const;
  /// Throws `path: value complaint`.
  [[noreturn]] void reject(std::string_view complaint) const;

 private:
  [[nodiscard]] Field at(const boost::json::value* value) const;
  template <typename Read>
  auto each_item(Read read) const;
  [[nodiscard]] const boost::json::object* object() const;
  [[nodiscard]] std::string path() const;

  const boost::json::value* root_;
  const boost::json::value* value_;
  Origin origin_;
};

/// Reads every item of a list, leaving no spare capacity.
template <typename Read>
auto read_each(const Field& list, Read read) {
  const std::vector<Field> items = list.items();
  std::vector<decltype(read(list))> values;
  values.reserve(items.size());
  for (const Field& item : items) {
    values.push_back(read(item));
  }
  return values;
}

/// Runs `read`, and keeps the first error instead of throwing it.
template <typename Read>
void attempt(std::string& problem, Read read) {
  try {
    read();
  } catch (const DecodeError& error) {
    if (problem.empty()) {
      problem = error.what();
    }
  }
}

/// Puts `context()` before the message of any error of `read`.
template <typename Context, typename Read>
auto within(Context context, Read read) {
  try {
    return read();
  } catch (const DecodeError& error) {
    throw DecodeError{context() + ": " + error.what()};
  }
}

}  // namespace muster::codec
