"""DRA devices, with the real claim controller and kube-scheduler's own allocator."""

import json
import math
import re

import pytest
from harness.devices import (
    API,
    CHANNELS,
    GATES,
    GPUS,
    MIG,
    cel,
    claim,
    claim_template,
    claiming,
    device_classes,
    device_node,
    divisible,
    enable_gates,
    exactly,
    gpu_devices,
    resource_of,
    resource_slice,
    shared,
    taint_rule,
)
from harness.fault_proxy import status
from harness.objects import (
    GATE,
    GPU,
    HIGH,
    LOW,
    MID,
    QUEUE,
    gpu_node,
    gpu_pod,
    namespace,
    node,
    queue,
    with_missing_volume,
)
from harness.system import MUSTER, eventually, run, wait_for

DEVICES = resource_of(GPUS)
TWO = claim_template("two", exactly(2))
IN_QUEUE = {"labels": {QUEUE: "q"}}


def start(lab, *objects, flags=(), classes=None):
    lab.create(*(classes or device_classes()), TWO, *objects)
    lab.start_controllers("resourceclaim-controller")
    lab.start(*flags)


def allocated(lab):
    claims = lab.items(f"/apis/{API}/resourceclaims")
    return sorted(c["metadata"]["name"] for c in claims if c.get("status", {}).get("allocation"))


def used(lab):
    return {k: int(v) for k, v in lab.view("/v1/queues")["queues"][0]["used"].items() if "/" in k}


def test_claims_count_in_a_queue_and_in_a_snapshot(lab, tmp_path):
    linked = claim_template("linked", exactly(2), exactly(1, CHANNELS))
    nodes = (part for host in "abc" for part in device_node(host, 4, ("1g",)))
    start(lab, *nodes, linked, queue("q", capability={DEVICES: "5"}))
    lab.create(*(p for i in range(3) for p in claiming(f"p{i}", linked, **IN_QUEUE)))
    assert len(set(lab.expect("p", 2, steady=1).values())) == 2
    assert used(lab) == {DEVICES: 4, resource_of(CHANNELS): 2}

    (snapshot := tmp_path / "snapshot.json").write_text(json.dumps(lab.view("/v1/snapshot")))
    (jobs := tmp_path / "jobs.csv").write_text(
        f"name,submit,duration,pods,{DEVICES}\nfits,0,9,4,2\nover,0,9,5,2\n"
    )
    report = run(MUSTER, "simulate", "--snapshot", snapshot, "--jobs", jobs, "--format", "json")
    assert [job["name"] for job in json.loads(report)["neverStarted"]] == ["over"]


def test_a_gang_that_lacks_devices_takes_none_and_one_that_shares_a_claim_counts_once(lab):
    common = claim("shared", exactly(3))
    start(lab, *device_node("a", 2), *device_node("b", 3), queue("q"))
    lab.create(*claiming("big", TWO, size=3))
    lab.expect_reason("big-0", "would not fit even an empty cluster")
    assert allocated(lab) == []
    lab.create(common, *claiming("g", common, size=3, **IN_QUEUE))
    assert set(lab.expect("g-", 3).values()) == {"b"}
    eventually(lambda: used(lab), {DEVICES: 3})


def test_first_available_all_and_admin_access_count_as_allocated(lab):
    choices = [
        {"name": "whole", "deviceClassName": GPUS, "count": 5},
        {"name": "slices", "deviceClassName": MIG, "count": 2},
    ]
    templates = [
        claim_template("first", {"firstAvailable": choices}),
        claim_template("all", exactly(None, allocationMode="All")),
        claim_template("admin", exactly(None, allocationMode="All", adminAccess=True)),
    ]
    label = {"resource.kubernetes.io/admin-access": "true"}
    lab.patch(namespace("default"), {"metadata": {"labels": label}})
    start(lab, *device_node("n", 4, ("1g", "1g", "2g")), *templates, queue("q"))
    for template in templates:
        lab.create(*claiming(name := template["metadata"]["name"], template, **IN_QUEUE))
        lab.expect(name, 1)
    eventually(lambda: used(lab), {DEVICES: 4, resource_of(MIG): 2})


