#include "muster/codec/usage_record.hpp"

#include <doctest/doctest.h>

#include "muster/codec/timestamp.hpp"

namespace muster::codec {
namespace {

UsageRows rows_of_table(std::string_view table) {
  UsageRows rows;
  decode_hours(table).add_to(rows);
  return rows;
}

UsageKey key_of_user(std::string_view user) {
  return {.queue = Symbol{"q"}, .ns = Symbol{"ml"}, .user = Symbol{user}};
}

}  // namespace

// These two are as the first release wrote them, with one column that a later one might add.
TEST_CASE("a stored day is read by its headings") {
  const UsageRecord record = decode_record(R"({
    "metadata": {"name": "day-2027-01-15.org", "resourceVersion": "7",
                 "labels": {"muster.scheduler/record": "day"}},
    "spec": {"day": "2027-01-15", "topQueue": "org", "measuredUntil": "2027-01-16T00:00:00Z",
             "hours": "queue,namespace,user,later,model,lost,cpu,nvidia.com/gpu\nq,ml,ann,x,H100,2,,1.5e2\n"}})");
  CHECK(format_day(record.day) == "2027-01-15");
  CHECK(record.top_queue.view() == "org");
  CHECK(record.measured_until == midnight_after(record.day));
  const ResourceHours hours =
      rows_of_table(record.table).at({Symbol{"q"}, Symbol{"ml"}, Symbol{"ann"}, Symbol{"H100"}});
  CHECK(hours.lost == 2);
  CHECK(hours.used == std::vector{std::pair{Symbol{"nvidia.com/gpu"}, 150.0}});
}

TEST_CASE("a stored run is read by its headings, and written back the same") {
  const std::string line =
      "train,ml,q,ann,2027-01-15T08:00:00Z,2027-01-15T08:01:00Z,2027-01-15T09:01:00.250Z,true,4,"
      "cpu=500m memory=2Gi,-3,7200,a=b c=,rack,zone,2";
  const std::vector<EndedRun> runs = decode_runs(
      "name,namespace,queue,user,submit,start,end,evicted,pods,request,priority,time-limit,"
      "node-selector,required-topology,preferred-topology,segment-size,later\n" +
      line + ",x\n");
  REQUIRE(runs.size() == 1);
  CHECK(runs[0].evicted);
  CHECK(runs[0].job.duration == Duration{3'600'250});
  CHECK(runs[0].job.request[cpu_resource()] == 500);
  CHECK(encode_run(runs[0]) == line + "\n");
  CHECK(decode_runs(runs_record({}, 0).table + line) == runs);
}

TEST_CASE("any user's name comes back from a record as it was") {
  for (const std::string_view user :
       {"=1+1", "'=1", "a,b", "say \"hi\"", "two\nlines", "\r\n", " padded\t", "a|b;c", "Zoë"}) {
    CAPTURE(user);
    const UsageRows rows{{key_of_user(user), {.used = {{cpu_resource(), 1}}}}};
    CHECK(rows_of_table(encode_hours(rows, {})).contains(key_of_user(user)));
    const EndedRun run{.job = {.name = "j", .user = Symbol{user}}};
    CHECK(decode_runs(runs_record({}, 0).table + encode_run(run)) == std::vector{run});
  }
}

TEST_CASE("no job can spoil or swell its record") {
  const Symbol huge{std::string(600'000, '<')};
  const EndedRun run{.job = {.name = "j",
                             .user = Symbol{std::string{"a\0\xff", 3}},
                             .node_selector = {{.key = huge, .value = huge}},
                             .topology = {.required = huge}}};
  CHECK(stored_size(encode_run(run)) < 4'000);
  CHECK(decode_runs(runs_record({}, 0).table + encode_run(run)).size() == 1);
}

TEST_CASE("a day with too many rows sums the smallest, and loses no hour") {
  constexpr int kUsers = 30'000;
  UsageRows rows;
  for (int user = 1; user <= kUsers; ++user) {
    rows[key_of_user("somebody-with-a-long-name-" + std::to_string(user))].add(cpu_resource(),
                                                                               user);
  }
  UsageRecord record = day_record({}, Symbol{"org"});
  record.table = encode_hours(rows, record.top_queue);
  CHECK(stored_size(record) < kLargestRecord);
  const UsageRows kept = rows_of_table(record.table);
  CHECK(kept.contains(key_of_user("somebody-with-a-long-name-30000")));
  CHECK(kept.contains({.queue = Symbol{"org"}, .user = Symbol{"(others)"}}));
  double total = 0;
  for (const auto& [key, hours] : kept) {
    total += hours[cpu_resource()];
  }
  CHECK(total == doctest::Approx(kUsers * (kUsers + 1.0) / 2));
}

TEST_CASE("a queue with the longest name still has a record of its own") {
  const std::string name(253, 'q');
  CHECK(day_record({}, Symbol{name}).name.size() <= 253);
  CHECK(day_record({}, Symbol{name}).name != day_record({}, Symbol{name.substr(1) + "r"}).name);
}

TEST_CASE("a figure that is no number is refused") {
  for (const std::string cell : {"lots", "nan", "inf", "1e99", "1x"}) {
    CHECK_THROWS_AS(decode_hours("user,cpu\nann," + cell + "\n"), DecodeError);
  }
}

}  // namespace muster::codec
