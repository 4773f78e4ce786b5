#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/usage_record.hpp"

// What `muster report` prints.
namespace muster::views {

enum class UsageColumn : std::uint8_t { Queue, Namespace, User, Model, TopQueue, Day, Month };

/// In the order of `UsageColumn`.
inline constexpr auto kUsageColumnNames = std::to_array<std::string_view>(
    {"queue", "namespace", "user", "model", "top-queue", "day", "month"});

enum class ReportFormat : std::uint8_t { Text, Csv, Json };

/// Sums the records of days, with a row for each set of values in the chosen columns.
class UsageReport {
 public:
  explicit UsageReport(std::vector<UsageColumn> by) : by_(std::move(by)) {}

  /// Throws `DecodeError` for a spoiled table, and adds none of it.
  void add(const codec::UsageRecord& record);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] std::string encode(ReportFormat format) const;

 private:
  /// The values of the columns that a whole record shares: its top queue, and its day or month.
  using Part = std::pair<Symbol, Day>;
  struct Sums;

  [[nodiscard]] bool has(UsageColumn column) const;
  [[nodiscard]] Sums sums() const;
  [[nodiscard]] std::string as_text(const Sums& sums) const;
  [[nodiscard]] std::string as_csv(const Sums& sums) const;
  [[nodiscard]] std::string as_json(const Sums& sums) const;

  std::vector<UsageColumn> by_;
  std::map<Part, UsageRows> parts_;
  std::optional<Day> first_day_;
  Time measured_until_;
};

}  // namespace muster::views
