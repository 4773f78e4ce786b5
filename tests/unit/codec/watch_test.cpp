#include "muster/codec/watch.hpp"

#include "muster/codec/actions.hpp"
#include "muster/model/quantity.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

using namespace codec;
using namespace std::chrono;

WatchLine line(Kind kind, const std::string& type, const std::string& object) {
  return decode_watch_line(kind, as_json("{'type':'" + type + "','object':" + object + "}\n"));
}

/// An object named x, with more of its metadata and then its other fields.
template <typename Value>
Value added(Kind kind, const std::string& fields, const std::string& metadata = "") {
  const WatchLine decoded =
      line(kind, "ADDED", "{'metadata':{" + metadata + "'name':'x','uid':'u'}," + fields + "}");
  return std::get<Value>(std::get<Object>(std::get<Event>(decoded.content)));
}

/// The status that the API server would hold after the patch.
std::string status_in(const Body& body, std::string_view pointer) {
  return "'status':" + json_at(body.text, pointer);
}

TEST_CASE("a bookmark gives a version, and an ERROR gives a status") {
  const auto bookmark = line(Kind::Pod, "BOOKMARK", "{'metadata':{'resourceVersion':'7'}}");
  CHECK(std::holds_alternative<Bookmark>(bookmark.content));
  CHECK(bookmark.resource_version == "7");
  const auto status = std::get<Status>(
      line(Kind::Pod, "ERROR", "{'code':410,'reason':'Expired','message':'too old'}").content);
  CHECK(status.code == 410);
  CHECK(status.message == "too old");
}

TEST_CASE(
    "an object that cannot be understood keeps its version and identity, and can be deleted") {
  const std::string pod =
      "{'metadata':{'name':'p','namespace':'ml','uid':'u','resourceVersion':'9'},'spec':7}";
  const auto changed = line(Kind::Pod, "MODIFIED", pod);
  CHECK(changed.resource_version == "9");
  const Pod read = std::get<Pod>(std::get<Object>(std::get<Event>(changed.content)));
  CHECK(read.problem.view() == "spec: 7 is not an object");
  CHECK(read.uid == "u");
  CHECK(std::get<Unreadable>(line(Kind::Node, "MODIFIED", pod).content).identity.uid == "u");

  const auto gone = std::get<Removal>(std::get<Event>(line(Kind::Pod, "DELETED", pod).content));
  CHECK(PodRef{gone.ns, gone.name, gone.uid} == PodRef{Symbol{"ml"}, "p", "u"});
  CHECK(std::get<Removal>(std::get<Event>(line(Kind::Node, "DELETED", pod).content)).ns.empty());
}

TEST_CASE("a broken envelope is an error, and never an empty list") {
  CHECK(error_of([] { line(Kind::Pod, "CHANGED", "{}"); }) ==
        "type: \"CHANGED\" is not a type of watch event");
  CHECK(error_of([] { decode_list_page(Kind::Pod, "{}"); }) == "metadata: is required");
  CHECK(error_of([] { decode_list_page(Kind::Pod, R"({"kind":"Status","metadata":{}})"); }) ==
        "metadata.resourceVersion: is required");
}

