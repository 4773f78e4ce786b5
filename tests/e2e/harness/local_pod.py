"""Runs a pod's containers as local processes, in place of a kubelet.

Only what a container runtime would supply is changed: mount paths lead into a folder, each
container port becomes a free one on loopback, and the ServiceAccount's token is in a kubeconfig.
"""

from __future__ import annotations

import base64
import os
import re
from pathlib import Path
from typing import Any

import yaml

from . import tls
from .lab import Lab
from .objects import Json
from .system import MUSTER, free_port, tool

MUSTER_PORT = 8443


def with_hostname(name: str) -> list[str]:
    """A command prefix. kube-scheduler takes its identity from the host name, and has no flag."""
    as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    return ["unshare", *as_root, "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]


def write_secret(lab: Lab, namespace: str, name: str, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    secret = lab.call("GET", f"/api/v1/namespaces/{namespace}/secrets/{name}")
    for key, value in secret["data"].items():
        (folder / key).write_bytes(base64.b64decode(value))
    return folder


class LocalPod:
    def __init__(self, lab: Lab, workload: Json, name: str, muster_port: int | None = None) -> None:
        """`workload` is a Deployment or a Job, as the API server has it."""
        self.name = name
        self._lab = lab
        self._namespace = workload["metadata"]["namespace"]
        self._spec = workload["spec"]["template"]["spec"]
        self._containers = {c["name"]: c for c in self._spec["containers"]}
        declared = (
            p["containerPort"] for c in self._spec["containers"] for p in c.get("ports", [])
        )
        self._ports = {port: free_port() for port in declared}
        self.port = self._ports[MUSTER_PORT] = muster_port or free_port()
        account = self._spec["serviceAccountName"]
        token = lab.kubectl("-n", self._namespace, "create", "token", account).strip()
        self._kubeconfig = lab.write_kubeconfig(name, token)
        self._debug = lab.dir / f"{name}-debug"

    def process(self, container: str) -> str:
        return f"{self.name}-{container}"

    def start(self, own_hostname: bool = False) -> None:
        """Starts the containers, and waits for all their probes."""
        for name, container in self._containers.items():
            prefix = with_hostname(self.name) if own_hostname else []
            command = [*prefix, *self.command(container)]
            self._lab.spawn(self.process(name), *command, env={"KUBECONFIG": str(self._kubeconfig)})
        for name, container in self._containers.items():
            for probe in (container[key] for key in container if key.endswith("Probe")):
                self._lab.await_start(self.process(name), lambda p=probe: self._passes(p))

    def stop(self) -> None:
        """With SIGTERM, on which kube-scheduler gives up its Lease."""
        self._lab.stop(self.process("kube-scheduler"))
        assert self._lab.stop(self.process("muster")) == 0

    def kill(self) -> None:
        for name in self._containers:
            self._lab.kill(self.process(name))

    def finish(self) -> list[int]:
        """The exit statuses of containers that end by themselves."""
        return [self._lab.processes.pop(self.process(name)).wait(60) for name in self._containers]

    def ask(self, path: str, body: Any = None) -> tuple[int, Any]:
        """A request to Muster with the release's debugging certificate."""
        files = write_secret(self._lab, self._namespace, "muster-debug-tls", self._debug)
        identity = tls.Identity(files / "tls.crt", files / "tls.key")
        return tls.ask(self.port, tls.client_context(files / "ca.crt", identity), path, body)

    def total(self, metric: str) -> float:
        """The sum of a metric's series."""
        values = re.findall(rf"^{metric}(?:{{.*}})? (\S+)$", self.ask("/metrics")[1], re.MULTILINE)
        return sum(map(float, values))

    def verify(self) -> None:
        """The audit is clean, and the API server refused neither container anything."""
        assert self.ask("/v1/audit") == (200, {"differences": []})
        for name in self._containers:
            log = self._lab.log(self.process(name)).splitlines()
            assert not [line for line in log if "is forbidden: User" in line]

    def _passes(self, probe: Json) -> bool:
        get = probe["httpGet"]
        assert get["scheme"] == "HTTPS"
        return tls.status_of(self._ports[get["port"]], tls.unverified_context(), get["path"]) == 200

    def command(self, container: Json) -> list[str]:
        root = self._lab.dir / self.process(container["name"])
        mounts = {m["mountPath"]: m["name"] for m in container.get("volumeMounts", [])}

        def localize(text: str) -> str:
            text = re.sub(r"\b\d{4,5}\b", lambda m: str(self._ports.get(int(m[0]), m[0])), text)
            text = text.replace("0.0.0.0", "127.0.0.1").replace("--listen=:", "--listen=127.0.0.1:")
            return text.replace("/etc/", f"{root}/etc/")

        for path, name in mounts.items():
            (volume,) = (v for v in self._spec["volumes"] if v["name"] == name)
            folder = Path(f"{root}{path}")
            if "secret" in volume:
                write_secret(self._lab, self._namespace, volume["secret"]["secretName"], folder)
            else:
                config = self._scheduler_config(volume["configMap"]["name"])
                config = yaml.safe_load(localize(yaml.safe_dump(config)))
                config["clientConnection"]["kubeconfig"] = str(self._kubeconfig)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "config.yaml").write_text(yaml.safe_dump(config))

        program, *args = (localize(word) for word in container["command"] + container["args"])
        for variable in container.get("env", []):
            assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.name"
            args = [arg.replace(f"$({variable['name']})", self.name) for arg in args]
        if program == "muster":
            return [str(MUSTER), *args]
        delegated = ("authentication", "authorization")
        return [tool(program), *args, *(f"--{d}-kubeconfig={self._kubeconfig}" for d in delegated)]

    def _scheduler_config(self, name: str) -> Json:
        found = self._lab.call("GET", f"/api/v1/namespaces/{self._namespace}/configmaps/{name}")
        return dict(yaml.safe_load(found["data"]["config.yaml"]))
