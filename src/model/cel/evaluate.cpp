// What a selector's terms come to for one device.
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <variant>

#include "term.hpp"

namespace muster::cel {
namespace {

struct Unknown {};
struct Fault {};
using Version = std::array<std::uint64_t, 3>;
/// `device`, one of its two maps, or one domain in such a map.
struct Place {
  enum class Map : std::uint8_t { None, Attributes, Capacity };
  Map map = Map::None;
  std::optional<std::string> domain;
};
using Value =
    std::variant<Unknown, Fault, bool, std::int64_t, std::string, Quantity, Version, Place>;

template <typename... Types>
bool holds(const Value& value) {
  return (std::holds_alternative<Types>(value) || ...);
}

/// One with a pre-release or a build is not read.
Value version_in(std::string_view text) {
  Version version{};
  for (std::uint64_t& part : version) {
    const std::string_view digits =
        text.substr(0, &part == &version.back() ? std::string_view::npos : text.find('.'));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), part);
    if (error != std::errc{} || end != digits.end() || (digits.size() > 1 && digits[0] == '0')) {
      return Unknown{};
    }
    text.remove_prefix(std::min(text.size(), digits.size() + 1));
  }
  return version;
}

Value attribute_in(std::string_view text) {
  if (text.starts_with('\'')) {
    return std::string{text.substr(1, text.size() - 2)};
  }
  if (text.starts_with('v')) {
    return version_in(text.substr(1));
  }
  if (text == "true" || text == "false") {
    return text == "true";
  }
  std::int64_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ec == std::errc{} ? Value{number}
                                                                             : Unknown{};
}

bool is_named(std::string_view key, std::string_view domain, std::string_view name) {
  return key.size() == domain.size() + 1 + name.size() && key.ends_with(name) &&
         key[domain.size()] == '/' && key.starts_with(domain);
}

/// What an operation on these gives, if either is no value.
std::optional<Value> failure_in(const Value& a, const Value& b) {
  if (holds<Fault>(a) || holds<Fault>(b)) {
    return Fault{};
  }
  return holds<Unknown>(a) || holds<Unknown>(b) ? std::optional<Value>{Unknown{}} : std::nullopt;
}

/// Absent unless both are of one of these types.
template <typename... Types>
std::optional<std::strong_ordering> order_as(const Value& a, const Value& b) {
  std::optional<std::strong_ordering> order;
  ((order = holds<Types>(a) && holds<Types>(b) ? std::get<Types>(a) <=> std::get<Types>(b) : order),
   ...);
  return order;
}

bool are_plain(const Value& a, const Value& b) {
  return holds<bool, std::int64_t, std::string>(a) && holds<bool, std::int64_t, std::string>(b);
}

Value equal(const Value& a, const Value& b) {
  if (const auto order = order_as<bool, std::int64_t, std::string, Quantity, Version>(a, b)) {
    return std::is_eq(*order);
  }
  return failure_in(a, b).value_or(are_plain(a, b) ? Value{false} : Unknown{});
}

Value less(const Value& a, const Value& b) {
  if (const auto order = order_as<bool, std::int64_t, std::string>(a, b)) {
    return std::is_lt(*order);
  }
  return failure_in(a, b).value_or(are_plain(a, b) ? Value{Fault{}} : Unknown{});
}

Value with_case(std::string text, char from, char to) {
  for (char& letter : text) {
    const int place = letter - from;
    letter = place >= 0 && place <= 'z' - 'a' ? static_cast<char>(to + place) : letter;
  }
  return text;
}

Value of_text(const Term& call, const std::string& text, const std::string& other) {
  if (call.pattern) {
    return re2::RE2::PartialMatch(text, *call.pattern);
  }
  if (call.text == "startsWith") {
    return text.starts_with(other);
  }
  if (call.text == "endsWith") {
    return text.ends_with(other);
  }
  return call.text == "contains" ? Value{text.find(other) != std::string::npos} : Unknown{};
}

Value of_order(std::string_view method, std::strong_ordering order) {
  if (method == "compareTo") {
    return std::int64_t{std::is_gt(order) ? 1 : 0} - (std::is_lt(order) ? 1 : 0);
  }
  return method == "isLessThan" ? std::is_lt(order) : std::is_gt(order);
}

class Evaluator {
 public:
  Evaluator(const Symbol& driver, const muster::Device* device)
      : driver_(driver), device_(device) {}

  [[nodiscard]] Value of(const Term& term) const {
    using enum Term::Kind;
    const std::vector<Term>& parts = term.parts;
    switch (term.kind) {
      case Device:
        return Place{};
      case Text:
        return term.text;
      case Integer:
        return term.number;
      case Boolean:
        return term.number != 0;
      case Member:
        return member(of(parts[0]), of(parts[1]));
      case Function:
        return parts.size() == 1 ? function(term.text, parts[0]) : Unknown{};
      case Method:
        return method(term);
      case Not:
        return negation(truth_of(parts[0]));
      case And:
      case Or:
        return first_to_be(term.kind == Or, parts);
      case Choice:
        return choice(truth_of(parts[0]), parts[1], parts[2]);
      case Equal:
        return equal(of(parts[0]), of(parts[1]));
      case Less:
        return less(of(parts[0]), of(parts[1]));
      case In:
        return is_in(of(parts[0]), parts[1]);
      case List:
      case Unread:
        break;
    }
    return Unknown{};
  }

  [[nodiscard]] Value truth_of(const Term& term) const {
    const Value value = of(term);
    return holds<bool, Unknown>(value) ? value : Fault{};
  }

 private:
  static Value negation(const Value& truth) {
    return holds<bool>(truth) ? !std::get<bool>(truth) : truth;
  }

