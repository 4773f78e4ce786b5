// jobs.csv, which `muster simulate` reads and /v1/history writes.

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <ranges>
#include <set>
#include <sstream>

#include "cells.hpp"
#include "csv.hpp"
#include "field.hpp"
#include "muster/codec/text.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/codec/trace.hpp"
#include "muster/model/duration.hpp"
#include "words.hpp"

namespace muster::codec {
namespace {

constexpr std::size_t kLongestCell = 1'024;
/// Users choose the names of resources, and each one is a cell of every row.
constexpr std::size_t kMostResourceColumns = 64;

/// A spreadsheet may capitalise a name, and the job would then pass its namespace's quota unseen.
void read_namespace_cell(std::string_view cell, TraceJob& job) {
  const std::string_view name = from_cell_text(cell);
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos) {
    reject_cell(cell, "is not a namespace; write lower-case letters, digits and hyphens");
  }
  job.ns = Symbol{name};
}

Labels read_selector_cell(std::string_view cell) {
  Labels labels;
  std::istringstream words{std::string{cell}};
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    if (sign == 0 || sign == std::string::npos ||
        word.find_first_of("=,!", sign + 1) != std::string::npos ||
        word.find('!') != std::string::npos) {
      reject_cell(cell, "is not a selector; write key=value, with spaces between several");
    }
    labels.push_back({.key = Symbol{word.substr(0, sign)}, .value = Symbol{word.substr(sign + 1)}});
  }
  std::ranges::sort(labels);
  return labels;
}

std::string selector_cell(const Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels) {
    text.append(text.empty() ? "" : " ").append(key.view()).append("=").append(value.view());
  }
  return as_cell_text(text);
}

struct JobColumn {
  std::string_view name;
  bool required;

  /// Is given only a cell with some text.
  void (*read)(std::string_view cell, TraceJob& job);
  std::string (*write)(const TraceJob& job);  ///< null if it is only read
  bool is_text = false;
};

template <Symbol TraceJob::* Member>
constexpr JobColumn text_column(std::string_view name) {
  return {name, false,
          [](std::string_view cell, TraceJob& job) { job.*Member = Symbol{from_cell_text(cell)}; },
          [](const TraceJob& job) { return as_cell_text((job.*Member).view()); }, true};
}

template <std::optional<Symbol> Topology::* Member>
constexpr JobColumn label_column(std::string_view name) {
  return {name, false,
          [](std::string_view cell, TraceJob& job) {
            job.topology.*Member = Symbol{from_cell_text(cell)};
          },
          [](const TraceJob& job) {
            return as_cell_text((job.topology.*Member).value_or(Symbol{}).view());
          }};
}

constexpr std::string_view kSubmit = "submit";

