"""The promises on shares, guarantees, caps and the line that `muster simulate` cannot show."""

import pytest
from harness.objects import (
    GATE,
    GPU,
    QUEUE,
    annotated,
    gang,
    gpu_node,
    gpu_pod,
    namespace,
    queue,
    template,
)
from harness.system import eventually, wait_for


def sized(gpus):
    """As training pods do, eight GPUs take nearly all of a node's CPUs and memory."""
    return {"gpus": gpus, "cpu": str(7.5 * gpus), "memory": f"{30 * gpus}Gi"}


def trainer(name, gpus, team=None, **options):
    return gpu_pod(name, labels={QUEUE: team} if team else {}, **sized(gpus), **options)


def reserved_nodes(lab):
    return [node["name"] for node in lab.view("/v1/nodes")["nodes"] if node["reserved"]]


def test_a_share_comes_back_with_its_cpus_and_names_no_other_namespace(lab):
    lab.create(gpu_node("n"), namespace("secretive"), queue("borrower"))
    lab.create(queue("owner", deserved={GPU: "4"}))
    lab.create(*(trainer(f"loan{i}", 4, "borrower", nodeName="n") for i in range(2)))
    lab.start()
    lab.create(trainer("merger-model", 4, "owner", namespace="secretive"))
    lab.expect("merger-model", 1, steady=1)
    (victim,) = lab.evicted
    said = lab.expect_event(victim, "a job in another namespace", "reclaim")
    assert "secretive" not in str(said)
    assert "merger-model" not in str(said)


@pytest.mark.parametrize(
    "outage",
    [
        {"unschedulable": True},
        {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]},
    ],
    ids=["cordoned", "dead"],
)
def test_a_guarantee_is_kept_on_nodes_that_work(lab, outage):
    lab.create(gpu_node("up"), down := gpu_node("down"), queue("other"))
    lab.create(queue("owner", guarantee={GPU: "8"}))
    lab.patch(down, {"spec": outage})
    lab.start()
    lab.create(trainer("guest-queued", 4, "other"), trainer("guest-free", 4))
    lab.expect_reason("guest-queued", "guarantee")
    lab.expect_reason("guest-free", "guarantee")
    lab.create(trainer("owed", 8, "owner"))
    assert lab.expect("owed", 1) == {"owed": "up"}
    lab.patch(down, {"spec": {"unschedulable": False, "taints": []}})
    lab.expect("guest", 2)
    assert not lab.evicted


def test_a_deleted_queues_pods_stay_under_the_cap_across_a_restart(lab):
    lab.create(gpu_node("n0"), gpu_node("n1"), org := queue("org", capability={GPU: "8"}))
    lab.create(gone := queue("gone", parent="org"), queue("guest", parent="org"))
    lab.create(queue("heir", parent="org", deserved={GPU: "8"}))
    lab.start()
    lab.create(trainer("orphan", 8, "gone"))
    eventually(lambda: lab.status(org).get("queuesInUse"), ["gone"])
    lab.remove(gone)
    lab.kill("muster")
    lab.start_muster()
    lab.create(trainer("extra", 1, "guest"))
    lab.expect_reason("extra", "queue org", GPU)
    lab.create(trainer("owed", 8, "heir"))
    lab.expect("owed", 1)
    lab.expect_evicted("orphan")
    assert "extra" not in lab.bound_at


def test_running_pods_stay_under_the_cap_when_their_namespace_is_relabelled(lab):
    lab.create(gpu_node("n0"), gpu_node("n1"), queue("team", capability={GPU: "8"}))
    lab.create(home := namespace("ml", {QUEUE: "team"}))
    lab.start()
    lab.create(trainer("first", 8, namespace="ml"))
    lab.expect("first", 1)
    lab.kill("muster")
    lab.patch(home, {"metadata": {"labels": {QUEUE: None}}})
    lab.start_muster()
    lab.create(trainer("extra", 8, "team"))
    lab.expect_reason("extra", "queue team", GPU)
    lab.delete("first")
    lab.expect("extra", 1)


def test_a_deployment_does_not_take_back_the_room_that_it_lost_by_an_overrun(lab):
    lab.create(gpu_node("n"))
    lab.start()
    lab.start_controllers("deployment", "replicaset")
    (model,) = annotated([gpu_pod("web", labels={"app": "web"}, **sized(8))], time_limit="1s")
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template(model)}
    meta = {"name": "web", "namespace": "default"}
    lab.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": meta, "spec": spec})
    (first,) = lab.expect_running("web", 1)
    lab.create(*annotated([trainer("next", 8)], time_limit="1s"))
    lab.expect("next", 1)
    # By now `next` is past its limit too.
    lab.expect_evicted(first, steady=5)
    assert lab.running() == ["next"]
    lab.kill("muster")
    lab.start_muster()
    lab.expect_evicted(first, steady=3)
    lab.delete("next")
    lab.expect_running("web", 1)


def test_a_restart_leaves_a_starving_gang_its_nodes(lab):
    lab.create(gpu_node("n0"), gpu_node("n1"), trainer("busy", 8, nodeName="n0"))
    lab.create(*gang("old", 2, **sized(8)))
    lab.start("--starvation-after", "3s")
    eventually(lambda: reserved_nodes(lab), ["n0", "n1"])
    lab.create(trainer("young", 8))
    lab.expect_reason("young", "reserved")
    lab.kill("muster")
    lab.create(trainer("younger", 4))
    lab.start_muster("--starvation-after", "3s")
    lab.expect("young", 0, steady=2)
    lab.set_phase("busy", "Succeeded")
    lab.expect("old", 2)
    assert not {"young", "younger"} & set(lab.bound_at)


def test_an_uncordoned_node_goes_to_a_broken_gang_before_a_newcomer(lab):
    lab.create(gpu_node("n0"), spare := gpu_node("n1"))
    lab.create(gang("g", 2, **sized(8), nodeName="n0")[0])
    lab.start()
    # Muster and kube-scheduler race to see the node open, so one turn shows little.
    for turn in range(5):
        lab.patch(spare, {"spec": {"unschedulable": True}})
        replacement = gang("g", 2, **sized(8))[1]
        replacement["metadata"]["name"] = name = f"g-again{turn}"
        lab.create(trainer(f"new{turn}", 8), replacement)
        lab.expect_reason(name, "unschedulable")
        lab.patch(spare, {"spec": {"unschedulable": False}})
        lab.expect(name, 1)
        lab.delete(f"new{turn}")
        lab.delete(name)
    assert not [name for name in lab.bound_at if name.startswith("new")]


def test_a_node_that_joins_opens_no_gate_beyond_the_quota(lab):
    lab.create(queue("q", capability={GPU: "8"}), gpu_node("small", 1))
    lab.create(*(trainer(f"p{i}", 8, "q", schedulingGates=GATE) for i in range(3)))
    lab.start()
    eventually(lambda: (len(lab.pods), len(lab.gated())), (3, 2))
    (ungated,) = lab.pods.keys() - lab.gated()
    lab.expect_reason(ungated, "Insufficient")
    lab.create(gpu_node("new"))
    assert lab.expect("p", 1) == {ungated: "new"}
    assert not wait_for(lambda: len(lab.gated()) != 2, 1.5)