def test_a_victims_devices_reach_the_pod_that_it_was_evicted_for(lab):
    large = exactly(1, MIG, selectors=cel(f"device.attributes['{GPUS}'].profile == '4g'"))
    small = exactly(1, MIG, selectors=cel(f"device.attributes['{GPUS}'].profile == '1g'"))
    large, small = claim_template("large", large), claim_template("small", small)
    start(lab, *device_node("n", 0, ("1g", "1g", "4g")), large, small)
    lab.create(*claiming("on-small", small, **LOW), *claiming("on-large", large, **MID))
    lab.expect("on-", 2)
    lab.create(*claiming("rival", large, **MID), *claiming("urgent", large, **HIGH))
    lab.expect("urgent", 1)
    lab.expect_evicted("on-large")
    assert not lab.placed("rival")


def test_a_selector_that_muster_cannot_read_runs_and_evicts_nobody(lab):
    roomy = cel(f"device.capacity['{GPUS}'].memory.asInteger() / 2 > 1000")
    template = claim_template("roomy", exactly(2, selectors=roomy))
    start(lab, *device_node("n", 2), template)
    lab.create(*claiming("first", template, **LOW))
    lab.expect("first", 1)
    lab.create(*claiming("second", template, **HIGH))
    lab.expect_evicted(steady=2)
    assert "guess" in lab.view("/v1/pods/default/second")["displacement"]["whyNobody"]


def hold_a_gang(lab, *flags):
    """Its first member has devices and is held, and the second never comes."""
    start(lab, *device_node("a", 2), *device_node("b", 2), flags=flags)
    members = claiming("g", TWO, size=2)
    lab.create(members[0], with_missing_volume(members[1]))
    lab.expect_held(1)
    assert len(allocated(lab)) == 1
    return members


def test_the_devices_of_a_hold_that_times_out_come_free(lab):
    hold_a_gang(lab, "--group-timeout", "3s")
    eventually(lambda: allocated(lab), [])


def leave_allocated(lab, left):
    lab.create(claiming("g", left, size=2, schedulingGates=GATE)[0])
    lab.expect_reason("g-0", "muster")
    result = {
        "request": left["spec"]["devices"]["requests"][0]["name"],
        "driver": GPUS,
        "pool": "a",
        "device": gpu_devices(1)[0]["name"],
    }
    lab.patch(left, {"status": {"allocation": {"devices": {"results": [result]}}}}, "/status")


def test_muster_frees_devices_that_the_scheduler_left_allocated(lab):
    left = claim("left", exactly(1))
    start(lab, *device_node("a", 1), left)
    leave_allocated(lab, left)
    eventually(lambda: lab.metric('muster_api_calls_total{action="clear-claim",result="ok"}'), 1)
    assert allocated(lab) == []


def test_after_a_kill_the_devices_come_free_or_go_to_the_same_gang(lab):
    hold_a_gang(lab)
    lab.kill("muster")
    lab.delete("g-1")
    lab.start_muster()
    eventually(lambda: allocated(lab), [])
    lab.create(claiming("g", TWO, size=2)[1])
    lab.expect("g-", 2)


@pytest.mark.parametrize("change", ["republished", "incomplete", "deleted"])
def test_a_pool_that_changes_under_a_held_gang(lab, change):
    hold_a_gang(lab)
    held = next(s for s in lab.view("/v1/groups")["groups"][0]["seats"] if s["state"] == "held")
    other = "a" if held["node"] == "b" else "b"
    if change == "republished":
        lab.create(resource_slice(other, gpu_devices(3), generation=2))
        eventually(
            lambda: [
                n["allocatable"][DEVICES]
                for n in lab.view("/v1/nodes")["nodes"]
                if n["name"] == other
            ],
            ["3"],
        )
        lab.expect_held(1)
    else:
        if change == "incomplete":
            lab.create(resource_slice(other, gpu_devices(1), generation=2, of=2))
        else:
            lab.remove(resource_slice(other, []))
        lab.expect_held(0)
        eventually(lambda: allocated(lab), [])
    lab.delete("g-1")
    lab.create(resource_slice(other, gpu_devices(2), generation=3), claiming("g", TWO, size=2)[1])
    assert set(lab.expect("g-", 2).values()) == {"a", "b"}


