"""What Kubernetes 1.35 to 1.37 add, on snapshots and behind a proxy that plays such a server."""

import json

import pytest
import yaml
from harness.objects import gpu_node, gpu_pod, node, pod
from harness.system import ROOT, eventually


def member(name):
    return gpu_pod(name, 8, schedulingGroup={"podGroupName": "g"})


def native_group(version, policy):
    return {
        "apiVersion": f"scheduling.k8s.io/{version}",
        "kind": "PodGroup",
        "metadata": {"name": "g", "namespace": "default", "uid": "g"},
        "spec": {"schedulingPolicy": policy},
    }


def rule_of(server, name):
    return (server.view(f"/v1/pods/default/{name}").get("wait") or {}).get("rule")


def open_nodes(server, name):
    verdicts = server.view(f"/v1/pods/default/{name}")["nodes"]
    return sorted(verdict["name"] for verdict in verdicts if not verdict["refusal"])


def serve_from_own_dump(sandbox, *objects):
    sandbox.serve(*objects)
    dump = sandbox.view("/v1/snapshot")
    sandbox.stop("muster")
    sandbox.serve(*dump["items"])


@pytest.mark.parametrize(
    ("policy", "rule"), [({"gang": {"minCount": 2}}, "never-fits-cluster"), ({"basic": {}}, None)]
)
def test_a_native_group_gives_the_size(sandbox, policy, rule):
    group = native_group("v1alpha2", policy)
    serve_from_own_dump(sandbox, gpu_node("n"), group, member("g-0"), member("g-1"))
    assert rule_of(sandbox, "g-0") == rule


@pytest.mark.parametrize("version", ["v1alpha2", "v1alpha3", "v1beta1"])
def test_native_groups_are_watched_in_the_version_that_is_served(lab, proxy, version):
    def serve(call):
        if "watch=true" in call.path:
            call.path = call.path.replace(
                f"scheduling.k8s.io/{version}", "scheduling.x-k8s.io/v1alpha1"
            )
            call.forward()
            return
        page = lab.call("GET", "/apis/scheduling.x-k8s.io/v1alpha1/podgroups")
        page["items"] = [native_group(version, {"gang": {"minCount": 3}})]
        call.answer(200, json.dumps(page).encode())

    proxy.on(f"GET .*/apis/scheduling.k8s.io/{version}/podgroups", serve, times=float("inf"))
    lab.create(gpu_pod("g-0", annotations={"scheduling.k8s.io/group-name": "g"}))
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    eventually(lambda: rule_of(lab, "g-0"), "group-incomplete")
    assert proxy.count("PATCH .*/apis/scheduling.k8s.io") == 0


def test_gt_and_lt_compare_a_taint_as_a_number(sandbox):
    values = ("-5", "900", "950", "990", "0990", "high")
    nodes = [
        node(f"n{v}", taints=[{"key": "sla", "value": v, "effect": "NoSchedule"}]) for v in values
    ]
    pods = [
        pod(op.lower(), tolerations=[{"key": "sla", "operator": op, "value": "950"}])
        for op in ("Gt", "Lt")
    ]
    serve_from_own_dump(sandbox, *nodes, *pods)
    assert open_nodes(sandbox, "gt") == ["n990"]
    assert open_nodes(sandbox, "lt") == ["n-5", "n900"]


def test_a_node_must_declare_the_features_that_a_pod_needs(sandbox):
    restarts, users, plain = node("restarts"), node("users"), node("plain")
    restarts["status"]["declaredFeatures"] = ["RestartAllContainersOnContainerExits"]
    users["status"]["declaredFeatures"] = ["UserNamespacesHostNetworkSupport"]
    restarting = pod("restarting")
    restarting["spec"]["containers"][0]["restartPolicyRules"] = [{"action": "RestartAllContainers"}]
    pods = (
        restarting,
        pod("own-users", hostNetwork=True, hostUsers=False),
        pod("host", hostNetwork=True),
    )
    serve_from_own_dump(sandbox, restarts, users, plain, *pods)
    assert open_nodes(sandbox, "restarting") == ["restarts"]
    assert open_nodes(sandbox, "own-users") == ["users"]
    assert open_nodes(sandbox, "host") == ["plain", "restarts", "users"]


def trading_cores():
    """Its containers have 1 and 3 cores, and are to have 3 and 1."""

    def sized(name, cores):
        return {"name": name, "image": "pause", "resources": {"requests": {"cpu": cores}}}

    made = pod("trading", nodeName="n", containers=[sized("a", "3"), sized("b", "1")])
    statuses = [
        sized(name, cores)
        | {"allocatedResources": {"cpu": cores}, "imageID": "", "ready": True, "restartCount": 0}
        for name, cores in (("a", "1"), ("b", "3"))
    ]
    return made, {"phase": "Running", "containerStatuses": statuses}


@pytest.mark.parametrize(("version", "cores"), [("v1.36.2", "6"), ("v1.37.0-eks", "4")])
def test_a_resize_counts_as_the_servers_version_does(lab, proxy, version, cores):
    answer = json.dumps({"gitVersion": version}).encode()
    proxy.on("GET .*/version", lambda call: call.answer(200, answer), times=float("inf"))
    made, status = trading_cores()
    lab.create(node("n"), made)
    lab.expect_running("trading", 1)
    lab.patch(made, {"status": status}, "/status")
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    assert lab.view("/v1/pods/default/trading")["request"]["cpu"] == cores


@pytest.mark.parametrize(("version", "cores"), [("v1.36.2", "6"), ("v1.37.0", "4")])
def test_in_a_snapshot_a_resize_counts_as_its_kubelets_version_does(sandbox, version, cores):
    host, (made, status) = node("n"), trading_cores()
    host["status"]["nodeInfo"] = {"kubeletVersion": version}
    sandbox.serve(made | {"status": status}, host)
    assert sandbox.view("/v1/pods/default/trading")["request"]["cpu"] == cores


def test_the_configuration_for_1_37_differs_only_in_group_preemption():
    folder = ROOT / "manifests/self-managed"
    newer = yaml.safe_load((folder / "scheduler-config-1.37.yaml").read_text())
    assert newer["profiles"][0]["plugins"].pop("podGroupPostFilter") == {
        "disabled": [{"name": "*"}]
    }
    assert newer == yaml.safe_load((folder / "scheduler-config.yaml").read_text())
