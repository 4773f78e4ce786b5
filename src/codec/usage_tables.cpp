// The CSV in a UsageRecord.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <cmath>

#include "cells.hpp"
#include "csv.hpp"
#include "muster/codec/text.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/codec/usage_record.hpp"
#include "muster/model/quantity.hpp"

namespace muster::codec {
namespace {

/// Users choose their names, their selectors and their topologies.
constexpr std::size_t kLongestStoredName = 320;
constexpr std::size_t kLongestStoredList = 1'024;
constexpr std::size_t kLargestHoursTable = kLargestRecord - 2'048;

constexpr std::string_view kRunHeadings =
    "name,namespace,queue,user,submit,start,end,evicted,pods,request,priority,time-limit,"
    "node-selector,required-topology,preferred-topology,segment-size\n";

std::string name_cell(std::string_view text) {
  std::string cell = as_cell_text(cut(text, kLongestStoredName));
  std::ranges::replace(cell, '\0', '?');
  return cell;
}

std::string hours_cell(double hours) { return hours > 0 ? fmt::format("{:.7g}", hours) : ""; }

template <typename Number>
Number stored_number(std::string_view cell) {
  Number number = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
  if (!cell.empty() && (error != std::errc{} || end != cell.end() || !std::isfinite(number))) {
    reject_cell(cell, "is not a number");
  }
  return number;
}

/// Finds a row's cells by their headings. A column that is absent is empty.
class StoredColumns {
 public:
  explicit StoredColumns(CsvRow headings) : headings_(std::move(headings)) {}

  [[nodiscard]] std::size_t place_of(std::string_view heading) const {
    const auto found = std::ranges::find(headings_, heading);
    return found == headings_.end() ? SIZE_MAX
                                    : static_cast<std::size_t>(found - headings_.begin());
  }
  static std::string_view cell(const CsvRow& row, std::size_t place) {
    return place < row.size() ? from_cell_text(row[place]) : std::string_view{};
  }

 private:
  CsvRow headings_;
};

using HoursRow = std::pair<UsageKey, ResourceHours>;

std::string hours_text(std::vector<HoursRow> rows, const std::vector<Symbol>& resources) {
  std::ranges::sort(rows, {}, &HoursRow::first);
  std::string text;
  CsvRow cells{"queue", "namespace", "user", "model", "lost"};
  std::ranges::transform(resources, std::back_inserter(cells), &Symbol::str);
  append_csv(text, cells);
  for (const auto& [key, hours] : rows) {
    cells = {name_cell(key.queue.view()), name_cell(key.ns.view()), name_cell(key.user.view()),
             name_cell(key.model.view()), hours_cell(hours.lost)};
    for (const Symbol& resource : resources) {
      cells.push_back(hours_cell(hours[resource]));
    }
    append_csv(text, cells);
  }
  return text;
}

/// Device-hours first, and then core-hours.
std::pair<double, double> importance_of(const HoursRow& row) {
  double devices = 0;
  for (const auto& [resource, hours] : row.second.used) {
    devices += is_extended(resource) ? hours : 0;
  }
  return {devices, row.second[cpu_resource()]};
}

class HoursReader {
 public:
  explicit HoursReader(const CsvRow& headings) {
    const StoredColumns columns{headings};
    key_places_ = {columns.place_of("queue"), columns.place_of("namespace"),
                   columns.place_of("user"), columns.place_of("model")};
    figure_places_.push_back(columns.place_of("lost"));
    std::vector<Symbol> resources;
    for (const std::string& name : headings) {
      if (name == "cpu" || name == "memory" || name.find('/') != std::string::npos) {
        resources.emplace_back(name);
        figure_places_.push_back(columns.place_of(name));
      }
    }
    table_ = UsageTable{std::move(resources)};
  }

  void take(const CsvRow& row) {
    figures_.clear();
    for (const std::size_t place : figure_places_) {
      figures_.push_back(stored_number<float>(StoredColumns::cell(row, place)));
    }
    // The rows are sorted, so most names are those of the row before.
    const std::array parts{&key_.queue, &key_.ns, &key_.user, &key_.model};
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (const auto text = StoredColumns::cell(row, key_places_[i]); text != parts[i]->view()) {
        *parts[i] = Symbol{text};
      }
    }
    table_.append(key_, figures_);
  }

  UsageTable finish() && { return std::move(table_); }

