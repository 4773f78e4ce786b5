// What each kind of job says about its pods, and what the webhook writes on it.

#include <boost/algorithm/string/replace.hpp>

#include "muster/codec/base64.hpp"
#include "muster/codec/snapshot.hpp"
#include "muster/codec/webhook.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

/// `POD` stands for a pod template.
std::string job_json(Kind kind, std::string spec, const std::string& metadata = "") {
  boost::replace_all(spec, "POD", "{'spec':{'restartPolicy':'Never','containers':[{'name':'c'}]}}");
  return "{'apiVersion':'" + std::string{info_of(kind).version} + "','kind':'" +
         std::string{info_of(kind).name} + "','metadata':{" + metadata +
         "'name':'j'},'spec':" + spec + "}";
}

/// Checks on the way that a snapshot keeps it whole.
Job decoded_job(Kind kind, const std::string& spec, const std::string& metadata = "") {
  const std::vector<Object> objects =
      codec::decode_snapshot(as_json(job_json(kind, spec, metadata)));
  std::string saved;
  codec::SnapshotWriter writer;
  writer.write(objects.at(0), saved);
  writer.finish(saved);
  CHECK(codec::decode_snapshot(saved) == objects);
  return std::get<Job>(objects.at(0));
}

/// Each role as NAME:SIZE, with `<N` if only N of each replica come first, and `>ROLE` for a role
/// that must complete before it.
std::string roles_of(Kind kind, const std::string& spec, const std::string& metadata = "") {
  std::string text;
  for (const Role& role : decoded_job(kind, spec, metadata).roles) {
    text += (text.empty() ? "" : " ") + role.name.str() + ":" + std::to_string(role.size());
    text += role.first_later == Role::kNoneLater ? "" : "<" + std::to_string(role.first_later);
    for (const Symbol& earlier : role.after) {
      text += ">" + earlier.str();
    }
  }
  return text;
}

std::string patch_of(Kind kind, const std::string& spec, const JobMutation& mutation) {
  const codec::Review review = codec::decode_review(
      as_json("{'request':{'uid':'r','operation':'CREATE','kind':{'group':'" +
              std::string{KindInfo::group_in(info_of(kind).version)} + "','kind':'" +
              std::string{info_of(kind).name} + "'},'object':" + job_json(kind, spec) + "}}"));
  const std::string reply = codec::encode_review_reply(review, mutation);
  if (reply.find("patchType") == std::string::npos) {
    return "";
  }
  const std::string quoted = json_at(reply, "/response/patch");
  return canonical(codec::decode_base64(quoted.substr(1, quoted.size() - 2)));
}

}  // namespace

TEST_CASE("each kind of job gives its pod sets and stages") {
  using enum Kind;
  CHECK(roles_of(Job, "{'parallelism':8,'completions':3,'template':POD}") == ":3");
  CHECK(roles_of(JobSet, R"({'replicatedJobs':[
      {'name':'a','template':{'spec':{'template':POD}}},
      {'name':'b','replicas':2,'dependsOn':[{'name':'a','status':'Complete'}],
       'template':{'spec':{'parallelism':3,'template':POD}}},
      {'name':'c','dependsOn':[{'name':'b','status':'Ready'}],
       'template':{'spec':{'template':POD}}}]})") == "a:1 b:6>a c:1<0>a");
  const std::string group = "'leaderWorkerTemplate':{'size':4,'workerTemplate':POD}}";
  CHECK(roles_of(LeaderWorkerSet, "{'replicas':9," + group) == "0:1 :3");
  CHECK(roles_of(LeaderWorkerSet, "{'startupPolicy':'LeaderReady'," + group) == "0:1 :3<0");
  CHECK(roles_of(LeaderWorkerSet, "{" + group,
                 "'annotations':{'leaderworkerset.sigs.k8s.io/exclusive-topology':'rack'},") ==
        "0:1 :3<0");
  CHECK(roles_of(PyTorchJob, R"({'pytorchReplicaSpecs':{'Master':{'template':POD},
      'Worker':{'replicas':3,'template':POD}}})") == "master:1 worker:3");
  CHECK(roles_of(MpiJob, R"({'launcherCreationPolicy':'WaitForWorkersReady','mpiReplicaSpecs':{
      'Launcher':{'template':POD},'Worker':{'replicas':2,'template':POD}}})") ==
        "launcher:1<0 worker:2");
  const std::string ray = R"('headGroupSpec':{'template':POD},'workerGroupSpecs':[
      {'groupName':'w','replicas':4,'minReplicas':1,'numOfHosts':2,'template':POD}]})";
  CHECK(roles_of(RayCluster, "{" + ray) == "headgroup:1 w:8");
  CHECK(roles_of(RayJob, "{'rayClusterSpec':{'enableInTreeAutoscaling':true," + ray + "}") ==
        "headgroup:1 w:2");
  CHECK(roles_of(SparkApplication, "{'driver':{'cores':2}}") == "driver:1");
  CHECK(roles_of(TrainJob, "{'suspend':true}").empty());
  CHECK(roles_of(Deployment, "{'replicas':5,'template':POD}") == ":5");
  CHECK(roles_of(StatefulSet, "{'replicas':5,'template':POD}") == ":5<1");
}

