#include "muster/codec/actions.hpp"

#include "support.hpp"

namespace muster::testing {
namespace {

using namespace codec;

PodRef pod() { return {Symbol{"ml"}, "p", "u"}; }

void check_body(const Body& body, std::string_view content_type, const std::string& json) {
  CHECK(body.content_type == content_type);
  CHECK(canonical(body.text) == expected(json));
}

TEST_CASE("a finalizer changes only on the version that was read, and no end counts twice") {
  const auto patch = [](bool untrack, bool is_untracked, const std::string& phase) {
    const std::string notes = is_untracked ? "'muster.scheduler/untracked':'true'" : "";
    return encode_action(UntrackPod{pod(), untrack},
                         expected("{'metadata':{'resourceVersion':'7','annotations':{" + notes +
                                  "}},'status':{'phase':'" + phase + "'}}"));
  };
  check_body(patch(false, true, "Succeeded").value(), "application/strategic-merge-patch+json",
             "{'metadata':{'uid':'u','resourceVersion':'7','annotations':{'muster.scheduler/"
             "untracked':null},'finalizers':['batch.kubernetes.io/job-tracking']}}");
  CHECK(patch(true, false, "Running"));
  CHECK_FALSE(patch(true, false, "Succeeded"));
  CHECK_FALSE(patch(false, false, "Succeeded"));
  CHECK_FALSE(patch(false, true, "Failed"));
}

TEST_CASE("a Binding and an Eviction apply only to the pod with that UID") {
  check_body(
      encode_action(BindPod{pod(), Symbol{"n"}}), "application/json",
      "{'apiVersion':'v1','kind':'Binding','metadata':{'name':'p','namespace':'ml','uid':'u'},"
      "'target':{'apiVersion':'v1','kind':'Node','name':'n'}}");
  check_body(encode_action(EvictPod{.pod = pod()}), "application/json",
             "{'apiVersion':'policy/v1','kind':'Eviction','metadata':{'name':'p','namespace':'ml'},"
             "'deleteOptions':{'preconditions':{'uid':'u'}}}");
}

TEST_CASE("a dry run of an eviction says so in its body") {
  CHECK(json_at(encode_action(EvictPod{.pod = pod(), .dry_run = true}).text, "/deleteOptions") ==
        expected("{'preconditions':{'uid':'u'},'dryRun':['All']}"));
}

TEST_CASE("a wake is one patch, and touches the nomination only to set it") {
  const std::string metadata =
      "'metadata':{'uid':'u','annotations':{'muster.scheduler/woken':'7'}}";
  check_body(encode_action(WakePod{pod(), {}, "7"}), "application/merge-patch+json",
             "{" + metadata + "}");
  check_body(encode_action(WakePod{pod(), Symbol{"n"}, "7"}), "application/merge-patch+json",
             "{" + metadata + ",'status':{'nominatedNodeName':'n'}}");
  check_body(encode_action(ClearNomination{pod()}), "application/merge-patch+json",
             "{'metadata':{'uid':'u'},'status':{'nominatedNodeName':null}}");
}

TEST_CASE("opening the gate removes no other") {
  check_body(encode_action(OpenGate{pod()}), "application/strategic-merge-patch+json",
             "{'metadata':{'uid':'u'},'spec':{'schedulingGates':["
             "{'$patch':'delete','name':'muster.scheduler/admission'}]}}");
}

TEST_CASE("a group's status has its zero counts, so that old ones are replaced") {
  check_body(encode_action(WriteGroupStatus{.status = {.phase = GroupPhase::Inqueue}}),
             "application/merge-patch+json",
             "{'status':{'phase':'Scheduling','running':0,'succeeded':0,'failed':0}}");
}

TEST_CASE("a queue's status is replaced whole") {
  const Resources used{{cpu_resource(), 4000}, {Symbol{"nvidia.com/gpu"}, 2 * kDevice}};
  check_body(encode_action(WriteQueueStatus{
                 .status = {.valid = true, .used = used, .inqueue = used, .waiting_pods = 3}}),
             "application/json-patch+json",
             "[{'op':'add','path':'/status','value':{'valid':true,'message':'','allocated':{},"
             "'used':{'cpu':'4','nvidia.com/gpu':'2'},'inqueue':{'cpu':'4','nvidia.com/gpu':'2'},"
             "'waitingPods':3,'usedSummary':'cpu=4,nvidia.com/gpu=2'}}]");
}

TEST_CASE("an Event names its pod, and its message is cut between characters") {
  const std::string start(1023, 'x');
  const Body body = encode_action(RecordEvent{pod(), Kind::Pod, true, "Evicted", start + "é"},
                                  "host", Time{Duration{1500}});
  CHECK(json_at(body.text, "/involvedObject") ==
        expected("{'apiVersion':'v1','kind':'Pod','namespace':'ml','name':'p','uid':'u'}"));
  CHECK(json_at(body.text, "/message") == '"' + start + '"');
  CHECK(json_at(body.text, "/type") == expected("'Warning'"));
  CHECK(json_at(body.text, "/lastTimestamp") == expected("'1970-01-01T00:00:01Z'"));
}

}  // namespace
}  // namespace muster::testing
