#include "muster/codec/webhook.hpp"

#include "muster/codec/base64.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

using namespace codec;

constexpr const char* kCreatePod = "'operation':'CREATE','kind':{'group':'','kind':'Pod'}";

Review review(const std::string& spec, const std::string& request = kCreatePod) {
  return decode_review(as_json("{'request':{'uid':'r','namespace':'ml'," + request +
                               ",'object':{'metadata':{},'spec':{" + spec + "}}}}"));
}

bool allowed_unchanged(const Review& decoded, bool add_gate = true) {
  return canonical(encode_review_reply(decoded, {.add_gate = add_gate})) ==
         expected(
             "{'apiVersion':'admission.k8s.io/v1','kind':'AdmissionReview',"
             "'response':{'uid':'r','allowed':true}}");
}

TEST_CASE("a new pod needs no name, and takes its namespace from the request") {
  const Review decoded = review("");
  REQUIRE(decoded.pod);
  CHECK(decoded.pod->ns.view() == "ml");
}

TEST_CASE("the gate starts the list of gates, or goes at its end") {
  const std::string first = encode_review_reply(review("'schedulingGates':[]"), {.add_gate = true});
  CHECK(json_at(first, "/response/patchType") == expected("'JSONPatch'"));
  // [{"op":"add","path":"/spec/schedulingGates","value":[{"name":"muster.scheduler/admission"}]}]
  CHECK(json_at(first, "/response/patch") ==
        expected("'W3sib3AiOiJhZGQiLCJwYXRoIjoiL3NwZWMvc2NoZWR1bGluZ0dhdGVzIiwidmFs"
                 "dWUiOlt7Im5hbWUiOiJtdXN0ZXIuc2NoZWR1bGVyL2FkbWlzc2lvbiJ9XX1d'"));
  const std::string second =
      encode_review_reply(review("'schedulingGates':[{'name':'x'}]"), {.add_gate = true});
  // [{"op":"add","path":"/spec/schedulingGates/-","value":{"name":"muster.scheduler/admission"}}]
  CHECK(json_at(second, "/response/patch") ==
        expected("'W3sib3AiOiJhZGQiLCJwYXRoIjoiL3NwZWMvc2NoZWR1bGluZ0dhdGVzLy0iLCJ2"
                 "YWx1ZSI6eyJuYW1lIjoibXVzdGVyLnNjaGVkdWxlci9hZG1pc3Npb24ifX1d'"));
}

TEST_CASE("anything but a new pod that wants and lacks the gate is allowed unchanged") {
  CHECK(allowed_unchanged(review(""), false));
  CHECK(allowed_unchanged(review("'schedulingGates':[{'name':'muster.scheduler/admission'}]")));
  CHECK(allowed_unchanged(review("", "'operation':'UPDATE','kind':{'kind':'Pod'}")));
  CHECK(allowed_unchanged(review("", "'operation':'CREATE','kind':{'kind':'Service'}")));
  CHECK(allowed_unchanged(review("", std::string{kCreatePod} + ",'subResource':'binding'")));
}

TEST_CASE("a pod that cannot be understood is allowed unchanged") {
  const Review decoded = review("'containers':7");
  CHECK(decoded.problem == "request.object.spec.containers: 7 is not a list");
  CHECK(allowed_unchanged(decoded));
}

/// The patch for a request by `user` on this kind of batch object.
std::string patch_for(const std::string& kind, const std::string& user, const std::string& rest,
                      bool is_served = true) {
  const Review decoded =
      decode_review(as_json("{'request':{'uid':'r','kind':{'group':'batch','kind':'" + kind +
                            "'},'userInfo':{'username':'" + user + "'}," + rest + "}}"));
  REQUIRE(decoded.problem.empty());
  const std::string reply = encode_review_reply(decoded, JobMutation{.is_served = is_served});
  if (reply.find("\"patch\"") == std::string::npos) {
    return "";
  }
  const std::string quoted = json_at(reply, "/response/patch");
  return canonical(decode_base64(quoted.substr(1, quoted.size() - 2)));
}

TEST_CASE("a job gets the name of whoever creates it, and keeps it") {
  const std::string to_u1 =
      expected("[{'op':'add','path':'/metadata/annotations/muster.scheduler~1user','value':'u1'}]");
  const auto posing = [](const std::string& owner) {
    return "'operation':'CREATE','object':{'spec':{},'metadata':{'annotations':"
           "{'muster.scheduler/user':'u2'},'ownerReferences':[{'controller':true,'kind':'" +
           owner + "'}]}}";
  };
  CHECK(patch_for("Job", "u1", posing("Workflow")) == to_u1);
  CHECK(patch_for("Job", "u1", posing("Workflow"), false) == to_u1);
  CHECK(patch_for("Job", "u1", posing("CronJob")) == to_u1);
  CHECK(patch_for("Job", "system:kube-controller-manager", posing("CronJob")).empty());
  CHECK(patch_for("Job", "u1", posing("JobSet")).empty());
  CHECK(patch_for("Job", "u2",
                  "'operation':'UPDATE','object':{'metadata':{'annotations':{}}},'oldObject':"
                  "{'metadata':{'annotations':{'muster.scheduler/user':'u1'}}}") == to_u1);
}

TEST_CASE("a CronJob's user goes into its template, if Muster schedules its jobs") {
  const std::string made = "'operation':'CREATE','object':{'spec':{'jobTemplate':{'spec':{}}}}";
  CHECK(patch_for("CronJob", "u1", made, false).empty());
  CHECK(patch_for("CronJob", "u1", made) ==
        expected("[{'op':'add','path':'/spec/jobTemplate/metadata','value':{}},"
                 "{'op':'add','path':'/spec/jobTemplate/metadata/annotations','value':{}},"
                 "{'op':'add','path':'/spec/jobTemplate/metadata/annotations/"
                 "muster.scheduler~1user','value':'u1'}]"));
}

TEST_CASE("a review with no UID cannot be answered") {
  CHECK(error_of([] { decode_review(R"({"request":{}})"); }) == "request.uid: is required");
}

TEST_CASE("a resize is read, and can be denied") {
  const Review decoded = review("'containers':[{'resources':{'requests':{'cpu':'3'}}}]",
                                "'operation':'UPDATE','subResource':'resize'");
  CHECK(!decoded.pod);
  CHECK(((*decoded.resized.value().request)[cpu_resource()] == 3000));
  CHECK(json_at(encode_review_denial(decoded, "no \"room\""), "/response") ==
        expected("{'uid':'r','allowed':false,'status':{'code':403,'message':'no \\\"room\\\"'}}"));
}

}  // namespace
}  // namespace muster::testing