  [[nodiscard]] Value choice(const Value& truth, const Term& if_true, const Term& if_false) const {
    return holds<bool>(truth) ? of(std::get<bool>(truth) ? if_true : if_false) : truth;
  }

  /// In CEL one deciding operand outweighs an error in any other, before it or after.
  [[nodiscard]] Value first_to_be(bool deciding, const std::vector<Term>& operands) const {
    Value result = !deciding;
    for (const Term& operand : operands) {
      const Value value = truth_of(operand);
      if (holds<bool>(value) && std::get<bool>(value) == deciding) {
        return deciding;
      }
      result = holds<bool>(value) || holds<Unknown>(result) ? result : value;
    }
    return result;
  }

  [[nodiscard]] Value field(std::string_view name) const {
    if (name == kDriverKey) {
      return driver_.str();
    }
    if (name == "attributes" || name == "capacity") {
      return Place{.map = name == "capacity" ? Place::Map::Capacity : Place::Map::Attributes};
    }
    return name == "allowMultipleAllocations" && device_ != nullptr ? Value{device_->shareable}
                                                                    : Unknown{};
  }

  [[nodiscard]] Value entry(const Place& place, std::string_view name) const {
    if (device_ == nullptr) {
      return Unknown{};
    }
    if (place.map == Place::Map::Attributes) {
      const auto found = std::ranges::find_if(device_->attributes, [&](const Label& each) {
        return is_named(each.key.view(), *place.domain, name);
      });
      return found == device_->attributes.end() ? Fault{} : attribute_in(found->value.view());
    }
    const auto found = std::ranges::find_if(*device_->capacity, [&](const Capacity& each) {
      return is_named(each.name.view(), *place.domain, name) ||
             (each.name.view() == name && *place.domain == driver_.view());
    });
    return found == device_->capacity->end() ? Value{Fault{}} : found->value;
  }

  [[nodiscard]] Value member(const Value& of, const Value& key) const {
    const auto* place = std::get_if<Place>(&of);
    const auto* name = std::get_if<std::string>(&key);
    if (place == nullptr || name == nullptr) {
      return failure_in(of, key).value_or(Unknown{});
    }
    if (place->map == Place::Map::None) {
      return field(*name);
    }
    return place->domain ? entry(*place, *name) : Place{.map = place->map, .domain = *name};
  }

  [[nodiscard]] Value has(const Value& domain, const Value& key) const {
    const auto* place = std::get_if<Place>(&domain);
    if (place == nullptr || !place->domain || !holds<std::string>(key) || device_ == nullptr) {
      return failure_in(domain, key).value_or(Unknown{});
    }
    return !holds<Fault>(member(domain, key));
  }

  [[nodiscard]] Value is_in(const Value& wanted, const Term& among) const {
    if (among.kind != Term::Kind::List) {
      return has(of(among), wanted);
    }
    if (holds<Fault, Unknown>(wanted)) {
      return wanted;
    }
    bool found = false;
    for (const Term& item : among.parts) {
      const Value same = equal(wanted, of(item));
      if (!holds<bool>(same)) {
        return Unknown{};
      }
      found |= std::get<bool>(same);
    }
    return found;
  }

  [[nodiscard]] Value function(std::string_view name, const Term& argument) const {
    if (name == "has" && argument.kind == Term::Kind::Member) {
      return has(of(argument.parts[0]), of(argument.parts[1]));
    }
    if (argument.kind != Term::Kind::Text) {
      return Unknown{};
    }
    if (name == "semver") {
      return version_in(argument.text);
    }
    const auto quantity = name == "quantity" ? parse_quantity(argument.text) : std::nullopt;
    return quantity && argument.text.find_first_of(" \t\r\n") == std::string::npos
               ? Value{*quantity}
               : Unknown{};
  }

  [[nodiscard]] Value method(const Term& call) const {
    constexpr auto kOfText =
        std::to_array<std::string_view>({"matches", "startsWith", "endsWith", "contains"});
    constexpr auto kOfOrder =
        std::to_array<std::string_view>({"compareTo", "isLessThan", "isGreaterThan"});
    const bool lowers = call.text == "lowerAscii";
    if (call.parts.size() == 1 && (lowers || call.text == "upperAscii")) {
      const Value text = of(call.parts[0]);
      return holds<std::string>(text)
                 ? with_case(std::get<std::string>(text), lowers ? 'A' : 'a', lowers ? 'a' : 'A')
                 : failure_in(text, text).value_or(Fault{});
    }
    const bool is_of_text = std::ranges::count(kOfText, call.text) > 0;
    if (call.parts.size() != 2 || (!is_of_text && std::ranges::count(kOfOrder, call.text) == 0)) {
      return Unknown{};
    }
    const Value receiver = of(call.parts[0]);
    const Value argument = of(call.parts[1]);
    if (is_of_text && holds<std::string>(receiver) && holds<std::string>(argument)) {
      return of_text(call, std::get<std::string>(receiver), std::get<std::string>(argument));
    }
    const auto order = is_of_text ? std::nullopt : order_as<Quantity, Version>(receiver, argument);
    return order ? of_order(call.text, *order) : failure_in(receiver, argument).value_or(Fault{});
  }

  const Symbol& driver_;
  const muster::Device* device_;
};

}  // namespace

Match evaluate(const Term& term, const Symbol& driver, const Device* device) {
  const Value truth = Evaluator{driver, device}.truth_of(term);
  if (holds<bool>(truth)) {
    return std::get<bool>(truth) ? Match::Yes : Match::No;
  }
  return holds<Fault>(truth) ? Match::Fault : Match::Unknown;
}

}  // namespace muster::cel
