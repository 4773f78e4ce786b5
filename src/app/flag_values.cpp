#include "muster/app/flag_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>
#include <stdexcept>

#include "muster/model/duration.hpp"
#include "muster/model/resources.hpp"

namespace muster::app {
namespace {

bool is_object_name(std::string_view text) {
  return !text.empty() && text.front() != '.' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string_view::npos;
}

std::pair<Day, Day> days_of_month(Day day) {
  const std::chrono::year_month_day date{day};
  return {first_of_month(day), date.year() / date.month() / std::chrono::last};
}

/// Absent unless the whole text has this form, and names a real day, month or year.
std::optional<std::pair<Day, Day>> days_written_as(const std::string& text,
                                                   const std::string& form) {
  using namespace std::chrono;
  std::tm parts{.tm_mday = 1};
  if (strptime(text.c_str(), form.c_str(), &parts) != text.c_str() + text.size()) {
    return std::nullopt;
  }
  const year_month_day date{year{parts.tm_year + 1900},
                            month{static_cast<unsigned>(parts.tm_mon + 1)},
                            day{static_cast<unsigned>(parts.tm_mday)}};
  // strptime would read the 26 of 26-01-31 as a year of the first century.
  if (!date.ok() || date.year() < year{1970}) {
    return std::nullopt;
  }
  if (form == "%Y") {
    return std::pair<Day, Day>{date, date.year() / December / last};
  }
  return form.find("%d") == std::string_view::npos ? days_of_month(date)
                                                   : std::pair<Day, Day>{date, date};
}

}  // namespace

Duration parse_duration(std::string_view text) {
  const std::optional<Duration> duration = read_duration(text);
  if (!duration) {
    throw std::invalid_argument{"write a duration with its unit, such as 500ms, 30s or 5m"};
  }
  if (*duration > kLongestDuration) {
    throw std::invalid_argument{"write a duration below 30 years"};
  }
  return *duration;
}

int parse_whole_number(std::string_view text, int least, int most) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < least || value > most) {
    throw std::invalid_argument{fmt::format("write a whole number from {} to {}", least, most)};
  }
  return value;
}

std::int64_t parse_fraction(std::string_view text) {
  const auto value = read_decimal(text);
  if (!value || *value > 1) {
    throw std::invalid_argument{"write a fraction from 0 to 1, such as 0.8"};
  }
  return std::llround(*value * 1e6);
}

server::ListenAddress parse_listen_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (colon == std::string_view::npos ||
      (!bracketed && host.find_first_of(":[]/") != std::string_view::npos)) {
    throw std::invalid_argument{"write HOST:PORT, such as 127.0.0.1:8443 or [::1]:8443"};
  }
  if (bracketed) {
    host = host.substr(1, host.size() - 2);
  }
  try {
    return {
        .host = std::string{host},
        .port = static_cast<std::uint16_t>(parse_whole_number(text.substr(colon + 1), 0, 65535))};
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument{"write HOST:PORT, with a port from 0 to 65535"};
  }
}

std::pair<Symbol, Symbol> parse_device_class(std::string_view text) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos || !is_object_name(text.substr(0, sign)) ||
      !is_extended(Symbol{text.substr(sign + 1)})) {
    throw std::invalid_argument{"write CLASS=RESOURCE, such as gpu.nvidia.com=nvidia.com/gpu"};
  }
  return {Symbol{text.substr(0, sign)}, Symbol{text.substr(sign + 1)}};
}

std::string parse_accelerator(std::string_view text) {
  if (!is_extended(Symbol{text}) || std::ranges::count(text, '*') > 1 ||
      text.find_first_of(", \t") != std::string_view::npos) {
    throw std::invalid_argument{"write one resource, such as nvidia.com/gpu or nvidia.com/mig-*"};
  }
  return std::string{text};
}

std::pair<std::string, std::string> parse_object_name(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos || !is_object_name(text.substr(0, slash)) ||
      !is_object_name(text.substr(slash + 1))) {
    throw std::invalid_argument{"write NAMESPACE/NAME, such as kube-system/kube-scheduler"};
  }
  return {std::string{text.substr(0, slash)}, std::string{text.substr(slash + 1)}};
}

std::pair<Day, Day> parse_days(std::string_view text, Day today) {
  std::vector<std::string> words;
  boost::split(words, boost::to_lower_copy(std::string{text}), [](char each) {
    return std::string_view{"-/., \t"}.find(each) != std::string_view::npos;
  });
  std::erase(words, "");
  const std::string plain = boost::join(words, " ");
  constexpr std::chrono::days kOneDay{1};
  if (plain == "today" || plain == "yesterday") {
    const Day day = plain == "today" ? today : today - kOneDay;
    return {day, day};
  }
  if (plain == "this month" || plain == "last month") {
    return days_of_month(plain == "this month" ? today : first_of_month(today) - kOneDay);
  }
  // Digits alone are a year or a whole date. With a month's name, any order is clear.
  const bool run_together =
      words.size() == 1 && plain.size() == std::string_view{"20260131"}.size();
  static constexpr auto kForms = std::to_array<std::string_view>(
      {"%Y %m %d", "%Y %m", "%Y %b %d", "%Y %b", "%d %b %Y", "%b %d %Y", "%b %Y", "%Y"});
  const std::string spaced =
      run_together ? plain.substr(0, 4) + " " + plain.substr(4, 2) + " " + plain.substr(6) : plain;
  for (const std::string_view form : kForms) {
    if (std::ranges::count(form, ' ') == std::ranges::count(spaced, ' ')) {
      if (const auto days = days_written_as(spaced, std::string{form})) {
        return *days;
      }
    }
  }
  throw std::invalid_argument{
      "write a day such as 2026-01-31 or \"31 Jan 2026\", a month such as 2026-01, today, "
      "yesterday or last-month"};
}

std::vector<views::UsageColumn> parse_usage_columns(std::string_view text) {
  std::vector<std::string> names;
  boost::split(names, boost::to_lower_copy(std::string{text}),
               [](char each) { return each == ','; });
  std::vector<views::UsageColumn> columns;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(views::kUsageColumnNames, boost::trim_copy(name));
    if (found == views::kUsageColumnNames.end()) {
      throw std::invalid_argument{fmt::format("write some of {}, with commas between them",
                                              fmt::join(views::kUsageColumnNames, ", "))};
    }
    columns.push_back(static_cast<views::UsageColumn>(found - views::kUsageColumnNames.begin()));
  }
  return columns;
}

}  // namespace muster::app
