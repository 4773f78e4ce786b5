#include "muster/kube/log.hpp"

#include <spdlog/spdlog.h>

namespace muster::log {
namespace {

spdlog::level::level_enum translate(Level level) {
  switch (level) {
    case Level::Debug:
      return spdlog::level::debug;
    case Level::Info:
      return spdlog::level::info;
    case Level::Warning:
      return spdlog::level::warn;
    case Level::Error:
      break;
  }
  return spdlog::level::err;
}

}  // namespace

void set_level(Level level) { spdlog::set_level(translate(level)); }

void write(Level level, fmt::string_view format, fmt::format_args values) {
  spdlog::logger& logger = *spdlog::default_logger_raw();
  if (logger.should_log(translate(level))) {
    logger.log(translate(level), spdlog::string_view_t{fmt::vformat(format, values)});
  }
}

}  // namespace muster::log
