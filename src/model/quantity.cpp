#include "muster/model/quantity.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

namespace muster {
namespace {

constexpr int kNanoDigits = 9;
constexpr Amount kNanosPerUnit = 1'000'000'000;
constexpr Amount kMillisPerUnit = 1'000;
constexpr Amount kLargestAmount = std::numeric_limits<std::int64_t>::max();
constexpr Amount kLargestNanos = kLargestAmount * kNanosPerUnit;

/// A factor of 10^tens * 2^twos.
struct Scale {
  std::int64_t tens = 0;
  int twos = 0;
};

struct Suffix {
  std::string_view text;
  Scale scale;
};

constexpr std::array<Suffix, 16> kSuffixes{{
    {"", {0, 0}},
    {"Ki", {0, 10}},
    {"Mi", {0, 20}},
    {"Gi", {0, 30}},
    {"Ti", {0, 40}},
    {"Pi", {0, 50}},
    {"Ei", {0, 60}},
    {"k", {3, 0}},
    {"M", {6, 0}},
    {"G", {9, 0}},
    {"T", {12, 0}},
    {"P", {15, 0}},
    {"E", {18, 0}},
    {"m", {-3, 0}},
    {"u", {-6, 0}},
    {"n", {-9, 0}},
}};

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

int take_sign(std::string_view& text) { return !take(text, '+') && take(text, '-') ? -1 : 1; }

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

Amount value_of(std::string_view digits, Amount cap) {
  Amount value = 0;
  for (const char digit : digits) {
    value = std::min(cap, (value * 10) + (digit - '0'));
  }
  return value;
}

std::optional<Scale> parse_suffix(std::string_view text) {
  if (const auto* known = std::ranges::find(kSuffixes, text, &Suffix::text);
      known != kSuffixes.end()) {
    return known->scale;
  }
  if (!take(text, 'e') && !take(text, 'E')) {
    return std::nullopt;
  }
  const int sign = take_sign(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty()) {
    return std::nullopt;
  }
  return Scale{.tens = static_cast<std::int64_t>(sign * value_of(digits, kLargestAmount / 2))};
}

std::string decimal(Amount magnitude) {
  std::string digits;
  do {
    digits.push_back(static_cast<char>('0' + (magnitude % 10)));
    magnitude /= 10;
  } while (magnitude != 0);
  std::ranges::reverse(digits);
  return digits;
}

/// Long multiplication, since a fraction of any length may precede a binary suffix.
void multiply(std::string& digits, int twos) {
  std::uint64_t carry = 0;
  for (char& digit : std::views::reverse(digits)) {
    carry += static_cast<std::uint64_t>(digit - '0') << twos;
    digit = static_cast<char>('0' + (carry % 10));
    carry /= 10;
  }
  if (carry != 0) {
    digits.insert(0, decimal(carry));
  }
}

/// digits * 10^tens, rounded up and capped.
Amount shifted(std::string_view digits, std::int64_t tens) {
  const std::size_t dropped =
      tens < 0 ? std::min(digits.size(), static_cast<std::size_t>(-tens)) : 0;
  const std::size_t kept = digits.size() - dropped;
  Amount value = value_of(digits.substr(0, kept), kLargestNanos);
  if (digits.find_first_not_of('0', kept) != std::string_view::npos) {
    ++value;
  }
  for (; tens > 0 && value != 0 && value < kLargestNanos; --tens) {
    value *= 10;
  }
  return std::min(value, kLargestNanos);
}

bool counts_bytes(std::string_view resource) {
  return resource == "memory" || resource.ends_with("storage") ||
         resource.starts_with("hugepages-");
}

/// With the largest suffix that leaves a whole number.
std::string format_bytes(Amount bytes) {
  Amount count = bytes;
  std::string_view unit;
  for (const auto& [text, scale] : kSuffixes) {
    const Amount factor = shifted("1", scale.tens) << scale.twos;
    if (bytes % factor == 0 && bytes / factor < count) {
      count = bytes / factor;
      unit = text;
    }
  }
  return decimal(count).append(unit);
}

}  // namespace

std::optional<Quantity> parse_quantity(std::string_view text) {
  text = trimmed(text);
  const int sign = take_sign(text);
  std::string digits{take_digits(text)};
  const std::string_view fraction = take(text, '.') ? take_digits(text) : std::string_view{};
  digits += fraction;
  const std::optional<Scale> scale = parse_suffix(text);
  if (digits.empty() || !scale) {
    return std::nullopt;
  }
  multiply(digits, scale->twos);
  return Quantity{sign * shifted(digits, scale->tens + kNanoDigits - std::ssize(fraction))};
}

Amount to_amount(const Symbol& resource, Quantity quantity, Rounding rounding) {
  const bool in_wholes = rounding == Rounding::Up && resource != cpu_resource();
  const Amount unit = kNanosPerUnit / (in_wholes ? 1 : unit_of(resource));
  const Amount rest = quantity.nanos % unit;
  Amount amount = quantity.nanos / unit;
  if (rounding == Rounding::Up && rest > 0) {
    ++amount;
  } else if (rounding == Rounding::Down && rest < 0) {
    --amount;
  }
  return std::clamp(amount * (in_wholes ? unit_of(resource) : 1), -kLargestAmount, kLargestAmount);
}

std::string format_amount(const Symbol& resource, Amount amount) {
  if (amount < 0) {
    return format_amount(resource, -amount).insert(0, 1, '-');
  }
  if (unit_of(resource) == kMillisPerUnit) {
    return amount % kMillisPerUnit == 0 ? decimal(amount / kMillisPerUnit) : decimal(amount) + "m";
  }
  // A total beyond the largest quantity is plain digits, so that it can be read back uncapped.
  return counts_bytes(resource.view()) && amount <= kLargestAmount ? format_bytes(amount)
                                                                   : decimal(amount);
}

std::string format_quantity(Quantity quantity) {
  return quantity.nanos % kNanosPerUnit == 0 ? format_bytes(quantity.nanos / kNanosPerUnit)
                                             : decimal(quantity.nanos) + "n";
}

std::string show_amount(const Symbol& resource, Amount amount) {
  constexpr std::size_t kLongestExact = 6;
  constexpr Amount kStep = 1024;
  constexpr std::array kUnits{"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  std::string exact = format_amount(resource, amount);
  if (exact.size() <= kLongestExact || amount < kStep || amount > kLargestAmount ||
      !counts_bytes(resource.view())) {
    return exact;
  }
  std::size_t unit = 0;
  Amount size = kStep;
  for (; unit + 1 < kUnits.size() && amount >= size * kStep; ++unit) {
    size *= kStep;
  }
  const Amount hundredths = ((amount * 100) + size - 1) / size;
  return decimal(hundredths / 100) + "." + decimal(100 + (hundredths % 100)).substr(1) +
         kUnits.at(unit);
}

namespace {

std::string list_of_amounts(const Resources& resources,
                            std::string (*write)(const Symbol&, Amount)) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    text.append(text.empty() ? "" : ",").append(name.view()).append("=");
    text += write(name, amount);
  }
  return text;
}

}  // namespace

std::string format_resources(const Resources& resources) {
  return list_of_amounts(resources, format_amount);
}

std::string show_resources(const Resources& resources) {
  return list_of_amounts(resources, show_amount);
}

}  // namespace muster
