#include "field.hpp"

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <charconv>
#include <cmath>

#include "muster/codec/timestamp.hpp"

namespace muster::codec {
namespace {

namespace json = boost::json;

/// Paths are found by search, and only for an error, so that reading a field costs no string.
std::optional<std::string> path_to(const json::value* target, const json::value& from) {
  if (&from == target) {
    return "";
  }
  if (const json::object* object = from.if_object()) {
    for (const auto& member : *object) {
      if (auto rest = path_to(target, member.value())) {
        return "." + excerpt(member.key()) + *rest;
      }
    }
  } else if (const json::array* array = from.if_array()) {
    for (std::size_t place = 0; place < array->size(); ++place) {
      if (auto rest = path_to(target, (*array)[place])) {
        return "[" + std::to_string(place) + "]" + *rest;
      }
    }
  }
  return std::nullopt;
}

std::string scalar_text(const json::value& value) {
  if (value.is_string()) {
    return std::string{std::string_view{value.get_string()}};
  }
  if (!value.is_double()) {
    return json::serialize(value);
  }
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value.get_double()).ptr};
}

std::string shown(const json::value& value) {
  if (value.is_structured()) {
    return value.is_object() ? "an object" : "a list";
  }
  return value.is_string() ? '"' + excerpt(value.get_string()) + '"' : scalar_text(value);
}

/// kubectl reads YAML 1.1, which has several words for each.
std::optional<bool> yaml_boolean(std::string_view text) {
  const auto is = [&](std::string_view word) { return equal_in_any_case(text, word); };
  if (is("true") || is("yes") || is("y") || is("on")) {
    return true;
  }
  if (is("false") || is("no") || is("n") || is("off")) {
    return false;
  }
  return std::nullopt;
}

}  // namespace

Field::Field(const json::value& root, Origin origin)
    : root_(&root), value_(root.is_null() ? nullptr : &root), origin_(origin) {}

Field Field::as_root() const { return value_ == nullptr ? *this : Field{*value_, origin_}; }

Field Field::at(const json::value* value) const {
  Field child = *this;
  child.value_ = value == nullptr || value->is_null() ? nullptr : value;
  return child;
}

const json::object* Field::object() const {
  if (value_ != nullptr && !value_->is_object()) {
    reject("is not an object");
  }
  return value_ == nullptr ? nullptr : &value_->get_object();
}

Field Field::operator[](std::string_view key) const {
  const json::object* all = object();
  return at(all == nullptr ? nullptr : all->if_contains(key));
}

Field Field::in_any_case(std::string_view key) const {
  const json::value* found = nullptr;
  if (const json::object* all = object()) {
    for (const auto& member : *all) {
      if (equal_in_any_case(member.key(), key) && !member.value().is_null()) {
        found = &member.value();
      }
    }
  }
  return at(found);
}

Field Field::required(std::string_view key) const {
  const Field child = (*this)[key];
  if (!child || (child.value_->is_string() && child.text().empty())) {
    const std::string here = path();
    throw DecodeError{(here.empty() ? "" : here + ".").append(key).append(": is required")};
  }
  return child;
}

template <typename Read>
auto Field::each_item(Read read) const {
  std::vector<decltype(read(*this))> values;
  if (value_ == nullptr) {
    return values;
  }
  if (!value_->is_array()) {
    reject("is not a list");
  }
  values.reserve(value_->get_array().size());
  for (const json::value& item : value_->get_array()) {
    if (!item.is_null()) {
      values.push_back(read(at(&item)));
    }
  }
  return values;
}

std::vector<Field> Field::items() const {
  return each_item([](const Field& item) { return item; });
}

std::vector<std::string_view> Field::texts() const { return each_item(std::mem_fn(&Field::text)); }

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  std::vector<std::pair<std::string_view, Field>> fields;
  if (const json::object* all = object()) {
    fields.reserve(all->size());
    for (const auto& member : *all) {
      fields.emplace_back(member.key(), at(&member.value()));
    }
    std::ranges::sort(fields, {}, [](const auto& member) { return member.first; });
  }
  return fields;
}

std::string_view Field::text() const {
  if (value_ == nullptr) {
    return {};
  }
  if (!value_->is_string()) {
    reject("is not a string");
  }
  return value_->get_string();
}

bool Field::boolean() const {
  if (value_ == nullptr || value_->is_bool()) {
    return value_ != nullptr && value_->get_bool();
  }
  const auto word =
      origin_ == Origin::File && value_->is_string() ? yaml_boolean(text()) : std::nullopt;
  if (!word) {
    reject("is not true or false");
  }
  return *word;
}

std::int64_t Field::int64() const {
  if (value_ == nullptr || value_->is_int64()) {
    return value_ == nullptr ? 0 : value_->get_int64();
  }
  if (origin_ == Origin::File && value_->is_string()) {
    std::string_view digits = text();
    digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error == std::errc{} && end == digits.end()) {
      return number;
    }
  }
  reject("is not an integer");
}

std::int32_t Field::int32() const {
  const std::int64_t number = int64();
  if (!std::in_range<std::int32_t>(number)) {
    reject("does not fit in 32 bits");
  }
  return static_cast<std::int32_t>(number);
}

double Field::number() const {
  constexpr int kDigits = 12;
  if (value_ == nullptr) {
    return 0;
  }
  const std::string written =
      value_->is_number() || (origin_ == Origin::File && value_->is_string()) ? scalar_text(*value_)
                                                                              : "";
  const std::string_view digits = written;
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end() || !std::isfinite(number)) {
    reject("is not a number");
  }
  std::array<char, 32> rounded{};
  const char* last =
      std::to_chars(rounded.begin(), rounded.end(), number, std::chars_format::general, kDigits)
          .ptr;
  std::from_chars(rounded.data(), last, number);
  return number;
}

Quantity Field::quantity() const {
  if (value_ == nullptr) {
    return {};
  }
  const auto parsed = value_->is_structured() ? std::nullopt : parse_quantity(scalar_text(*value_));
  if (!parsed) {
    reject("is not a quantity");
  }
  if (parsed->nanos < 0) {
    reject("is negative");
  }
  return *parsed;
}

std::optional<Time> Field::time() const {
  const std::optional<Time> parsed = parse_time(text());
  if (value_ != nullptr && !parsed) {
    reject("is not a time such as 2026-01-31T09:30:00Z");
  }
  return parsed;
}

std::string Field::json() const { return value_ == nullptr ? "null" : json::serialize(*value_); }

std::string Field::path() const {
  const std::string found = path_to(value_, *root_).value_or("");
  return found.substr(found.starts_with('.') ? 1 : 0);
}

void Field::fail(std::string_view problem) const {
  const std::string here = path();
  throw DecodeError{(here.empty() ? "" : here + ": ").append(problem)};
}

void Field::reject(std::string_view complaint) const {
  fail((value_ == nullptr ? "null" : shown(*value_)).append(" ").append(complaint));
}

}  // namespace muster::codec
