#include "document.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>
#include <limits>

namespace muster::codec {
namespace {

namespace json = boost::json;
using Error = boost::system::error_code;

constexpr std::size_t kFirstBlockBytes = 16'384;
/// The API server stores 10,000 levels, and a list or an event adds a few.
constexpr std::size_t kMaxSkippedNesting = 10'010;

/// Builds what a `Reading` wants kept, from the events of a json::basic_parser.
class Builder {
 public:
  static constexpr std::size_t max_object_size = json::object::max_size();
  static constexpr std::size_t max_array_size = json::array::max_size();
  static constexpr std::size_t max_key_size = json::string::max_size();
  static constexpr std::size_t max_string_size = json::string::max_size();

  Builder(const Reading& reading, json::storage_ptr memory) : reading_(reading) {
    whole_.reset(std::move(memory));
  }

  json::value release() { return whole_.release(); }

  static bool on_document_begin(Error& /*error*/) { return true; }
  static bool on_document_end(Error& /*error*/) { return true; }
  static bool on_comment_part(std::string_view /*text*/, Error& /*error*/) { return true; }
  static bool on_comment(std::string_view /*text*/, Error& /*error*/) { return true; }

  bool on_object_begin(Error& /*error*/) { return open(false); }
  bool on_array_begin(Error& /*error*/) { return open(true); }
  bool on_object_end(std::size_t size, Error& /*error*/) {
    return close([&] { stack().push_object(size); });
  }
  bool on_array_end(std::size_t size, Error& /*error*/) {
    if (skipped_depth_ == 0 && streaming_at_ == path_.size()) {
      streaming_at_ = kNowhere;
      size = 0;
    }
    return close([&] { stack().push_array(size); });
  }

  bool on_key_part(std::string_view text, std::size_t /*size*/, Error& /*error*/) {
    return part(text);
  }
  bool on_string_part(std::string_view text, std::size_t /*size*/, Error& /*error*/) {
    return part(text);
  }
  bool on_number_part(std::string_view text, Error& /*error*/) { return part(text); }

  bool on_key(std::string_view text, std::size_t /*size*/, Error& /*error*/) {
    if (skipped_depth_ == 0) {
      key_ = joined(text);
      parts_.clear();
      stack().push_key(key_);
    }
    return true;
  }
  bool on_string(std::string_view text, std::size_t /*size*/, Error& /*error*/) {
    return add([&] { stack().push_string(joined(text)); });
  }
  bool on_null(Error& /*error*/) {
    return add([&] { stack().push_null(); });
  }
  bool on_bool(bool value, Error& /*error*/) {
    return add_typed(value ? "true" : "false", [&] { stack().push_bool(value); });
  }
  bool on_int64(std::int64_t value, std::string_view text, Error& /*error*/) {
    return add_typed(text, [&] { stack().push_int64(value); });
  }
  bool on_uint64(std::uint64_t value, std::string_view text, Error& /*error*/) {
    return add_typed(text, [&] { stack().push_uint64(value); });
  }
  /// Boost's own value may be off in the last place, and a request is rounded up from there.
  bool on_double(double /*value*/, std::string_view text, Error& /*error*/) {
    return add_typed(text, [&] {
      const std::string_view digits = joined(text);
      double value = 0;
      if (std::from_chars(digits.begin(), digits.end(), value).ec != std::errc{}) {
        throw DecodeError{"the number " + excerpt(digits) + " is out of range"};
      }
      stack().push_double(value);
    });
  }

 private:
  static constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] bool streaming() const { return streaming_at_ != kNowhere; }
  json::value_stack& stack() { return streaming() ? item_ : whole_; }

  bool part(std::string_view text) {
    if (skipped_depth_ == 0) {
      parts_ += text;
    }
    return true;
  }

  std::string_view joined(std::string_view last) {
    return parts_.empty() ? last : std::string_view{parts_.append(last)};
  }

