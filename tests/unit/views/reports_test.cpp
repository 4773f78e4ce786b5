#include "muster/views/reports.hpp"

#include "unit/codec/support.hpp"

namespace muster::testing {
namespace {

using namespace views;
using namespace std::chrono_literals;

Resources cpus(Amount count) { return {{cpu_resource(), count * 1000}}; }

QueueView queue(const char* name, const char* parent) {
  return {.name = Symbol{name}, .spec = {.parent = Symbol{parent}}};
}

WaitView quota_wait() {
  return {.refusal = {.rule = Rule::Quota,
                      .queue = Symbol{"q"},
                      .resource = cpu_resource(),
                      .request = 500,
                      .limit = 4000,
                      .used = 4000},
          .place = 2,
          .waited = 75s};
}

/// The start of each row, up to the gap after its first cell.
std::vector<std::string> first_column(std::string_view table) {
  std::vector<std::string> cells;
  for (; !table.empty(); table.remove_prefix(table.find('\n') + 1)) {
    cells.emplace_back(table.substr(0, table.find("  ", table.find_first_not_of(' '))));
  }
  return cells;
}

TEST_CASE("nodes are sorted by name, with quantities as strings") {
  const NodeView busy{.name = Symbol{"a"},
                      .schedulable = false,
                      .outage = "cordoned",
                      .allocatable = cpus(8) + Resources{{pods_resource(), 110}},
                      .used = cpus(3),
                      .reserved = cpus(1),
                      .free = cpus(4),
                      .jobs = 1,
                      .pods = 2};
  const std::vector<NodeView> nodes{{.name = Symbol{"b"}}, busy};
  CHECK(json_at(encode_sorted(nodes, Format::Json), "/nodes/0") ==
        expected("{'name':'a','schedulable':false,'reservation':null,'allocatable':{'cpu':'8','"
                 "pods':'110'},"
                 "'used':{'cpu':'3'},'releasing':{},'reserved':{'cpu':'1'},'assumed':{},"
                 "'free':{'cpu':'4'},'jobs':1,'pods':2,'exclusiveTo':null,"
                 "'exclusiveKind':null,'dedicated':{},'outage':'cordoned','keptFor':[]}"));
  CHECK(encode_sorted(nodes, Format::Text) ==
        "NODE  FREE/ALLOCATABLE  PODS   JOBS  NOTES\n"
        "a     cpu=4/8           2/110  1     cordoned, reserved cpu=1\n"
        "b     -                 0/0    0     -\n");
}

TEST_CASE("queues show as a tree, with orphans and cycles too") {
  const std::string table =
      encode_sorted<QueueView>({queue("y", "x"), queue("z", ""), queue("b", "z"), queue("a", "z"),
                                queue("leaf", "a"), queue("x", "y"), queue("orphan", "gone")},
                               Format::Text);
  CHECK(first_column(table) ==
        std::vector<std::string>{"QUEUE", "orphan", "z", "  a", "    leaf", "  b", "x", "  y"});
}

TEST_CASE("a wait has its rule, its live numbers and its place") {
  QueueView waiting = queue("q", "");
  waiting.first_waiting = quota_wait();
  CHECK(json_at(encode_sorted<QueueView>({waiting}, Format::Json), "/queues/0/firstWaiting") ==
        expected("{'rule':'quota','reason':'muster: queue q lacks quota for cpu: request 500m, "
                 "limit 4','remedy':'queue q uses 4 of 4 cpu: jobs with 500m cpu must end, or "
                 "an administrator must raise its capability','queue':'q',"
                 "'resource':'cpu','request':'500m','limit':'4','used':'4','placeInLine':2,"
                 "'waitedSeconds':75,'expectedStart':null,"
                 "'whyNoStart':'it is not in line until its reason is lifted'}"));
}

TEST_CASE("groups are sorted by namespace and then name, in Muster's own phases") {
  const std::vector<GroupView> groups{
      {.ns = Symbol{"b"}, .name = Symbol{"a"}, .wait = quota_wait()},
      {.ns = Symbol{"a"},
       .name = Symbol{"b"},
       .phase = GroupPhase::Inqueue,
       .min_member = 2,
       .waiting = 2,
       .reservations = {{"p1", Symbol{"n"}, "held"}, {"p0", Symbol{"n"}, "reserved"}},
       .time_left = 12s}};
  CHECK(json_at(encode_sorted(groups, Format::Json), "/groups/0") ==
        expected("{'namespace':'a','name':'b','phase':'Inqueue','queue':null,'minMember':2,"
                 "'minResources':{},'allocated':{},'inqueue':{},'secondsLeft':12,'wait':null,"
                 "'members':{'waiting':2,'binding':0,'bound':0,'succeeded':0,'failed':0},'seats':["
                 "{'pod':'a/p0','node':'n','state':'reserved'},"
                 "{'pod':'a/p1','node':'n','state':'held'}]}"));
  CHECK(encode_sorted(groups, Format::Text)
            .ends_with("#2 in line: muster: queue q lacks quota for cpu: request 500m, limit 4\n"));
}

TEST_CASE("a pod's page gives its wait, its victims and each node's verdict") {
  const Refusal cordoned{.rule = Rule::Cordoned};
  const PodView pod{
      .pod = {Symbol{"ml"}, "p", "u"},
      .state = "Pending",
      .request = cpus(2),
      .wait = quota_wait(),
      .eviction_plan =
          EvictionPlanView{.cause = "quota", .victims = {{"ml/v", Symbol{"n"}, {}, -1, cpus(2)}}},
      .nodes = {{Symbol{"n"}, std::nullopt, 1, {1.5, cpu_resource(), std::nullopt, 2, 3}},
                {Symbol{"m"}, cordoned}}};
  CHECK(as_text(pod) ==
        "Pod:            ml/p\n"
        "State:          Pending\n"
        "Priority:       0\n"
        "Request:        cpu=2\n"
        "Waits because:  muster: queue q lacks quota for cpu: request 500m, limit 4\n"
        "To unblock:     queue q uses 4 of 4 cpu: jobs with 500m cpu must end, or an "
        "administrator must raise its capability\n"
        "Place in line:  2\n"
        "Waited:         1m15s\n"
        "No start time:  it is not in line until its reason is lifted\n"
        "Displaces:      the victims below (quota, not begun); jobs broken 0, budget violations 0, "
        "0.0 GPU-hours lost\n"
        "\n"
        "VICTIM  NODE  QUEUE  PRIORITY  REQUEST  NOTES\n"
        "ml/v    n     -      -1        cpu=2    -\n"
        "\n"
        "NODE  RANK  VERDICT\n"
        "n     1     fits: room 1.50 by cpu, jobs 2, pods 3\n"
        "m     -     " +
            describe(cordoned) + "\n");
  const std::string json = views::as_json(pod);
  CHECK(json_at(json, "/nodes/0") == expected("{'name':'n','rank':1,'room':1.5,'tightest':'cpu','"
                                              "loss':null,'jobs':2,'pods':3,'refusal':null}"));
  CHECK(json_at(json, "/nodes/1/refusal/rule") == expected("'cordoned'"));
  CHECK(json_at(json, "/displacement/victims/0/pod") == expected("'ml/v'"));
  for (const char* absent : {"/group", "/job", "/jobKind"}) {
    CHECK(json_at(json, absent) == "null");
  }
}

TEST_CASE("a pod's group, job and reservation are written namespace/name") {
  const std::string json =
      views::as_json(PodView{.pod = {Symbol{"ml"}, "p", "u"},
                             .group = Symbol{"g"},
                             .job = "PodGroup/g",
                             .reservation = ReservationView{"p", Symbol{"n"}, "held"}});
  CHECK(json_at(json, "/group") == expected("'ml/g'"));
  CHECK(json_at(json, "/job") == expected("'ml/g'"));
  CHECK(json_at(json, "/jobKind") == expected("'PodGroup'"));
  CHECK(json_at(json, "/seat/pod") == expected("'ml/p'"));
}

TEST_CASE("the audit lists its differences, and users' text cannot steer a terminal") {
  CHECK(canonical(encode_sorted<std::string>({}, Format::Json)) == expected("{'differences':[]}"));
  CHECK(canonical(encode_sorted<std::string>({"b", "a"}, Format::Json)) ==
        expected("{'differences':['a','b']}"));
  CHECK(encode_sorted<std::string>({"é\n\x1b[2J\xC2\x9B"}, Format::Text) ==
        "DIFFERENCE\né\\x0a\\x1b[2J\\xc2\\x9b\n");
}

}  // namespace
}  // namespace muster::testing
