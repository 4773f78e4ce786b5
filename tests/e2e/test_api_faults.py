"""Writes that fail, or whose outcome is unknown, leak nothing and are never blindly repeated."""

import http.client
import json
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.fault_proxy import Call, lost_answer, status
from harness.objects import (
    GATE,
    GPU,
    QUEUE,
    borrowed_gpus,
    gang,
    gpu_node,
    gpu_pod,
    open_crd,
    queue,
    volcano_group,
)
from harness.system import MUSTER, PATIENCE, eventually, run, wait_for

BINDING = r"POST \S+/binding"
EVICTION = r"POST \S+/eviction(?!.*dryRun)"
WRITE = r"^(POST|PATCH)"


def filtered(lab, name):
    """Does the scheduler's part up to the bind, and returns the bind's body."""
    assert wait_for(lambda: lab.ask(f"/v1/pods/default/{name}")[0] == 200)
    seen = lab.seen(name)
    request = {"Pod": seen, "NodeNames": ["n"]}
    assert wait_for(lambda: lab.ask("/filter", request)[1]["NodeNames"] == ["n"])
    uid = seen["metadata"]["uid"]
    return {"PodName": name, "PodNamespace": "default", "PodUID": uid, "Node": "n"}


def used_gpus(lab):
    return lab.metric(f'muster_queue_used{{queue="q",resource="{GPU}"}}')


@pytest.mark.parametrize(
    ("fault", "bound", "bindings"),
    [
        pytest.param(status(403), False, 1, id="refused"),
        pytest.param(status(500), False, 1, id="server-error"),
        pytest.param(Call.hang_up, False, 1, id="lost-request"),
        pytest.param(lost_answer, True, 1, id="lost-answer"),
        pytest.param(status(429, retry_after="1"), True, 2, id="throttled"),
    ],
)
def test_the_bind_verb_says_what_became_of_the_binding(lab, proxy, fault, bound, bindings):
    lab.create(gpu_node("n"), queue("q"), pod := gpu_pod("p", labels={QUEUE: "q"}))
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    proxy.on(BINDING, fault)
    error = lab.ask("/bind", filtered(lab, "p"))[1]["Error"]
    assert (not error, "nodeName" in lab.get(pod)["spec"]) == (bound, bound), error
    assert proxy.count(BINDING) == bindings
    eventually(lambda: used_gpus(lab), int(bound))


def test_a_connection_that_the_server_has_closed_is_not_used_for_a_binding(lab, proxy):
    lab.create(gpu_node("n"), gpu_pod("a"), gpu_pod("b"))
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    for name in "ab":
        assert not lab.ask("/bind", filtered(lab, name))[1]["Error"]
        for idle in proxy.calls - proxy.watches:
            idle.hang_up()


def test_a_gangs_bindings_are_all_in_flight_before_one_is_answered(lab, proxy):
    size = 32
    all_here = threading.Barrier(size, timeout=PATIENCE)

    def answered_when_all_have_come(call):
        all_here.wait()
        call.forward()

    lab.create(gpu_node("n", size), *gang("g", size))
    proxy.on(BINDING, answered_when_all_have_come, math.inf)
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    binds = [filtered(lab, f"g-{index}") for index in range(size)]
    with ThreadPoolExecutor(size) as pool:
        answers = list(pool.map(lambda bind: lab.ask("/bind", bind)[1]["Error"], binds))
    assert answers == [""] * size


def test_slow_patches_do_not_hold_up_a_binding(lab, proxy):
    bound = threading.Event()

    def slow(call):
        bound.wait(PATIENCE)
        call.forward()

    gated = (gpu_pod(f"p{i}", labels={QUEUE: "q"}, schedulingGates=GATE) for i in range(40))
    lab.create(gpu_node("n", 41), queue("q"), gpu_pod("urgent"), *gated)
    proxy.on("^PATCH", slow, math.inf)
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    eventually(lambda: proxy.count("^PATCH"), 16)
    assert not lab.ask("/bind", filtered(lab, "urgent"))[1]["Error"]
    assert proxy.count("^PATCH") == 16
    bound.set()


def test_a_group_is_finished_after_one_failed_binding(lab, proxy):
    lab.create(gpu_node("n"), *gang("g", 3))
    proxy.on(r"g-1/binding", status(500))
    lab.start("--kubeconfig", proxy.kubeconfig)
    lab.expect("g-", 3)
    lab.expect_evicted(steady=0.5)


def test_a_group_whose_quorum_cannot_be_bound_is_rolled_back(lab, proxy):
    lab.create(gpu_node("n"), queue("q"), *gang("g", 3, labels={QUEUE: "q"}))
    proxy.on(r"g-1/binding", status(403), math.inf)
    lab.start("--kubeconfig", proxy.kubeconfig, "--group-timeout", "3s")
    lab.expect_evicted("g-0", "g-2", steady=0)
    eventually(lambda: used_gpus(lab), 0)


