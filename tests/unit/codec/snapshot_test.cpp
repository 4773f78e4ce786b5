#include "muster/codec/snapshot.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "muster/codec/verbs.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

using namespace codec;

std::string snapshot_error(const std::string& text) {
  return error_of([&] { decode_snapshot(text); });
}

template <typename Value>
Value only(const std::string& text) {
  std::vector<Object> objects = decode_snapshot(text);
  std::erase_if(objects,
                [](const Object& any) { return std::holds_alternative<PriorityClass>(any); });
  REQUIRE(objects.size() == 1);
  return std::get<Value>(objects.front());
}

std::string contents_of(const char* path) {
  std::ostringstream text;
  text << std::ifstream{path}.rdbuf();
  return text.str();
}

TEST_CASE("a YAML error names the pasted or unseen character behind it") {
  for (const auto& [text, cause] :
       {std::pair{"```yaml\nkind: Node\n```\n", "line 1 is a Markdown fence"},
        std::pair{"kind: Node\nmetadata:\n  uid: u\n\tname: a\n", "line 4 is indented with a tab"},
        std::pair{"kind:\xC2\xA0Node\nmetadata: {name: a}\n", "line 1 has a no-break space"}}) {
    CHECK_THROWS_WITH_AS(decode_snapshot(text), doctest::Contains(cause), DecodeError);
  }
}

TEST_CASE("every way of saving the same objects gives the same result") {
  const std::vector<Object> nodes{Node{.name = Symbol{"a"}}, Node{.name = Symbol{"b"}}};
  const std::string a = "{'apiVersion':'v1','kind':'Node','metadata':{'name':'a'}}";
  const std::string b = "{'apiVersion':'v1','kind':'Node','metadata':{'name':'b'}}";
  const std::string list = "{'apiVersion':'v1','items':[" + a + "," + b + "],'kind':'List'}";
  std::string utf16 = "\xFF\xFE";
  for (const char c : list) {
    utf16 += {c, '\0'};
  }
  const std::string from_windows =
      "\xEF\xBB\xBF# two\r\n---\r\nkind: Node\r\nmetadata:\r\n  name: a\r\n---\r\n---\r\n# none"
      "\r\n---\r\nkind: Node\r\nmetadata: {name: b}\r\n...\r\n";
  const std::vector<std::string> texts{
      list,
      "\xEF\xBB\xBF\r\n" + list + "\r\n",
      utf16,
      a + "\n" + b + "\n",
      "{'items':[{'metadata':{'name':'a'}},{'metadata':{'name':'b'}},],'kind':'NodeList'}",
      "{'kind':'List','items':[" + list + "]}",
      "items:\n- metadata: {name: a}\n- metadata: {name: b}\nkind: NodeList\n",
      from_windows,
      "# old Mac\rkind: Node\rmetadata:\r  name: a\r---\rkind: Node\rmetadata: {name: b}\r",
  };
  for (const std::string& text : texts) {
    CAPTURE(text);
    CHECK(decode_snapshot(as_json(text)) == nodes);
  }
}

TEST_CASE("other kinds, and other APIs' kinds of the same name, are ignored") {
  CHECK(only<PodGroup>(R"(
kind: List
items:
- {apiVersion: apps/v1, kind: DaemonSet, spec: 7}
- {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: q}}
- {apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: n}}
- {apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: g}}
)")
            .api == GroupApi::Volcano);
  CHECK(decode_snapshot(R"({"kind":"List","items":[]})").empty());
}

TEST_CASE("a misspelt kind is refused, and not ignored as another kind") {
  for (const std::string kind :
       {"pod", "job", "resourceslice", "NODELIST", "list", "NodeList.", "Ｎode"}) {
    CHECK(snapshot_error("kind: " + kind)
              .ends_with(kind + "\" is not a kind; they are spelt like Pod and NodeList"));
  }
}

TEST_CASE("a faulty object of any kind that Muster reads is refused by name") {
  const auto cases = std::to_array<std::array<std::string, 3>>({
      {"Job", "spec: {parallelism: many}", "Job default/bad: spec.parallelism"},
      {"PersistentVolume", "spec: {nodeAffinity: 1}", "PersistentVolume bad: spec.nodeAffinity"},
      {"PersistentVolumeClaim", "spec: {volumeName: []}",
       "PersistentVolumeClaim default/bad: spec.volumeName"},
      {"DeviceClass", "spec: {selectors: 1}", "DeviceClass bad: spec.selectors"},
      {"ResourceSlice", "spec: {devices: 1}", "ResourceSlice bad: spec.devices"},
      {"ResourceClaim", "spec: {devices: {requests: [{}]}}",
       "ResourceClaim default/bad: spec.devices.requests[0]"},
      {"ResourceClaimTemplate", "spec: {spec: 1}", "ResourceClaimTemplate default/bad: spec.spec"},
      {"PriorityClass", "value: high", "PriorityClass bad: value"},
  });
  for (const auto& [kind, fault, named] : cases) {
    const std::string error = snapshot_error(
        std::string{"metadata: {name: bad}\nkind: "}.append(kind + "\n").append(fault));
    CAPTURE(error);
    CHECK(error.find(named) != std::string::npos);
  }
}

TEST_CASE("a hand-written object gets a UID, and its capacity is allocatable") {
  CHECK(only<Pod>("kind: Pod\nmetadata: {name: p}").uid == "default/p");
  CHECK(only<PodGroup>("kind: PodGroup\nmetadata: {name: g, namespace: ml}").uid == "ml/g");
  CHECK(only<Node>("kind: Node\nmetadata: {name: n}\nstatus: {capacity: {cpu: 0.5}}").allocatable ==
        Resources{{cpu_resource(), 500}});
}

