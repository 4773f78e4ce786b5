"""The CustomResourceDefinitions, as the API server enforces them."""

import pytest
from harness.control_plane import CRDS
from harness.objects import GPU, pod_group, queue


def test_the_folder_applies_with_kubectl(bare_lab):
    bare_lab.kubectl("apply", "-f", CRDS)
    bare_lab.kubectl("wait", "--for=condition=Established", "crd", "--all")
    assert "never lent" in bare_lab.kubectl("get", "crd", "queues.muster.scheduler", "-o", "json")


def test_every_field_of_a_queue_is_kept(lab):
    limits = {
        "capability": {GPU: 16, "memory": "1Ti"},
        "deserved": {GPU: "8"},
        "guarantee": {GPU: "2"},
        "defaultTimeLimit": "1h",
        "maxTimeLimit": "2d",
        "minRunTime": "10m",
        "weight": 1.5,
    }
    made = queue(
        "q", parent="org", reclaimable=False, allowExclusive=True, placement="Pack", **limits
    )
    lab.create(made)
    assert lab.get(made)["spec"] == made["spec"]


def test_every_field_of_a_pod_group_is_kept(lab):
    made = pod_group(
        "g", minMember=2, minResources={"cpu": 2, "memory": "1.5Gi"}, scheduleTimeoutSeconds=9
    )
    status = {"phase": "Unknown", "running": 1, "succeeded": 2, "failed": 3, "occupiedBy": "x"}
    status["scheduleStartTime"] = "2026-01-01T10:00:00Z"
    lab.create(made)
    lab.patch(made, {"status": status}, "/status")
    assert (lab.get(made)["spec"], lab.status(made)) == (made["spec"], status)


@pytest.mark.parametrize(
    ("made", "field"),
    [
        (queue("q", placement="Tight"), "spec.placement"),
        (queue("q", namespaces="ml"), "spec.namespaces"),
        (queue("q", weight=0), "spec.weight"),
        (pod_group("g", minMember=-1), "spec.minMember"),
        (pod_group("g", minResources={"cpu": "lots"}), "spec.minResources.cpu"),
    ],
)
def test_a_bad_field_is_refused_by_name(lab, made, field):
    status, reply = lab.request("POST", lab.collection(made), made)
    assert status == 422
    assert field in reply["message"]
