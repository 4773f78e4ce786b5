#include "cells.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <vector>

#include "field.hpp"
#include "muster/codec/text.hpp"
#include "muster/model/duration.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kDigitsOfACell = "0123456789";

std::vector<std::string> parts_of(std::string_view text, const char* separators) {
  std::vector<std::string> parts;
  boost::split(parts, text, boost::is_any_of(separators));
  return parts;
}

std::optional<double> read_clock_seconds(std::string_view cell) {
  const bool has_days = cell.find('-') != std::string_view::npos;
  const std::vector<std::string> parts = parts_of(cell, "-:");
  if (parts.size() == 2 && !has_days) {
    reject_cell(cell, "could be hours and minutes, or minutes and seconds; write 01:30:00");
  }
  constexpr std::array kSeconds{86'400.0, 3'600.0, 60.0, 1.0};
  std::size_t unit = has_days ? 0 : 1;
  double seconds = 0;
  for (const std::string& part : parts) {
    const std::optional<double> count = read_decimal(part);
    if (!count || unit == kSeconds.size() || (unit > 1 && *count >= 60)) {
      return std::nullopt;
    }
    seconds += *count * kSeconds.at(unit++);
  }
  return cell.rfind('-') == cell.find('-') && cell.find(':') >= (has_days ? cell.find('-') : 0)
             ? std::optional{seconds}
             : std::nullopt;
}

}  // namespace

[[noreturn]] void reject_cell(std::string_view cell, std::string_view complaint) {
  throw DecodeError{"\"" + excerpt(cell) + "\" " + std::string{complaint}};
}

Duration read_time_cell(std::string_view cell) {
  constexpr double kMostSeconds = 4e9;  // enough for a Unix time
  const std::optional<double> seconds = cell.find_first_of("-:") == std::string_view::npos
                                            ? read_decimal(cell)
                                            : read_clock_seconds(cell);
  const std::optional<Duration> duration = read_duration(cell);
  if (seconds ? *seconds > kMostSeconds : !duration || *duration > kLongestDuration) {
    reject_cell(cell,
                "is not a time; write seconds such as 5400, a duration such as 90m, or 01:30:00");
  }
  return seconds ? Duration{std::llround(*seconds * 1000)} : *duration;
}

std::int32_t read_number_cell(std::string_view cell, std::int32_t least, std::int32_t most) {
  const bool negative = cell.starts_with('-');
  const std::optional<double> size = read_decimal(cell.substr(negative ? 1 : 0));
  const double value = size.value_or(0) * (negative ? -1 : 1);
  if (!size || value != std::floor(value) || value < least || value > most) {
    reject_cell(cell, "is not a whole number from " + std::to_string(least) + " to " +
                          std::to_string(most));
  }
  return static_cast<std::int32_t>(value);
}

std::string with_decimal_point(std::string_view cell) {
  std::string text{cell};
  const std::size_t mark = text.find_first_not_of(kDigitsOfACell);
  if (mark == 0 || mark == std::string::npos || (text[mark] != ',' && text[mark] != '.')) {
    return text;
  }
  constexpr std::size_t kGroup = 3;
  if (std::min(text.find_first_not_of(kDigitsOfACell, mark + 1), text.size()) ==
          mark + 1 + kGroup &&
      mark <= kGroup && text.front() != '0') {
    reject_cell(cell, "has a mark that could mark decimals or thousands; write 1.5 or 1500");
  }
  text[mark] = '.';
  return text;
}

void read_tres_cell(std::string_view cell, TraceJob& job) {
  Resources totals;
  for (const std::string& part : parts_of(cell, ",")) {
    const std::vector<std::string> pair = parts_of(part, "=");
    if (pair.size() != 2) {
      reject_cell(cell, "is not a list such as cpu=16,gres/gpu=2,mem=64G,node=2");
    }
    const std::string& key = pair.front();
    if (key == "node") {
      job.pods = read_number_cell(pair.back(), 1, kMostPodsOfAJob);
    } else if (key == "cpu" || key == "mem" || key == "gres/gpu") {
      const Symbol name{key == "cpu" ? "cpu" : key == "mem" ? "memory" : "nvidia.com/gpu"};
      // Slurm's G is Kubernetes' Gi.
      const bool has_unit = key == "mem" && pair.back().find_first_of("KMGTP") != std::string::npos;
      const std::optional<Quantity> quantity = parse_quantity(pair.back() + (has_unit ? "i" : ""));
      if (!quantity || quantity->nanos < 0) {
        reject_cell(part, "is not an amount");
      }
      totals.add(name, to_amount(name, *quantity, Rounding::Up));
    }
  }
  for (const auto& [name, total] : totals) {
    const Amount step = is_extended(name) ? kDevice : 1;
    job.request.add(name, (total + (step * job.pods) - 1) / (step * job.pods) * step);
  }
}

}  // namespace muster::codec
