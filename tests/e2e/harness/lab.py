"""One test's Muster and kube-scheduler on a control plane, with Nodes but no containers."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import tls
from .api import Api
from .control_plane import ControlPlane
from .objects import Json
from .pod_watch import PodWatch
from .sandbox import Sandbox
from .system import PATIENCE, eventually, free_port, tool, wait_for


class Lab(Sandbox, Api):
    """Pods are known by name alone, so give those of different namespaces different names."""

    def __init__(self, folder: Path, plane: ControlPlane) -> None:
        Sandbox.__init__(self, folder, plane.identity)
        Api.__init__(self, folder, plane.port, plane.api_ca)
        self.plane = plane
        self.kubelet = True  # mark bound pods Running, and finish their deletions
        self.dead_nodes: set[str] = set()  # these have no kubelet
        self.pods: dict[str, Json] = {}
        self.bound_at: dict[str, float] = {}  # every pod that was ever seen on a node
        self.evicted: list[str] = []  # every pod that someone deleted gracefully, in order
        self.on_pod: list[Callable[[str, Json], None]] = []
        self._watch = PodWatch(self, self._saw)

    def verify(self) -> None:
        if self._watch.failure:
            raise self._watch.failure
        for name in self.processes:
            assert self.alive(name), f"{name} exited:\n{self.log(name)[-3000:]}"
        super().verify()

    def close(self) -> None:
        super().close()
        self._watch.stop()

    # Processes.

    def start(self, *flags: str | Path, bind: bool = True) -> None:
        """Muster, and a scheduler that calls it."""
        self.start_muster(*flags)
        self.start_scheduler(**self.registration(bind))

    def start_muster(
        self, *flags: str | Path, wait: bool = True, env: dict[str, str] | None = None
    ) -> None:
        """As the administrator, unless `flags` name a source or `env` is given."""
        has_source = env is not None or "--snapshot" in flags or "--kubeconfig" in flags
        source = () if has_source else ("--kubeconfig", self.kubeconfig)
        super().start_muster(*source, *flags, wait=wait, env=env)

    def kubeconfig_of(self, user: str) -> Path:
        """For a user who has only the rights that RBAC gives to that name."""
        config, identity = json.loads(self.kubeconfig.read_text()), self.issue(user)
        config["users"][0]["user"] = {
            "client-certificate": str(identity.cert),
            "client-key": str(identity.key),
        }
        path = self.dir / f"{user}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def registration(self, bind: bool = True) -> Json:
        files = {"caFile": str(self.cert), "certFile": str(self.cert), "keyFile": str(self.key)}
        common = {
            "urlPrefix": f"https://127.0.0.1:{self.muster_port}",
            "enableHTTPS": True,
            "nodeCacheCapable": True,
            "tlsConfig": files,
        }
        verbs = {"filterVerb": "filter", "prioritizeVerb": "prioritize", "preemptVerb": "preempt"}
        extenders = [{**common, **verbs, "weight": 1}]
        if bind:
            extenders.append({**common, "bindVerb": "bind", "httpTimeout": "10m"})
        off = [{"name": "NodeResourcesFit"}, {"name": "NodeResourcesBalancedAllocation"}]
        profile = {"schedulerName": "default-scheduler", "plugins": {"score": {"disabled": off}}}
        return {"extenders": extenders, "profiles": [profile]}

    def start_scheduler(self, *flags: str, **config: Any) -> None:
        """With no `config`, the stock scheduler."""
        path = self.dir / "scheduler.json"
        whole = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            **config,
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000},
            "leaderElection": {"leaderElect": False},
        }
        path.write_text(json.dumps(whole))
        port = free_port()
        self.spawn(
            "scheduler",
            tool("kube-scheduler"),
            f"--config={path}",
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            *flags,
            f"--tls-cert-file={self.cert}",
            f"--tls-private-key-file={self.key}",
        )
        context = self.client(False)
        self.await_start("scheduler", lambda: tls.status_of(port, context, "/healthz") == 200)

    def start_controllers(self, *names: str, calls_a_second: int = 20) -> None:
        self.spawn(
            "controllers",
            tool("kube-controller-manager"),
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--kube-api-qps={calls_a_second}",
            f"--kube-api-burst={calls_a_second * 3 // 2}",
            f"--flex-volume-plugin-dir={self.dir}/volume-plugins",
        )

    # Acting on pods.

    def seen(self, name: str) -> Json:
        found = wait_for(lambda: self.pods.get(name))
        assert found, f"there is no pod {name}"
        return dict(found)

    def delete(self, name: str) -> None:
        """Removes a pod at once, which does not count as an eviction."""
        self.request("DELETE", self.path(self.seen(name)), {"gracePeriodSeconds": 0})

    def set_phase(self, name: str, phase: str) -> None:
        self.patch(self.seen(name), {"status": {"phase": phase}}, "/status")

    def started(self, pod: Json, minute: int) -> None:
        """Sets the start time, by which the stock scheduler picks victims."""
        status = {"phase": "Running", "startTime": f"2026-01-01T10:{minute:02}:00Z"}
        self.patch(pod, {"status": status}, "/status")

    # Looking at pods.

    def placed(self, prefix: str = "") -> dict[str, str]:
        """Pod name to node, for the bound pods whose name starts with `prefix`."""
        nodes = {name: pod["spec"].get("nodeName") for name, pod in self.pods.copy().items()}
        return {name: node for name, node in nodes.items() if node and name.startswith(prefix)}

    def running(self, prefix: str = "") -> list[str]:
        """The pods that run and are not terminating."""
        return sorted(
            name
            for name, pod in self.pods.copy().items()
            if name.startswith(prefix)
            and pod["status"]["phase"] == "Running"
            and "deletionTimestamp" not in pod["metadata"]
        )

    def expect_running(self, prefix: str, count: int) -> list[str]:
        eventually(lambda: len(self.running(prefix)), count)
        return self.running(prefix)

    def gated(self) -> list[str]:
        return sorted(
            name for name, pod in self.pods.copy().items() if pod["spec"].get("schedulingGates")
        )

    def reason(self, name: str) -> str:
        """What `kubectl describe` would say of a pod that is not scheduled."""
        conditions = self.pods.get(name, {}).get("status", {}).get("conditions", [])
        return next((c.get("message", "") for c in conditions if c["type"] == "PodScheduled"), "")

    def events(self, name: str) -> list[Json]:
        """The Events that Muster recorded on a pod."""
        found = self.items(f"/api/v1/events?fieldSelector=involvedObject.name={name}")
        return [event for event in found if event.get("source", {}).get("component") == "muster"]

    def expect(
        self, prefix: str, count: int, within: float = PATIENCE, steady: float = 0
    ) -> dict[str, str]:
        """Exactly `count` pods named PREFIX... get a node, and no more in `steady` seconds."""
        wait_for(lambda: len(self.placed(prefix)) == count, within)
        wait_for(lambda: len(self.placed(prefix)) != count, steady)
        placed = self.placed(prefix)
        assert len(placed) == count, f"{len(placed)} of {prefix}* are placed, not {count}"
        return placed

    def expect_reason(self, name: str, *words: str) -> None:
        said = wait_for(
            lambda: self.reason(name) and all(word in self.reason(name) for word in words)
        )
        assert said, f"the reason of {name} lacks one of {words}: {self.reason(name)!r}"

    def expect_event(self, name: str, *words: str) -> Json:
        def matching() -> list[Json]:
            return [e for e in self.events(name) if all(word in e["message"] for word in words)]

        found = wait_for(matching)
        assert found, f"no Event of {name} has {words}: {[e['message'] for e in self.events(name)]}"
        return dict(found[0])

    def expect_evicted(self, *names: str, steady: float = 1.5) -> None:
        """These pods are evicted, and still no others `steady` seconds later."""
        wait_for(lambda: len(self.evicted) >= len(names))
        wait_for(lambda: len(self.evicted) != len(names), steady)
        assert sorted(self.evicted) == sorted(names), (
            f"evicted {sorted(self.evicted)}, not {sorted(names)}"
        )

    def expect_held(self, count: int) -> None:
        """Muster holds this many bind calls open."""
        eventually(lambda: self.metric("muster_held_binds"), count)

    def _saw(self, change: str, pod: Json) -> None:
        meta, on_node = pod["metadata"], pod["spec"].get("nodeName")
        name = meta["name"]
        if meta.get("deletionGracePeriodSeconds") and name not in self.evicted:
            self.evicted.append(name)
        if on_node:
            self.bound_at.setdefault(name, time.monotonic())
        if change == "DELETED":
            self.pods.pop(name, None)
        else:
            self.pods[name] = pod
        for listener in self.on_pod:
            listener(change, pod)
        if self.kubelet and on_node and on_node not in self.dead_nodes and change != "DELETED":
            self._act_as_kubelet(pod)

    def _act_as_kubelet(self, pod: Json) -> None:
        meta = pod["metadata"]
        if meta.get("deletionTimestamp"):
            # A Job with a podFailurePolicy replaces a pod only once that has a final phase.
            if meta.get("finalizers") and pod["status"]["phase"] in ("Pending", "Running"):
                self.request("PATCH", self.path(pod) + "/status", {"status": {"phase": "Failed"}})
            self.request(
                "DELETE",
                self.path(pod),
                {"gracePeriodSeconds": 0, "preconditions": {"uid": meta["uid"]}},
            )
        elif pod["status"]["phase"] == "Pending":
            conditions = [*pod["status"].get("conditions", []), {"type": "Ready", "status": "True"}]
            change = {
                "metadata": {"resourceVersion": meta["resourceVersion"]},
                "status": {"phase": "Running", "conditions": conditions},
            }
            self.request("PATCH", self.path(pod) + "/status", change)


@contextlib.contextmanager
def own_lab(folder: Path) -> Iterator[Lab]:
    """A lab with a control plane of its own and no CRDs, for the suites outside tests/e2e."""
    (folder / "plane").mkdir()
    plane = ControlPlane(folder / "plane")
    with contextlib.ExitStack() as stack:
        stack.callback(plane.kill_all)
        plane.start()
        lab = stack.enter_context(contextlib.closing(Lab(folder, plane)))
        yield lab
        lab.verify()
