"""Usage records and `muster report`, on the real control plane."""

import csv
import io
import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from harness.aggregation import aggregating_lab
from harness.control_plane import CRDS
from harness.objects import GPU, QUEUE, gpu_node, gpu_pod, namespace, queue
from harness.release import Release, start_replica
from harness.site import Site, plain_job
from harness.system import MUSTER, eventually, run, wait_for
from harness.usage import (
    MIB,
    RECORDS,
    day_record,
    midnight,
    record,
    run_report,
    runs_record,
    stamp,
    stored_sizes,
)

ODD_USER = '=SUM(1,"2")'


class Stopwatch:
    """GPU-hours, as the pod watch shows them."""

    def __init__(self, lab):
        self.began, self.ended = {}, {}
        lab.on_pod.append(self.saw)

    def saw(self, change, pod):
        if pod["spec"].get("nodeName"):
            gpus = int(pod["spec"]["containers"][0]["resources"]["limits"][GPU])
            key = (pod["metadata"]["uid"], gpus)
            self.began.setdefault(key, time.monotonic())
            if change == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed"):
                self.ended.setdefault(key, time.monotonic())

    def hours(self):
        eventually(lambda: len(self.ended), len(self.began))
        return sum((self.ended[key] - start) * key[1] for key, start in self.began.items()) / 3600


def report(lab, by, *flags, figure=GPU):
    """The hours of one column, by the other."""
    done = run_report(lab.kubeconfig, "--format=csv", f"--by={by}", *flags)
    assert done.returncode == 0, done.stderr
    return {row[by]: float(row.get(figure, 0)) for row in csv.DictReader(io.StringIO(done.stdout))}


def submit_as(lab, user, made):
    lab.kubectl("create", "--as", user, "--as-group=system:masters", "-f-", stdin=json.dumps(made))


def history(ask):
    return list(csv.DictReader(io.StringIO(ask("/v1/history")[1])))


def stored_runs(lab):
    tables = (item["spec"].get("runs", "") for item in lab.items(RECORDS))
    return [row for table in tables for row in csv.DictReader(io.StringIO(table))]


def test_hours_and_history_outlast_a_kill_and_a_deleted_queue(bare_lab):
    lab, watch = bare_lab, Stopwatch(bare_lab)
    site = Site(lab, 2)
    submit_as(lab, ODD_USER, plain_job("long", "a", 8))
    submit_as(lab, "bob", plain_job("brief", "b", 2))
    site.runs("long", 8)
    site.runs("brief", 2, steady=2)  # a pod's times are whole seconds
    site.finish("brief")
    eventually(lambda: len(stored_runs(lab)), 1)
    eventually(lambda: "b" in report(lab, "queue"), True)  # hours are in a record of their own

    lab.kill(site.replica.process("muster"))
    time.sleep(5)
    lab.stop(site.replica.process("kube-scheduler"))
    site.start()
    assert [(row["name"], row["user"], row["pods"]) for row in history(site.replica.ask)] == [
        ("brief", "bob", "2")
    ]
    site.runs("long", 8, steady=30)  # a busy machine delays each watch by a few tenths of a second
    site.finish("long")
    lab.remove(queue("b"))
    eventually(lambda: len(stored_runs(lab)), 2)
    eventually(lambda: sum(report(lab, "queue").values()), pytest.approx(watch.hours(), rel=0.01))
    assert set(report(lab, "queue")) == {"a", "b"}
    assert set(report(lab, "user")) == {f"'{ODD_USER}", "bob"}

    (jobs := lab.dir / "jobs.csv").write_text(site.replica.ask("/v1/history")[1])
    (snapshot := lab.dir / "cluster.json").write_text(
        json.dumps(site.replica.ask("/v1/snapshot")[1])
    )
    assert "UsageRecord" not in snapshot.read_text()
    runs = lab.dir / "runs.csv"
    run(MUSTER, "simulate", "--snapshot", snapshot, "--jobs", jobs, "--runs", runs)
    assert "long" in runs.read_text()
    site.replica.verify()


