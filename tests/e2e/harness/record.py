"""What a release offers to its users, as data. docs/development.md says when to record it.

Usage, with $MUSTER naming the release's binary: python3 -m harness.record NAME
"""

from __future__ import annotations

import csv
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml

from .control_plane import ControlPlane
from .lab import Lab
from .objects import Json, pod
from .release import CHART, render
from .sandbox import Sandbox
from .system import MUSTER, ROOT, run, wait_for

RELEASES = ROOT / "tests/releases"
# With these, time changes nothing in the recorded cluster.
FLAGS = ("--starvation-after", "24h", "--group-timeout", "5m")
# Releases differ in these defaults.
FLAGS += ("--placement", "Spread", "--usage-half-life", "off", "--max-wait", "off")
CLOCK_FIELDS = {"waitedSeconds", "secondsLeft", "resourceHours", "pastUse", "measuredAt"}


def flags() -> Json:
    """By command, each flag's kind of value and its default."""
    commands = re.findall(r"^  ([a-z]+) ", run(MUSTER, "--help"), re.MULTILINE)
    line = re.compile(r"^  (--[a-z-]+)(?: (\S+))?\s.*?(?:\(([^()]*)\))?$", re.MULTILINE)
    return {
        command: {
            flag: {"value": value, "default": default}
            for flag, value, default in line.findall(run(MUSTER, command, "--help"))
        }
        for command in commands
    }