  bool open(bool list) {
    if (skipped_depth_ > 0) {
      ++skipped_depth_;
      return true;
    }
    path_.push_back(std::exchange(key_, {}));
    const Handling handling = reading_.handling == nullptr || path_.size() == 1
                                  ? Handling::Keep
                                  : reading_.handling(KeyPath{path_}.subspan(1));
    if (handling == Handling::Skip || path_.size() > kMaxNesting) {
      path_.pop_back();
      skipped_depth_ = 1;
    } else if (handling == Handling::Stream && list && !streaming()) {
      streaming_at_ = path_.size();
      begin_item();
    }
    return true;
  }

  template <typename Push>
  bool close(Push push) {
    if (skipped_depth_ > 0) {
      --skipped_depth_;
      return add([&] { stack().push_null(); });
    }
    path_.pop_back();
    return add(push);
  }

  template <typename Push>
  bool add_typed(std::string_view text, Push push) {
    return reading_.origin == Origin::Wire ? add(push)
                                           : add([&] { stack().push_string(joined(text)); });
  }

  template <typename Push>
  bool add(Push push) {
    if (skipped_depth_ > 0) {
      return true;
    }
    if (++(streaming() ? item_values_ : whole_values_) > kMaxValues) {
      throw DecodeError{"an object holds more than " + std::to_string(kMaxValues) + " values"};
    }
    push();
    parts_.clear();
    key_.clear();
    if (streaming_at_ == path_.size()) {
      hand_over(item_.release());
      begin_item();
    }
    return true;
  }

  void hand_over(const json::value& item) const { reading_.on_item(Field{item, reading_.origin}); }

  void begin_item() {
    item_memory_.emplace(kFirstBlockBytes);
    item_.reset(&*item_memory_);
    item_values_ = 0;
  }

  const Reading& reading_;
  std::optional<json::monotonic_resource> item_memory_;
  json::value_stack whole_;
  json::value_stack item_;
  std::size_t whole_values_ = 0;
  std::size_t item_values_ = 0;
  std::vector<std::string> path_;  ///< one key for each open object or list, the root's too
  std::string key_;
  std::string parts_;  ///< of a string with escapes, which arrives in pieces
  std::size_t skipped_depth_ = 0;
  std::size_t streaming_at_ = kNowhere;  ///< the size of `path_` between two streamed items
};

[[noreturn]] void fail_at(std::string_view text, std::size_t offset, const std::string& problem) {
  const std::string_view before = text.substr(0, offset);
  const auto line = std::ranges::count(before, '\n') + 1;
  const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
  throw DecodeError{"bad JSON at line " + std::to_string(line) + ", column " +
                    std::to_string(column) + ": " + problem};
}

}  // namespace

struct Document::Parsed {
  json::monotonic_resource memory{kFirstBlockBytes};
  json::value root = json::value(json::storage_ptr{&memory});
  Origin origin = Origin::Wire;
};

Document::Document(std::string_view text, const Reading& reading) {
  std::size_t offset = 0;
  parse(text, offset, reading);
  if (offset != text.size()) {
    fail_at(text, offset, "text follows the object");
  }
}

Document::Document(std::string_view text, std::size_t& offset, const Reading& reading) {
  parse(text, offset, reading);
}

Document::~Document() = default;

Field Document::root() const { return {parsed_->root, parsed_->origin}; }

void Document::parse(std::string_view text, std::size_t& offset, const Reading& reading) {
  if (offset == text.size()) {
    throw DecodeError{"the body is empty; it must be a JSON object"};
  }
  parsed_ = std::make_unique<Parsed>();
  parsed_->origin = reading.origin;

  json::parse_options options;
  options.max_depth = reading.skips_depths ? kMaxSkippedNesting : kMaxNesting;
  options.allow_comments = options.allow_trailing_commas = reading.origin == Origin::File;
  json::basic_parser<Builder> parser{options, reading, &parsed_->memory};
  Error error;
  offset += parser.write_some(false, text.data() + offset, text.size() - offset, error);
  if (error) {
    fail_at(text, offset,
            error == json::error::too_deep
                ? "nested deeper than " + std::to_string(options.max_depth) + " levels"
                : error.message());
  }
  parsed_->root = parser.handler().release();
  if (!parsed_->root.is_object()) {
    root().reject("is not a JSON object");
  }
}

}  // namespace muster::codec
