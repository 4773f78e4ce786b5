#include "support.hpp"

namespace muster::testing {
namespace {

using namespace std::chrono;

Pod pod_with_spec(const std::string& spec) { return pod_from("{'spec':{" + spec + "}}"); }

Requirement in(const char* key, const char* value) {
  return {.key = Symbol{key}, .values = {Symbol{value}}};
}

TEST_CASE("a bare pod gets the API's defaults") {
  const Pod pod = pod_from("{'metadata':null,'spec':{'containers':null}}");
  CHECK(pod == Pod{.ns = Symbol{"default"},
                   .scheduler = Symbol{"default-scheduler"},
                   .request = Rare{Resources{{pods_resource(), 1}}}});
}

TEST_CASE("metadata gives labels in key order, the group, owners and times") {
  const Pod pod = pod_from(R"({'metadata':{'name':'p','namespace':'ml','uid':'u',
    'labels':{'z':'1','env':'','a':'\u00e9'},
    'annotations':{'scheduling.k8s.io/group-name':'g','muster.scheduler/min-member':'',
                   'kubernetes.io/config.mirror':'x'},
    'creationTimestamp':'2026-01-31T10:30:00.25+01:00','deletionTimestamp':'2026-02-01T00:00:00Z',
    'ownerReferences':[{'kind':'Pod','uid':'driver'},
                       {'kind':'Job','name':'j','uid':'ju','controller':true}]}})");
  CHECK(*pod.labels ==
        Labels{{Symbol{"a"}, Symbol{"é"}}, {Symbol{"env"}, {}}, {Symbol{"z"}, Symbol{"1"}}});
  CHECK(pod.group_annotation.view() == "g");
  CHECK(pod.min_member == Symbol{});
  CHECK(pod.mirror);
  CHECK((pod.created == sys_days{2026y / 1 / 31} + 9h + 30min + 250ms));
  CHECK((pod.deletion == sys_days{2026y / 2 / 1}));
  CHECK(pod.controller == Owner{Symbol{"Job"}, Symbol{"j"}, Symbol{"ju"}});
  CHECK(pod.owner_pod.view() == "driver");
}

TEST_CASE("a bound or finished pod keeps its constraints") {
  const Pod pod = pod_from(R"({'status':{'phase':'Succeeded'},'spec':{'nodeName':'n',
    'nodeSelector':{'zone':'a'},
    'tolerations':[{'operator':'Exists'},{'key':'k','value':'v','effect':'NoExecute'}],
    'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{
      'nodeSelectorTerms':[{},{'matchFields':[{'key':'metadata.name','operator':'In',
                                               'values':['n']}]}]}}}}})");
  CHECK(pod.phase == PodPhase::Succeeded);
  CHECK(*pod.constraints ==
        Constraints{
            .node_selector = {in("zone", "a")},
            .node_affinity = {{{}, {.fields = {in("metadata.name", "n")}}}},
            .tolerations = {{.values = Tolerates::Any},
                            {Symbol{"k"}, Symbol{"v"}, Tolerates::Equal, TaintEffect::NoExecute}}});
}

TEST_CASE(
    "anti-affinity by hostname is kept apart from the rest, and one with no selector is dropped") {
  const Pod pod = pod_with_spec(R"('affinity':{'podAntiAffinity':{
    'requiredDuringSchedulingIgnoredDuringExecution':[
      {'topologyKey':'zone','labelSelector':{}},
      {'topologyKey':'kubernetes.io/hostname'},
      {'topologyKey':'kubernetes.io/hostname','labelSelector':{'matchLabels':{'a':'b'}}},
      {'topologyKey':'kubernetes.io/hostname','labelSelector':{},'namespaceSelector':{}}]}})");
  const Symbol hostname{"kubernetes.io/hostname"};
  const std::vector own{Symbol{"default"}};
  CHECK(pod.constraints->anti_affinity ==
        std::vector<PodTerm>{{.pods = {in("a", "b")}, .namespaces = own, .topology_key = hostname},
                             {.namespace_selector = Selector{}, .topology_key = hostname}});
  CHECK(pod.constraints->domain_rules->apart ==
        std::vector<PodTerm>{{.namespaces = own, .topology_key = Symbol{"zone"}}});
}

TEST_CASE("host ports come from containers and sidecars, and from every port on the host network") {
  const Pod pod = pod_with_spec(R"(
    'initContainers':[{'ports':[{'hostPort':1}]},
                      {'restartPolicy':'Always','ports':[{'hostPort':2,'hostIP':'0.0.0.0'}]}],
    'containers':[{'ports':[{'containerPort':3},{'hostPort':4,'protocol':'UDP','hostIP':'::1'}]}])");
  CHECK(pod.constraints->host_ports ==
        std::vector<HostPort>{{2, Symbol{"TCP"}, {}}, {4, Symbol{"UDP"}, Symbol{"::1"}}});
  CHECK(pod_with_spec("'hostNetwork':true,'containers':[{'ports':[{'containerPort':3}]}]")
            .constraints->host_ports == std::vector<HostPort>{{3, Symbol{"TCP"}, {}}});
}

