"""A backlog waits behind the scheduling gate, where it costs kube-scheduler nothing."""

import base64

from harness.objects import GATE, GPU, QUEUE, gang, gpu_node, gpu_pod, node, pod, queue
from harness.system import MUSTER, eventually, run, wait_for

GATED = {"labels": {QUEUE: "q"}, "schedulingGates": GATE}
OTHER_GATE = [{"name": "example.com/other"}]


def test_gates_open_only_for_admitted_work(lab):
    lab.create(gpu_node("n"), queue("q", capability={GPU: "4"}))
    lab.start()
    lab.create(*gang("first", 3, **GATED))
    lab.expect("first", 3)
    lab.create(*gang("second", 3, **GATED))
    lab.expect_event("second-0", "queue q", GPU)
    lab.expect("second", 0, steady=1)
    assert lab.gated() == ["second-0", "second-1", "second-2"]
    for i in range(3):
        lab.set_phase(f"first-{i}", "Succeeded")
    lab.expect("second", 3)


def test_an_empty_pool_shows_only_the_demand_that_quota_allows(lab):
    lab.create(node("no-gpus"), queue("q", capability={GPU: "8"}))
    lab.create(*(gpu_pod(f"p{i}", 8, **GATED) for i in range(5)))
    lab.start()
    eventually(lambda: (len(lab.pods), len(lab.gated())), (5, 4))
    assert not wait_for(lambda: len(lab.gated()) != 4, 1.5)
    (ungated,) = lab.pods.keys() - lab.gated()
    lab.expect_reason(ungated, "Insufficient")
    lab.create(gpu_node("new"))
    lab.expect(ungated, 1)


def test_the_webhook_gates_queued_pods(lab):
    lab.create(node("n"), queue("q", capability={"cpu": "1"}))
    lab.start()
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "gate.muster.scheduler",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": f"https://127.0.0.1:{lab.muster_port}/mutate",
            "caBundle": base64.b64encode(lab.cert.read_bytes()).decode(),
        },
        "rules": [{**pods, "operations": ["CREATE"]}],
    }
    lab.create(
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "muster"},
            "webhooks": [hook],
        }
    )
    eventually(lambda: lab.gates_on_creation(pod("probe", labels={QUEUE: "q"})), GATE)
    theirs = pod("theirs", labels={QUEUE: "q"}, schedulingGates=OTHER_GATE)
    assert lab.gates_on_creation(theirs) == OTHER_GATE + GATE

    lab.create(*(pod(f"p{i}", labels={QUEUE: "q"}) for i in range(2)), pod("free"))
    lab.create(pod("pinned", "0", labels={QUEUE: "q"}, nodeName="n"))
    lab.expect("free", 1)
    lab.expect("p", 2, steady=1)  # one of the two, and the pinned one
    assert len(lab.gated()) == 1


def test_ungate_removes_musters_gate_and_no_other(lab):
    ours = [pod(f"ours{i}", **GATED) for i in range(3)]
    shared = pod("shared", schedulingGates=OTHER_GATE + GATE)
    lab.create(*ours, shared, pod("ungated"))
    run(MUSTER, "ungate", "--kubeconfig", lab.kubeconfig)
    assert [lab.get(p)["spec"].get("schedulingGates") for p in ours] == [None] * 3
    assert lab.get(shared)["spec"]["schedulingGates"] == OTHER_GATE


def test_a_gated_pods_condition_says_why_it_waits(lab):
    lab.create(
        gpu_node("n"),
        queue("q", capability={GPU: "1"}),
        gpu_pod("p", 2, labels={QUEUE: "q"}, schedulingGates=GATE),
    )
    lab.start()
    lab.expect_reason("p", "queue q can never have quota")
    assert lab.gated() == ["p"]
