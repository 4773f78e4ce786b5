#include "table.hpp"

#include <algorithm>

#include "muster/codec/text.hpp"

namespace muster::views {
namespace {

constexpr std::size_t kGap = 2;
/// A longer cell pushes its own row out of line, rather than widening every row.
constexpr std::size_t kWidestColumn = 80;

std::size_t characters(const std::string& text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
}

}  // namespace

std::string show_duration(Duration duration) {
  const std::int64_t seconds = duration / std::chrono::seconds{1};
  if (seconds >= 3600) {
    return std::to_string(seconds / 3600) + "h" + std::to_string(seconds / 60 % 60) + "m";
  }
  return (seconds >= 60 ? std::to_string(seconds / 60) + "m" : "") + std::to_string(seconds % 60) +
         "s";
}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    cell = cell.empty() ? "-" : codec::printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string Table::str() const {
  std::vector<std::size_t> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (const std::size_t width = characters(row[column]); width <= kWidestColumn) {
        widths[column] = std::max(widths[column], width);
      }
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      if (column + 1 < row.size()) {
        text.append(kGap + widths[column] - std::min(widths[column], characters(row[column])), ' ');
      }
    }
    text += '\n';
  }
  return text;
}

}  // namespace muster::views