def _schema_fields(schema: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    if path:
        allowed = {"enum": dict.fromkeys(schema["enum"], True)} if "enum" in schema else {}
        yield path, {"type": schema.get("type"), **allowed}
    for name, field in schema.get("properties", {}).items():
        yield from _schema_fields(field, f"{path}.{name}")


def resources() -> Json:
    """Each CRD's names, and the fields of each of its versions."""
    found = {}
    for file in sorted((CHART / "crds").iterdir()):
        spec = yaml.safe_load(file.read_text())["spec"]
        found[f"{spec['names']['plural']}.{spec['group']}"] = {
            "shortNames": dict.fromkeys(spec["names"].get("shortNames", []), True),
            **{
                version["name"]: dict(_schema_fields(version["schema"]["openAPIV3Schema"]))
                for version in spec["versions"]
            },
        }
    return found


def _value_paths(values: Any, path: str = "") -> Iterator[str]:
    yield path
    for name, value in values.items() if isinstance(values, dict) else ():
        yield from _value_paths(value, f"{path}.{name}")


def chart() -> Json:
    """The chart's value names, and the objects that it makes by default."""
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    return {
        "values": dict.fromkeys(filter(None, _value_paths(values)), True),
        "objects": {f"{o['kind']}/{o['metadata']['name']}": True for o in render()},
    }


def routes(sandbox: Sandbox) -> Json:
    listed = re.findall(r"^(GET|POST) +(/\S*)", sandbox.view("/"), re.MULTILINE)
    return {path: method for method, path in listed}


def metrics(sandbox: Sandbox) -> Json:
    """Each metric's type, and its series."""
    text = sandbox.view("/metrics")
    series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")]
    return {
        "types": dict(re.findall(r"^# TYPE (\S+) (\S+)$", text, re.MULTILINE)),
        "series": {name: True for name in series if "version=" not in name},
    }


def _without_clocks(answer: Any) -> Any:
    if isinstance(answer, list):
        return [_without_clocks(item) for item in answer]
    if not isinstance(answer, dict):
        return answer
    return {
        name: value is not None if name in CLOCK_FIELDS else _without_clocks(value)
        for name, value in answer.items()
    }


def answers(sandbox: Sandbox, snapshot: Json) -> Json:
    """Asks every route about the snapshot that `sandbox` serves. The last calls bind a pod."""
    pods = [o for o in snapshot["items"] if o["kind"] == "Pod"]
    nodes = [o["metadata"]["name"] for o in snapshot["items"] if o["kind"] == "Node"]
    said = {}

    def ask(path: str, body: Json | None = None, note: str = "") -> None:
        status, reply = sandbox.ask(path, body)
        said[f"{path} {note}".strip()] = {"status": status, "body": _without_clocks(reply)}

    for path in ("/v1/nodes", "/v1/queues", "/v1/groups", "/v1/audit", "/readyz", "/healthz"):
        ask(path)
    ask("/v1/pods/ml/nobody")
    for each in pods:
        name = "{namespace}/{name}".format(**each["metadata"])
        ask(f"/v1/pods/{name}")
        if not each["spec"].get("nodeName"):
            ask("/filter?dryRun=true", {"Pod": each, "NodeNames": nodes}, name)
            offered = {"Pod": each, "NodeNameToMetaVictims": {"cpu-1": None, "cpu-2": None}}
            ask("/preempt?dryRun=true", offered, name)

    new = pod("new", namespace="ml")
    review = {"uid": "1", "operation": "CREATE", "namespace": "ml", "object": new}
    ask("/mutate", {"request": {**review, "kind": {"kind": "Pod", "version": "v1"}}})
    new["metadata"]["uid"] = "new"
    ask("/filter", {"Pod": new, "NodeNames": nodes})
    ask("/prioritize", {"Pod": new, "NodeNames": nodes})
    ask("/bind", {"PodName": "new", "PodNamespace": "ml", "PodUID": "new", "Node": "cpu-1"})
    ask("/v1/pods/ml/new")
    return said


def settled_snapshot(sandbox: Sandbox) -> Json:
    """The cache, once every Queue and PodGroup in it has been given a status."""

    def whole() -> Json | None:
        snapshot = sandbox.view("/v1/snapshot")
        written = (o for o in snapshot["items"] if o["kind"] in ("Queue", "PodGroup"))
        statuses = (o.get("status", {}) for o in written)
        return snapshot if all("valid" in s or "phase" in s for s in statuses) else None

    snapshot = wait_for(whole)
    assert snapshot, "a Queue or a PodGroup got no status"
    return dict(snapshot)


def by_name(snapshot: Json) -> Json:
    def name(obj: Json) -> str:
        meta = obj["metadata"]
        return f"{obj['apiVersion']} {obj['kind']} {meta.get('namespace', '')}/{meta['name']}"

    return {name(obj): _without_clocks(obj) for obj in snapshot["items"]}


def offered(lab: Lab, snapshot_file: Path) -> Json:
    """All that this build and this checkout offer, with the answers about a snapshot."""
    found = {"flags": flags(), "resources": resources(), "chart": chart()}
    lab.start_muster("--snapshot", snapshot_file, *FLAGS)
    settled_snapshot(lab)
    found["routes"] = routes(lab)
    found["answers"] = answers(lab, json.loads(snapshot_file.read_text()))
    found["metrics"] = metrics(lab)
    lab.stop("muster")
    lab.start_muster()  # the metrics of watches and API calls exist only with a cluster
    return {**found, "cluster metrics": metrics(lab)}


def history(lab: Lab) -> str:
    """The jobs.csv that this build writes for a gang that has ended."""
    asked = {"min-member": "2", "time-limit": "2h", "segment-size": "2"}
    asked |= {"required-topology": "zone", "preferred-topology": "kubernetes.io/hostname"}
    members = [
        pod(
            f"ended-{index}",
            labels={"scheduling.x-k8s.io/pod-group": "ended"},
            annotations={f"muster.scheduler/{key}": value for key, value in asked.items()},
            nodeName="gpu-1",
            nodeSelector={"zone": "a"},
        )
        for index in range(2)
    ]
    for member in members:
        member["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
    lab.create(*members)
    lab.expect_running("ended-", 2)
    for member in members:
        lab.set_phase(member["metadata"]["name"], "Succeeded")
    assert wait_for(lambda: "ended" in lab.view("/v1/history"))
    return str(lab.view("/v1/history"))


def replays(folder: Path, scratch: Path) -> Json:
    """The runs of each list of jobs in a release's folder."""
    found = {}
    for jobs in sorted(folder.glob("*.csv")):
        files = ("--snapshot", folder / "snapshot.json", "--jobs", jobs)
        run(MUSTER, "simulate", *files, "--runs", scratch / "runs.csv", *FLAGS)
        found[jobs.name] = list(csv.DictReader((scratch / "runs.csv").read_text().splitlines()))
    return found


def changes(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """What `new` has lost or changed of `old`. A field that it adds is no change."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name in new:
                yield from changes(value, new[name], f"{path}[{name}]")
            else:
                yield f"{path}[{name}] is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from changes(before, after, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r}, and is {new!r}"


def _write(path: Path, document: Json) -> None:
    """One line for each entry of each section, so that a diff can be read."""

    def lines(section: Any) -> str:
        if isinstance(section, list):
            return "[\n" + ",\n".join(map(json.dumps, section)) + "\n]"
        if isinstance(section, dict):
            entries = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in section.items())
            return "{\n" + ",\n".join(entries) + "\n}"
        return json.dumps(section)

    sections = (f"{json.dumps(name)}: {lines(section)}" for name, section in document.items())
    path.write_text("{" + ",\n".join(sections) + "}\n")


def record(folder: Path) -> None:
    folder.mkdir()
    with ExitStack() as stack:
        plane = ControlPlane(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(plane.kill_all)
        plane.start()
        plane.install_crds()
        lab = Lab(Path(stack.enter_context(tempfile.TemporaryDirectory())), plane)
        stack.callback(lab.close)
        lab.start_muster("--snapshot", RELEASES / "cluster.yaml", *FLAGS)
        _write(folder / "snapshot.json", settled_snapshot(lab))
        lab.stop("muster")
        _write(folder / "offered.json", offered(lab, folder / "snapshot.json"))
        shutil.copy(RELEASES / "jobs.csv", folder)
        (folder / "history.csv").write_text(history(lab))
        _write(folder / "replays.json", replays(folder, lab.dir))
    (folder / "values.yaml").write_text((CHART / "values.yaml").read_text())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    record(RELEASES / sys.argv[1])
