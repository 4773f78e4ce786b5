#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/error.hpp"
#include "muster/model/usage.hpp"

// UsageRecords. Every later release must read what this one writes, so a reader goes by a table's
// headings, and passes over the columns that it does not know.
//
// A table is one CSV text and not a list of objects. That is a third of the size, and the API
// server has no need to take it apart.
namespace muster::codec {

enum class RecordType : std::uint8_t {
  Day,       ///< the hours of one top queue on one day
  Runs,      ///< runs that ended one after another
  Progress,  ///< the time up to which all of the above are written
};

inline constexpr std::size_t kLargestRecord = std::size_t{512} << 10;

struct UsageRecord {
  RecordType type = RecordType::Progress;
  std::string name;
  std::string version;   ///< empty until it is stored
  bool managed = false;  ///< it has managedFields, which an update takes off for good
  Day day;
  Symbol top_queue;
  Time measured_until;
  std::string table;
};

/// The records of a type that are measured until a time in (after, until], to the second.
struct RecordFilter {
  RecordType type = RecordType::Progress;
  Time after;
  Time until = kNever;
};

struct RecordPage {
  std::vector<UsageRecord> records;
  std::string continue_token;  ///< empty on the last page
};

/// `2026-01-31`
std::string format_day(Day day);
/// `2026-01`
std::string format_month(Day day);

UsageRecord progress_record(Time until);
UsageRecord day_record(Day day, const Symbol& top_queue);
/// It has only its headings. Names sort by `opened`, and then by `number`.
UsageRecord runs_record(Time opened, std::size_t number);

std::string label_selector_of(const RecordFilter& filter);
std::string encode_record(const UsageRecord& record);
/// The answer to a write.
UsageRecord decode_record(std::string_view body);
RecordPage decode_record_page(std::string_view body);
/// No less than the size of its JSON in the API server.
std::size_t stored_size(const UsageRecord& record);
/// The same for some more of its table.
std::size_t stored_size(std::string_view text);

/// If the record would pass `kLargestRecord`, the smallest rows are summed as the user `(others)`.
std::string encode_hours(const UsageRows& rows, const Symbol& top_queue);
UsageTable decode_hours(std::string_view table);

/// Whether `encode_run` gives lines for this table's headings.
bool takes_runs(std::string_view table);
/// One line, which is short whatever the job says.
std::string encode_run(const EndedRun& run);
std::vector<EndedRun> decode_runs(std::string_view table);

}  // namespace muster::codec