TEST_CASE("soft rules are read apart from the hard ones") {
  for (const auto& [kind, weight] : {std::pair{"podAffinity", 7}, {"podAntiAffinity", -7}}) {
    const Pod pod = pod_with_spec(
        std::string{"'affinity':{'"} + kind +
        "':{'preferredDuringSchedulingIgnoredDuringExecution':[{'weight':7,'podAffinityTerm':{"
        "'topologyKey':'rack','labelSelector':{},'namespaces':['ml']}}]}}");
    const PodTerm term{.namespaces = {Symbol{"ml"}}, .topology_key = Symbol{"rack"}};
    CHECK(*pod.constraints == Constraints{.pod_preferences = Rare{PodPreferences{
                                              .affinity = {{.weight = weight, .term = term}}}}});
  }
  const Pod wishing = pod_with_spec(
      "'affinity':{'nodeAffinity':{'preferredDuringSchedulingIgnoredDuringExecution':[{'weight':7,'"
      "preference':{}}]}}");
  CHECK(wishing.constraints->preferred_nodes.at(0).weight == 7);
  const std::string spread = "'topologySpreadConstraints':[{'whenUnsatisfiable':";
  const Pod soft = pod_with_spec(spread + "'ScheduleAnyway','maxSkew':3}]");
  CHECK(soft.constraints->pod_preferences->spread.at(0).max_skew == 3);
  CHECK_FALSE(soft.constraints->domain_rules);
  CHECK_FALSE(pod_with_spec(spread + "'DoNotSchedule'}]").constraints->pod_preferences);
}

TEST_CASE("a pod past the limit on terms loses its soft ones, and is still readable") {
  const auto with_soft_terms = [](int count) {
    std::string spec = "'topologySpreadConstraints':[{'whenUnsatisfiable':'DoNotSchedule'}";
    for (int i = 0; i < count; ++i) {
      spec += ",{'whenUnsatisfiable':'ScheduleAnyway'}";
    }
    return pod_with_spec(spec + "]");
  };
  CHECK(with_soft_terms(31).constraints->pod_preferences->spread.size() == 31);
  const Pod over = with_soft_terms(32);
  CHECK(over.problem.empty());
  CHECK_FALSE(over.constraints->pod_preferences);
  CHECK(over.constraints->domain_rules->spread.size() == 1);
}

TEST_CASE("volume and resource claims are noticed") {
  CHECK(pod_with_spec("'volumes':[{'persistentVolumeClaim':{}}]").claims);
  CHECK(pod_with_spec("'volumes':[{'ephemeral':{}}]").claims);
  CHECK(pod_with_spec("'resourceClaims':[{'name':'gpu'}]").claims);
  CHECK_FALSE(pod_with_spec("'volumes':[{'emptyDir':{}}]").claims);
}

TEST_CASE("Muster's gate is told from others") {
  const Pod ours = pod_with_spec("'schedulingGates':[{'name':'muster.scheduler/admission'}]");
  const Pod theirs = pod_with_spec("'schedulingGates':[{'name':'other'}]");
  CHECK((ours.gated && !ours.gated_by_other));
  CHECK((!theirs.gated && theirs.gated_by_other));
}

TEST_CASE("a gated pod is not unschedulable, and an Unknown one runs") {
  const auto with = [](const std::string& condition) {
    return pod_from("{'status':{'phase':'Unknown','conditions':[{" + condition + "}]}}");
  };
  CHECK(with("").phase == PodPhase::Running);
  CHECK(with("'type':'PodScheduled','status':'False','reason':'SchedulerError'").unschedulable);
  CHECK_FALSE(
      with("'type':'PodScheduled','status':'False','reason':'SchedulingGated'").unschedulable);
  CHECK(with("'type':'DisruptionTarget','status':'True'").disrupted);
  CHECK_FALSE(with("'type':'DisruptionTarget','status':'False'").disrupted);
}

TEST_CASE("a cached pod's lists have no spare capacity") {
  const Pod pod = pod_from(R"({'metadata':{'labels':{'a':'','b':'','c':''}},'spec':{
    'tolerations':[{},{},{}],'containers':[{'ports':[{'hostPort':1},{'hostPort':2},{'hostPort':3}]}]}})");
  CHECK(pod.labels->capacity() == 3);
  CHECK(pod.constraints->tolerations.capacity() == 3);
  CHECK(pod.constraints->host_ports.capacity() == 3);
}

TEST_CASE("an error names the field and shows the value") {
  const auto cpu = [](const std::string& value) {
    return "{'spec':{'containers':[{'resources':{'requests':{'cpu':" + value + "}}}]}}";
  };
  const std::string cpu_path = "Pod.spec.containers[0].resources.requests.cpu: ";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"7", "Pod: 7 is not an object"},
      {cpu("'lots'"), cpu_path + "\"lots\" is not a quantity"},
      {cpu("''"), cpu_path + "\"\" is not a quantity"},
      {cpu("true"), cpu_path + "true is not a quantity"},
      {cpu("'-1'"), cpu_path + "\"-1\" is negative"},
      {cpu("'" + std::string(500, 'x') + "'"),
       cpu_path + '"' + std::string(100, 'x') + "...\" is not a quantity"},
      {"{'spec':{'containers':{}}}", "Pod.spec.containers: an object is not a list"},
      {"{'spec':{'priority':'1'}}", "Pod.spec.priority: \"1\" is not an integer"},
      {"{'spec':{'priority':2147483648}}", "Pod.spec.priority: 2147483648 does not fit in 32 bits"},
      {"{'metadata':{'labels':{'a\\n':1}}}", "Pod.metadata.labels.a\\x0a: 1 is not a string"},
      {"{'spec':{'tolerations':[{'effect':'No'}]}}",
       "Pod.spec.tolerations[0].effect: \"No\" is not one of NoSchedule, PreferNoSchedule, "
       "NoExecute"},
      {"{'metadata':{'creationTimestamp':'2026-02-30T00:00:00Z'}}",
       "Pod.metadata.creationTimestamp: \"2026-02-30T00:00:00Z\" is not a time such as "
       "2026-01-31T09:30:00Z"},
  };
  for (const auto& row : rows) {
    CHECK(error_of([&] { pod_from(row.first); }) == row.second);
  }
}

}  // namespace
}  // namespace muster::testing
