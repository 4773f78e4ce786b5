"""JobSets, made into Jobs and pods by the real operator."""

from harness.objects import job
from harness.site import plain_job, trainer
from harness.system import eventually


def replicated(name, replicas, width, **more):
    """Each of its pods fills a node."""
    spec = job(name, width, trainer("a", 8), backoffLimit=0)["spec"]
    return {"name": name, "replicas": replicas, "template": {"spec": spec}, **more}


def job_set(name, *jobs, annotations=None):
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": name, "namespace": "a", "annotations": annotations or {}},
        "spec": {"failurePolicy": {"maxRestarts": 0}, "replicatedJobs": jobs},
    }


def is_unharmed(site, made):
    status = site.lab.status(made)
    return not status.get("restarts") and not status.get("terminalState")


def test_job_sets_start_whole_and_in_their_order(site_with):
    site = site_with("jobset")
    site.submit(job_set("first", replicated("w", 1, 2)), 2)
    later = [job_set(name, replicated("w", 2, 2)) for name in ("second", "third")]
    site.lab.create(*later)
    site.runs("second", 0, steady=2)
    assert site.is_suspended(later[1])
    site.finish("first")
    site.runs("second", 4)
    site.finish("second")
    site.runs("third", 4)


def test_stages_never_deadlock(site_with):
    site = site_with("jobset")
    site.submit(plain_job("filler", "a", 8), 8)
    load = replicated("load", 1, 3)
    head = replicated("head", 1, 1, dependsOn=[{"name": "load", "status": "Complete"}])
    work = replicated("work", 1, 3, dependsOn=[{"name": "head", "status": "Ready"}])
    site.submit(job_set("staged", load, head, work), 3)
    site.finish("staged")
    eventually(lambda: any("head" in name for name in site.lab.pods), True)
    site.runs("staged", 0, steady=2)
    site.finish("filler")
    site.runs("staged-work", 3)


def test_each_job_gets_a_rack_under_exclusive_topology(site_with):
    site = site_with("jobset")
    exclusive = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    site.submit(job_set("racks", replicated("w", 2, 2), annotations=exclusive), 4)
    for index in "01":
        assert sorted(site.lab.placed(f"racks-w-{index}-").values()) in (["n0", "n1"], ["n2", "n3"])


def test_a_reclaim_costs_no_restart(site_with):
    site = site_with("jobset")
    borrower = site.submit(job_set("borrower", replicated("w", 2, 2)), 4)
    site.submit(plain_job("owner", "b", 8), 8)
    site.runs("borrower", 0, steady=2)
    site.finish("owner")
    site.runs("borrower", 4)
    assert is_unharmed(site, borrower)


def test_a_job_set_that_loses_a_node_starts_again_elsewhere(site_with):
    site = site_with("jobset")
    made = site.submit(job_set("lost", replicated("w", 1, 3)), 3)
    dead = min(site.lab.placed("lost-").values())
    site.lose(dead)
    eventually(lambda: site.tracked_on(dead), 0)
    site.delete_pods_on(dead)
    site.runs("lost", 0)
    eventually(lambda: len(site.lab.running("lost-")), 3, seconds=90)
    assert dead not in map(site.lab.placed().get, site.lab.running("lost-"))
    assert is_unharmed(site, made)
