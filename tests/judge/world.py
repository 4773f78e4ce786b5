"""A small cluster with its queues and jobs, and what `muster simulate` makes of it."""

import csv
import json
import math
import subprocess
import tempfile
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, timedelta
from pathlib import Path

GPU, NIC, MODEL = "nvidia.com/gpu", "rdma/hca", "nvidia.com/gpu.product"
DAY = 86400
STARVES_AFTER = 60
STUCK_FOR = 600
TIME_ZERO = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(eq=False)
class Node:
    name: str
    gpus: int
    model: str = "A"
    rack: str = "r0"
    down: str = ""  # "cordoned" or "dead"

    @property
    def size(self):
        return {GPU: self.gpus, NIC: self.gpus, "cpu": 8 * self.gpus, "memory": 64 * self.gpus}


@dataclass(eq=False)
class Queue:
    name: str
    parent: str = ""
    capability: dict = field(default_factory=dict)
    deserved: dict = field(default_factory=dict)
    guarantee: dict = field(default_factory=dict)
    reclaimable: bool = True
    min_run: int = 0
    weight: int = 1
    per_user: dict = field(default_factory=dict)
    state: str = "Open"


@dataclass(eq=False)
class Job:
    name: str
    submit: int
    duration: int
    request: dict
    pods: int = 1
    queue: str = ""
    priority: int = 0
    limit: int = 0
    model: str = ""
    one_rack: bool = False
    user: str = ""


@dataclass(eq=False)
class Window:
    """A Reservation of one rack or of all, in which `count` nodes are Muster's to pick."""

    name: str
    start: int
    end: int
    rack: str = ""
    queue: str = ""
    evict: bool = False
    count: int = 0


@dataclass(eq=False)
class Stopped:
    """A running Job that fills a node, and goes at once: it is held, or its queue drains."""

    node: str
    why: str


@dataclass(eq=False)
class Leftover:
    """A running pod of one GPU whose Queue, below `home`, was deleted. With `home` as its own queue
    too, that was given children instead. A budget keeps it, since the runs would not show it go."""

    node: str
    queue: str
    home: str


@dataclass(eq=False)
class StuckGang:
    """A Job with a pod on each of these nodes, of which the first cannot pull its image."""

    nodes: tuple
    gpus: int
    queue: str = ""


@dataclass(eq=False)
class World:
    nodes: list
    queues: list
    jobs: list
    leftovers: list = field(default_factory=list)
    flags: dict = field(default_factory=dict)
    stuck: list = field(default_factory=list)
    windows: list = field(default_factory=list)
    stopped: list = field(default_factory=list)

    @property
    def max_wait(self):
        flag = self.flags.get("--max-wait", f"{14 * DAY}s")
        return math.inf if flag == "off" else int(flag[:-1])

    def __str__(self):
        parts = [*self.nodes, *self.queues, *self.leftovers, *self.stuck, *self.windows]
        parts += [*self.stopped, *self.jobs]
        return "\n".join([*map(_brief, parts), str(self.flags)])


@dataclass(eq=False)
class Run:
    job: Job
    nodes: tuple
    start: float = -math.inf
    end: float = math.inf
    evicted: bool = False
    timed_out: bool = False

    def __repr__(self):
        how = "evicted" if self.evicted else "ends"
        return f"{self.job.name} on {' '.join(self.nodes)} from {self.start}, {how} at {self.end}"


def _brief(part):
    stated = ((f.name, getattr(part, f.name), f.default) for f in fields(part))
    shown = (f"{name}={value!r}" for name, value, usual in stated if value not in (usual, {}))
    return f"{type(part).__name__}({', '.join(shown)})"


def _quantities(amounts):
    return {name: f"{n}Gi" if name == "memory" else str(n) for name, n in amounts.items()}


def _node(node):
    dead = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    return {
        "kind": "Node",
        "metadata": {"name": node.name, "labels": {MODEL: node.model, "rack": node.rack}},
        "spec": {"unschedulable": node.down == "cordoned", "taints": dead * (node.down == "dead")},
        "status": {"allocatable": {**_quantities(node.size), "pods": "110"}},
    }


def _queue(queue, leftovers):
    spec = {
        "namespaces": ["*"],
        "parent": queue.parent,
        "reclaimable": queue.reclaimable,
        "minRunTime": f"{queue.min_run}s",
        "weight": queue.weight,
        "perUser": {"capability": _quantities(queue.per_user)},
        "state": queue.state,
    }
    for limit in ("capability", "deserved", "guarantee"):
        spec[limit] = _quantities(getattr(queue, limit))
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Queue",
        "metadata": {"name": queue.name},
        "spec": spec,
        "status": {"queuesInUse": [pod.queue for pod in leftovers if pod.home == queue.name]},
    }


