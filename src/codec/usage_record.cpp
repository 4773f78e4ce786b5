// The envelope of a UsageRecord.
#include "muster/codec/usage_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>

#include "document.hpp"
#include "muster/codec/timestamp.hpp"
#include "read.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kRecordLabel = "muster.scheduler/record";
/// A Unix time, because a label selector can compare only whole numbers.
constexpr std::string_view kUntilLabel = "muster.scheduler/until";
constexpr auto kRecordTypes = std::to_array<std::string_view>({"day", "runs", "progress"});
constexpr std::size_t kLongestQueueInAName = 200;
/// The JSON of a record with no name and no table, and that of its managedFields.
constexpr std::size_t kRecordEnvelope = 440;
constexpr std::size_t kRecordManagedFields = 400;

std::string_view word_of(RecordType type) {
  return kRecordTypes.at(static_cast<std::size_t>(type));
}

std::string_view table_field_of(RecordType type) {
  return type == RecordType::Day ? "hours" : "runs";
}

std::int64_t seconds_up(Time time) {
  return std::chrono::ceil<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace

UsageRecord read_usage_record(const Field& object) {
  const Field metadata = object.required("metadata");
  const Field spec = object["spec"];
  const Field label = metadata["labels"][kRecordLabel];
  const auto* type = std::ranges::find(kRecordTypes, label.text());
  if (type == kRecordTypes.end()) {
    label.reject("is not a type of record");
  }
  UsageRecord record;
  record.type = static_cast<RecordType>(type - kRecordTypes.begin());
  record.name = metadata.required("name").str();
  record.version = metadata["resourceVersion"].str();
  record.managed = static_cast<bool>(metadata["managedFields"]);
  record.measured_until = spec["measuredUntil"].time().value_or(Time{});
  record.day = day_of(parse_typed_time(spec["day"].text()).value_or(Time{}));
  record.top_queue = spec["topQueue"].symbol();
  record.table = spec[table_field_of(record.type)].str();
  return record;
}

std::string format_day(Day day) {
  const std::string time = format_time(day);
  return time.substr(0, time.find('T'));
}

std::string format_month(Day day) {
  const std::string date = format_day(day);
  return date.substr(0, date.rfind('-'));
}

UsageRecord progress_record(Time until) { return {.name = "progress", .measured_until = until}; }

UsageRecord day_record(Day day, const Symbol& top_queue) {
  std::string name = "day-" + format_day(day);
  if (const std::string_view queue = top_queue.view(); queue.size() > kLongestQueueInAName) {
    boost::crc_32_type sum;
    sum.process_bytes(queue.data(), queue.size());
    name += fmt::format("-{:08x}", sum.checksum());
  } else if (!queue.empty()) {
    name.append(".").append(queue);
  }
  return {.type = RecordType::Day, .name = std::move(name), .day = day, .top_queue = top_queue};
}

std::string label_selector_of(const RecordFilter& filter) {
  const std::int64_t after =
      std::chrono::floor<std::chrono::seconds>(filter.after).time_since_epoch().count();
  std::string selector = fmt::format("{}={}", kRecordLabel, word_of(filter.type));
  if (after > 0) {
    selector += fmt::format(",{}>{}", kUntilLabel, after);
  }
  if (filter.until != kNever) {
    selector += fmt::format(",{}<{}", kUntilLabel, seconds_up(filter.until) + 1);
  }
  return selector;
}

std::string encode_record(const UsageRecord& record) {
  json::object metadata{{"name", record.name},
                        {"labels",
                         {{kRecordLabel, word_of(record.type)},
                          {kUntilLabel, std::to_string(seconds_up(record.measured_until))}}}};
  if (!record.version.empty()) {
    metadata["resourceVersion"] = record.version;
    // This takes them off. They would be half of a small record.
    metadata["managedFields"] = list_of(json::object{});
  }
  json::object spec = object_of("measuredUntil", format_time(record.measured_until));
  put(spec, "day", record.type == RecordType::Day ? format_day(record.day) : "");
  put(spec, "topQueue", record.top_queue.view());
  put(spec, table_field_of(record.type), record.table);
  return json_text(json::object{{"apiVersion", "muster.scheduler/v1alpha1"},
                                {"kind", "UsageRecord"},
                                {"metadata", std::move(metadata)},
                                {"spec", std::move(spec)}});
}

UsageRecord decode_record(std::string_view body) {
  return read_usage_record(Document{body}.root());
}

RecordPage decode_record_page(std::string_view body) {
  RecordPage page;
  const Document document{
      body,
      {.handling =
           [](KeyPath path) {
             return path.size() == 1 && path.front() == "items" ? Handling::Stream : Handling::Keep;
           },
       .on_item = [&](const Field& item) { page.records.push_back(read_usage_record(item)); }}};
  page.continue_token = document.root().required("metadata")["continue"].str();
  return page;
}

std::size_t stored_size(std::string_view text) {
  std::size_t size = 0;
  for (const char each : text) {
    // Go writes these as \u003c. 0xE2 begins the two line separators, which it escapes too.
    const auto byte = static_cast<unsigned char>(each);
    if (each == '\n' || each == '"' || each == '\\') {
      size += 2;
    } else if (byte < 0x20 || each == '<' || each == '>' || each == '&' || byte == 0xE2) {
      size += 6;
    } else {
      size += 1;
    }
  }
  return size;
}

std::size_t stored_size(const UsageRecord& record) {
  return kRecordEnvelope + (record.managed || record.version.empty() ? kRecordManagedFields : 0) +
         record.name.size() + record.top_queue.view().size() + stored_size(record.table);
}

}  // namespace muster::codec
