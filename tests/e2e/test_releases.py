"""What a release offered keeps working. Later builds may add to it, and change none of it."""

import json

import pytest
import yaml
from harness import record
from harness.release import only, render

RELEASES = sorted(path for path in record.RELEASES.iterdir() if path.is_dir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)

# CHANGELOG.md tells users of each, and how to keep the old value.
CHANGED_DEFAULTS = {
    f"[flags][{command}][{flag}][default] was {old!r}, and is {new!r}"
    for command in ("serve", "simulate")
    for flag, old, new in [
        ("--placement", "Spread", "Auto"),
        ("--usage-half-life", "off", "7d"),
        ("--max-wait", "off", "14d"),
        ("--broken-gang-timeout", "off", "10m"),
    ]
}
# And of the policy that is now part of another.
MERGED = {
    f"[chart][objects][ValidatingAdmissionPolicy{kind}/muster-time-limit] is gone"
    for kind in ("", "Binding")
}
# And that a shared device now counts, and that a selector which fails on a device is a guess.
DEVICES = {
    "[answers][/v1/nodes][body][nodes][8][allocatable][example.com/fpga] was '3', and is '4'",
    "[answers][/v1/nodes][body][nodes][8][free][example.com/fpga] was '2', and is '3'",
    "[answers][/preempt?dryRun=true lab/wants-fpga][body][Reason] was 'on no offered node would "
    "the pods that it may displace make room for it', and is 'Muster cannot tell which devices "
    "would meet its claim, and evicts nobody on a guess'",
}


def test_each_release_is_recorded():
    assert {"466d22a", "8e9539a"} <= {release.name for release in RELEASES}


@each_release
def test_flags_routes_answers_metrics_and_fields_are_as_released(lab, release):
    released = json.loads((release / "offered.json").read_text())
    changes = record.changes(released, record.offered(lab, release / "snapshot.json"))
    # A remedy is prose for people, whose words may change. It must not go.
    changes = [change for change in changes if "[remedy] was '" not in change]
    assert [change for change in changes if change not in CHANGED_DEFAULTS | MERGED | DEVICES] == []


@pytest.mark.parametrize(
    "runs", sorted(record.RELEASES.glob("*/replays.json")), ids=lambda path: path.parent.name
)
def test_released_lists_of_jobs_replay_as_they_did(runs, tmp_path):
    released = json.loads(runs.read_text())
    assert list(record.changes(released, record.replays(runs.parent, tmp_path))) == []


@each_release
def test_a_released_snapshot_opens_whole(sandbox, release):
    sandbox.start_muster("--snapshot", release / "snapshot.json", *record.FLAGS)
    written = record.by_name(json.loads((release / "snapshot.json").read_text()))
    assert list(record.changes(written, record.by_name(record.settled_snapshot(sandbox)))) == []


@each_release
def test_released_chart_values_still_reach_the_flags(release):
    values = yaml.safe_load((release / "values.yaml").read_text())
    containers = only(render(values), "Deployment")["spec"]["template"]["spec"]["containers"]
    (args,) = (container["args"] for container in containers if container["name"] == "muster")
    assert f"--placement={values['muster']['placement']}" in args


@each_release
def test_released_queues_and_pod_groups_are_stored_unchanged(lab, release):
    items = json.loads((release / "snapshot.json").read_text())["items"]
    own_apis = ("muster.scheduler/v1alpha1", "scheduling.x-k8s.io/v1alpha1")
    objects = [obj for obj in items if obj["apiVersion"] in own_apis]
    assert {obj["kind"] for obj in objects} == {"Queue", "PodGroup"}
    for obj in objects:
        obj["metadata"] = {"name": obj["metadata"]["name"]}
        if obj["kind"] == "PodGroup":
            obj["metadata"]["namespace"] = "default"
        lab.create(obj)
        lab.patch(obj, {"status": obj["status"]}, "/status")
        assert list(record.changes(obj, lab.call("GET", lab.path(obj)))) == []


def test_the_comparison_allows_additions_and_nothing_else():
    old = {"kept": [{"a": 1}], "lost": 1, "changed": {"a": 1}, "shorter": [1, 2]}
    new = {"kept": [{"a": 1, "b": 2}], "changed": {"a": 2}, "shorter": [1], "added": 1}
    assert list(record.changes(old, new)) == [
        "[lost] is gone",
        "[changed][a] was 1, and is 2",
        "[shorter] was [1, 2], and is [1]",
    ]
