#include "muster/codec/yaml_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace muster::codec {
namespace {

std::string_view flaw_of(std::string_view line) {
  if (line.starts_with("```")) {
    return "is a Markdown fence: remove it";
  }
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "is indented with a tab: use spaces";
  }
  if (line.find("\xC2\xA0") != std::string_view::npos) {
    return "has a no-break space: use a plain one";
  }
  return {};
}

}  // namespace

std::string with_line_feeds(std::string text) {
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  return text;
}

std::string yaml_hint(std::string_view text, int line) {
  std::istringstream lines{std::string{text}};
  std::string content;
  for (int at = 0; at <= line && std::getline(lines, content); ++at) {
    if (at >= line - 1 && !flaw_of(content).empty()) {
      return fmt::format("; line {} {}", at + 1, flaw_of(content));
    }
  }
  return {};
}

}  // namespace muster::codec
