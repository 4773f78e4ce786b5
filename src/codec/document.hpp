#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "field.hpp"

namespace muster::codec {

/// What to do with an object or a list.
enum class Handling : std::uint8_t {
  Keep,
  Skip,    ///< check its syntax, and leave null in its place
  Stream,  ///< hand a list's items over one at a time, and leave it empty
};

/// The keys that lead to a value. An item of a list has an empty key.
using KeyPath = std::span<const std::string>;

/// Says how little of a document need be in memory at once.
struct Reading {
  Origin origin = Origin::Wire;
  Handling (*handling)(KeyPath path) = nullptr;  ///< null keeps everything
  std::function<void(const Field& item)> on_item;
  /// Skips what is nested past `kMaxNesting`, and does not refuse it. The API server stores such
  /// objects, and one of them must not fail a whole list, or hide its own deletion.
  bool skips_depths = false;
};

/// A parsed JSON object.
class Document {
 public:
  /// Of the whole text.
  explicit Document(std::string_view text, const Reading& reading = {});
  /// Of the object that starts at `offset`, which moves past it and the blanks after it.
  Document(std::string_view text, std::size_t& offset, const Reading& reading);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document();

  [[nodiscard]] Field root() const;

 private:
  struct Parsed;
  void parse(std::string_view text, std::size_t& offset, const Reading& reading);

  std::unique_ptr<Parsed> parsed_;
};

}  // namespace muster::codec