constexpr auto kJobColumns = std::to_array<JobColumn>({
    {"name", true, [](std::string_view cell, TraceJob& job) { job.name = from_cell_text(cell); },
     [](const TraceJob& job) { return as_cell_text(job.name); }, true},
    {kSubmit, true,
     [](std::string_view cell, TraceJob& job) {
       const std::optional<Time> date = parse_typed_time(cell);
       const bool looks_dated =
           cell.find_first_of("/ T") != std::string_view::npos || std::ranges::count(cell, '-') > 1;
       if (date ? *date < Time{} : looks_dated) {
         reject_cell(cell, "is not a date such as 2026-01-31 09:00:00, with the year first");
       }
       job.submit = date ? *date : Time{read_time_cell(cell)};
     },
     [](const TraceJob& job) { return format_time(job.submit); }},
    {"duration", true,
     [](std::string_view cell, TraceJob& job) { job.duration = read_time_cell(cell); },
     [](const TraceJob& job) { return seconds_cell(job.duration); }},
    {"pods", false,
     [](std::string_view cell, TraceJob& job) {
       job.pods = read_number_cell(cell, 1, kMostPodsOfAJob);
     },
     [](const TraceJob& job) { return std::to_string(job.pods); }},
    {"namespace", false, read_namespace_cell,
     [](const TraceJob& job) { return as_cell_text(job.ns.view()); }},
    text_column<&TraceJob::queue>("queue"),
    text_column<&TraceJob::user>("user"),
    {"priority", false,
     [](std::string_view cell, TraceJob& job) {
       job.priority = read_number_cell(cell, INT32_MIN, INT32_MAX);
     },
     [](const TraceJob& job) { return std::to_string(job.priority); }},
    {"time-limit", false,
     [](std::string_view cell, TraceJob& job) {
       if (equal_in_any_case(cell, "UNLIMITED") || equal_in_any_case(cell, "Partition_Limit")) {
         return;
       }
       job.time_limit = read_time_cell(cell);
       if (job.time_limit == Duration{} || job.time_limit > kLongestLimit) {
         reject_cell(cell, "is not a time limit such as 5400 or 90m, above 0 and up to 3650d");
       }
     },
     [](const TraceJob& job) {
       return job.time_limit == kNoLimit ? "" : seconds_cell(job.time_limit);
     }},
    {"node-selector", false,
     [](std::string_view cell, TraceJob& job) {
       job.node_selector = read_selector_cell(from_cell_text(cell));
     },
     [](const TraceJob& job) { return selector_cell(job.node_selector); }},
    label_column<&Topology::required>("required-topology"),
    label_column<&Topology::preferred>("preferred-topology"),
    {"segment-size", false,
     [](std::string_view cell, TraceJob& job) {
       job.topology.segment_size = Symbol{std::to_string(read_number_cell(cell, 1, INT32_MAX))};
     },
     [](const TraceJob& job) {
       return as_cell_text(job.topology.segment_size.value_or(Symbol{}).view());
     }},
    {"tres", false, read_tres_cell, nullptr},
});

bool is_resource_column(std::string_view name) {
  return name == "cpu" || name == "memory" || name.find('/') != std::string_view::npos;
}

class JobReader {
 public:
  JobReader(std::span<const Symbol> known_resources, bool decimal_commas)
      : known_(known_resources), decimal_commas_(decimal_commas) {}

  void take(const CsvRow& row) { headings_.empty() ? read_headings(row) : read_job(row); }

  Trace finish() && {
    if (headings_.empty()) {
      throw DecodeError{"it is empty; its first line must name the columns"};
    }
    return std::move(trace_);
  }

 private:
  struct Heading {
    Symbol name;                        ///< empty for a column that a spreadsheet left blank
    const JobColumn* column = nullptr;  ///< null for a resource
  };

  [[nodiscard]] Heading read_heading(std::string_view cell) const {
    const std::string name = boost::algorithm::to_lower_copy(std::string{cell});
    const auto* column = std::ranges::find(kJobColumns, name, &JobColumn::name);
    if (column != kJobColumns.end()) {
      return {.name = Symbol{name}, .column = column};
    }
    if (!name.empty() && !is_resource_column(name)) {
      std::string choices;
      for (const JobColumn& known : kJobColumns) {
        choices.append(known.name).append(", ");
      }
      reject_cell(cell, "is not a column; the first line may name " + choices +
                            "cpu, memory, and resources with a /");
    }
    const auto known = std::ranges::find_if(
        known_, [&](const Symbol& resource) { return equal_in_any_case(resource.view(), name); });
    return {.name = known == known_.end() ? Symbol{name} : *known};
  }

  void read_headings(const CsvRow& row) {
    std::set<Symbol> seen;
    for (const std::string& cell : row) {
      const Heading& heading = headings_.emplace_back(read_heading(from_cell_text(cell)));
      if (!heading.name.empty() && !seen.insert(heading.name).second) {
        reject_cell(cell, "is the name of two columns");
      }
    }
    for (const JobColumn& column : kJobColumns) {
      if (column.required && !seen.contains(Symbol{column.name})) {
        throw DecodeError{"the column " + std::string{column.name} + " is missing"};
      }
    }
  }

