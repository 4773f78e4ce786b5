#include "muster/model/quantity.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

std::string request_of(const std::string& spec, const std::string& status = "") {
  return format_resources(*pod_from("{'spec':{" + spec + "},'status':{" + status + "}}").request);
}

std::string asks(const std::string& cpu, const std::string& more = "") {
  return "{" + more + "'resources':{'requests':{'cpu':'" + cpu + "'}}}";
}

std::string sidecar(const std::string& cpu) { return asks(cpu, "'restartPolicy':'Always',"); }

TEST_CASE("every pod takes one pods slot, and a zero is left out") {
  CHECK(request_of("") == "pods=1");
  CHECK(request_of("'containers':[{'resources':{'requests':{'cpu':'0','pods':'7'}}}]") == "pods=1");
}

TEST_CASE("containers add up exactly, and the pod rounds up once") {
  CHECK(request_of("'containers':[" + asks("100500u") + "," + asks("100500u") + "]") ==
        "cpu=201m,pods=1");
  const std::string tenth = "{'resources':{'requests':{'memory':'107374182400m'}}}";
  CHECK(request_of("'containers':[" + tenth + "," + tenth + "]") == "memory=214748365,pods=1");
}

TEST_CASE("a bare number is read as written") {
  CHECK(request_of("'containers':[{'resources':{'requests':{'cpu':0.3,'memory':1e3,'x':2}}}]") ==
        "cpu=300m,memory=1k,pods=1,x=2");
}

TEST_CASE("an init container counts with the sidecars before it, and not those after") {
  const std::string containers = "'containers':[" + asks("1") + "],";
  CHECK(request_of(containers + "'initContainers':[" + asks("5") + "," + asks("3") + "]") ==
        "cpu=5,pods=1");
  CHECK(request_of(containers + "'initContainers':[" + sidecar("2") + "," + asks("5") + "]") ==
        "cpu=7,pods=1");
  CHECK(request_of(containers + "'initContainers':[" + asks("5") + "," + sidecar("2") + "]") ==
        "cpu=5,pods=1");
  CHECK(request_of(containers + "'initContainers':[" + asks("2") + "," + sidecar("2") + "]") ==
        "cpu=3,pods=1");
}

TEST_CASE("a limit stands in for a missing request, but not for a zero") {
  CHECK(request_of("'containers':[{'resources':{'requests':{'cpu':'1','memory':'0'},"
                   "'limits':{'cpu':'4','memory':'1Gi','nvidia.com/gpu':'2'}}}]") ==
        "cpu=1,nvidia.com/gpu=2,pods=1");
}

TEST_CASE("a pod-level request replaces only cpu, memory and hugepages, before overhead") {
  CHECK(request_of("'containers':[{'resources':{'requests':{'cpu':'1','memory':'1Gi','x':'1'}}}],"
                   "'resources':{'requests':{'cpu':'4','hugepages-2Mi':'4Mi','x':'9'}},"
                   "'overhead':{'cpu':'250m','y':'1'}") ==
        "cpu=4250m,hugepages-2Mi=4Mi,memory=1Gi,pods=1,x=1,y=1");
}

TEST_CASE("a pod-level limit stands in only where no container asks") {
  CHECK(request_of("'containers':[" + asks("1") +
                   "],'resources':{'limits':{'cpu':'4','memory':'1Gi'}}") ==
        "cpu=1,memory=1Gi,pods=1");
}

TEST_CASE("a pod that is being resized on a node takes the larger of its sizes") {
  const std::string unbound = "'containers':[" + asks("4", "'name':'c',") + "]";
  const std::string bound = unbound + ",'nodeName':'n'";
  const auto status = [](const std::string& actual, const std::string& allocated) {
    return "'containerStatuses':[" +
           asks(actual, "'name':'c','allocatedResources':{'cpu':'" + allocated + "'},") + "]";
  };
  const std::string infeasible =
      ",'conditions':[{'type':'PodResizePending','status':'True','reason':'Infeasible'}]";
  CHECK(request_of(bound, status("6", "4")) == "cpu=6,pods=1");
  CHECK(request_of(bound, status("2", "5")) == "cpu=5,pods=1");
  CHECK(request_of(bound, status("2", "2")) == "cpu=4,pods=1");
  CHECK(request_of(bound, status("2", "3") + infeasible) == "cpu=3,pods=1");
  CHECK(request_of(unbound, status("6", "6")) == "cpu=4,pods=1");
  CHECK(request_of(bound, "'containerStatuses':[{'name':'c','allocatedResources':{'cpu':'9'}}]") ==
        "cpu=4,pods=1");
}

TEST_CASE("a resize applies to sidecars and the pod level, and not to plain init containers") {
  const std::string status = "'initContainerStatuses':[" + asks("6", "'name':'i',") + "]";
  CHECK(request_of("'nodeName':'n','initContainers':[" + asks("1", "'name':'i',") + "]", status) ==
        "cpu=1,pods=1");
  CHECK(request_of("'nodeName':'n','initContainers':[" +
                       asks("1", "'name':'i','restartPolicy':'Always',") + "]",
                   status) == "cpu=6,pods=1");
  CHECK(request_of("'nodeName':'n','resources':{'requests':{'cpu':'2'}}",
                   "'resources':{'requests':{'cpu':'3'}}") == "cpu=3,pods=1");
}

TEST_CASE("a pod may name only so many resources, however its containers share them out") {
  const auto spec = [](std::size_t count) {
    std::string containers = "{}";
    for (std::size_t i = 0; i < count; ++i) {
      containers += ",{'resources':{'limits':{'r" + std::to_string(i) + "':'1'}}}";
    }
    return "{'spec':{'containers':[" + containers + "]}}";
  };
  CHECK(pod_from(spec(codec::kMaxResourceNames)).request->size() == codec::kMaxResourceNames + 1);
  CHECK(pod_from(spec(codec::kMaxResourceNames)).problem.empty());
  const Pod past = pod_from(spec(codec::kMaxResourceNames + 1));
  CHECK(past.problem.view() == "Pod.spec: names more than 1000 resources");
  CHECK(past.request->size() == codec::kMaxResourceNames + 2);
}

}  // namespace
}  // namespace muster::testing