def test_a_standby_records_what_ends_while_nobody_leads(bare_lab):
    lab, watch = bare_lab, Stopwatch(bare_lab)
    election = {"leaseDuration": "10s", "renewDeadline": "8s", "retryPeriod": "1s"}
    Release(lab).install(scheduler={"leaderElection": election})
    leader = start_replica(lab, "one")
    eventually(lambda: leader.total("muster_leader"), 1)
    standby = start_replica(lab, "two", lab.muster_port)
    names = ["before", "between", "after"]
    lab.create(gpu_node("n"), *(gpu_pod(name, 2, schedulerName="muster") for name in names))
    lab.expect_running("", 3)
    lab.delete("before")
    eventually(lambda: len(stored_runs(lab)), 1)
    leader.kill()
    time.sleep(3)
    lab.delete("between")
    eventually(lambda: standby.total("muster_leader"), 1)
    lab.delete("after")
    eventually(lambda: [row["name"] for row in stored_runs(lab)], names)
    eventually(lambda: report(lab, "queue"), {"": pytest.approx(watch.hours(), rel=0.01)})
    assert sorted(row["name"] for row in history(standby.ask)) == sorted(names)
    standby.verify()


def test_an_evicted_job_has_lost_hours_and_two_runs_and_is_one_job_of_the_history(bare_lab):
    lab = bare_lab
    site = Site(lab, 1)
    lab.patch(queue("a"), {"spec": {"deserved": {GPU: "0"}}})
    site.submit(plain_job("borrower", "a", 8), 8)
    site.runs("borrower", 8, steady=3)
    # Its pods take their time to go, so the job is resumed before they have.
    lab.kubelet = False
    lab.create(plain_job("owner", "b", 8))
    eventually(lambda: len(lab.evicted), 8)
    time.sleep(2)
    lab.kubelet = True
    for name in lab.evicted:
        lab.set_phase(name, "Failed")
    site.runs("owner", 8)
    site.finish("owner")
    site.runs("borrower", 8)
    site.finish("borrower")
    eventually(
        lambda: [(row["name"], row["evicted"]) for row in stored_runs(lab)],
        [("borrower", "true"), ("owner", ""), ("borrower", "")],
    )
    assert sorted(row["name"] for row in history(site.replica.ask)) == ["borrower", "owner"]
    eventually(lambda: set(report(lab, "queue")), {"a", "b"})
    lost = report(lab, "queue", figure="lost")
    assert 8 * 3 / 3600 < lost["a"] <= report(lab, "queue")["a"]
    assert lost["b"] == 0


def test_pods_that_ran_while_muster_was_away_count_on_each_day(lab):
    today = datetime.now(UTC).date()
    days = [today - timedelta(days=back) for back in (3, 2, 1)]
    left_off = midnight(days[0]) + timedelta(hours=18)
    lab.kubelet = False
    lab.create(gpu_node("n"), record("progress", "progress", left_off))
    since = stamp(left_off - timedelta(days=9))
    ended = {"terminated": {"exitCode": 0, "finishedAt": stamp(left_off + timedelta(hours=7))}}
    container = {"name": "main", "image": "i", "imageID": "", "ready": False, "restartCount": 0}
    for made, status in [
        (gpu_pod("runs", 1, nodeName="n"), {"phase": "Running"}),
        (
            gpu_pod("done", 2, nodeName="n"),
            {"phase": "Succeeded", "containerStatuses": [{**container, "state": ended}]},
        ),
    ]:
        lab.create(made)
        lab.patch(made, {"status": {"startTime": since, **status}}, "/status")
    lab.start_muster()
    expected = dict(zip(map(str, days), [6 + 2 * 6, 24 + 2 * 1, 24], strict=True))
    eventually(lambda: report(lab, "day", "--to", str(days[2])), expected)
    one_day = days[1].strftime("%d %b %Y")
    assert report(lab, "day", "--from", one_day, "--to", one_day) == {str(days[1]): 26}


def test_a_stop_loses_no_run(bare_lab):
    site = Site(bare_lab, 1)
    site.submit(plain_job("last", "a", 1), 1)
    site.finish("last")
    eventually(lambda: len(history(site.replica.ask)), 1)
    site.replica.stop()
    assert [row["name"] for row in stored_runs(bare_lab)] == ["last"]


def test_old_days_and_the_oldest_runs_are_deleted(bare_lab):
    lab = bare_lab
    lab.plane.install_crds()
    now = datetime.now(UTC)
    days = [
        day_record(now.date() - timedelta(days=back), "a", "a,a,u,,,1,,\n") for back in (401, 399)
    ]
    runs = [runs_record(now - timedelta(hours=back), 3500) for back in range(140, 0, -1)]
    lab.create_many([*days, *runs])
    assert sum(stored_sizes(lab).values()) > 64 * MIB
    lab.create(gpu_node("n"), gpu_pod("p", nodeName="n"))
    lab.start_muster()
    eventually(lambda: lab.request("GET", lab.path(days[0]))[0], 404)
    assert wait_for(lambda: "" in report(lab, "queue"))
    sizes = stored_sizes(lab)
    assert 62 * MIB < sum(sizes.values()) < 64 * MIB
    assert [made["metadata"]["name"] in sizes for made in (days[1], runs[0], runs[-1])] == [
        True,
        False,
        True,
    ]
    assert len(history(lab.ask)) == 100_000


