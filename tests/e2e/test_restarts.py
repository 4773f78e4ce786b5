"""Muster keeps its state in the API server, and acts only while its scheduler leads."""

import math
import time
from collections import Counter

from harness.fault_proxy import status
from harness.objects import (
    GPU,
    GROUP,
    QUEUE,
    annotated,
    borrowed_gpus,
    gang,
    gpu_node,
    gpu_pod,
    job,
    pod_group,
    queue,
    with_missing_volume,
)
from harness.system import eventually, wait_for


def test_a_group_that_shrank_survives_a_restart(lab):
    lab.create(gpu_node("n", 4), *gang("g", 4))
    lab.start()
    lab.expect("g", 4)
    lab.delete("g-0")
    lab.kill("muster")
    lab.start_muster("--group-timeout", "1s")
    lab.expect_evicted(steady=3)
    lab.expect("g", 3)


def test_a_half_bound_group_is_finished_after_a_crash(lab):
    lab.create(gpu_node("n", 4), *gang("earlier", 2))
    time.sleep(1.1)  # creation times are whole seconds
    lab.create(*gang("half", 4, nodeName="n")[:2], *gang("half", 4)[2:])
    lab.start()
    lab.expect("half", 4)
    lab.expect("earlier", 0, steady=1)


def test_quota_survives_being_killed_under_load(lab):
    lab.create(*(gpu_node(f"n{i}") for i in range(40)), queue("q", capability={GPU: "200"}))
    lab.create_many(p for g in range(30) for p in gang(f"g{g:02}", 10, labels={QUEUE: "q"}))
    lab.start()
    for count in (30, 110):
        assert wait_for(lambda count=count: len(lab.placed()) >= count)
        lab.kill("muster")
        lab.start_muster()
    sizes = Counter(name[:3] for name in lab.expect("g", 200, within=120, steady=2))
    assert set(sizes.values()) == {10}, sizes
    assert len(lab.bound_at) == 200


def test_a_nomination_that_is_not_rebuilt_is_cleared(lab):
    """The scheduler would keep the nominated room from others for ever."""
    member = with_missing_volume(gang("incomplete", 2, gpus=4)[0])
    lab.create(gpu_node("n", 4), member)
    lab.patch(member, {"status": {"nominatedNodeName": "n"}}, "/status")
    lab.start_muster()
    eventually(lambda: lab.status(member).get("nominatedNodeName"), None)
    lab.start_scheduler(**lab.registration())
    lab.create(gpu_pod("other", 4))
    lab.expect("other", 1)


def test_only_the_leader_acts(lab):
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "muster", "namespace": "default"},
        "spec": {
            "holderIdentity": "other_1",
            "leaseDurationSeconds": 3600,
            "renewTime": time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime()),
        },
    }
    lab.create(*borrowed_gpus(), lease, gpu_pod("b0", labels={QUEUE: "b"}))
    lab.start("--follow-lease", "default/muster", "--hostname", "me")
    lab.expect_evicted(steady=2)
    assert lab.status(queue("a")) == {}
    lab.patch(lease, {"spec": {"holderIdentity": "me_1"}})
    lab.expect("b", 1)


def test_the_next_leader_finishes_a_half_done_eviction(lab, proxy):
    lab.create(*(gpu_node(f"n{i}") for i in range(3)), *gang("g", 3, gpus=8))
    lab.start("--kubeconfig", proxy.kubeconfig)
    lab.expect_running("g", 3)
    eviction = r"POST \S+/eviction(?!.*dryRun)"
    proxy.on(eviction, lambda call: call.forward())
    proxy.on(eviction, status(500), math.inf)
    lab.create(*gang("urgent", 1, gpus=8, priorityClassName="high"))
    lab.expect("urgent", 1)
    lab.kill("muster")
    assert len(lab.evicted) == 1
    lab.start_muster()
    lab.expect_evicted("g-0", "g-1", "g-2")


def test_a_job_carries_its_overrun_while_it_has_no_pod(lab):
    (model,) = annotated([gpu_pod("long", 8, priorityClassName="high")], time_limit="1s")
    lab.create(gpu_node("n"), long := job("long", 1, model))
    lab.start()
    lab.start_controllers("job")
    (first,) = lab.expect_running("long", 1)
    lab.create(gpu_pod("next", 8))
    lab.expect("next", 1)
    assert wait_for(lambda: "overrun" in str(lab.get(long)["metadata"].get("annotations")))
    lab.kill("muster")
    lab.start_muster()
    lab.patch(long, {"metadata": {"annotations": {"muster.scheduler/hold": None}}})
    assert wait_for(lambda: lab.pods.keys() - {first, "next"}, 30)
    lab.expect_evicted(first, steady=3)


def test_a_pod_group_carries_its_back_off_and_its_ban(lab):
    members = [gpu_pod(f"g-{i}", 4, labels={GROUP: "g"}, priorityClassName="high") for i in (0, 1)]
    lab.create(gpu_node("n"), group := pod_group("g", minMember=2, scheduleTimeoutSeconds=1))
    lab.create(*members)
    lab.start_muster()
    assert wait_for(lambda: '"ban"' in str(lab.get(group)["metadata"].get("annotations")))
    lab.kill("muster")
    lab.create(gpu_pod("low", 8, nodeName="n"))
    lab.start_muster()
    assert wait_for(lambda: "went unused" in str(lab.view("/v1/pods/default/g-0")))
    lab.expect_evicted()