def start_with_gates(lab, *objects):
    lab.create(*device_classes(extendedResourceName=GPU), TWO, *objects)
    lab.start_controllers("resourceclaim-controller", "garbage-collector-controller")
    lab.start_muster()
    lab.start_scheduler(GATES, **lab.registration())


def test_a_claim_evicts_nobody_on_a_plugins_node_or_under_a_rule(lab):
    enable_gates(lab)
    nodes = [gpu_node("plugin", 2), *device_node("sick", 2), *device_node("well", 2)]
    bystander = gpu_pod("bystander", 2, nodeName="plugin", **LOW)
    start_with_gates(lab, *nodes, bystander, taint_rule("repair", "repair", pool="sick"))
    lab.create(*claiming("holder", TWO, **MID))
    assert lab.expect("holder", 1) == {"holder": "well"}
    lab.create(*claiming("urgent", TWO, **HIGH))
    assert lab.expect("urgent", 1) == {"urgent": "well"}
    lab.expect_evicted("holder")


def test_a_whole_gpu_is_cleared_of_its_partitions(lab):
    enable_gates(lab)
    (first, its_parts), (second, more_parts) = divisible("gpu-0"), divisible("gpu-1")
    listed = resource_slice("n", its_parts + more_parts)
    listed["spec"]["sharedCounters"] = [first, second]
    two_g = cel(f"device.attributes['{GPUS}'].profile == '2g'")
    half = claim_template("half", exactly(1, MIG, selectors=two_g))
    whole = claim_template("whole", exactly(1))
    start_with_gates(lab, node("n"), listed, half, whole)
    for name, priority in (("lowest", LOW), ("safe", HIGH), ("alone", MID)):
        lab.create(*claiming(name, half, **priority))
        lab.expect(name, 1)
    lab.create(*claiming("urgent", whole, **HIGH))
    lab.expect("urgent", 1)
    lab.expect_evicted("alone")


def test_plain_requests_share_a_gpu_within_a_quota_and_are_reclaimed(lab):
    enable_gates(lab)
    listed = resource_slice("n", [shared(gpu_devices(1)[0], default="20Gi")])
    teams = [queue("q", capability={GPU: "750m"}), queue("r", deserved={GPU: "1"})]
    half = claim_template("half", exactly(1, capacity={"requests": {"memory": "40Gi"}}))
    start_with_gates(lab, node("n"), listed, half, *teams)
    lab.create(*(gpu_pod(f"p{i}", **IN_QUEUE) for i in range(4)))
    lab.expect("p", 3, steady=1)
    assert lab.view("/v1/queues")["queues"][0]["used"][GPU] == "750m"
    lab.create(*claiming("owner", half, labels={QUEUE: "r"}))
    lab.expect("owner", 1)
    assert len(lab.evicted) == 1


def test_a_refusal_to_clear_a_claim_is_a_warning(lab, proxy):
    left = claim("left", exactly(1))
    proxy.on(r"PATCH \S+/resourceclaims/left/status", status(422), math.inf)
    start(lab, *device_node("a", 1), left, flags=("--kubeconfig", proxy.kubeconfig))
    leave_allocated(lab, left)
    assert wait_for(lambda: re.search('warn.*"clear-claim" failed', lab.log("muster"), re.I))


def test_one_quota_covers_both_ways_of_asking(lab):
    enable_gates(lab)
    start_with_gates(lab, *device_node("n", 8), queue("q", capability={GPU: "5"}))
    lab.create(gpu_pod("p-plain", 3, **IN_QUEUE), *claiming("p-claim", TWO, **IN_QUEUE))
    lab.expect("p-", 2)
    lab.create(gpu_pod("over", **IN_QUEUE))
    lab.expect_reason("over", "lacks quota")
    assert used(lab) == {GPU: 5}


def test_a_cluster_with_no_dra_api_works_without_a_warning(lab):
    lab.plane.kill("apiserver")
    lab.plane.start_apiserver(f"--runtime-config={API}=false")
    lab.create(device_node("n", 0)[0], gpu_pod("p", 0))
    lab.start_muster()
    assert wait_for(lambda: lab.view("/v1/pods/default/p")["nodes"][0]["rank"] == 1)
    assert "resourceslices.resource.k8s.io is not installed" in lab.log("muster")
    assert "grant" not in lab.log("muster")
