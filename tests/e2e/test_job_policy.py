"""What the chart lets a team's editor, and Muster itself, do to jobs and pods."""

import json

import pytest
from harness.objects import QUEUE, namespace, open_crd, pod
from harness.release import NAMESPACE, render
from harness.site import HOLD, SUSPENDED, plain_job
from harness.system import eventually

LIMIT = "muster.scheduler/time-limit"
USER, PRIORITY = "muster.scheduler/user", "muster.scheduler/priority"
KINDS = "jobs,pytorchjobs,jobsets,cronjobs,deployments,pods"
MUSTER = f"system:serviceaccount:{NAMESPACE}:muster"


def torch_job(name, suspend):
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": {"name": name, "namespace": "a"},
        "spec": {"runPolicy": {"suspend": suspend, "activeDeadlineSeconds": 60}},
    }


def batch_job(name, suspend):
    return plain_job(name, "a", 1, suspend=suspend, activeDeadlineSeconds=60)


def install(plane, apis="v1"):
    plane.install_crds()
    plane.create(namespace("a", {QUEUE: "a"}), namespace(NAMESPACE))
    kinds = ("AdmissionPolicy", "ClusterRole")
    plane.create(*(d for d in render(apis=apis) if any(kind in d["kind"] for kind in kinds)))


@pytest.fixture(scope="module")
def api(planes):
    plane = planes.start()
    plane.create(open_crd("kubeflow.org", "v1", "PyTorchJob", "Namespaced"))
    plane.create(open_crd("jobset.x-k8s.io", "v1alpha2", "JobSet", "Namespaced"))
    install(plane)
    plane.kubectl("-n", "a", "create", "role", "editor", "--verb=*", f"--resource={KINDS}")
    plane.kubectl("-n", "a", "create", "rolebinding", "editor", "--role=editor", "--user=editor")
    eventually(lambda: may(plane, "editor", "create", plain_job("p", "a", 1, {"hold": "x"})), False)
    for make in (batch_job, torch_job):
        plane.create(make("runs", False), make("suspended", True))
    yield plane
    planes.end(plane)


def may(api, user, verb, made, change=None, dry_run="server"):
    patch = ["--type=merge", "-p", json.dumps(change)] if change else ["--validate=false"]
    try:
        api.kubectl(
            f"--as={user}", verb, f"--dry-run={dry_run}", "-f-", *patch, stdin=json.dumps(made)
        )
    except RuntimeError as error:
        if "ValidatingAdmissionPolicy" not in str(error):
            raise
        return False
    return True


def noting(key, value):
    return {"metadata": {"annotations": {key: value}}}


@pytest.mark.parametrize("make", [batch_job, torch_job])
def test_a_job_keeps_its_limit_unless_it_is_suspended(api, make):
    def deadline(seconds):
        policy = {"activeDeadlineSeconds": seconds}
        return {"spec": policy if make is batch_job else {"runPolicy": policy}}

    for change in (noting(LIMIT, "9h"), deadline(61), deadline(None)):
        assert not may(api, "editor", "patch", make("runs", False), change)
        assert may(api, "editor", "patch", make("suspended", True), change)
        api.call("PATCH", api.path(make("runs", False)) + "?dryRun=All", change)
    assert may(api, "editor", "patch", make("runs", False), deadline(1))


def test_an_editor_moves_a_job_to_another_queue_until_it_runs(api):
    moved = {"metadata": {"labels": {QUEUE: "b"}}}
    api.create(made := batch_job("moved", False))
    assert may(api, "editor", "patch", made, moved)
    api.patch(made, {"status": {"active": 1, "ready": 1}}, "/status")
    assert not may(api, "editor", "patch", made, moved)


def test_an_editor_sets_only_their_own_hold_and_none_of_musters_records(api):
    made = batch_job("runs", False)
    assert may(api, "editor", "patch", made, noting(HOLD, "user"))
    for change in (noting(HOLD, "time-limit"), noting(SUSPENDED, "waiting")):
        assert not may(api, "editor", "patch", made, change)
        assert may(api, MUSTER, "patch", made, change)
    for hold, may_lift in (("time-limit", True), ("admin", False)):
        api.create(held := plain_job(hold, "a", 1, {"hold": hold}))
        assert may(api, "editor", "patch", held, noting(HOLD, None)) == may_lift


