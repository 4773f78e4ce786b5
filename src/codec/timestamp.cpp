#include "muster/codec/timestamp.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

namespace muster::codec {
namespace {

constexpr std::size_t kZoneOrFraction = std::string_view{"2026-01-31T09:30:00"}.size();

/// Takes out the fraction of a second, for which strptime has no conversion.
Duration take_fraction(std::string& text) {
  if (text[kZoneOrFraction] != '.') {
    return {};
  }
  constexpr std::size_t kFirst = kZoneOrFraction + 1;
  const std::string digits =
      text.substr(kFirst, text.find_first_not_of("0123456789", kFirst) - kFirst);
  if (digits.empty()) {
    return {};
  }
  text.erase(kZoneOrFraction, digits.size() + 1);
  return Duration{std::stoi((digits + "00").substr(0, 3))};
}

std::tm calendar_of(Time time) {
  return fmt::gmtime(
      std::time_t{std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()});
}

Duration fraction_of(Time time) { return time - std::chrono::floor<std::chrono::seconds>(time); }

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  using namespace std::chrono;
  // strptime takes short fields too, and would read 26 as a year of the first century.
  if (text.find_first_of(".Z+-", text.find('T')) != kZoneOrFraction) {
    return std::nullopt;
  }
  std::string whole{text};
  const Duration fraction = take_fraction(whole);
  std::tm parts{};
  if (strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S%z", &parts) != whole.c_str() + whole.size()) {
    return std::nullopt;
  }
  const std::tm written = parts;
  const Time time = Time{seconds{timegm(&parts) - written.tm_gmtoff}} + fraction;
  // timegm turns 30 February into a day in March.
  const bool real = parts.tm_mday == written.tm_mday && parts.tm_sec == written.tm_sec;
  const bool writable = time >= sys_days{year{0} / 1 / 1} && time < sys_days{year{10'000} / 1 / 1};
  return real && writable ? std::optional{time} : std::nullopt;
}

std::string format_time(Time time) {
  return fraction_of(time) == Duration{} ? fmt::format("{:%FT%T}Z", calendar_of(time))
                                         : format_precise_time(time);
}

std::string format_precise_time(Time time) {
  return fmt::format("{:%FT%T}.{:03}Z", calendar_of(time), fraction_of(time).count());
}

std::optional<Time> parse_typed_time(std::string_view text) {
  constexpr std::string_view kMidnight = "0000-00-00T00:00:00";
  constexpr std::size_t kDate = kMidnight.find('T');
  const std::size_t zone = std::min(text.find_first_of(".Z+- ", kDate + 1), text.size());
  if (zone != kDate && zone != kMidnight.rfind(':') && zone != kMidnight.size()) {
    return std::nullopt;
  }
  std::string whole = std::string{text.substr(0, zone)} + std::string{kMidnight.substr(zone)};
  whole[kDate] = whole[kDate] == ' ' ? 'T' : whole[kDate];
  std::string rest{text.substr(zone)};
  std::erase(rest, ' ');
  rest = rest.ends_with("UTC") ? rest.substr(0, rest.size() - 3) : rest;
  return parse_time(whole + rest + (rest.find_first_of("Z+-") == std::string::npos ? "Z" : ""));
}

}  // namespace muster::codec