def test_a_spoiled_record_is_named_and_the_rest_is_reported(lab):
    day = datetime.now(UTC).date()
    lab.create(day_record(day, "a", "a,a,u,,,1,,3\n"), day_record(day, "b", "b,b,u,,,lots,,\n"))
    done = run_report(lab.kubeconfig)
    assert (done.returncode, "3.00" in done.stdout) == (1, True)
    assert f"day-{day}.b" in done.stderr


def test_without_the_crd_it_schedules_and_a_later_one_is_picked_up(bare_lab):
    lab = bare_lab
    lab.create(gpu_node("n"), gpu_pod("first"), gpu_pod("second"))
    lab.start()
    lab.expect_running("", 2)
    lab.delete("first")
    eventually(lambda: [row["name"] for row in history(lab.ask)], ["first"])
    done = run_report(lab.kubeconfig)
    assert (done.returncode, done.stdout) == (1, "")
    assert "usagerecords.muster.scheduler is not installed" in done.stderr
    time.sleep(6)
    assert lab.log("muster").count("usagerecords.muster.scheduler") == 1

    lab.create(yaml.safe_load((CRDS / "usagerecords.yaml").read_text()))
    assert wait_for(lambda: report(lab, "namespace").get("default"))


def test_without_the_rights_it_schedules_and_says_so_once(bare_lab):
    lab = bare_lab
    Release(lab).install()
    role = lab.call("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/muster")
    older = [rule for rule in role["rules"] if "usagerecords" not in rule["resources"]]
    lab.patch(role, {"rules": older})
    replica = start_replica(lab, port=lab.muster_port)
    lab.create(gpu_node("n"), gpu_pod("p", schedulerName="muster"))
    lab.expect_running("p", 1)
    time.sleep(6)
    assert lab.log(replica.process("muster")).count("usage is not being recorded") == 1
    assert "its role must let it" in run_report(lab.kubeconfig).stderr

    lab.patch(role, {"rules": role["rules"]})
    assert wait_for(lambda: report(lab, "namespace").get("default"))


def test_an_editor_sees_their_own_part_and_no_record(tmp_path):
    with aggregating_lab(tmp_path) as lab:
        Release(lab).install()
        lab.aggregate()
        lab.start_controllers("clusterrole-aggregation")
        replica = lab.start_replica(port=lab.muster_port)
        lab.await_views(replica)
        lab.add_researcher("alice", "vision")
        lab.kubectl("-n=vision", "create", "rolebinding", "e", "--clusterrole=edit", "--user=alice")
        lab.create(gpu_node("n"), namespace("rival"), queue("shared", namespaces=["*"]))
        for user, home in [("alice", "vision"), ("secret", "rival")]:
            shared = {"labels": {QUEUE: "shared"}, "schedulerName": "muster"}
            submit_as(lab, user, gpu_pod(home, 4, namespace=home, **shared))
        eventually(lambda: set(report(lab, "user")), {"alice", "secret"})

        def mine(*args):
            return lab.run_as("alice", "-n=vision", "get", "musterusages", *args)

        assert wait_for(lambda: json.loads(mine("-o=json"))["items"])
        listed = mine("-o=json", "--field-selector=status.queue=shared")
        item = json.loads(listed)["items"][-1]
        assert (item["status"]["user"], item["status"]["hours"][GPU] > 0) == ("alice", True)
        assert "alice" in mine(item["metadata"]["name"])
        assert not re.search("rival|secret", listed)
        for args in (("usagerecords",), ("musterusages", "-A"), ("musterusages", "-n=rival")):
            assert "Forbidden" in lab.attempt("alice", "get", *args).stderr
        refused = run_report(lab.dir / "alice.kubeconfig")
        assert (refused.returncode, refused.stdout, "musterusages" in refused.stderr) == (
            1,
            "",
            True,
        )

        reader = ("--clusterrole=muster-usage-reader", "--user=alice")
        lab.kubectl("create", "clusterrolebinding", "accountant", *reader)
        assert wait_for(
            lambda: "secret" in run_report(lab.dir / "alice.kubeconfig", "--by=user").stdout
        )
        replica.verify()
