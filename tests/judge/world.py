"""A small cluster with its queues and jobs."""

import math
from dataclasses import dataclass, field, fields

GPU, NIC, MODEL = "nvidia.com/gpu", "rdma/hca", "nvidia.com/gpu.product"
DAY = 86400
STARVES_AFTER = 60
STUCK_FOR = 600


@dataclass(eq=False)
class Node:
    name: str
    gpus: int
    model: str = "A"
    rack: str = "r0"
    down: str = ""  # "cordoned" or "dead"
    sliced: int = 0  # of its GPUs, those in a ResourceSlice. A device plugin has the rest.
    devices: str = "whole"  # those can also be "shareable", or "divisible" by MIG
    spoilt: str = ""  # one more GPU there is "tainted", "ruled" out, "split" or "shared"
    sla: str = ""  # the value of a taint
    declares: bool = False  # the feature that restarts all of a pod's containers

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
    by_class: bool = False  # it asks for its GPUs by their DeviceClass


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
    """A Job with a pod on each of these nodes, of which the first cannot pull its image, unless
    its node is dead."""

    nodes: tuple
    gpus: int
    queue: str = ""
    native: bool = False  # a PodGroup of Kubernetes' own makes it a gang
    tolerates: tuple = ()  # Gt or Lt, and a number
    needs_feature: bool = False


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
