"""Holds, priorities, users, queue states and Reservations, under the chart's defaults."""

import json
from datetime import UTC, datetime, timedelta

from harness.objects import GPU, queue
from harness.site import HOLD, SUSPENDED, Site, plain_job, trainer
from harness.system import eventually

USER, PRIORITY = "muster.scheduler/user", "muster.scheduler/priority"


def reservation(name, start, end, **spec):
    def soon(seconds):
        return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="seconds")

    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Reservation",
        "metadata": {"name": name},
        "spec": {"start": soon(start), "end": soon(end), **spec},
    }


def open_to_editors(lab):
    site = Site(lab, 1, "clusterrole-aggregation", "cronjob", "deployment", "replicaset")
    users = ("--user=u1", "--user=u2")
    lab.kubectl("-n", "a", "create", "rolebinding", "team", "--clusterrole=edit", *users)
    eventually(lambda: "deployments" in lab.kubectl("get", "clusterrole", "edit", "-oyaml"), True)
    return site


def as_user(lab, user, verb, made):
    return json.loads(lab.kubectl(f"--as={user}", verb, "-f-", "-ojson", stdin=json.dumps(made)))


def user_of(made):
    return made["metadata"].get("annotations", {}).get(USER)


def test_users_are_recorded_and_capped_however_they_submit(bare_lab):
    lab, site = bare_lab, open_to_editors(bare_lab)
    lab.patch(queue("a"), {"spec": {"perUser": {"capability": {GPU: "2"}}}})
    posing = {"annotations": {USER: "u2"}, "labels": {"app": "web"}}
    web = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "namespace": "a"},
        "spec": {
            "replicas": 3,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": posing, "spec": trainer("a")["spec"]},
        },
    }
    assert user_of(as_user(lab, "u1", "create", web)) == "u1"
    site.runs("web", 2, steady=1)
    assert user_of(as_user(lab, "u1", "create", plain_job("copy", "a", 1, {"user": "u2"}))) == "u1"
    assert user_of(as_user(lab, "u1", "create", trainer("a"))) == "u1"
    lab.expect_reason("model", "user u1 in queue a lacks quota")
    assert user_of(as_user(lab, "u2", "replace", web)) == "u1"

    spec = {"schedule": "* * * * *", "jobTemplate": {"spec": plain_job("", "a", 2)["spec"]}}
    metadata = {"name": "cron", "namespace": "a"}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": spec}
    assert user_of(as_user(lab, "u2", "create", cron)["spec"]["jobTemplate"]) == "u2"
    lab.kubectl("--as=u1", "-n", "a", "create", "job", "--from=cronjob/cron", "by-hand")
    assert user_of(lab.get(plain_job("by-hand", "a", 2))) == "u1"
    # A run that it has missed makes its controller act now.
    missed = (datetime.now(UTC) - timedelta(seconds=90)).isoformat(timespec="seconds")
    lab.patch(cron, {"status": {"lastScheduleTime": missed}}, "/status")
    lab.patch(cron, {"spec": {"concurrencyPolicy": "Forbid"}})
    site.runs("cron", 2)
    site.runs("copy", 0)
    site.runs("by-hand", 0)
    site.replica.verify()


def test_an_editor_holds_a_job_and_an_administrator_moves_one_up(bare_lab):
    lab, site = bare_lab, open_to_editors(bare_lab)
    jobs = [plain_job(name, "a", 8, {"priority": "-1"}) for name in ("first", "second", "third")]
    as_user(lab, "u1", "create", jobs[0])
    site.runs("first", 8)
    for made in jobs[1:]:
        as_user(lab, "u1", "create", made)
    lab.kubectl("--as=u1", "-n", "a", "annotate", "job", "first", f"{HOLD}=user")
    site.runs("second", 8)
    lab.kubectl("--as=u1", "-n", "a", "annotate", "job", "first", f"{HOLD}-")
    lab.patch(jobs[2], {"metadata": {"annotations": {PRIORITY: "10"}}})
    site.runs("third", 8)
    site.finish("third")
    site.runs("first", 8)
    assert [site.failures(made) for made in jobs] == [0, 0, 0]


def test_a_queue_pauses_and_drains_and_no_retry_is_lost(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 1)
    before = site.submit(plain_job("before", "a", 4, {"gang": "false"}), 4)
    lab.patch(queue("a"), {"spec": {"state": "Paused"}})
    eventually(lambda: site.replica.ask("/v1/queues")[1]["queues"][0]["state"], "Paused")
    lab.create(plain_job("after", "a", 4))
    site.runs("after", 0, steady=2)
    site.runs("before", 4)
    lab.patch(queue("a"), {"spec": {"state": "Draining"}})
    site.runs("before", 0)
    assert lab.get(before)["metadata"]["annotations"][SUSPENDED] == "drain"
    lab.patch(queue("a"), {"spec": {"state": "Open"}})
    site.runs("before", 4)
    site.runs("after", 4)
    assert site.failures(before) == 0


def test_a_window_names_what_is_in_its_way_and_stops_it_after_a_restart(bare_lab):
    lab, site = bare_lab, Site(bare_lab, 2)
    wide = site.submit(plain_job("wide", "a", 16), 16)
    window = reservation("paper", 3600, 7200, nodes=1, queues=["b"], evict=True)
    typo = reservation("typo", 0, 7200, queues=["c"], evict=True)
    lab.create(window, typo)
    eventually(lambda: lab.status(window).get("jobsInTheWay"), ["a/Job/wide"])
    eventually(lambda: lab.phase(typo), "Invalid")
    assert "no queue that exists: c" in lab.kubectl("get", "reservations")
    (node,) = lab.status(window)["nodes"]
    site.runs("wide", 16, steady=1)

    site.replica.kill()
    lab.patch(window, {"spec": reservation("", 0, 7200)["spec"]})
    site.start()
    site.runs("wide", 0)
    site.submit(plain_job("guest", "b", 8), 8)
    assert set(lab.placed("guest-").values()) == {node}
    eventually(
        lambda: (lab.phase(window), lab.status(window).get("jobsInTheWay")), ("Active", None)
    )
    assert "Reservation paper" in site.replica.ask("/v1/jobs?format=text")[1]
    site.finish("guest")
    lab.patch(window, {"spec": {"end": reservation("", 0, 3)["spec"]["end"]}})
    site.runs("wide", 16)
    assert site.failures(wide) == 0
    eventually(lambda: lab.phase(window), "Ended")
    site.replica.verify()
