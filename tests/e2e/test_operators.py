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
    template,
    volcano_group,
)
from harness.site import Site, plain_job, trainer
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


def operators_job(kind, version, spec):
    metadata = {"name": "job", "namespace": "a"}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


MODEL = template(trainer("a", 4))
WORKERS = {"replicas": 3, "template": MODEL}
RAY = {"headGroupSpec": {"template": MODEL}, "workerGroupSpecs": [{"groupName": "w", **WORKERS}]}
# Each job with its pods' label for their role, and the roles of its pods, stage by stage.
OPERATORS_JOBS = {
    "PyTorchJob": (
        "kubeflow.org/v1",
        {"pytorchReplicaSpecs": {"Master": {"template": MODEL}, "Worker": WORKERS}},
        "training.kubeflow.org/replica-type",
        [["master", "worker", "worker", "worker"]],
    ),
    "MPIJob": (
        "kubeflow.org/v2beta1",
        {
            "launcherCreationPolicy": "WaitForWorkersReady",
            "mpiReplicaSpecs": {"Launcher": {"template": MODEL}, "Worker": WORKERS},
        },
        "training.kubeflow.org/job-role",
        [["worker"] * 3, ["launcher"]],
    ),
    "RayCluster": ("ray.io/v1", RAY, "ray.io/group", [["headgroup", "w", "w", "w"]]),
    "RayJob": (
        "ray.io/v1",
        {"shutdownAfterJobFinishes": True, "rayClusterSpec": RAY},
        "ray.io/group",
        [["headgroup", "w", "w", "w"]],
    ),
}


def controlled(lab, made, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    identity = {key: lab.get(owner)["metadata"][key] for key in ("name", "uid")}
    made["metadata"]["ownerReferences"] = [reference | identity | {"controller": True}]
    return made


def install_kinds(lab, **versions):
    lab.create(
        *(open_crd(*version.split("/"), kind, "Namespaced") for kind, version in versions.items())
    )


def take_back_from(site, made):
    """Muster suspends the job, and its operator then deletes the pods."""
    site.lab.create(plain_job("owner", "b", 8))
    eventually(lambda: site.is_suspended(made), True)
    assert site.lab.evicted == []
    for name in site.lab.placed("job-"):
        site.lab.delete(name)
    site.runs("owner", 8)
    site.finish("owner")
    eventually(lambda: site.is_suspended(made), False)
    site.replica.verify()


@pytest.mark.parametrize("kind", OPERATORS_JOBS)
def test_an_operators_job_is_a_gang_with_no_pod_group_and_is_stopped_whole(bare_lab, kind):
    lab, (version, spec, label, stages) = bare_lab, OPERATORS_JOBS[kind]
    install_kinds(lab, **{"RayCluster": "ray.io/v1", kind: version})
    site = Site(lab, 2)
    site.submit(plain_job("first", "a", 1), 1)
    lab.create(owner := (made := operators_job(kind, version, spec)))
    if kind == "RayJob":
        lab.create(owner := controlled(lab, operators_job("RayCluster", version, RAY), made))
    count = 0
    for stage in stages:
        for role in stage:
            member = controlled(lab, trainer("a", 4, labels={label: role}), owner)
            member["metadata"]["name"] = f"job-{(count := count + 1)}"
            lab.create(member)
        if stage is stages[0]:
            site.runs("job", 0, steady=1)
            site.finish("first")
        site.runs("job", count)
    take_back_from(site, made)


def test_a_train_job_is_suspended_and_not_its_job_set(bare_lab):
    lab, versions = (
        bare_lab,
        {"TrainJob": "trainer.kubeflow.org/v1alpha1", "JobSet": "jobset.x-k8s.io/v1alpha2"},
    )
    install_kinds(lab, **versions)
    site = Site(lab, 2)
    child = job("job-node", 4, trainer("a", 4))
    spec = {"replicatedJobs": [{"name": "node", "template": {"spec": child["spec"]}}]}
    lab.create(made := operators_job("TrainJob", versions["TrainJob"], {"suspend": False}))
    eventually(lambda: site.is_suspended(made), False)
    lab.create(job_set := controlled(lab, operators_job("JobSet", versions["JobSet"], spec), made))
    role = {"jobset.sigs.k8s.io/replicatedjob-name": "node"}
    child["metadata"]["labels"] = child["spec"]["template"]["metadata"]["labels"] = role
    lab.create(controlled(lab, child, job_set))
    site.runs("job", 4)
    lab.kill("controllers")
    lab.create(rival := trainer("b", 8))
    eventually(lambda: site.is_suspended(made), True)
    assert not site.is_suspended(job_set)
    for name in lab.placed("job-"):
        lab.delete(name)
    lab.expect(rival["metadata"]["name"], 1)


def test_a_spark_application_waits_suspended_for_its_drivers_quota(bare_lab):
    lab, version = bare_lab, "sparkoperator.k8s.io/v1beta2"
    install_kinds(lab, SparkApplication=version)
    site = Site(lab, 1)
    lab.patch(queue("a"), {"spec": {"capability": {"cpu": "7"}}})
    site.submit(plain_job("first", "a", 1), 1)
    lab.create(plain_job("second", "a", 1))
    eventually(lambda: len(lab.gated()), 1)
    lab.create(made := operators_job("SparkApplication", version, {"driver": {"cores": 2}}))
    assert site.is_suspended(made)
    site.finish("first")
    eventually(lambda: site.is_suspended(made), False)