@pytest.mark.parametrize(
    "fault", [status(429), status(500), lost_answer], ids=["429", "500", "lost"]
)
def test_a_failed_eviction_takes_no_second_victim(lab, proxy, fault):
    lab.create(*borrowed_gpus(), gpu_pod("b0", labels={QUEUE: "b"}))
    proxy.on(EVICTION, fault)
    lab.start("--kubeconfig", proxy.kubeconfig)
    lab.expect("b", 1, steady=0.5)
    assert len(lab.evicted) == 1


def test_a_stale_cache_evicts_nobody(lab, proxy):
    lab.create(*borrowed_gpus())
    lab.start("--kubeconfig", proxy.kubeconfig)
    watch = proxy.watch_of("poddisruptionbudgets")
    outage = proxy.on("/poddisruptionbudgets", status(503), math.inf)
    watch.hang_up()
    eventually(lambda: lab.metric("muster_cache_stale"), 1)
    lab.create(gpu_pod("b0", labels={QUEUE: "b"}))
    lab.expect_evicted()
    outage.times = 0
    lab.expect("b", 1)
    assert len(lab.evicted) == 1


def test_a_scheduler_that_hangs_up_gives_up_its_held_bind(lab):
    lab.create(gpu_node("n"), *gang("g", 2))
    lab.start_muster()
    held = http.client.HTTPSConnection("127.0.0.1", lab.muster_port, context=lab.client())
    held.request("POST", "/bind", json.dumps(filtered(lab, "g-0")))
    lab.expect_held(1)
    held.close()
    lab.expect_held(0)
    with ThreadPoolExecutor() as pool:
        last = pool.submit(lab.ask, "/bind", filtered(lab, "g-1"))
        lab.expect_held(1)
        lab.expect("g-", 0)
        assert not lab.ask("/bind", filtered(lab, "g-0"))[1]["Error"]
        assert not last.result()[1]["Error"]


def test_sigterm_lets_a_decided_binding_finish(lab, proxy):
    stopping = threading.Event()

    def slow(call):
        stopping.wait(PATIENCE)
        call.forward()

    lab.create(gpu_node("n"), gpu_pod("p"))
    proxy.on(BINDING, slow)
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    with ThreadPoolExecutor() as pool:
        bind = pool.submit(lab.ask, "/bind", filtered(lab, "p"))
        eventually(lambda: proxy.count(BINDING), 1)
        stopped = pool.submit(lab.stop, "muster")
        assert wait_for(lambda: "stopping" in lab.log("muster"))
        stopping.set()
        assert (bind.result()[1]["Error"], stopped.result()) == ("", 0)


def test_a_leader_whose_lease_runs_out_stops_writing(lab, proxy):
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": "lease", "namespace": "default"},
        "spec": {"holderIdentity": "other_1", "leaseDurationSeconds": 3600},
    }
    # At one write a second, most of these gates are still shut when the Lease runs out.
    gated = (gpu_pod(f"p{i}", labels={QUEUE: "q"}, schedulingGates=GATE) for i in range(20))
    lab.create(lease, gpu_node("n"), queue("q"), *gated)
    follow = ("--follow-lease", "default/lease", "--hostname", "me", "--api-qps", "1")
    lab.start_muster("--kubeconfig", proxy.kubeconfig, *follow)
    standby = {"ready": True, "leading": False, "leader": "other_1", "stale": False}
    assert lab.view("/readyz") == standby
    assert not wait_for(lambda: proxy.count(WRITE), 0.5)

    lab.patch(lease, {"spec": {"holderIdentity": "me_1", "leaseDurationSeconds": 2}})
    assert wait_for(lambda: proxy.count(WRITE))
    eventually(lambda: lab.view("/readyz"), {**standby, "leader": ""})
    time.sleep(0.3)  # for a write that had already left
    writes = proxy.count(WRITE)
    assert writes <= 3
    assert not wait_for(lambda: proxy.count(WRITE) > writes, 1.5)


def test_a_phase_reaches_a_volcano_group_whose_crd_has_no_status_subresource(bare_lab):
    crd = open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced")
    del crd["spec"]["versions"][0]["subresources"]
    group = volcano_group("status", minMember=1, minResources={"cpu": "1"})
    bare_lab.create(crd, gpu_node("n"), group)
    bare_lab.start_muster("--pod-group-api", "scheduling.volcano.sh")
    eventually(lambda: bare_lab.phase(group), "Inqueue")


def test_ungate_goes_on_past_a_failure_and_reports_it(lab, proxy):
    lab.create(*(gpu_pod(name, schedulingGates=GATE) for name in "abc"))
    proxy.on(r"PATCH \S+/pods/a", status(403), math.inf)
    proxy.on(r"PATCH \S+/pods/b", status(500))
    with pytest.raises(RuntimeError, match=r"(?s)exit 1.*default/a.*ungated: 2, failed: 1"):
        run(MUSTER, "ungate", "--kubeconfig", proxy.kubeconfig)
    eventually(lab.gated, ["a"])