def of_kind(kind, name, notes):
    """A job of this kind with these annotations, and how to say a change of them."""
    job = plain_job(name, "a", 1)
    template = {"metadata": {"labels": {"app": "x"}}, "spec": pod("p")["spec"]}
    version, spec = {
        "Job": ("batch/v1", job["spec"]),
        "JobSet": ("jobset.x-k8s.io/v1alpha2", {}),
        "Deployment": (
            "apps/v1",
            {"selector": {"matchLabels": {"app": "x"}}, "template": template},
        ),
        "Pod": ("v1", template["spec"] | {"schedulerName": "muster"}),
        "CronJob": ("batch/v1", {"schedule": "0 0 1 1 *"}),
    }[kind]
    metadata = {"name": name, "namespace": "a"}
    made = {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
    if kind == "CronJob":
        spec["jobTemplate"] = {"metadata": {"annotations": notes}, "spec": job["spec"]}
        return made, lambda *note: {"spec": {"jobTemplate": noting(*note)}}
    metadata["annotations"] = notes
    return made, noting


@pytest.mark.parametrize("kind", ["Job", "JobSet", "Deployment", "CronJob", "Pod"])
def test_with_no_webhook_an_editor_cannot_pose_raise_a_priority_or_lift_every_hold(api, kind):
    def may_create(key, value):
        return may(api, "editor", "create", of_kind(kind, "new", {key: value})[0])

    for note in ((USER, "editor"), (PRIORITY, "-1"), (HOLD, "user")):
        assert may_create(*note)
    for note in ((USER, "other"), (PRIORITY, "0"), (PRIORITY, "+5"), (HOLD, "admin")):
        assert not may_create(*note)

    made, saying = of_kind(kind, "stored", {USER: "editor"})
    assert may(api, "editor", "create", made, dry_run="none")
    api.patch(made, saying(PRIORITY, "10"))
    api.patch(made, saying(HOLD, "admin"))
    assert may(api, "editor", "patch", made, saying(PRIORITY, "9"))
    priorities = ((PRIORITY, value) for value in ("11", "-9999999999", None))
    for note in ((USER, "other"), (USER, None), (HOLD, None), *priorities):
        assert not may(api, "editor", "patch", made, saying(*note))
    assert api.request("PATCH", api.path(made), saying(USER, "other"))[0] == 422


@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_owners_are_no_way_round_those_guards(api, kind):
    def owned_by(owner):
        named = {"apiVersion": "batch/v1", "kind": owner, "name": "x", "uid": "x"}
        return {"ownerReferences": [named | {"controller": True}]}

    held, _ = of_kind(kind, "adopted", {HOLD: "admin"})
    api.create(held)
    assert not may(api, "editor", "patch", held, {"metadata": owned_by("JobSet")})

    # Under an owner they do not count. Not even the garbage collector may then make them count.
    for name, notes in (("posing", {USER: "other"}), ("raised", {PRIORITY: "9"})):
        child, _ = of_kind(kind, name, notes)
        child["metadata"] |= owned_by("JobSet")
        assert may(api, "editor", "create", child, dry_run="none")
        assert (
            api.request("PATCH", api.path(child), {"metadata": {"ownerReferences": None}})[0] == 422
        )

    launched, _ = of_kind("Job", f"launched-by-{kind.lower()}", {})
    launched["metadata"] |= owned_by("Pod")
    assert may(api, "editor", "create", launched, dry_run="none")
    api.patch(launched, noting(HOLD, "admin"))
    for change in (noting(HOLD, None), {"metadata": owned_by("JobSet")}):
        assert not may(api, "editor", "patch", launched, change)
    api.patch(launched, noting(HOLD, None))

    run, _ = of_kind("Job", "run", {USER: "other"})
    run["metadata"] |= owned_by("CronJob")
    assert not may(api, "editor", "create", run)
    assert may(api, "system:serviceaccount:kube-system:cronjob-controller", "create", run)


def test_muster_creates_pods_only_in_a_dry_run(api):
    assert may(api, MUSTER, "create", pod("p"))
    assert not may(api, MUSTER, "create", pod("p"), dry_run="none")


def test_while_muster_is_down_a_plain_pod_is_told_why_it_is_refused(api):
    assert "Muster may be down" in api.try_create(pod("p", namespace="a"))[1]["message"]


def test_a_cluster_with_mutating_policies_takes_plain_pods_while_muster_is_down(bare_lab):
    plane, version = bare_lab.plane, "admissionregistration.k8s.io/v1beta1"
    plane.kill("apiserver")
    plane.start_apiserver(
        "--feature-gates=MutatingAdmissionPolicy=true", f"--runtime-config={version}=true"
    )
    install(plane, f"{version}/MutatingAdmissionPolicy")
    eventually(
        lambda: plane.try_create(pod("p", namespace="a"))[1].get("spec", {}).get("schedulerName"),
        "muster",
    )
    assert plane.try_create(pod("p"))[1]["spec"]["schedulerName"] == "default-scheduler"
