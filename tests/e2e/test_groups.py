"""Pod groups: all or nothing, no deadlock, no starvation, and no reservation leaked by a fault."""

import time

import pytest
from harness.objects import (
    GROUP,
    QUEUE,
    gang,
    gpu_node,
    gpu_pod,
    node,
    open_crd,
    pod,
    pod_group,
    queue,
    volcano_group,
    with_missing_volume,
)
from harness.system import eventually, wait_for

VOLCANO = "scheduling.volcano.sh"


def members(group, count, prefix=None):
    return [gpu_pod(f"{prefix or group}-{i}", labels={GROUP: group}) for i in range(count)]


def test_a_group_is_all_or_nothing_and_holds_nothing(lab):
    lab.create(gpu_node("n0", 4), gpu_node("n1", 4))
    lab.start()
    lab.create(*gang("big", 3, gpus=3))
    lab.expect_reason("big-0", "big")  # before the cluster fills, and built-in filters answer first
    lab.expect("big", 0, steady=1)
    lab.create(*gang("fits", 2, gpus=4))
    lab.expect("fits", 2, within=20)  # sooner than a hold would end


@pytest.mark.parametrize("bind", [True, False], ids=["with_bind", "without_bind"])
def test_interleaved_groups_do_not_deadlock(lab, bind):
    pairs = zip(gang("g-a", 12), gang("g-b", 12), strict=True)
    lab.create(gpu_node("n0"), gpu_node("n1"), *(p for pair in pairs for p in pair))
    lab.start(bind=bind)
    first = lab.expect("g-", 12, steady=2)
    assert len({name[:3] for name in first}) == 1, sorted(first)
    for name in first:
        lab.delete(name)
    lab.expect("g-b" if "g-a-0" in first else "g-a", 12)


def test_the_last_member_releases_the_rest(lab):
    lab.create(gpu_node("n"), group := pod_group("g", minMember=6))
    lab.start()
    *early, last = members("g", 6)
    lab.create(*early)
    lab.expect_reason("g-4", "default/g")
    lab.expect("g-", 0, steady=1)
    assert lab.phase(group) in ("", "Pending")
    lab.create(last)
    lab.expect("g-", 6, within=20)
    eventually(lambda: lab.phase(group), "Running")


