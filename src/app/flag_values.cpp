#include "muster/app/flag_values.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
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

}  // namespace muster::app
