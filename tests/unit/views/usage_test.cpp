#include <doctest/doctest.h>

#include "muster/views/api.hpp"
#include "muster/views/usage_report.hpp"

namespace muster::views {
namespace {

constexpr Day kLastOfJanuary = std::chrono::year{2027} / 1 / 31;
constexpr std::string_view kUsageHeadings = "queue,namespace,user,model,lost,cpu,nvidia.com/gpu\n";

std::string report_of(std::vector<UsageColumn> by, ReportFormat format,
                      const std::vector<std::string>& days) {
  UsageReport report{std::move(by)};
  Day day = kLastOfJanuary;
  for (const std::string& rows : days) {
    codec::UsageRecord record = codec::day_record(day, Symbol{"org"});
    record.table = std::string{kUsageHeadings} + rows;
    record.measured_until = day += std::chrono::days{1};
    report.add(record);
  }
  return report.encode(format);
}

}  // namespace

TEST_CASE("a report sums over days, and over the columns that are not asked for") {
  using enum UsageColumn;
  const std::vector<std::string> days{"q,ml,ann,H100,1,10,4\nr,ml,bob,,,5,\n",
                                      "r,cv,ann,A100,,1,2\n"};
  CHECK(report_of({User}, ReportFormat::Text, days) ==
        "Hours from 2027-01-31 until 2027-02-02T00:00:00Z\n"
        "USER     NVIDIA.COM/GPU  CPU    MEMORY-GIB  LOST\n"
        "ann      6.00            11.00  0.00        1.00\n"
        "bob      0.00            5.00   0.00        0.00\n"
        "(total)  6.00            16.00  0.00        1.00\n");
  CHECK(report_of({Month, TopQueue}, ReportFormat::Csv, days) ==
        "month,top-queue,nvidia.com/gpu,cpu,memory,lost\n"
        "2027-01,org,4.000000,15.000000,0.000000,1.000000\n"
        "2027-02,org,2.000000,1.000000,0.000000,0.000000\n");
  CHECK(report_of({Queue, Model}, ReportFormat::Json, days)
            .find(R"({"queue":"r","model":"A100","hours":{"nvidia.com/gpu":2)") !=
        std::string::npos);
}

TEST_CASE("a user's name stays text in a CSV and in a terminal") {
  const std::vector<std::string> days{"q,ml,\"=cmd|x,\"\"y\"\"\n\x1b[2J\",,,1,\n"};
  CHECK(report_of({UsageColumn::User}, ReportFormat::Csv, days) ==
        "user,cpu,memory,lost\n\"'=cmd|x,\"\"y\"\"\n\x1b[2J\",1.000000,0.000000,0.000000\n");
  CHECK(report_of({UsageColumn::User}, ReportFormat::Text, days).find(R"(=cmd|x,"y"\x0a\x1b[2J)") !=
        std::string::npos);
}

TEST_CASE("musterusages has one namespace's use of this month and the last") {
  StoredUsage stored;
  const auto store = [&](int days_later, const std::string& rows) {
    stored[kLastOfJanuary + std::chrono::days{days_later}] =
        std::make_shared<const UsageTable>(codec::decode_hours(std::string{kUsageHeadings} + rows));
  };
  store(-31, "q,ml,ancient,,,1,\n");
  store(-1, "q,ml,ann,H100,1,1,2\nq,rival,secret,,,1,\nq,,(others),,,1,\n");
  store(0, "q,ml,ann,H100,,1,3\n");
  store(1, "q,ml,bob,,,7,\n");
  const Time now = kLastOfJanuary + std::chrono::days{2};
  ViewQuery query{.resource = ViewResource::Usage, .ns = "ml", .table = RowObject::None};
  const std::string table = encode_usage_view(stored, query, now).value();
  const auto has = [&](std::string_view text) { return table.find(text) != std::string::npos; };
  CHECK(has(R"("2027-01","q","ann","H100","nvidia.com/gpu=5.00","2.00","0.00","1.00")"));
  CHECK(has(R"("2027-02","q","bob","-","-","7.00")"));
  CHECK(!(has("ancient") || has("secret") || has("rival") || has("others")));

  query.name = table.substr(table.find("2027-02-"), 24);
  CHECK(encode_usage_view(stored, query, now).has_value());
  query.ns = "rival";
  CHECK(!encode_usage_view(stored, query, now).has_value());
}

}  // namespace muster::views