def test_a_group_finds_its_nodes_outside_the_sample(lab):
    lab.create_many(gpu_node(f"n{i:03}", 1) for i in range(400))
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {GROUP: "g"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    lab.start("--group-timeout", "2m")
    last, *early = gang("g", 300, affinity=apart)
    lab.create_many(early)
    lab.expect("g-", 0, steady=1)
    lab.create(last)
    lab.expect("g-", 300)


def test_a_member_that_the_scheduler_cannot_place_binds_nobody(lab):
    lab.create(gpu_node("n", 4))
    lab.start("--group-timeout", "3s")
    *placeable, last = gang("g", 4)
    lab.create(*placeable, with_missing_volume(last))
    lab.expect_held(3)
    lab.create(gpu_pod("other", 4))
    lab.expect("other", 1)
    assert list(lab.bound_at) == ["other"]


def test_a_restarted_job_needs_a_new_quorum(lab):
    lab.create(gpu_node("n", 4), pod_group("g", minMember=4), *members("g", 4, "old"))
    lab.start()
    for name in lab.expect("old", 4):
        lab.delete(name)
    lab.create(gpu_pod("other", 2))
    lab.expect("other", 1)
    lab.create(*members("g", 4, "new"))
    lab.expect_reason("new-0", "default/g")
    lab.expect("new", 0, steady=1)


def test_a_large_group_is_not_starved(lab):
    lab.create(gpu_node("n", 4), *(gpu_pod(f"s{i}", nodeName="n") for i in range(4)))
    lab.start("--starvation-after", "1s")
    lab.create(*gang("big", 4))
    assert wait_for(lambda: "starving" in str(lab.view("/v1/groups")))
    for i in range(4):
        assert not lab.placed("big"), "part of the group was bound"
        lab.create(gpu_pod(f"late{i}"))
        lab.set_phase(f"s{i}", "Succeeded")
        time.sleep(1)  # the late pod's chance to take the room
    lab.expect("big", 4)
    assert not lab.placed("late")


@pytest.mark.parametrize(("end", "phase"), [("Succeeded", "Finished"), ("Failed", "Failed")])
def test_a_pod_group_shows_its_phase_and_counts(lab, end, phase):
    lab.create(gpu_node("n"), group := pod_group("g", minMember=2), *members("g", 2))
    lab.start()
    lab.expect("g-", 2)

    def columns():
        return lab.kubectl("get", "podgroup", "g", "--no-headers").split()[:4]

    eventually(columns, ["g", "Running", "2", "2"])
    eventually(lambda: [lab.phase(p) for p in members("g", 2)], ["Running"] * 2)
    for name in ("g-0", "g-1"):
        lab.set_phase(name, end)
    eventually(lambda: (lab.phase(group), lab.status(group).get(end.lower())), (phase, 2))


def test_a_volcano_group_is_admitted_before_its_pods_exist(lab):
    lab.create(open_crd(VOLCANO, "v1beta1", "PodGroup", "Namespaced"))
    lab.create(node("n"), queue("q", capability={"cpu": "3"}))
    lab.start("--pod-group-api", VOLCANO)
    a, b = (volcano_group(name, queue="q", minMember=2, minResources={"cpu": "2"}) for name in "ab")
    lab.create(a)
    eventually(lambda: lab.phase(a), "Inqueue")
    joining = {"scheduling.k8s.io/group-name": "a"}
    lab.create(b, *(pod(f"a-{i}", annotations=joining) for i in range(2)))
    lab.expect("a-", 2, steady=1)
    eventually(lambda: lab.phase(a), "Running")
    assert lab.phase(b) in ("", "Pending")
    eventually(lambda: [lab.phase(pod(f"a-{i}")) for i in range(2)], ["Running"] * 2)
    for i in range(2):
        lab.set_phase(f"a-{i}", "Succeeded")
    eventually(lambda: (lab.phase(a), lab.phase(b)), ("Completed", "Inqueue"))


def test_a_bad_size_is_named_in_the_reason(lab):
    size = {"muster.scheduler/min-member": "many"}
    lab.create(node("n"), pod("p", labels={GROUP: "g"}, annotations=size))
    lab.start()
    lab.expect_reason("p", "min-member")


def test_a_reservation_on_a_cordoned_node_is_planned_again(lab):
    nodes = {name: gpu_node(name, 2) for name in ("n0", "n1")}
    lab.create(*nodes.values(), *gang("g", 2))
    lab.start_muster("--placement", "Pack", "--group-timeout", "5m")

    def reserved_node():
        return (lab.view("/v1/pods/default/g-0").get("seat") or {}).get("node")

    first = wait_for(reserved_node)
    lab.patch(nodes.pop(first), {"spec": {"unschedulable": True}})
    (other,) = nodes
    eventually(reserved_node, other)
    lab.start_scheduler(**lab.registration())
    assert set(lab.expect("g-", 2).values()) == {other}


@pytest.mark.parametrize("lost", ["member", "pod_group", "queue"])
def test_a_deletion_during_the_hold_leaks_no_reservation_and_no_quota(lab, lost):
    org, team = queue("org", capability={"cpu": "4"}), queue("team", parent="org")
    group = pod_group("g", {QUEUE: "team"}, minMember=4)
    *placeable, last = members("g", 4)
    lab.create(gpu_node("n", 4), org, team, queue("rival", parent="org"), group)
    lab.create(*placeable, with_missing_volume(last))
    lab.start("--group-timeout", "5m")
    lab.expect_held(3)
    lab.remove({"member": placeable[0], "pod_group": group, "queue": team}[lost])
    lab.expect_held(0)
    lab.create(gpu_pod("other", 4, cpu="4", labels={QUEUE: "rival"}))
    lab.expect("other", 1)
    assert list(lab.bound_at) == ["other"]


def test_a_scheduler_that_hangs_up_releases_its_held_binds(lab):
    *placeable, last = gang("g", 4)
    lab.create(gpu_node("n", 4), *placeable, with_missing_volume(last))
    lab.start("--group-timeout", "5m")
    lab.expect_held(3)
    lab.kill("scheduler")
    lab.expect_held(0)
    assert not lab.bound_at
    lab.delete("g-3")
    lab.create(gang("g", 4)[3])
    lab.start_scheduler(**lab.registration())
    lab.expect("g-", 4)


def test_a_group_that_stays_below_its_minimum_is_evicted_after_the_timeout(lab):
    lab.create(gpu_node("n"), *gang("g", 3))
    lab.start("--broken-gang-timeout", "3s")
    lab.expect("g-", 3)
    lab.delete("g-2")
    eventually(lambda: lab.metric("muster_broken_groups"), 1)
    lab.expect_evicted("g-0", "g-1")
    lab.expect_event("g-0", "broken-gang")
