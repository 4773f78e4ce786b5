#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/time.hpp"

namespace muster::codec {

using CsvRow = std::vector<std::string>;

/// The first comma, semicolon, tab or bar. No heading has one of those in it.
char delimiter_of(std::string_view text);
/// Calls `take` with each row that has some text. Any error gets the row's line put before it.
void read_csv(std::string_view text, const std::function<void(const CsvRow&)>& take);

void append_csv(std::string& out, const CsvRow& row);

/// A spreadsheet takes a cell such as `=1+1` for a formula, unless an apostrophe comes first.
std::string as_cell_text(std::string_view text);
/// Undoes `as_cell_text`.
std::string_view from_cell_text(std::string_view cell);

/// With no more decimals than it needs.
std::string seconds_cell(Duration duration);

}  // namespace muster::codec
