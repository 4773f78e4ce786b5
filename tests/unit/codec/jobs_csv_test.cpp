#include "muster/codec/trace.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

using namespace std::chrono_literals;

std::vector<TraceJob> jobs_in(std::string_view text) { return codec::decode_jobs(text).jobs; }

std::string jobs_error(std::string_view text) {
  return error_of([&] { codec::decode_jobs(text); });
}

TraceJob job_with_every_column() {
  return {.name = "train",
          .ns = Symbol{"ml"},
          .queue = Symbol{"research"},
          .submit = Time{90s},
          .duration = 1h + 30min,
          .pods = 4,
          .priority = -5,
          .request = {{.name = cpu_resource(), .amount = 500},
                      {.name = Symbol{"memory"}, .amount = 2048},
                      {.name = Symbol{"nvidia.com/gpu"}, .amount = 8 * kDevice}},
          .node_selector = {{.key = Symbol{"model"}, .value = Symbol{"H100"}},
                            {.key = Symbol{"zone"}, .value = Symbol{"a"}}}};
}

}  // namespace

TEST_CASE("jobs.csv: each column is read") {
  CHECK(jobs_in("name,submit,duration,pods,namespace,queue,priority,node-selector,cpu,memory,"
                "nvidia.com/gpu\n"
                "train,90,1h30m,4,ml,research,-5,zone=a model=H100,500m,2Ki,8\n") ==
        std::vector{job_with_every_column()});
}

TEST_CASE("jobs.csv: the time limit and the topology are read, and written") {
  const std::vector<TraceJob> jobs = jobs_in(
      "name,submit,duration,time-limit,required-topology,preferred-topology,segment-size\n"
      "a,0,60,90m,zone,rack,4\n");
  CHECK(jobs.at(0).time_limit == 90min);
  CHECK(jobs.at(0).topology == Topology{.required = Symbol{"zone"},
                                        .preferred = Symbol{"rack"},
                                        .segment_size = Symbol{"4"}});
  CHECK(jobs_in(codec::encode_jobs(jobs)) == jobs);
}

TEST_CASE("jobs.csv: an empty or missing cell has its default") {
  const TraceJob plain{
      .name = "a", .ns = Symbol{"default"}, .submit = Time{1500ms}, .duration = 2s};
  CHECK(jobs_in("name,submit,duration,pods,namespace,cpu\na,1.5,2,,,\na,1.5,2\n") ==
        std::vector{plain, plain});
}

TEST_CASE("jobs.csv: a file as a spreadsheet saves it reads as the clean one does") {
  const std::vector<TraceJob> clean = jobs_in("name,submit,duration,cpu\na,0,60,1\nb,5,90,2\n");
  REQUIRE(clean.size() == 2);
  for (const std::string_view saved : {
           "name,submit,duration,cpu\r\na,0,60,1\r\nb,5,90,2\r\n",
           "name,submit,duration,cpu\ra,0,60,1\rb,5,90,2",
           "\xEF\xBB\xBFname,submit,duration,cpu\na,0,60,1\nb,5,90,2\n",
           "\n,,,\nname,submit,duration,cpu\na,0,60,1\n,,,\n\nb,5,90,2\n,,,\n",
           "Name,SUBMIT,Duration,CPU\na,0,60,1\nb,5,90,2\n",
           "\"name\";submit;duration;cpu\na;0;60,0;1\nb;5;1,5m;2,00\n",
           "name\tsubmit\tduration\tpods\tcpu\na\t0\t00:01:00\t\t1\nb\t5\t0-00:01:30\t1.0\t2\n",
           "name,submit,duration,cpu,,\na,0,60,1,,\nb,5,90,2,,\n",
           "cpu, duration, submit, name\n1, 60, 0, a\n\"2\",\"90\",\"5\",\"b\"\n",
       }) {
    CAPTURE(saved);
    CHECK(jobs_in(saved) == clean);
  }
}

TEST_CASE("jobs.csv: what sacct prints reads as the same jobs written by hand") {
  CHECK(jobs_in("name|submit|duration|time-limit|queue|tres\n"
                "71|2026-01-31T09:00:00|1-12:00:00|UNLIMITED|ml|"
                "billing=9,cpu=16,gres/gpu:a100=4,gres/gpu=4,mem=62.50G,node=2\n"
                "72_1|2026-01-31 10:30|01:30:00|2-00|ml|cpu=1,mem=500M,node=1\n") ==
        jobs_in("name,submit,duration,time-limit,queue,pods,cpu,memory,nvidia.com/gpu\n"
                "71,2026-01-31T09:00:00Z,36h,,ml,2,8,31.25Gi,2\n"
                "72_1,2026-01-31 11:30:00 +01:00,90m,2d,ml,1,1,500Mi,\n"));
}

