"""Jobs wait and stop as a whole, under the chart's defaults and the real Job controller."""

import pytest
from harness.objects import GPU, HIGH, gpu_node, queue
from harness.release import start_replica
from harness.site import HOLD, SUSPENDED, Site, plain_job, trainer
from harness.system import eventually, wait_for

SWEEP = {"gang": "false"}


def pods_made(lab, job):
    return sum(name.startswith(f"{job}-") for name in lab.pods.copy())


def in_a(api_version, kind, name, spec):
    metadata = {"name": name, "namespace": "a"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def lend_and_take_back(site, borrower, left):
    """Team b takes its node back from the borrower, which then runs whole again."""
    name = borrower["metadata"]["name"]
    site.submit(borrower, 16)
    site.submit(plain_job(f"owner-of-{name}", "b", 8), 8)
    site.runs(name, left, steady=1)
    site.finish(f"owner-of-{name}")
    site.runs(name, 16)
    assert site.failures(borrower) == 0
    site.lab.call("DELETE", site.lab.path(borrower), {"propagationPolicy": "Background"})
    site.runs(name, 0)


def test_no_kind_of_job_loses_a_retry_to_a_reclaim(bare_lab):
    site = Site(bare_lab, 2)
    lend_and_take_back(site, plain_job("gang", "a", 16), 0)
    lend_and_take_back(site, plain_job("sweep", "a", 16, SWEEP, completions=64), 8)
    in_place = plain_job("in-place", "a", 16, SWEEP, backoffLimit=1)
    in_place["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    lend_and_take_back(site, in_place, 8)
    strict = {"rules": [{"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
    lend_and_take_back(site, plain_job("strict", "a", 16, SWEEP, podFailurePolicy=strict), 8)
    site.replica.verify()


def test_a_victim_of_the_preempt_verb_loses_no_retry(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1)
    low = site.submit(plain_job("low", "a", 8), 8)
    # With no queue it has no gate, so kube-scheduler asks whom it may preempt.
    urgent = trainer("default", 8, schedulerName="muster", **HIGH)
    lab.patch(queue("a"), {"spec": {"deserved": None}})
    lab.create(urgent)
    lab.expect("model", 1)
    assert site.replica.total('muster_verb_duration_seconds_count{verb="preempt"}') > 0
    lab.delete("model")
    site.runs("low", 8)
    assert site.failures(low) == 0


def test_a_cron_job_that_overruns_is_failed_and_a_plain_one_is_held(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1)
    limit = {"time-limit": "2s"}
    model = plain_job("", "a", 8, limit)
    template = {
        "metadata": {"annotations": model["metadata"]["annotations"]},
        "spec": model["spec"],
    }
    lab.create(in_a("batch/v1", "CronJob", "c", {"schedule": "0 0 1 1 *", "jobTemplate": template}))
    lab.kubectl("-n", "a", "create", "job", "--from=cronjob/c", "nightly")
    site.runs("nightly", 8)
    hung = site.submit(plain_job("hung", "a", 8, limit), 8)
    nightly = plain_job("nightly", "a", 8)
    eventually(
        lambda: "Failed" in [c["type"] for c in lab.status(nightly).get("conditions", [])], True
    )
    site.submit(plain_job("next", "a", 8), 8)
    site.finish("next")
    site.runs("hung", 0, steady=2)
    assert (site.state(hung), site.failures(hung)) == ("Held", 0)
    lab.patch(hung, {"metadata": {"annotations": {HOLD: None}}})
    site.runs("hung", 8)


def test_its_owner_may_suspend_resize_or_delete_a_job_that_waits(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1)
    site.submit(plain_job("first", "a", 6), 6)
    jobs = [plain_job(f"j{i}", "a", 8) for i in range(4)]
    lab.create(jobs[0])
    eventually(lambda: pods_made(lab, "j0"), 8)

    lab.create(*jobs[1:])
    eventually(lambda: [site.is_suspended(each) for each in jobs], [False, True, True, True])
    lab.patch(jobs[3], {"spec": {"parallelism": 2, "completions": 2}})
    site.runs("j3", 2)
    lab.patch(jobs[0], {"spec": {"suspend": True}})
    lab.call("DELETE", lab.path(jobs[1]), {"propagationPolicy": "Background"})
    site.finish("first")
    site.finish("j3")
    site.runs("j2", 8)
    site.finish("j2")
    site.runs("j0", 0, steady=2)
    assert site.is_suspended(jobs[0])
    lab.patch(jobs[0], {"spec": {"suspend": False}})
    site.runs("j0", 8)
    site.replica.verify()


def test_no_job_stays_suspended_after_a_kill_a_failover_or_an_uninstall(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 2)
    borrower = site.submit(plain_job("borrower", "a", 16), 16)
    lab.kubelet = False
    lab.create(plain_job("owner", "b", 8))
    assert wait_for(lambda: site.is_suspended(borrower))
    site.replica.kill()
    assert lab.get(borrower)["metadata"]["annotations"][SUSPENDED] == "reclaim"
    lab.kubelet = True
    for name in lab.placed("borrower-"):
        lab.request("PATCH", lab.path(lab.seen(name)), {"metadata": {"labels": {"poke": "yes"}}})
    lab.call("DELETE", "/apis/coordination.k8s.io/v1/namespaces/muster-system/leases/muster")
    site.start()
    site.runs("owner", 8)

    lab.create(*(jobs := [plain_job(f"j{i}", "a", 16) for i in range(4)]))
    lab.patch(jobs[3], {"metadata": {"annotations": {HOLD: "user"}}})
    standby = start_replica(lab, "standby")
    site.replica.stop()
    site.finish("owner")
    site.runs("borrower", 16)
    assert site.failures(borrower) == 0
    standby.verify()

    standby.stop()
    assert site.is_suspended(jobs[2])
    lab.kill("controllers")  # the test runs the hook's Job itself
    site.release.uninstall()
    assert [site.is_suspended(each) for each in jobs] == [False, False, False, True]


def test_nobody_is_evicted_for_a_job_that_a_limit_range_makes_too_large(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 2)
    site.submit(plain_job("borrower", "b", 16), 16)
    large = {"type": "Container", "defaultRequest": {"ephemeral-storage": "1Ti"}}
    lab.create(in_a("v1", "LimitRange", "large", {"limits": [large]}))
    eventually(lambda: "ephemeral-storage" in str(lab.try_create(trainer("a"))[1]), True)
    lab.create(
        plain_job("real", "a", 8), timed := plain_job("tried", "a", 8, activeDeadlineSeconds=600)
    )
    eventually(lambda: str(site.replica.ask("/v1/jobs")[1]).count("ephemeral-storage") >= 2, True)
    site.runs("borrower", 16, steady=2)
    assert site.is_suspended(timed)
    assert lab.evicted == []
    site.replica.verify()


def test_a_sweeps_pod_on_a_dead_node_is_replaced(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1)
    sweep = site.submit(plain_job("sweep", "a", 1, SWEEP), 1)
    (lost,) = lab.running("sweep-")
    site.lose("n0")
    lab.create(gpu_node("spare"))
    lab.call("DELETE", lab.path(lab.seen(lost)), {"gracePeriodSeconds": 1})
    eventually(lambda: "spare" in lab.placed("sweep-").values(), True)
    assert site.failures(sweep) == 0


EXIT_CODE_RULE = {
    "rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [2]}}]
}


@pytest.mark.parametrize(
    ("spec", "survivors"),
    [
        ({"backoffLimit": 0}, 0),
        ({"backoffLimit": 6}, 8),
        ({"backoffLimit": 6, "podFailurePolicy": EXIT_CODE_RULE}, 8),
    ],
    ids=["no retries", "fewer retries than pods", "a policy of its own"],
)
def test_a_gang_that_loses_a_node_loses_no_retry(bare_lab, spec, survivors):
    lab, site = bare_lab, Site(bare_lab, 2)
    gang = site.submit(plain_job("gang", "a", 16, **spec), 16)
    first = set(lab.running("gang-"))
    lab.create(gpu_node("spare"))
    site.lose("n0")
    eventually(lambda: site.tracked_on("n0"), 0)
    site.delete_pods_on("n0")

    def hosts():
        return sorted(map(lab.placed().get, lab.running("gang-")))

    eventually(hosts, ["n1"] * 8 + ["spare"] * 8, seconds=100)
    assert len(first.intersection(lab.running("gang-"))) == survivors
    assert site.failures(gang) == 0
    site.replica.verify()


def test_a_gang_completes_on_a_node_that_failed_for_a_while(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 2)
    gang = site.submit(plain_job("gang", "a", 16), 16)
    for node in ("n0", "n1"):
        site.lose(node)
        eventually(lambda node=node: site.tracked_on(node), 0)
    lab.patch(gpu_node("n1"), {"spec": {"taints": []}})
    eventually(lambda: site.tracked_on("n1"), 8)
    site.finish("gang")
    eventually(lambda: lab.status(gang).get("succeeded"), 16)
    eventually(lambda: "completionTime" in lab.status(gang), True)
    assert site.failures(gang) == 0


def test_a_gang_stays_while_its_budget_allows_only_some_evictions(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 2, "disruption")
    borrower = site.submit(plain_job("borrower", "a", 16), 16)
    budget = in_a("policy/v1", "PodDisruptionBudget", "b", {"minAvailable": 4, "selector": {}})
    lab.create(budget)
    eventually(lambda: lab.status(budget).get("disruptionsAllowed"), 12)
    lab.create(plain_job("owner", "b", 8))
    site.runs("borrower", 16, steady=3)
    assert not site.is_suspended(borrower)
    lab.patch(budget, {"spec": {"minAvailable": 0}})
    site.runs("owner", 8)
    assert site.failures(borrower) == 0


@pytest.mark.parametrize("evictions", ["dry-run", "off"])
def test_nothing_that_runs_is_suspended_unless_evictions_are_on(bare_lab, evictions):
    lab, site = bare_lab, Site(bare_lab, 2, muster={"evictions": evictions})
    borrower = site.submit(plain_job("borrower", "a", 16), 16)
    lab.create(plain_job("owner", "b", 8))
    eventually(lambda: pods_made(lab, "owner"), 8)
    lab.create(waiting := plain_job("waiting", "b", 8))

    lab.patch(borrower, {"metadata": {"annotations": {HOLD: "user"}}})
    site.runs("borrower", 16, steady=3)
    assert not site.is_suspended(borrower)
    assert site.is_suspended(waiting)
    site.finish("borrower")
    site.runs("waiting", 8)
    site.replica.verify()


def test_a_gang_that_cannot_pull_its_image_says_so_and_lets_go(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1, muster={"brokenGangTimeout": "2s"})
    stuck = site.submit(plain_job("stuck", "a", 8), 8)
    lab.kubelet = False
    waiting = {"waiting": {"reason": "ImagePullBackOff"}}
    status = {"name": "main", "image": "pause", "imageID": "", "ready": False, "restartCount": 0}
    pulling = {"phase": "Pending", "containerStatuses": [status | {"state": waiting}]}
    lab.patch(lab.seen(lab.running("stuck-")[0]), {"status": pulling}, "/status")
    eventually(lambda: site.state(stuck), "Stuck")
    lab.kubelet = True
    lab.patch(queue("b"), {"spec": {"deserved": {GPU: None}}})
    site.submit(plain_job("next", "b", 8), 8)
    assert site.failures(stuck) == 0
