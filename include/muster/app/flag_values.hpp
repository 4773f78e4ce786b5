#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "muster/model/symbol.hpp"
#include "muster/model/time.hpp"
#include "muster/server/service.hpp"
#include "muster/views/usage_report.hpp"

// The values that flags take. A bad one throws `std::invalid_argument`, which says what to write.
namespace muster::app {

/// See `read_duration`.
Duration parse_duration(std::string_view text);
int parse_whole_number(std::string_view text, int least, int most);
/// From 0 to 1, in parts per million.
std::int64_t parse_fraction(std::string_view text);
/// `HOST:PORT` or `[IPV6]:PORT`. With no host, every IPv4 address.
server::ListenAddress parse_listen_address(std::string_view text);
/// `CLASS=RESOURCE`
std::pair<Symbol, Symbol> parse_device_class(std::string_view text);
/// An extended resource, in which one `*` may stand for any text.
std::string parse_accelerator(std::string_view text);
/// `NAMESPACE/NAME`
std::pair<std::string, std::string> parse_object_name(std::string_view text);

/// The first and the last day of a date, a month or a year.
std::pair<Day, Day> parse_days(std::string_view text, Day today);
/// Names with commas between them.
std::vector<views::UsageColumn> parse_usage_columns(std::string_view text);

}  // namespace muster::app
