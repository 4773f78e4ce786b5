#include "muster/views/api.hpp"

#include <doctest/doctest.h>

#include <boost/json/parse.hpp>

#include "muster/codec/error.hpp"
#include "muster/codec/selectors.hpp"

namespace muster::views {
namespace {

using namespace codec;
using Listed = std::vector<std::string>;

JobView job_from(std::string_view job) {
  return {.ns = Symbol{job.substr(0, job.find('/'))}, .job = Symbol{job}, .pods = {.waiting = 1}};
}

Overview overview_of(std::initializer_list<std::string_view> jobs) {
  std::deque<JobView> views;
  for (const std::string_view job : jobs) {
    views.push_back(job_from(job));
  }
  return make_overview({.tally = {.jobs = std::move(views)}}, Time{});
}

boost::json::value view_list(const Overview& overview, const ViewQuery& query) {
  VisibleNamespaces visible{true};
  check_query(query);
  return boost::json::parse(*encode_view(overview, query, nullptr, visible));
}

Listed names_in(const boost::json::value& list) {
  Listed names;
  for (const boost::json::value& item : list.at("items").as_array()) {
    names.emplace_back(item.at("metadata").at("name").as_string());
  }
  return names;
}

TEST_CASE("a job has its own name where that is unique, and always one that a URL can hold") {
  const Overview overview = overview_of(
      {"a/Job/x", "a/Pod/x", "a/Pod/x.job", "b/Pod/x", "c/PodGroup/50%/ a", "d/Job/.."});
  CHECK(names_in(view_list(overview, {})) ==
        Listed{"x", "x.job", "x.pod", "x", "50...a", "unnamed"});
  CHECK(overview.find_job("a", "x.pod")->job.view() == "a/Pod/x");
  CHECK(overview.find_job("b", "x.pod")->job.view() == "b/Pod/x");
  CHECK(overview.find_job("b", "x.job") == nullptr);
}

TEST_CASE("a list goes on after its last item, even if that has gone") {
  const auto first = view_list(overview_of({"a/Pod/p", "a/Pod/q", "a-b/Pod/c"}), {.limit = 2});
  CHECK(names_in(first) == Listed{"p", "q"});
  CHECK(first.at("metadata").at("remainingItemCount") == 1);
  const std::string token{first.at("metadata").at("continue").as_string()};
  const auto rest =
      view_list(overview_of({"a/Pod/p", "a-b/Pod/c"}), {.limit = 2, .continue_token = token});
  CHECK(names_in(rest) == Listed{"c"});
  CHECK(rest.at("metadata").as_object().empty());
  CHECK_THROWS_AS(check_query({.continue_token = "e30="}), DecodeError);
  CHECK_THROWS_AS(check_query({.continue_token = token, .in_line_order = true}), DecodeError);
}

TEST_CASE("a job's state is that of its most active pod") {
  const auto state = [](PodCounts pods, bool evicted = false) {
    return name_of(state_of(JobView{.evicted = evicted, .pods = pods}));
  };
  CHECK(state({.waiting = 1, .starting = 1, .running = 1}) == "Running");
  CHECK(state({.waiting = 1, .starting = 1}) == "Starting");
  CHECK(state({.waiting = 1, .terminating = 1}, true) == "Waiting");
  CHECK(state({.terminating = 1}, true) == "Evicted");
  CHECK(state({.terminating = 1}) == "Terminating");
  CHECK(state({.succeeded = 1, .failed = 1}, true) == "Evicted");
  CHECK(state({.succeeded = 1, .failed = 1}) == "Ended");
  CHECK(state({}) == "Waiting");
}

TEST_CASE("queues in a cycle are listed once each") {
  std::vector<QueueView> queues{{.name = Symbol{"a"}, .spec = {.parent = Symbol{"b"}}},
                                {.name = Symbol{"b"}, .spec = {.parent = Symbol{"a"}}},
                                {.name = Symbol{"c"}, .spec = {.parent = Symbol{"gone"}}}};
  const Overview overview = make_overview({.queues = std::move(queues)}, Time{});
  CHECK(names_in(view_list(overview, {.resource = ViewResource::Queues})) == Listed{"b", "a", "c"});
}

TEST_CASE("label selectors mean what they do in Kubernetes") {
  const Labels labels{{.key = Symbol{"a/b"}, .value = Symbol{"x"}},
                      {.key = Symbol{"empty"}},
                      {.key = Symbol{"n"}, .value = Symbol{"5"}}};
  for (const char* text : {"", "a/b=x", " a/b == x , n ", "a/b in (y,x)", "a/b notin (y)", "no!=x",
                           "!no", "empty=", "n>4,n<6"}) {
    CHECK_MESSAGE(matches(parse_label_selector(text), labels), text);
  }
  for (const char* text : {"a/b!=x", "no", "!n", "no=", "a/b in (y)", "n>5", "n,no"}) {
    CHECK_MESSAGE(!matches(parse_label_selector(text), labels), text);
  }
  std::string long_one = "a";
  for (int i = 0; i < 32; ++i) {
    long_one += ",a";
  }
  for (const char* text : {"=x", "a b", "a in x", "a in (x", "a,", "a=x y", long_one.c_str()}) {
    CHECK_THROWS_AS(parse_label_selector(text), DecodeError);
  }
}

TEST_CASE("a field selector takes escapes, and only the fields that a resource has") {
  const Overview overview = overview_of({"a/Pod/p,q", "a/Pod/r"});
  CHECK(names_in(view_list(overview, {.fields = parse_field_selector(R"(metadata.name=p\,q)")})) ==
        Listed{"p,q"});
  CHECK(names_in(view_list(overview, {.fields = parse_field_selector("status.state!=Waiting")}))
            .empty());
  CHECK_THROWS_AS(check_query({.resource = ViewResource::Nodes,
                               .fields = parse_field_selector("status.state=Running")}),
                  DecodeError);
  CHECK_THROWS_AS(parse_field_selector("metadata.name"), DecodeError);
}

}  // namespace
}  // namespace muster::views
