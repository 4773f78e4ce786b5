"""Pods made by the real kube-controller-manager."""

import yaml
from harness.objects import (
    GPU,
    HIGH,
    LOW,
    QUEUE,
    gang,
    gpu_node,
    gpu_pod,
    job,
    node,
    pod,
    queue,
    template,
)
from harness.system import ROOT, eventually


def gang_job(name, size, **spec):
    return job(name, size, gang(name, size, labels={QUEUE: "q"})[0], **spec)


def start_with_jobs(lab, *objects):
    lab.start()
    lab.start_controllers("job")
    lab.create(*objects)


def test_jobs_run_as_gangs_one_after_another_within_quota(lab):
    lab.create(gpu_node("n"), queue("q", capability={GPU: "4"}))
    lab.start()
    lab.start_controllers("job")
    lab.create(first := gang_job("first", 3))
    running = lab.expect("first", 3)
    lab.create(gang_job("second", 3))
    eventually(lambda: len(lab.pods), 6)
    lab.expect_reason(max(lab.pods), "queue q", GPU)
    lab.expect("second", 0, steady=1)
    for name in running:
        lab.set_phase(name, "Succeeded")
    lab.expect("second", 3)
    eventually(lambda: lab.status(first).get("succeeded"), 3)


def test_a_daemonset_preempts_what_its_pods_are_short_of(lab):
    for host in ("n0", "n1"):
        lab.create(node(host, cpu="6"), pod(f"cpu-only-{host}", "2", nodeName=host, **LOW))
        lab.create(*(pod(f"mixed{i}-{host}", "2", "8Gi", nodeName=host, **LOW) for i in range(2)))
    lab.start()
    lab.start_controllers("daemonset")
    agent = pod("agent", "2", "1Gi", labels={"app": "agent"}, **HIGH)
    lab.create(
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": {"name": "agent", "namespace": "default"},
            "spec": {"selector": {"matchLabels": {"app": "agent"}}, "template": template(agent)},
        }
    )
    assert sorted(lab.expect("agent", 2).values()) == ["n0", "n1"]
    lab.expect_evicted("cpu-only-n0", "cpu-only-n1")
    lab.expect_event("cpu-only-n0", "default/agent-")


def test_the_retry_of_a_jobs_last_pod_runs(lab):
    start_with_jobs(lab, gpu_node("n", 2), queue("q"), made := gang_job("j", 2))
    done, fails = lab.expect_running("j", 2)
    lab.set_phase(done, "Succeeded")
    eventually(lambda: lab.status(made).get("succeeded"), 1)
    lab.set_phase(fails, "Failed")
    eventually(lambda: len(lab.pods), 3)
    lab.expect("j", 3)


def test_an_index_that_failed_for_good_gives_its_quota_back(lab):
    start_with_jobs(
        lab,
        gpu_node("n"),
        queue("q", capability={GPU: "3"}),
        gang_job("j", 3, backoffLimitPerIndex=0),
    )
    lab.set_phase(lab.expect_running("j", 3)[0], "Failed")
    lab.create(gpu_pod("next", labels={QUEUE: "q"}))
    lab.expect("next", 1)


def test_a_second_job_with_the_same_label_waits_for_its_own_quorum(lab):
    member = gang("shared", 2)[0]
    start_with_jobs(lab, gpu_node("n", 3), job("first", 2, member))
    first = lab.expect_running("first", 2)
    lab.create(job("second", 2, member))
    eventually(lambda: len(lab.pods), 4)
    lab.expect("second", 0, steady=2)
    for name in first:
        lab.set_phase(name, "Succeeded")
    lab.expect("second", 2)


def test_the_example_job_runs_again_after_a_reclaim(lab):
    example = yaml.safe_load((ROOT / "manifests/examples/job.yaml").read_text())
    example["metadata"]["namespace"] = "default"
    example["spec"] |= {"backoffLimit": 0, "parallelism": 2, "completions": 2}
    start_with_jobs(
        lab, node("n", cpu="1"), queue("research"), queue("owed", deserved={"cpu": "1"}), example
    )
    first = lab.expect_running("train", 2)
    lab.create(pod("owner", "1", labels={QUEUE: "owed"}))
    lab.expect("owner", 1)
    lab.expect_evicted(*first)
    lab.delete("owner")
    assert not set(lab.expect_running("train", 2)) & set(first)
    assert not lab.status(example).get("failed")


def test_pack_packs_a_deployment(lab):
    lab.create(*(gpu_node(f"n{i}") for i in range(4)))
    lab.start("--placement", "Pack")
    lab.start_controllers("deployment", "replicaset")
    spec = {
        "replicas": 8,
        "selector": {"matchLabels": {"app": "web"}},
        "template": template(gpu_pod("web", labels={"app": "web"})),
    }
    lab.create(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "web", "namespace": "default"},
            "spec": spec,
        }
    )
    assert len(set(lab.expect("web", 8).values())) == 1


def test_a_role_that_may_not_watch_jobs_is_named_and_keeps_muster_unready(lab):
    documents = list(yaml.safe_load_all((ROOT / "manifests/self-managed/rbac.yaml").read_text()))
    role = documents[0]
    whole = role["rules"]
    role["rules"] = [rule for rule in whole if rule["apiGroups"] != ["batch"]]
    lab.create(*documents[:2])
    lab.start_muster("--kubeconfig", lab.kubeconfig_of("muster"), wait=False)
    eventually(lambda: 'grant Muster "list" and "watch" on jobs.batch' in lab.log("muster"), True)
    eventually(lambda: lab.metric('muster_watch_forbidden{kind="job"}'), 1)
    assert not lab.ready()
    lab.patch(role, {"rules": whole})
    eventually(lab.ready, True)
    assert lab.metric('muster_watch_forbidden{kind="job"}') == 0
    lab.remove(role)
