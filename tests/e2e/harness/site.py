"""A cluster as its users get it: the chart with its defaults, and the real controllers."""

from __future__ import annotations

from typing import Any

from .lab import Lab
from .objects import GPU, QUEUE, Json, gpu_node, gpu_pod, job, namespace, queue
from .release import Release, start_replica
from .system import eventually, wait_for

HOLD = "muster.scheduler/hold"
SUSPENDED = "muster.scheduler/suspended-by-muster"


def trainer(team: str, gpus: int = 1, **spec: Any) -> Json:
    """A pod with its GPUs' share of a node's CPUs and memory."""
    return gpu_pod(
        "model", gpus, cpu=str(7 * gpus), memory=f"{30 * gpus}Gi", namespace=team, **spec
    )


def plain_job(name: str, team: str, pods: int, notes: Json | None = None, **spec: Any) -> Json:
    """It fails at its first lost pod. It is a gang unless `notes` says otherwise."""
    made = job(name, pods, trainer(team), **{"backoffLimit": 0, **spec})
    said = {"gang": "true"} | (notes or {})
    made["metadata"]["annotations"] = {f"muster.scheduler/{k}": v for k, v in said.items()}
    return made


class Site:
    """The teams a and b have a namespace and a queue each, and deserve one node."""

    def __init__(
        self, lab: Lab, nodes: int, *controllers: str, calls_a_second: int = 5000, **values: Any
    ) -> None:
        self.lab, self.release = lab, Release(lab)
        self.release.install(**values)
        lab.create_many(gpu_node(f"n{i}", labels={"rack": f"r{i // 2}"}) for i in range(nodes))
        for team in "ab":
            lab.create(namespace(team, {QUEUE: team}), queue(team, deserved={GPU: "8"}))
        self.start()
        lab.start_controllers(
            "job", "garbagecollector", *controllers, calls_a_second=calls_a_second
        )

    def start(self) -> None:
        self.replica = start_replica(self.lab, port=self.lab.muster_port)
        probe = plain_job("probe", "a", 1)

        def scheduler() -> str:
            return str(self.lab.try_create(probe)[1]["spec"]["template"]["spec"]["schedulerName"])

        eventually(scheduler, "muster")
        eventually(lambda: self.replica.total("muster_leader"), 1)

    def runs(self, name: str, pods: int, steady: float = 0) -> list[str]:
        found = self.lab.expect_running(f"{name}-", pods)
        wait_for(lambda: self.lab.running(f"{name}-") != found, steady)
        assert self.lab.running(f"{name}-") == found
        return found

    def submit(self, made: Json, running: int) -> Json:
        self.lab.create(made)
        self.runs(made["metadata"]["name"], running)
        return made

    def finish(self, name: str) -> None:
        for pod in self.lab.running(f"{name}-"):
            self.lab.set_phase(pod, "Succeeded")

    def lose(self, node: str) -> None:
        key = "node.kubernetes.io/unreachable"
        taints = [{"key": key, "effect": effect} for effect in ("NoSchedule", "NoExecute")]
        self.lab.patch(gpu_node(node), {"spec": {"taints": taints}})
        self.lab.dead_nodes.add(node)

    def delete_pods_on(self, node: str) -> None:
        """As Kubernetes does, five minutes after the node has failed."""
        for name, host in self.lab.placed().items():
            if host == node:
                pod = self.lab.seen(name)
                reason = {"type": "DisruptionTarget", "status": "True"}
                conditions = [*pod["status"]["conditions"], reason]
                self.lab.patch(pod, {"status": {"conditions": conditions}}, "/status")
                self.lab.call("DELETE", self.lab.path(pod), {"gracePeriodSeconds": 1})

    def tracked_on(self, node: str) -> int:
        names = [name for name, host in self.lab.placed().items() if host == node]
        return sum(bool(self.lab.seen(name)["metadata"].get("finalizers")) for name in names)

    def is_suspended(self, made: Json) -> bool:
        spec = self.lab.get(made)["spec"]
        return bool(spec.get("runPolicy", spec).get("suspend"))

    def failures(self, made: Json) -> int:
        return int(self.lab.status(made).get("failed", 0))

    def state(self, made: Json) -> str:
        name = made["metadata"]["name"]
        rows = (line.split() for line in self.replica.ask("/v1/jobs?format=text")[1].splitlines())
        return next((row[3] for row in rows if name in row[:2]), "")