TEST_CASE("a job that another program suspends, or that would refuse it, is not suspended") {
  CHECK(decoded_job(Kind::Job, "{}").can_be_suspended);
  CHECK_FALSE(
      decoded_job(Kind::Job, "{}", "'labels':{'kueue.x-k8s.io/queue-name':'q'},").can_be_suspended);
  const std::string cluster = "'rayClusterSpec':{'headGroupSpec':{'template':POD}}}";
  CHECK_FALSE(decoded_job(Kind::RayJob, "{" + cluster).can_be_suspended);
  CHECK(decoded_job(Kind::RayJob, "{'shutdownAfterJobFinishes':true," + cluster).can_be_suspended);
}

TEST_CASE("a Job ignores a disruption only if no earlier rule can count it") {
  const std::string ignore = "{'action':'Ignore','onPodConditions':[{'type':'DisruptionTarget'}]}";
  const std::string fail = "{'action':'FailJob','onExitCodes':{'operator':'NotIn','values':[0]}}";
  const auto ignores = [](const std::string& rules) {
    return decoded_job(Kind::Job, "{'podFailurePolicy':{'rules':[" + rules + "]}}")
        .ignores_disruption;
  };
  CHECK(ignores(ignore + "," + fail));
  CHECK_FALSE(ignores(fail + "," + ignore));
}

TEST_CASE("a Job says whether it has retries, and a rule of its own for disruptions") {
  const auto job = [](const std::string& spec) { return decoded_job(Kind::Job, spec); };
  CHECK_FALSE(job("{}").has_no_retries);
  CHECK_FALSE(job("{'backoffLimit':1}").has_no_retries);
  CHECK(job("{'backoffLimit':0}").has_no_retries);
  CHECK(job("{'backoffLimit':2147483647,'backoffLimitPerIndex':0}").has_no_retries);
  const std::string rule = "{'podFailurePolicy':{'rules':[{'action':'FailJob',";
  CHECK(job(rule + "'onPodConditions':[{'type':'DisruptionTarget'}]}]}}").counts_disruption);
  CHECK_FALSE(job(rule + "'onExitCodes':{'operator':'In','values':[2]}},{'action':'Ignore','"
                         "onPodConditions':[{'type':'DisruptionTarget'}]}]}}")
                  .counts_disruption);
}

TEST_CASE("the webhook suspends a job where its kind says so, and marks it") {
  CHECK(patch_of(Kind::PyTorchJob, "{}", {.suspend = true}) == expected(R"([
      {'op':'add','path':'/spec/runPolicy','value':{}},
      {'op':'add','path':'/spec/runPolicy/suspend','value':true},
      {'op':'add','path':'/metadata/annotations','value':{}},
      {'op':'add','path':'/metadata/annotations/muster.scheduler~1suspended-by-muster',
       'value':'waiting'}])"));
}

TEST_CASE("the webhook gives a Job a failure policy only where it has none and may have one") {
  const JobMutation mutation{.ignore_disruption = true};
  CHECK(json_at(patch_of(Kind::Job, "{'template':POD}", mutation), "/0/path") ==
        expected("'/spec/podFailurePolicy'"));
  CHECK(patch_of(Kind::Job, "{'podFailurePolicy':{},'template':POD}", mutation).empty());
  CHECK(
      patch_of(Kind::Job, "{'template':{'spec':{'restartPolicy':'OnFailure'}}}", mutation).empty());
}

}  // namespace muster::testing
