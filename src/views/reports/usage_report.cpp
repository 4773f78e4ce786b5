#include "muster/views/usage_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>
#include <set>

#include "codec/csv.hpp"
#include "json.hpp"
#include "muster/codec/timestamp.hpp"
#include "table.hpp"

namespace muster::views {
namespace {

std::string name_of(UsageColumn column) {
  return std::string{kUsageColumnNames.at(static_cast<std::size_t>(column))};
}

std::string usage_cell(UsageColumn column, const Symbol& top, Day day, const UsageKey& key) {
  switch (column) {
    case UsageColumn::Queue:
      return key.queue.str();
    case UsageColumn::Namespace:
      return key.ns.str();
    case UsageColumn::User:
      return key.user.str();
    case UsageColumn::Model:
      return key.model.str();
    case UsageColumn::TopQueue:
      return top.str();
    case UsageColumn::Day:
      return codec::format_day(day);
    case UsageColumn::Month:
      break;
  }
  return codec::format_month(day);
}

/// Six decimals keep a run of a few seconds exact to a thousandth.
double rounded_hours(double hours) { return std::round(hours * 1e6) / 1e6; }

}  // namespace

struct UsageReport::Sums {
  std::map<std::vector<std::string>, ResourceHours> rows;
  std::vector<Symbol> resources;  ///< devices first
  ResourceHours total;
};

bool UsageReport::has(UsageColumn column) const { return std::ranges::count(by_, column) > 0; }

void UsageReport::add(const codec::UsageRecord& record) {
  const UsageTable table = codec::decode_hours(record.table);
  const bool by_month = has(UsageColumn::Month) && !has(UsageColumn::Day);
  const Day day = has(UsageColumn::Day) ? record.day : Day{};
  UsageRows& rows = parts_[{has(UsageColumn::TopQueue) ? record.top_queue : Symbol{},
                            by_month ? first_of_month(record.day) : day}];
  const auto kept = [&](UsageColumn column, const Symbol& value) {
    return has(column) ? value : Symbol{};
  };
  for (std::size_t row = 0; row < table.keys().size(); ++row) {
    const UsageKey& key = table.keys()[row];
    table.add_row_to(rows[{.queue = kept(UsageColumn::Queue, key.queue),
                           .ns = kept(UsageColumn::Namespace, key.ns),
                           .user = kept(UsageColumn::User, key.user),
                           .model = kept(UsageColumn::Model, key.model)}],
                     row);
  }
  first_day_ = std::min(first_day_.value_or(record.day), record.day);
  measured_until_ = std::max(measured_until_, record.measured_until);
}

UsageReport::Sums UsageReport::sums() const {
  Sums sums;
  for (const auto& [part, rows] : parts_) {
    for (const auto& [key, hours] : rows) {
      std::vector<std::string> names;
      names.reserve(by_.size());
      for (const UsageColumn column : by_) {
        names.push_back(usage_cell(column, part.first, part.second, key));
      }
      sums.rows[std::move(names)].add(hours);
      sums.total.add(hours);
    }
  }
  std::set<std::pair<bool, Symbol>> resources{{true, cpu_resource()}, {true, Symbol{"memory"}}};
  for (const auto& entry : sums.total.used) {
    resources.emplace(!is_extended(entry.first), entry.first);
  }
  for (const auto& entry : resources) {
    sums.resources.push_back(entry.second);
  }
  return sums;
}

std::string UsageReport::as_text(const Sums& sums) const {
  std::vector<std::string> headings;
  headings.reserve(by_.size() + sums.resources.size() + 1);
  for (const UsageColumn column : by_) {
    headings.push_back(boost::to_upper_copy(name_of(column)));
  }
  for (const Symbol& resource : sums.resources) {
    headings.push_back(resource.view() == "memory" ? "MEMORY-GIB"
                                                   : boost::to_upper_copy(resource.str()));
  }
  headings.emplace_back("LOST");
  Table table{std::move(headings)};
  const auto add_row = [&](std::vector<std::string> cells, const ResourceHours& hours) {
    for (const Symbol& resource : sums.resources) {
      cells.push_back(fmt::format("{:.2f}", hours[resource]));
    }
    cells.push_back(fmt::format("{:.2f}", hours.lost));
    table.add(std::move(cells));
  };
  for (const auto& [names, hours] : sums.rows) {
    add_row(names, hours);
  }
  std::vector<std::string> total(by_.size());
  total.front() = "(total)";
  add_row(std::move(total), sums.total);
  return fmt::format("Hours from {} until {}\n{}", codec::format_day(*first_day_),
                     codec::format_time(std::chrono::floor<std::chrono::seconds>(measured_until_)),
                     table.str());
}

std::string UsageReport::as_csv(const Sums& sums) const {
  std::string text;
  codec::CsvRow cells;
  std::ranges::transform(by_, std::back_inserter(cells),
                         [](UsageColumn column) { return name_of(column); });
  for (const Symbol& resource : sums.resources) {
    cells.push_back(codec::as_cell_text(resource.view()));
  }
  cells.emplace_back("lost");
  codec::append_csv(text, cells);
  for (const auto& [names, hours] : sums.rows) {
    cells.clear();
    std::ranges::transform(names, std::back_inserter(cells), codec::as_cell_text);
    for (const Symbol& resource : sums.resources) {
      cells.push_back(fmt::format("{:.6f}", hours[resource]));
    }
    cells.push_back(fmt::format("{:.6f}", hours.lost));
    codec::append_csv(text, cells);
  }
  return text;
}

std::string UsageReport::as_json(const Sums& sums) const {
  json::object report;
  if (first_day_) {
    report["firstDay"] = codec::format_day(*first_day_);
    report["measuredUntil"] = codec::format_time(measured_until_);
  }
  report["rows"] = write_each(sums.rows, [&](const auto& entry) {
    json::object row;
    for (std::size_t i = 0; i < by_.size(); ++i) {
      row[by_[i] == UsageColumn::TopQueue ? "topQueue" : name_of(by_[i])] = entry.first[i];
    }
    json::object used;
    for (const Symbol& resource : sums.resources) {
      used[resource.view()] = rounded_hours(entry.second[resource]);
    }
    row["hours"] = std::move(used);
    row["lostHours"] = rounded_hours(entry.second.lost);
    return row;
  });
  return json_text(report) + "\n";
}

std::string UsageReport::encode(ReportFormat format) const {
  if (format == ReportFormat::Text) {
    return empty() ? "" : as_text(sums());
  }
  return format == ReportFormat::Csv ? as_csv(sums()) : as_json(sums());
}

}  // namespace muster::views