TEST_CASE("an object as deep as the API server stores is read, and a deeper one is refused") {
  const auto node = [](std::size_t depth) {
    return "{'extra':" + std::string(depth - 1, '[') + std::string(depth - 1, ']') +
           ",'metadata':{'name':'deep'}}";
  };
  const auto gone = line(Kind::Node, "DELETED", node(10'000));
  CHECK(std::get<Removal>(std::get<Event>(gone.content)).name == "deep");
  const std::string list = "{'items':[" + node(10'000) + "],'metadata':{'resourceVersion':'5'}}";
  CHECK(decode_list_page(Kind::Node, as_json(list)).items.size() == 1);
  CHECK(error_of([&] { line(Kind::Node, "ADDED", node(20'000)); }).ends_with("10010 levels"));
}

TEST_CASE("one bad item does not spoil a page") {
  const auto page = decode_list_page(Kind::Pod, as_json(R"({'items':[
    {'metadata':{'name':'a','uid':'1','labels':{'env':'prod'},'managedFields':[{'f':{'x':[1]}}]},
     'spec':{'containers':[{'env':[{'name':'\n'}],'resources':{'limits':{'cpu':'2'}}}]}},
    {'metadata':{'name':'b'}}, 7, {'metadata':{'name':'c','uid':'3'}}],
    'metadata':{'resourceVersion':'5','continue':'more'}})"));
  REQUIRE(page.items.size() == 2);
  const Pod& first = std::get<Pod>(std::get<Object>(page.items[0]));
  CHECK(*first.labels == Labels{{Symbol{"env"}, Symbol{"prod"}}});
  CHECK(format_resources(*first.request) == "cpu=2,pods=1");
  REQUIRE(page.unreadable.size() == 2);
  CHECK(page.unreadable[0].problem == "Pod default/b: metadata.uid: is required");
  CHECK(page.unreadable[1].problem == "Pod: 7 is not an object");
  CHECK(page.continue_token == "more");
  CHECK(page.resource_version == "5");
}

TEST_CASE("a node has its taints, its cordon and what is allocatable") {
  CHECK(added<Node>(Kind::Node,
                    "'spec':{'unschedulable':true,'taints':[{'key':'k','effect':'NoExecute'}]},"
                    "'status':{'capacity':{'cpu':'8'},'allocatable':{'cpu':'7500m','x':'0'}}") ==
        Node{.name = Symbol{"x"},
             .taints = {{.key = Symbol{"k"}, .effect = TaintEffect::NoExecute}},
             .allocatable = {{cpu_resource(), 7500}},
             .unschedulable = true});
}

TEST_CASE("a budget allows nothing while its status is older than its spec") {
  const std::string fields = "'status':{'observedGeneration':2,'disruptionsAllowed':3}";
  CHECK(added<Budget>(Kind::Budget, fields, "'generation':2,").disruptions_allowed == 3);
  CHECK(added<Budget>(Kind::Budget, fields, "'generation':3,").disruptions_allowed == 0);
  CHECK_FALSE(added<Budget>(Kind::Budget, fields).selector);
  CHECK(added<Budget>(Kind::Budget, "'spec':{'selector':{}}").selector == Selector{});
}

TEST_CASE("a queue's limits round down, and keep a zero") {
  const auto queue = added<Queue>(Kind::Queue, "'spec':{'capability':{'pods':0,'x':'1.9'}}");
  CHECK(format_resources(queue.spec.capability) == "pods=0,x=1");
  CHECK(queue.spec.reclaimable);
}

TEST_CASE("a queue or group with a bad field says so, and keeps its other fields") {
  const auto queue =
      added<Queue>(Kind::Queue,
                   "'spec':{'parent':'p','deserved':{'cpu':'lots'},'placement':'Pack'},"
                   "'status':{'used':7}");
  CHECK(queue.spec == QueueSpec{.parent = Symbol{"p"},
                                .placement = Placement::Pack,
                                .problem = "spec.deserved.cpu: \"lots\" is not a quantity"});
  CHECK(queue.status == QueueStatus{});
  CHECK(
      added<PodGroup>(Kind::PodGroup, "'spec':{'minMember':-1,'scheduleTimeoutSeconds':9}").spec ==
      GroupSpec{.timeout = 9s, .problem = "spec.minMember: -1 is negative"});
  CHECK(added<PodGroup>(Kind::PodGroup, "'spec':{'minMember':0,'scheduleTimeoutSeconds':0}").spec ==
        GroupSpec{});
}

TEST_CASE("a group's queue is its label, else Volcano's field, whose default is implicit") {
  const std::string label = "'labels':{'muster.scheduler/queue':'default'},";
  const auto spec = [](Kind kind, const std::string& queue, const std::string& metadata = "") {
    return added<PodGroup>(kind, "'spec':{'queue':'" + queue + "'}", metadata).spec;
  };
  CHECK(spec(Kind::PodGroup, "q") == GroupSpec{});
  CHECK(spec(Kind::VolcanoPodGroup, "q") == GroupSpec{.queue = Symbol{"q"}});
  CHECK(spec(Kind::VolcanoPodGroup, "q", label) == GroupSpec{.queue = Symbol{"default"}});
  CHECK(spec(Kind::VolcanoPodGroup, "default").queue_is_implicit);
}

TEST_CASE("a phase is read only in its own API's words") {
  const auto phase = [](Kind kind, const std::string& word) {
    return added<PodGroup>(kind, "'status':{'phase':'" + word + "'}").status.phase;
  };
  CHECK(phase(Kind::PodGroup, "Scheduling") == GroupPhase::Inqueue);
  CHECK(phase(Kind::VolcanoPodGroup, "Inqueue") == GroupPhase::Inqueue);
  CHECK(phase(Kind::VolcanoPodGroup, "Completed") == GroupPhase::Finished);
  CHECK_FALSE(phase(Kind::PodGroup, "Completed"));
}

TEST_CASE("a written status reads back equal, even past the largest quantity") {
  const Amount huge = Amount{3} << 70;
  const QueueStatus status{
      .valid = false,
      .message = "cycle",
      .used = {{cpu_resource(), huge}, {Symbol{"memory"}, huge}, {pods_resource(), 2}},
      .allocated = {{cpu_resource(), huge * 1000}},
      .inqueue = {{cpu_resource(), 1500}, {Symbol{"memory"}, 1 << 30}},
      .waiting_pods = 4};
  const Body queue_patch = encode_action(WriteQueueStatus{.status = status});
  CHECK(added<Queue>(Kind::Queue, status_in(queue_patch, "/0/value")).status == status);

  const GroupStatus counts{GroupPhase::Finished, 1, 2, 3};
  const Body group_patch =
      encode_action(WriteGroupStatus{.api = GroupApi::Volcano, .status = counts});
  CHECK(added<PodGroup>(Kind::VolcanoPodGroup, status_in(group_patch, "/status")).status == counts);
}

TEST_CASE("a Lease reads alike in a list and in a watch, and a deleted one is free") {
  const std::string object = as_json(
      "{'metadata':{'name':'l'},'spec':{'holderIdentity':'a_1','leaseDurationSeconds':15,"
      "'renewTime':'1970-01-01T00:00:02.123456Z'}}");
  const auto watched = [&](const std::string& type) {
    return std::get<Lease>(
        decode_lease_watch_line(as_json("{'type':'" + type + "','object':" + object + "}"))
            .content);
  };
  const Lease lease{"l", "a_1", Time{2123ms}, 15s};
  CHECK(watched("MODIFIED") == lease);
  CHECK(watched("DELETED") == Lease{.name = "l"});
  CHECK(decode_lease_list_page(
            as_json("{'metadata':{'resourceVersion':'1'},'items':[" + object + "]}"))
            .items == std::vector{lease});
}

TEST_CASE("a failure's message is its Status's, else its text, and is short") {
  CHECK(decode_status_message(R"({"kind":"Status","message":"no such pod"})") == "no such pod");
  CHECK(decode_status_message("Too many requests\n") == "Too many requests");
  CHECK(decode_status_message(std::string(5000, 'x')).size() == 1024);
}

TEST_CASE("a pod's placement is read even if the rest of it cannot be") {
  const auto placement = decode_pod_placement(
      as_json("{'metadata':{'uid':'u'},'spec':{'nodeName':'n','priority':'x'}}"));
  CHECK(placement.uid == "u");
  CHECK(placement.node.view() == "n");
}

}  // namespace
}  // namespace muster::testing