TEST_CASE("a number or a bool where a string is wanted is taken as its text") {
  const Labels labels{{Symbol{"a"}, Symbol{"1.10"}}, {Symbol{"b"}, Symbol{"true"}}};
  CHECK(only<Node>("kind: Node\nmetadata: {name: 7, labels: {a: 1.10, b: true}}") ==
        Node{.name = Symbol{"7"}, .labels = labels});
  CHECK(only<Node>(as_json("{'kind':'Node','metadata':{'name':7,'labels':{'a':1.10,'b':true}}}")) ==
        Node{.name = Symbol{"7"}, .labels = labels});
  CHECK(only<Node>("kind: Node\nmetadata: {name: n}\nspec: {unschedulable: Yes}").unschedulable);
}

TEST_CASE("a pod with no priority takes its class's, wherever that is in the file") {
  const auto pod = [](const std::string& spec) {
    return only<Pod>("kind: Pod\nmetadata: {name: p}\nspec: {" + spec + R"(}
---
kind: PriorityClassList
items:
- {metadata: {name: polite}, value: 7, preemptionPolicy: Never}
- {metadata: {name: usual}, value: -3, globalDefault: true}
)");
  };
  CHECK(pod("priorityClassName: polite").priority == 7);
  CHECK(pod("priorityClassName: polite").never_preempts);
  CHECK(pod("priorityClassName: gone, priority: 0").priority == 0);
  CHECK(pod("").priority == -3);
  CHECK(pod("priorityClassName: system-node-critical").priority == 2'000'001'000);
  CHECK(pod("priorityClassName: system-cluster-critical").priority == 2'000'000'000);
  CHECK(error_of([&] { pod("priorityClassName: gone"); }) ==
        "Pod default/p: spec.priorityClassName: no PriorityClass \"gone\" is in the file; add it, "
        "or set spec.priority");
}

TEST_CASE("aliases and merge keys are expanded, and an object's own keys win") {
  const auto node = only<Node>(R"(
kind: Node
first: &first {a: 1, b: 1}
second: &second {b: 2, c: 2}
metadata: {name: n, labels: {a: 0, <<: [*first, *second]}}
)");
  CHECK(node.labels ==
        Labels{{Symbol{"a"}, Symbol{"0"}}, {Symbol{"b"}, Symbol{"1"}}, {Symbol{"c"}, Symbol{"2"}}});
}

TEST_CASE("alias bombs, cycles and deep nesting are refused") {
  std::string wide = "a0: &a0 [x]\n";
  std::string deep = wide;
  for (int i = 1; i <= 120; ++i) {
    const std::string start = "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [";
    const std::string alias = "*a" + std::to_string(i - 1);
    wide.append(start).append(alias).append(", ").append(alias).append("]\n");
    deep.append(start).append(alias).append("]\n");
  }
  CHECK(snapshot_error(wide).ends_with("aliases expand to far more than the file's size"));
  CHECK(snapshot_error(deep).ends_with("nested deeper than 100 levels"));
  CHECK(
      snapshot_error("a: " + std::string(10'000, '[')).ends_with("nested deeper than 100 levels"));
  CHECK(snapshot_error("a: &a [*a]").ends_with("an alias refers to the value that holds it"));
  CHECK(snapshot_error(",") == "bad YAML at line 1, column 1: a document cannot start here");
}

TEST_CASE("an error names the place, the object and the field") {
  CHECK(snapshot_error("# nothing\n---\n") == "there is no Kubernetes object or List in it");
  CHECK(snapshot_error("metadata: {name: n}") == "the document at line 1: kind: is required");
  CHECK(snapshot_error("kind: Node\nmetadata: {name: a}\nkind: Node\n") ==
        "bad YAML at line 3, column 1: the key \"kind\" is repeated; is a --- missing before it?");
  CHECK(snapshot_error("\n---\nkind: Pod\nmetadata: {name: p}\nspec: {priority: high}") ==
        "the document at line 2: Pod default/p: spec.priority: \"high\" is not an integer");
  CHECK(snapshot_error(as_json("{'kind':'NodeList','items':[{'metadata':{'name':'a'}},"
                               "{'metadata':{'name':'b'},'status':{'capacity':{'cpu':'x'}}}]}")) ==
        "items[1]: Node b: status.capacity.cpu: \"x\" is not a quantity");
}

TEST_CASE("the sample requests speak of the sample cluster") {
  std::vector<std::string> known;
  for (const Object& object : decode_snapshot(contents_of("examples/cluster.yaml"))) {
    if (const auto* node = std::get_if<Node>(&object)) {
      known.push_back(node->name.str());
    } else if (const auto* pod = std::get_if<Pod>(&object)) {
      known.push_back(pod->uid + " on " + pod->node.str());
    }
  }
  const NodesRequest filter = decode_nodes_request(contents_of("examples/filter.json"));
  std::vector<std::string> named{filter.nodes.begin(), filter.nodes.end()};
  for (const Victims& victims :
       decode_preempt_request(contents_of("examples/preempt.json")).offered) {
    for (const std::string& uid : victims.uids) {
      named.push_back(uid + " on " + victims.node);
    }
  }
  REQUIRE(named.size() > filter.nodes.size());
  for (const std::string& name : named) {
    CAPTURE(name);
    CHECK(std::ranges::count(known, name) == 1);
  }
}

}  // namespace
}  // namespace muster::testing