 private:
  std::array<std::size_t, 4> key_places_{};
  std::vector<std::size_t> figure_places_;
  UsageKey key_;
  std::vector<float> figures_;
  UsageTable table_{std::vector<Symbol>{}};
};

/// `key=value`, with spaces between. What does not fit is left out.
void append_pair(std::string& list, std::string_view key, std::string_view value) {
  const std::string pair = fmt::format("{}={}", key, value);
  if (list.size() + pair.size() < kLongestStoredList &&
      pair.find_first_of(std::string_view{" \0", 2}) == std::string::npos) {
    list.append(list.empty() ? "" : " ").append(pair);
  }
}

Labels pairs_in(std::string_view cell) {
  std::vector<std::string> words;
  boost::split(words, cell, [](char each) { return each == ' '; });
  Labels pairs;
  for (const std::string_view word : words) {
    if (const std::size_t sign = word.find('='); sign != std::string_view::npos) {
      pairs.push_back(
          {.key = Symbol{word.substr(0, sign)}, .value = Symbol{word.substr(sign + 1)}});
    }
  }
  return pairs;
}

EndedRun read_run(const StoredColumns& columns, const CsvRow& row) {
  const auto cell = [&](std::string_view heading) {
    return StoredColumns::cell(row, columns.place_of(heading));
  };
  const auto time = [&](std::string_view heading) {
    const std::optional<Time> read = parse_time(cell(heading));
    if (!read) {
      reject_cell(cell(heading), "is not a time");
    }
    return *read;
  };
  const auto label = [&](std::string_view heading) {
    return cell(heading).empty() ? std::nullopt : std::optional{Symbol{cell(heading)}};
  };
  EndedRun run{.start = time("start"), .end = time("end"), .evicted = cell("evicted") == "true"};
  TraceJob& job = run.job;
  job.name = cell("name");
  job.ns = Symbol{cell("namespace")};
  job.queue = Symbol{cell("queue")};
  job.user = Symbol{cell("user")};
  job.submit = time("submit");
  job.duration = std::max(run.end - run.start, Duration{});
  job.time_limit = cell("time-limit").empty() ? kNoLimit : read_time_cell(cell("time-limit"));
  job.pods = stored_number<std::int32_t>(cell("pods"));
  job.priority = stored_number<std::int32_t>(cell("priority"));
  job.node_selector = pairs_in(cell("node-selector"));
  job.topology.required = label("required-topology");
  job.topology.preferred = label("preferred-topology");
  job.topology.segment_size = label("segment-size");
  for (const auto& [resource, text] : pairs_in(cell("request"))) {
    const std::optional<Quantity> quantity = parse_quantity(text.view());
    if (!quantity) {
      reject_cell(text.view(), "is not a quantity");
    }
    job.request.add(resource, to_amount(resource, *quantity, Rounding::Down));
  }
  return run;
}

}  // namespace

std::string encode_hours(const UsageRows& rows, const Symbol& top_queue) {
  const std::vector<Symbol> resources = resources_in(rows);
  std::vector<HoursRow> kept{rows.begin(), rows.end()};
  std::string text = hours_text(kept, resources);
  while (stored_size(text) > kLargestHoursTable && kept.size() > 2) {
    HoursRow others{{.queue = top_queue, .user = Symbol{"(others)"}}, {}};
    std::ranges::sort(kept, std::greater{}, [&](const HoursRow& row) {
      return std::pair{row.first != others.first, importance_of(row)};
    });
    for (const std::size_t fewer = kept.size() * 2 / 3 - 1; kept.size() > fewer; kept.pop_back()) {
      others.second.add(kept.back().second);
    }
    kept.push_back(std::move(others));
    text = hours_text(kept, resources);
  }
  return text;
}

UsageTable decode_hours(std::string_view table) {
  std::optional<HoursReader> reader;
  read_csv(table,
           [&](const CsvRow& row) { reader ? reader->take(row) : void(reader.emplace(row)); });
  return reader ? std::move(*reader).finish() : UsageTable{std::vector<Symbol>{}};
}

UsageRecord runs_record(Time opened, std::size_t number) {
  std::string stamp = format_precise_time(opened);
  std::erase_if(stamp, [](char each) { return each < '0' || each > '9'; });
  return {.type = RecordType::Runs,
          .name = fmt::format("runs-{}-{:03}", stamp, number),
          .table = std::string{kRunHeadings}};
}

bool takes_runs(std::string_view table) { return table.starts_with(kRunHeadings); }

std::string encode_run(const EndedRun& run) {
  const TraceJob& job = run.job;
  std::string request;
  for (const auto& [resource, amount] : job.request) {
    append_pair(request, resource.view(), format_amount(resource, amount));
  }
  std::string selector;
  for (const auto& [key, value] : job.node_selector) {
    append_pair(selector, key.view(), value.view());
  }
  const auto label = [](const std::optional<Symbol>& text) {
    return name_cell(text.value_or(Symbol{}).view());
  };
  std::string line;
  append_csv(line, {name_cell(job.name), name_cell(job.ns.view()), name_cell(job.queue.view()),
                    name_cell(job.user.view()), format_time(job.submit), format_time(run.start),
                    format_time(run.end), run.evicted ? "true" : "", std::to_string(job.pods),
                    as_cell_text(request), job.priority == 0 ? "" : std::to_string(job.priority),
                    job.time_limit == kNoLimit ? "" : seconds_cell(job.time_limit),
                    as_cell_text(selector), label(job.topology.required),
                    label(job.topology.preferred), label(job.topology.segment_size)});
  return line;
}

std::vector<EndedRun> decode_runs(std::string_view table) {
  std::optional<StoredColumns> columns;
  std::vector<EndedRun> runs;
  read_csv(table, [&](const CsvRow& row) {
    columns ? runs.push_back(read_run(*columns, row)) : void(columns.emplace(row));
  });
  return runs;
}

}  // namespace muster::codec
