"""The settings in docs/operators.md. No operator runs: a test makes its objects in order."""

import json

import pytest
from harness.objects import (
    GPU,
    GROUP,
    HIGH,
    LOW,
    QUEUE,
    gang,
    gpu_node,
    gpu_pod,
    job,
    open_crd,
    pod,
    pod_group,
    queue,
    volcano_group,
)
from harness.system import ROOT, eventually, wait_for

VOLCANO = ("--pod-group-api", "scheduling.volcano.sh")


def in_volcano_group(name):
    return {"annotations": {"scheduling.k8s.io/group-name": name}}


def owned(made, kind, name):
    owner = {
        "apiVersion": "example.com/v1",
        "kind": kind,
        "name": name,
        "uid": name,
        "controller": True,
    }
    made["metadata"]["ownerReferences"] = [owner]
    return made


@pytest.fixture
def volcano(bare_lab):
    bare_lab.plane.install_crds()
    bare_lab.create(open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced"))
    return bare_lab


def test_a_trainer_or_jobset_stage_starts_after_the_one_that_it_depends_on(lab):
    lab.create(gpu_node("n", 2))
    lab.start()
    lab.start_controllers("job")
    lab.create(job("initializer", 1, pod("model")))
    lab.set_phase(*lab.expect_running("initializer", 1), "Succeeded")
    lab.create(job("node", 3, gang("train", 3)[0]))
    eventually(lambda: len(lab.pods), 4)
    lab.expect("node", 0, steady=1)
    lab.create(gpu_node("more", 1))
    lab.expect("node", 3)


def test_an_mpi_launcher_joins_its_workers_once_they_run(lab):
    member = {"labels": {GROUP: "mpi"}}
    lab.create(gpu_node("n", 1), pod_group("mpi", minMember=2, minResources={GPU: "1"}))
    lab.start()
    lab.start_controllers("job")
    lab.create(*(owned(gpu_pod(f"worker{i}", **member), "MPIJob", "mpi") for i in range(2)))
    lab.expect("worker", 0, steady=1)
    lab.create(gpu_node("more", 1))
    lab.expect_running("worker", 2)
    lab.create(job("launcher", 1, pod("model", **member)))
    lab.expect("launcher", 1)


def test_a_leader_worker_set_gets_its_workers_before_its_leader_is_placed(volcano):
    lab, member = volcano, in_volcano_group("lws-0")
    lab.create(gpu_node("n", 2))
    lab.start(*VOLCANO)
    lab.create(
        owned(gpu_pod("lws-0", **member), "StatefulSet", "lws"),
        volcano_group("lws-0", minMember=3, queue="default"),
    )
    lab.create(*(owned(gpu_pod(f"lws-0-{i}", **member), "StatefulSet", "lws-0") for i in (1, 2)))
    lab.expect("lws", 0, steady=1)
    lab.create(gpu_node("more", 1))
    lab.expect("lws", 3)


def test_a_ray_jobs_submitter_follows_its_cluster_within_the_groups_quota(volcano):
    lab, member = volcano, in_volcano_group("ray")
    lab.create(gpu_node("n"), queue("q", capability={"cpu": "3"}))
    lab.start(*VOLCANO)
    lab.start_controllers("job")
    lab.create(volcano_group("ray", minMember=2, minResources={"cpu": "3"}, queue="q"))
    lab.create(
        *(owned(pod(name, **member), "RayCluster", "ray") for name in ("ray-head", "ray-worker"))
    )
    lab.expect_running("ray", 2)
    lab.create(pod("rival", labels={QUEUE: "q"}), job("submitter", 1, pod("model", **member)))
    lab.expect("submitter", 1)
    assert not lab.placed("rival")


def test_the_spark_operator_may_make_its_pod_group_and_executors_follow_the_driver(lab):
    group = pod_group("spark", minMember=1, minResources={"cpu": "3"})
    create = (
        "--as=system:serviceaccount:spark-operator:spark-operator-controller",
        "create",
        "--validate=false",
        "-f",
        "-",
    )
    with pytest.raises(RuntimeError, match="forbidden"):
        lab.kubectl(*create, stdin=json.dumps(group))
    lab.kubectl("apply", "-f", ROOT / "manifests/operators/spark-rbac.yaml")
    lab.create(gpu_node("n"), pod("driver", labels={GROUP: "spark", "spark-role": "driver"}))
    lab.start()
    lab.kubectl(*create, stdin=json.dumps(group))
    lab.expect("driver", 1)
    lab.create(*(pod(f"executor{i}", labels={GROUP: "spark"}) for i in range(2)))
    lab.expect("executor", 2)


def test_a_volcano_pod_group_hears_of_a_missing_queue_and_has_its_classs_priority(volcano):
    lab = volcano
    lab.create(
        gpu_node("n", 1),
        gpu_pod("runs", nodeName="n", **LOW),
        volcano_group("lost", minMember=1, queue="only-volcanos"),
    )
    lab.start(*VOLCANO)
    event = lab.expect_event("lost", "only-volcanos does not exist", "not Volcano's")
    assert (event["type"], event["involvedObject"]["kind"]) == ("Warning", "PodGroup")
    lab.create(volcano_group("g", minMember=1, **HIGH), gpu_pod("urgent", **in_volcano_group("g")))
    lab.expect("urgent", 1)
    lab.expect_evicted("runs")


def test_a_budget_that_always_allows_unhealthy_pods_protects_only_ready_ones(lab):
    spec = {"minAvailable": 1, "selector": {}, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    budget = {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "all", "namespace": "default"},
        "spec": spec,
    }
    lab.create(
        gpu_node("n", 2),
        budget,
        *(gpu_pod(name, nodeName="n", **LOW) for name in ("ready", "unready")),
    )
    lab.expect_running("", 2)
    lab.patch(
        lab.seen("unready"),
        {"status": {"conditions": [{"type": "Ready", "status": "False"}]}},
        "/status",
    )
    lab.start()
    lab.create(*gang("a", 1, **HIGH))
    lab.expect("a-", 1)
    lab.create(*gang("b", 1, **HIGH))
    lab.expect_evicted("unready")
    assert wait_for(
        lambda: "default/all" in lab.view("/v1/pods/default/b-0")["displacement"]["whyNobody"]
    )