def _leftover(index, pod):
    labels = {"muster.scheduler/queue": pod.queue, "kept": "yes"}
    containers = [{"resources": {"requests": {GPU: "1"}}}]
    return {
        "kind": "Pod",
        "metadata": {"name": f"left-{index}", "namespace": "old", "labels": labels},
        "spec": {"nodeName": pod.node, "priority": 2**31 - 1, "containers": containers},
        "status": {"phase": "Running"},
    }


def _stuck_gang(index, gang):
    name, size = f"stuck-{index}", len(gang.nodes)
    spec = {"containers": [{"resources": {"requests": {GPU: str(gang.gpus)}}}]}
    owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
    pulling = [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    yield {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name,
            "uid": name,
            "labels": {"muster.scheduler/queue": gang.queue},
            "annotations": {"muster.scheduler/gang": "true"},
        },
        "spec": {"parallelism": size, "completions": size, "template": {"spec": spec}},
    }
    for i, node in enumerate(gang.nodes):
        yield {
            "kind": "Pod",
            "metadata": {"name": f"{name}-{i}", "ownerReferences": [owner]},
            "spec": {"nodeName": node, **spec},
            "status": {"phase": "Running"} if i else {"containerStatuses": pulling},
        }


def _date(seconds):
    return (TIME_ZERO + timedelta(seconds=seconds)).isoformat()


def _reservation(window):
    spec = {"start": _date(window.start), "end": _date(window.end), "evict": window.evict}
    spec["nodeSelector"] = {"rack": window.rack} if window.rack else {}
    spec["queues"] = [window.queue] if window.queue else []
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Reservation",
        "metadata": {"name": window.name, "creationTimestamp": _date(0)},
        "spec": spec | ({"nodes": window.count} if window.count else {}),
    }


def _stopped_job(index, job, gpus):
    name = f"stopped-{index}"
    spec = {"containers": [{"resources": {"requests": {GPU: str(gpus)}}}], "priority": 10**9}
    metadata = {"name": name, "uid": name, "namespace": name}
    if job.why == "held":
        metadata["annotations"] = {"muster.scheduler/hold": "admin"}
    else:
        metadata["labels"] = {"muster.scheduler/queue": name}
        yield _queue(Queue(name, reclaimable=False, state="Draining"), [])
    yield {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"template": {"spec": spec}},
    }
    owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
    yield {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": name, "ownerReferences": [owner]},
        "spec": {"nodeName": job.node, **spec},
        "status": {"phase": "Running"},
    }


BUDGET = {
    "apiVersion": "policy/v1",
    "kind": "PodDisruptionBudget",
    "metadata": {"name": "kept", "namespace": "old"},
    "spec": {"selector": {"matchLabels": {"kept": "yes"}}},
}


def _row(job):
    return {
        "name": job.name,
        "submit": job.submit,
        "duration": job.duration,
        "pods": job.pods,
        "queue": job.queue,
        "user": job.user,
        "priority": job.priority,
        "time-limit": job.limit or "",
        "node-selector": job.model and f"{MODEL}={job.model}",
        "required-topology": "rack" * job.one_rack,
        **_quantities({name: job.request.get(name, 0) for name in (GPU, NIC, "cpu", "memory")}),
    }


def replay(world, binary):
    """Every run that started."""
    items = [*map(_node, world.nodes), *(_queue(q, world.leftovers) for q in world.queues), BUDGET]
    items += [_leftover(*each) for each in enumerate(world.leftovers)]
    items += [item for each in enumerate(world.stuck) for item in _stuck_gang(*each)]
    items += map(_reservation, world.windows)
    gpus = {node.name: node.gpus for node in world.nodes}
    for index, job in enumerate(world.stopped):
        items += _stopped_job(index, job, gpus[job.node])
    with tempfile.TemporaryDirectory() as folder:
        cluster, jobs, runs = (Path(folder, n) for n in ("cluster.json", "jobs.csv", "runs.csv"))
        cluster.write_text(json.dumps({"kind": "List", "items": items}))
        with jobs.open("w") as file:
            rows = [_row(job) for job in world.jobs]
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        command = [binary, "simulate", "--snapshot", cluster, "--jobs", jobs, "--runs", runs]
        command += [f"{flag}={value}" for flag, value in world.flags.items()]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=60)
        by_name = {job.name: job for job in world.jobs}
        return [
            Run(
                by_name[row["name"]],
                tuple(sorted(row["nodes"].split())),
                float(row["start"]),
                float(row["end"]),
                row["outcome"] != "finished",
                row["outcome"] == "timed-out",
            )
            for row in csv.DictReader(runs.read_text().splitlines())
            if row["start"]
        ]
