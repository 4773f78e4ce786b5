#include "csv.hpp"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "field.hpp"
#include "muster/codec/text.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kFormulaStarts = "=+-@\t\r'";
constexpr std::size_t kMostCells = 2'000;

/// libcsv's callbacks must not throw, so they only gather.
struct Gathered {
  CsvRow row;
  std::vector<CsvRow> complete;

  static void cell(void* text, std::size_t size, void* self) {
    if (CsvRow& cells = static_cast<Gathered*>(self)->row; cells.size() <= kMostCells) {
      cells.push_back(size == 0 ? "" : std::string{static_cast<const char*>(text), size});
    }
  }

  static void end_of_row(int /*terminator*/, void* self) {
    auto& gathered = *static_cast<Gathered*>(self);
    gathered.complete.push_back(std::exchange(gathered.row, {}));
  }
};

/// Takes one line off the front, with its CR, LF or both.
std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::string_view line = text.substr(0, end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

}  // namespace

char delimiter_of(std::string_view text) {
  const std::size_t first = text.find_first_of(",;\t|");
  return first == std::string_view::npos ? ',' : text[first];
}

void read_csv(std::string_view text, const std::function<void(const CsvRow&)>& take) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> owner{&parser, csv_free};
  constexpr std::size_t kGrowth = 1 << 20;  // libcsv's buffer grows in fixed steps
  csv_set_blk_size(&parser, kGrowth);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter_of(text)));
  text = without_byte_order_mark(text);
  Gathered gathered;
  std::size_t first_line = 1;
  const auto where = [&] { return "line " + std::to_string(first_line); };
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    within(where, [&] {
      if (line.find('\0') != std::string_view::npos || valid_utf8(std::string{line}) != line) {
        throw DecodeError{"the text is not UTF-8; save the file as CSV UTF-8"};
      }
      if (csv_parse(&parser, line.data(), line.size(), Gathered::cell, Gathered::end_of_row,
                    &gathered) != line.size() ||
          (text.empty() &&
           csv_fini(&parser, Gathered::cell, Gathered::end_of_row, &gathered) != 0)) {
        throw DecodeError{"a quotation mark is misplaced or not closed"};
      }
      for (const CsvRow& row : gathered.complete) {
        if (row.size() > kMostCells) {
          throw DecodeError{"it has more than " + std::to_string(kMostCells) + " columns"};
        }
        if (!std::ranges::all_of(row, &std::string::empty)) {
          take(row);
        }
      }
    });
    const bool blank = line.find_first_not_of(" \t\r\n") == std::string_view::npos;
    if (!gathered.complete.empty() || (blank && first_line == number)) {
      first_line = number + 1;
    }
    gathered.complete.clear();
  }
}

void append_csv(std::string& out, const CsvRow& row) {
  for (const std::string& cell : row) {
    out += &cell == row.data() ? "" : ",";
    // A reader trims the blanks around a cell that has no quotation marks.
    const bool padded =
        !cell.empty() && (std::isblank(static_cast<unsigned char>(cell.front())) != 0 ||
                          std::isblank(static_cast<unsigned char>(cell.back())) != 0);
    if (!padded && cell.find_first_of(",;\"\r\n") == std::string::npos) {
      out += cell;
    } else {
      std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
      csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
      out += quoted;
    }
  }
  out += '\n';
}

std::string as_cell_text(std::string_view text) {
  return (text.find_first_of(kFormulaStarts) == 0 ? "'" : "") + valid_utf8(std::string{text});
}

std::string_view from_cell_text(std::string_view cell) {
  return cell.starts_with('\'') && cell.find_first_of(kFormulaStarts, 1) == 1 ? cell.substr(1)
                                                                              : cell;
}

std::string seconds_cell(Duration duration) {
  const std::int64_t thousandths = duration.count() % 1000;
  std::string text = std::to_string(duration.count() / 1000);
  if (thousandths > 0) {
    text += "." + std::to_string(1000 + thousandths).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

}  // namespace muster::codec
