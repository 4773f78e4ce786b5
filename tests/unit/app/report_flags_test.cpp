#include <doctest/doctest.h>

#include "muster/app/command_line.hpp"
#include "muster/app/flag_values.hpp"
#include "muster/kube/config_error.hpp"

namespace muster::app {
namespace {

std::string days_in(std::string_view text) {
  const auto [first, last] = parse_days(text, std::chrono::year{2028} / 3 / 1);
  return codec::format_day(first) + (first == last ? "" : " to " + codec::format_day(last));
}

}  // namespace

TEST_CASE("a date is read as people type it") {
  for (const std::string_view text :
       {"2026-01-05", "2026-1-5", "2026/01/05", "2026.01.05", "20260105", " 2026-01-05 ",
        "5 Jan 2026", "05-JAN-2026", "January 5, 2026", "2026 Jan 5"}) {
    CAPTURE(text);
    CHECK(days_in(text) == "2026-01-05");
  }
  CHECK(days_in("2026-11") == "2026-11-01 to 2026-11-30");
  CHECK(days_in("Feb 2026") == "2026-02-01 to 2026-02-28");
  CHECK(days_in("May 2026") == "2026-05-01 to 2026-05-31");
  CHECK(days_in("2026") == "2026-01-01 to 2026-12-31");
  CHECK(days_in("Today") == "2028-03-01");
  CHECK(days_in("yesterday") == "2028-02-29");
  CHECK(days_in("last month") == "2028-02-01 to 2028-02-29");
  CHECK(days_in("this-month") == "2028-03-01 to 2028-03-31");
}

TEST_CASE("a date that is unclear or unreal is refused with an example") {
  for (const std::string_view text :
       {"", "01/02/2026", "31.01.2026", "26-01-31", "2026-02-30", "2026-13", "202611", "5 Jan",
        "5 Jan 26", "2026-01-05 09:00", "1767225600", "7d", "soon"}) {
    CAPTURE(text);
    CHECK_THROWS_WITH_AS(days_in(text), doctest::Contains("2026-01-31"), std::invalid_argument);
  }
}

TEST_CASE("a report's flags give whole months, and each column once") {
  const auto report = std::get<ReportCommand>(parse_command_line(
      {"report", "--from", "2026-01", "--to", "2026-02", "--by", "User, model", "--by", "user"}));
  CHECK(codec::format_day(report.from.value()) == "2026-01-01");
  CHECK(codec::format_day(report.to.value()) == "2026-02-28");
  CHECK(report.by == std::vector{views::UsageColumn::User, views::UsageColumn::Model});
  CHECK_THROWS_WITH_AS(parse_command_line({"report", "--from=2026-02-01", "--to=2026-01-31"}),
                       "--from 2026-02-01 is after --to 2026-01-31", kube::ConfigError);
  CHECK_THROWS_WITH_AS(parse_command_line({"report", "--by=team"}),
                       doctest::Contains("queue, namespace"), kube::ConfigError);
}

}  // namespace muster::app
