#pragma once

#include <fmt/format.h>

#include <cstdint>

// The way to spdlog, whose own header costs every file that includes it seconds to compile.
// Any thread may log.
namespace muster::log {

enum class Level : std::uint8_t { Debug, Info, Warning, Error };

void set_level(Level level);
void write(Level level, fmt::string_view format, fmt::format_args values);

template <typename... Values>
void at(Level level, fmt::format_string<const Values&...> format, const Values&... values) {
  write(level, format, fmt::make_format_args(values...));
}

template <typename... Values>
void debug(fmt::format_string<const Values&...> format, const Values&... values) {
  at(Level::Debug, format, values...);
}

template <typename... Values>
void info(fmt::format_string<const Values&...> format, const Values&... values) {
  at(Level::Info, format, values...);
}

template <typename... Values>
void warning(fmt::format_string<const Values&...> format, const Values&... values) {
  at(Level::Warning, format, values...);
}

template <typename... Values>
void error(fmt::format_string<const Values&...> format, const Values&... values) {
  at(Level::Error, format, values...);
}

}  // namespace muster::log
