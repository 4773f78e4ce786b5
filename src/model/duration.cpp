#include "muster/model/duration.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace muster {
namespace {

struct TimeUnit {
  std::string_view name;
  Duration length;
};

constexpr std::array<TimeUnit, 5> kTimeUnits{{{"d", std::chrono::days{1}},
                                              {"h", std::chrono::hours{1}},
                                              {"m", std::chrono::minutes{1}},
                                              {"s", std::chrono::seconds{1}},
                                              {"ms", Duration{1}}}};
constexpr std::string_view kDecimalDigits = "0123456789.";

}  // namespace

std::optional<double> read_decimal(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool plain = text.find_first_not_of(kDecimalDigits) == std::string_view::npos;
  return plain && error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

std::optional<Duration> read_duration(std::string_view text) {
  if (text == "0") {
    return Duration{};
  }
  const auto take = [&](std::size_t length) {
    const std::string_view part = text.substr(0, length);
    text.remove_prefix(part.size());
    return part;
  };
  double total = 0;
  do {
    const auto count = read_decimal(take(text.find_first_not_of(kDecimalDigits)));
    const auto* unit =
        std::ranges::find(kTimeUnits, take(text.find_first_of(kDecimalDigits)), &TimeUnit::name);
    if (!count || unit == kTimeUnits.end()) {
      return std::nullopt;
    }
    total += *count * static_cast<double>(unit->length.count());
  } while (!text.empty());
  return Duration{std::llround(std::min(total, static_cast<double>(kLongestDuration.count() + 1)))};
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const auto& [name, length] : kTimeUnits) {
    if (duration >= length) {
      text.append(std::to_string(duration / length)).append(name);
      duration %= length;
    }
  }
  return text.empty() ? "0s" : text;
}

std::string format_gpu_hours(double hours) {
  const std::int64_t tenths = std::llround(hours * 10);
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + " GPU-hours";
}

}  // namespace muster
