"""The chart, rendered or installed by the real Helm."""

from __future__ import annotations

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from .lab import Lab
from .local_pod import LocalPod
from .objects import Json
from .system import ROOT, run, tool, wait_for

CHART = ROOT / "charts/muster"
NAMESPACE = "muster-system"
WEBHOOK = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/muster"


def render(values: Json | None = None, kubernetes: str = "1.34.3", apis: str = "v1") -> list[Json]:
    command = [tool("helm"), "template", "muster", CHART, "-n", NAMESPACE, "--values=-"]
    text = run(
        *command,
        "--kube-version",
        kubernetes,
        "--api-versions",
        apis,
        stdin=json.dumps(values or {}),
    )
    return [document for document in yaml.safe_load_all(text) if document]


def only(documents: list[Json], kind: str, name: str = "muster") -> Json:
    (found,) = (d for d in documents if d["kind"] == kind and d["metadata"]["name"] == name)
    return found


def start_replica(lab: Lab, name: str | None = None, port: int | None = None) -> LocalPod:
    """One pod of the Deployment. Given a name, it has a host name of its own, as two need."""
    deployment = lab.call("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/muster")
    pod = LocalPod(lab, deployment, name or socket.gethostname(), port)
    pod.start(own_hostname=name is not None)
    return pod


class Release:
    """Its webhook points at `lab.muster_port`, so that nothing dials a Service's address."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def helm(self, *args: str | Path, stdin: str | None = None) -> str:
        cluster = ["--kubeconfig", self._lab.kubeconfig, "-n", NAMESPACE]
        return run(tool("helm"), *cluster, *args, stdin=stdin)

    def install(self, **values: Json | list[str] | str) -> str:
        return self._apply("install", values, "--create-namespace")

    def upgrade(self, **values: Json | list[str] | str) -> str:
        return self._apply("upgrade", values)

    def _apply(self, verb: str, values: Json, *options: str) -> str:
        webhook = {"url": f"https://127.0.0.1:{self._lab.muster_port}/mutate"}
        given = json.dumps({"webhook": webhook, **values})
        return self.helm(verb, "muster", CHART, "--values=-", *options, stdin=given)

    def uninstall(self) -> None:
        """Runs the hook's Job while Helm waits for it."""
        lab, path = self._lab, f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs/muster-ungate"
        with ThreadPoolExecutor(1) as pool:
            helm = pool.submit(self.helm, "uninstall", "muster", "--timeout=90s")
            assert wait_for(lambda: helm.done() or lab.request("GET", path)[0] == 200)
            assert lab.request("GET", WEBHOOK)[0] == 404, "new pods could still be gated"
            job = LocalPod(lab, lab.call("GET", path), "hook")
            job.start()
            assert job.finish() == [0], lab.log(job.process("ungate"))
            lab.call("PATCH", f"{path}/status", {"status": _completed(lab.minor_version())})
            helm.result()


def _completed(minor_version: int) -> Json:
    conditions = ["SuccessCriteriaMet", "Complete"] if minor_version >= 31 else ["Complete"]
    return {
        "succeeded": 1,
        "startTime": "2026-01-01T10:00:00Z",
        "completionTime": "2026-01-01T10:00:01Z",
        "conditions": [{"type": each, "status": "True"} for each in conditions],
    }