  void read_cell(const Heading& heading, std::string_view cell, TraceJob& job) {
    if (cell.size() > kLongestCell) {
      reject_cell(cell, "is longer than " + std::to_string(kLongestCell) + " bytes");
    }
    if (heading.column == nullptr) {
      const std::optional<Quantity> quantity = parse_quantity(cell);
      if (!quantity || quantity->nanos < 0) {
        reject_cell(cell, "is not a quantity such as 4, 500m or 16Gi");
      }
      job.request.add(heading.name, to_amount(heading.name, *quantity, Rounding::Up));
      return;
    }
    heading.column->read(cell, job);
    if (heading.column->name == kSubmit) {
      const bool dated = parse_typed_time(cell).has_value();
      if (std::exchange(trace_.dated, dated) != dated && !trace_.jobs.empty()) {
        reject_cell(cell, "is not of the same kind as above; write all as dates, or none");
      }
    }
  }

  void read_job(const CsvRow& row) {
    TraceJob job{.ns = Symbol{kDefaultNamespace}};
    for (std::size_t place = 0; place < std::max(row.size(), headings_.size()); ++place) {
      const std::string_view cell = place < row.size() ? row[place] : std::string_view{};
      const Heading heading = place < headings_.size() ? headings_[place] : Heading{};
      if (!cell.empty() && heading.name.empty()) {
        reject_cell(cell, "is in a column that has no name");
      } else if (!cell.empty()) {
        within([&] { return heading.name.str(); },
               [&] {
                 const bool is_text = heading.column != nullptr && heading.column->is_text;
                 read_cell(heading, decimal_commas_ && !is_text ? with_decimal_point(cell) : cell,
                           job);
               });
      } else if (heading.column != nullptr && heading.column->required) {
        throw DecodeError{heading.name.str() + " is empty"};
      }
    }
    trace_.jobs.push_back(std::move(job));
  }

  std::span<const Symbol> known_;
  bool decimal_commas_;
  std::vector<Heading> headings_;
  Trace trace_;
};

/// The commonest, in name order.
std::vector<Symbol> resource_columns(const std::vector<TraceJob>& jobs) {
  std::map<Symbol, std::size_t> uses{{cpu_resource(), jobs.size()},
                                     {Symbol{"memory"}, jobs.size()}};
  for (const TraceJob& job : jobs) {
    for (const auto& entry : job.request) {
      if (is_resource_column(entry.name.view())) {
        ++uses[entry.name];
      }
    }
  }
  std::vector<Symbol> names;
  names.reserve(uses.size());
  for (const auto& [name, count] : uses) {
    names.push_back(name);
  }
  std::ranges::stable_sort(names, std::greater{}, [&](const Symbol& name) { return uses[name]; });
  names.resize(std::min(names.size(), kMostResourceColumns));
  std::ranges::sort(names);
  return names;
}

}  // namespace

Trace decode_jobs(std::string_view text, std::span<const Symbol> known_resources) {
  JobReader reader{known_resources, delimiter_of(text) != ','};
  read_csv(text, [&](const CsvRow& row) { reader.take(row); });
  return std::move(reader).finish();
}

std::string encode_jobs(std::vector<TraceJob> jobs) {
  std::ranges::stable_sort(jobs, {}, &TraceJob::submit);
  const std::vector<Symbol> resources = resource_columns(jobs);
  std::string text;
  const auto append = [&](const auto& column_cell, const auto& resource_cell) {
    CsvRow row;
    std::ranges::transform(kJobColumns | std::views::filter(&JobColumn::write),
                           std::back_inserter(row), column_cell);
    std::ranges::transform(resources, std::back_inserter(row), resource_cell);
    append_csv(text, row);
  };
  append([](const JobColumn& column) { return std::string{column.name}; },
         [](const Symbol& name) { return as_cell_text(name.view()); });
  for (const TraceJob& job : jobs) {
    append([&](const JobColumn& column) { return column.write(job); },
           [&](const Symbol& name) {
             return job.request[name] == 0 ? "" : format_amount(name, job.request[name]);
           });
  }
  return text;
}

}  // namespace muster::codec
