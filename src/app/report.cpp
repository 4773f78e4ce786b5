#include "report.hpp"

#include <fmt/format.h>

#include "muster/kube/log.hpp"
#include "muster/kube/record_store.hpp"

namespace muster::app {
namespace {

void say_why_empty(kube::RecordStore& store) {
  bool recorded = false;
  store.list({.type = codec::RecordType::Progress},
             [&](const codec::UsageRecord& /*record*/) { recorded = true; });
  fmt::print(stderr, "muster: {}\n",
             recorded ? "no use is recorded for these days"
                      : "Muster has never recorded usage here; it must run, and its role must let "
                        "it list, create and update usagerecords");
}

/// False if some record was spoiled.
bool add_records(kube::RecordStore& store, const ReportCommand& command,
                 views::UsageReport& report) {
  bool whole = true;
  const auto add = [&](const codec::UsageRecord& record) {
    try {
      report.add(record);
    } catch (const codec::DecodeError& error) {
      log::error("leaving out the UsageRecord {}: {}", record.name, error.what());
      whole = false;
    }
  };
  try {
    store.list({.type = codec::RecordType::Day,
                .after = command.from.value_or(Day{}),
                .until = command.to ? midnight_after(*command.to) : kNever},
               add);
  } catch (const kube::RecordError& error) {
    if (error.cause() != kube::RecordError::Cause::Forbidden) {
      throw;
    }
    throw std::runtime_error{
        fmt::format("{}; for your own namespace, use kubectl get musterusages", error.what())};
  }
  return whole;
}

}  // namespace

bool run_report(const ReportCommand& command, kube::Access access) {
  kube::ApiServer server{std::move(access)};
  kube::ApiRecordStore store{server, {}};
  views::UsageReport report{command.by};
  const bool whole = add_records(store, command, report);
  if (report.empty() && whole) {
    say_why_empty(store);
  }
  const std::string text = report.encode(command.format);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot write the report"};
  }
  return whole;
}

}  // namespace muster::app
