#include "api/usage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <cmath>

#include "muster/codec/usage_record.hpp"

namespace muster::views {
namespace {

constexpr auto kMusterUsageColumns = std::to_array<ViewColumn>({
    {"Name", "Its month, and a checksum of its queue, user and model."},
    {"Month", "In UTC. This month and the last are shown."},
    {"Queue", "The queue that was charged."},
    {"User", "Who made the jobs."},
    {"Model", "The model of the accelerators."},
    {"Device-Hours", "The hours of GPUs and other devices."},
    {"CPU-Hours", "The hours of cores."},
    {"Memory-Hours", "The hours of GiB.", true},
    {"Lost", "The accelerator-hours that evictions destroyed."},
});

std::string usage_name(const std::string& month, const UsageKey& key) {
  // CRC-64/ECMA-182. With 32 bits, two of a large namespace's rows would share a name now and then.
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693> sum;
  const std::string text =
      fmt::format("{}/{}/{}", key.queue.view(), key.model.view(), key.user.view());
  sum.process_bytes(text.data(), text.size());
  return fmt::format("{}-{:016x}", month, sum.checksum());
}

}  // namespace

std::vector<UsageView> usage_views(const StoredUsage& stored, std::string_view ns, Time now) {
  const Day first = first_of_month(first_of_month(day_of(now)) - std::chrono::days{1});
  std::map<Day, UsageRows> months;
  for_each_row(stored, first, [&](Day day, const UsageKey& key, const ResourceHours& hours) {
    // A row with no namespace sums those of several.
    if (!key.ns.empty() && (ns.empty() || key.ns.view() == ns)) {
      months[first_of_month(day)][key].add(hours);
    }
  });
  std::vector<UsageView> views;
  for (const auto& [day, rows] : months) {
    const std::string month = codec::format_month(day);
    for (const auto& [key, hours] : rows) {
      views.push_back({.name = usage_name(month, key), .month = month, .key = key, .hours = hours});
    }
  }
  std::ranges::sort(views, {},
                    [](const UsageView& view) { return std::tie(view.key.ns, view.name); });
  return views;
}

json::object view_status(const UsageView& usage, Time /*now*/) {
  const auto rounded = [](double hours) { return std::round(hours * 1e4) / 1e4; };
  json::object used;
  for (const auto& [resource, hours] : usage.hours.used) {
    used[resource.view()] = rounded(hours);
  }
  json::object status{{"month", usage.month}, {"user", usage.key.user.view()}};
  put(status, "queue", usage.key.queue.view());
  put(status, "model", usage.key.model.view());
  status["hours"] = std::move(used);
  status["lostHours"] = rounded(usage.hours.lost);
  return status;
}

std::span<const ViewColumn> usage_columns() { return kMusterUsageColumns; }

std::vector<std::string> view_cells(const UsageView& usage, Time /*now*/) {
  std::string devices;
  for (const auto& [resource, hours] : Figures{usage.hours.used.begin(), usage.hours.used.end()}) {
    if (is_extended(resource)) {
      devices += fmt::format("{}{}={:.2f}", devices.empty() ? "" : ",", resource.view(), hours);
    }
  }
  return {usage.name,
          usage.month,
          usage.key.queue.str(),
          usage.key.user.str(),
          usage.key.model.str(),
          std::move(devices),
          fmt::format("{:.2f}", usage.hours[cpu_resource()]),
          fmt::format("{:.2f}", usage.hours[Symbol{"memory"}]),
          fmt::format("{:.2f}", usage.hours.lost)};
}

}  // namespace muster::views