TEST_CASE("jobs.csv: a resource's heading takes the letter case that the nodes use") {
  const std::vector known{Symbol{"example.com/FPGA"}};
  const Trace trace = codec::decode_jobs("name,submit,duration,Example.com/fpga\na,0,1,2", known);
  CHECK(trace.jobs.at(0).request[known[0]] == 2 * kDevice);
}

TEST_CASE("jobs.csv: an error names the line and the cause") {
  struct Row {
    std::string text;
    std::string_view line;
    std::string_view cause;
  };
  const std::string head = "name,submit,duration,pods,node-selector,cpu\n";
  for (const Row& row : std::vector<Row>{
           {"name;submit;duration\na;0;1,500\n", "line 2", "decimals or thousands"},
           {"name;submit;duration\na;33.131;1\n", "line 2", "decimals or thousands"},

           {head + "a,0,01:30\n", "line 2", "hours and minutes, or minutes and seconds"},
           {head + "a,0,01:75:00\n", "line 2", "is not a time"},
           {head + "a,0,1,1.5\n", "line 2", "is not a whole number"},
           {head + "a,2026-02-30 09:00,1\n", "line 2", "is not a date"},
           {"name,submit,duration,gpus\n", "line 1", "\"gpus\" is not a column"},
           {"name,submit\n", "line 1", "duration is missing"},
           {"name,submit,duration,Name\n", "line 1", "two columns"},
           {head + "a,0,1\r\n\r\n,,\r\nb,0,soon\r\n", "line 5", "duration: \"soon\" is not a time"},
           {head + "\"two\nlines\",0,1\nb,0,\n", "line 4", "duration is empty"},
           {"name,submit,duration,namespace\na,0,1,Ml\n", "line 2", "\"Ml\" is not a namespace"},
           {head + "a,-1,1\n", "line 2", "submit"},
           {head + "a,0,\"1,5\"\n", "line 2", "\"1,5\" is not a time"},
           {head + "a,01/02/2026 09:00,1\n", "line 2", "with the year first"},
           {head + "a,2026-01-02T09:00:00Z,1\nb,5,1\n", "line 3", "all as dates, or none"},
           {head + "a,0,1,0\n", "line 2", "pods: \"0\" is not a whole number"},
           {head + "a,0,1,1,zone!=a\n", "line 2", "is not a selector"},
           {head + "a,0,1,1,,-2\n", "line 2", "cpu: \"-2\" is not a quantity"},
           {head + "a,0,1,1,,1,extra\n", "line 2", "column that has no name"},
           {head + "\"a,0,1\nb,0,1\n", "line 2", "quotation mark"},
           {head + "caf\xE9,0,1\n", "line 2", "UTF-8"},
           {"\n", "", "it is empty"},
       }) {
    const std::string error = jobs_error(row.text);
    CAPTURE(error);
    CHECK(error.starts_with(row.line));
    CHECK(error.find(row.cause) != std::string::npos);
  }
}

TEST_CASE("jobs.csv: what is written reads back, in the order of submission") {
  const TraceJob first = job_with_every_column();
  const TraceJob second{
      .name = "a \"quoted\", name", .ns = Symbol{"x"}, .submit = Time{2h}, .duration = 1250ms};
  const Trace trace = codec::decode_jobs(codec::encode_jobs({second, first}));
  CHECK(trace.dated);
  CHECK(trace.jobs == std::vector{first, second});
}

TEST_CASE("a name that looks like a formula stays text in jobs.csv") {
  for (const std::string name : {"=1+1", "+1", "-x", "@SUM(A1)", "'quoted"}) {
    CAPTURE(name);
    const Trace trace{.jobs = {{.name = name, .ns = Symbol{"x"}}}};
    const std::string jobs = codec::encode_jobs(trace.jobs);
    CHECK(jobs.find("\n'" + name + ",") != std::string::npos);
    CHECK(jobs_in(jobs) == trace.jobs);
  }
}

}  // namespace muster::testing
