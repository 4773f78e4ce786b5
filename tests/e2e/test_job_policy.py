"""What the chart lets a team's editor, and Muster itself, do to jobs and pods."""

import json

import pytest
from harness.objects import QUEUE, namespace, open_crd, pod
from harness.release import NAMESPACE, render
from harness.site import HOLD, SUSPENDED, plain_job
from harness.system import eventually

LIMIT = "muster.scheduler/time-limit"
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
    install(plane)
    plane.kubectl("-n", "a", "create", "role", "editor", "--verb=*", "--resource=jobs,pytorchjobs")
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
def test_a_job_keeps_its_queue_and_its_limit_unless_it_is_suspended(api, make):
    def deadline(seconds):
        policy = {"activeDeadlineSeconds": seconds}
        return {"spec": policy if make is batch_job else {"runPolicy": policy}}

    moved = {"metadata": {"labels": {QUEUE: "b"}}}
    for change in (moved, noting(LIMIT, "9h"), deadline(61), deadline(None)):
        assert not may(api, "editor", "patch", make("runs", False), change)
        assert may(api, "editor", "patch", make("suspended", True), change)
        api.call("PATCH", api.path(make("runs", False)) + "?dryRun=All", change)
    assert may(api, "editor", "patch", make("runs", False), deadline(1))


def test_an_editor_sets_only_their_own_hold_and_none_of_musters_records(api):
    made = batch_job("runs", False)
    assert may(api, "editor", "patch", made, noting(HOLD, "user"))
    for change in (noting(HOLD, "time-limit"), noting(SUSPENDED, "waiting")):
        assert not may(api, "editor", "patch", made, change)
        assert may(api, MUSTER, "patch", made, change)
    for hold, may_lift in (("time-limit", True), ("admin", False)):
        api.create(held := plain_job(hold, "a", 1, {"hold": hold}))
        assert may(api, "editor", "patch", held, noting(HOLD, None)) == may_lift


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
