"""An administrator's client for the API server."""

from __future__ import annotations

import http.client
import json
import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .objects import Json
from .system import PATIENCE, run, tool, wait_for
from .tls import client_context

ADMIN_TOKEN = "lab-admin"
ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}


class Api:
    def __init__(self, folder: Path, port: int, ca: Path) -> None:
        self.dir = folder
        self.port = port
        self.api_ca = ca
        self._api_tls = client_context(ca)
        self._local = threading.local()
        self.kubeconfig = self.write_kubeconfig("admin", ADMIN_TOKEN)

    def write_kubeconfig(self, name: str, token: str) -> Path:
        cluster = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.api_ca),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": name}}],
            "users": [{"name": name, "user": {"token": token}}],
        }
        path = self.dir / f"{name}.kubeconfig"
        path.touch(0o600)
        path.write_text(json.dumps(config, indent=2))
        return path

    def kubectl(self, *args: str | Path, stdin: str | None = None) -> str:
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir}/kubectl-cache"]
        return run(tool("kubectl"), *options, *args, stdin=stdin)

    def shell_environment(self) -> dict[str, str]:
        """For a script that calls kubectl."""
        path = os.pathsep.join([str(Path(tool("kubectl")).parent), os.environ["PATH"]])
        return {"PATH": path, "KUBECONFIG": str(self.kubeconfig), "HOME": str(self.dir)}

    def connect(self, timeout: float | None = PATIENCE) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=self._api_tls, timeout=timeout
        )

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, Any]:
        try:
            return self._send(method, path, body)
        except (OSError, http.client.HTTPException):  # the kept connection may have been closed
            return self._send(method, path, body)

    def _send(self, method: str, path: str, body: Json | None) -> tuple[int, Any]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        connection = getattr(self._local, "connection", None) or self.connect()
        self._local.connection = None
        connection.request(method, path, body and json.dumps(body), {**ADMIN, "Content-Type": kind})
        reply = connection.getresponse()
        data = reply.read()
        self._local.connection = connection
        return reply.status, json.loads(data) if data.startswith(b"{") else data

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        """The reply to a request that must succeed."""
        status, reply = self.request(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {reply}")
        return reply

    @staticmethod
    def collection(obj: Json) -> str:
        version, kind = obj["apiVersion"], obj["kind"].lower()
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        namespace = obj["metadata"].get("namespace")
        plural = f"{kind}es" if kind.endswith("s") else f"{kind}s".replace("policys", "policies")
        return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"

    def path(self, obj: Json) -> str:
        return f"{self.collection(obj)}/{obj['metadata']['name']}"

    def items(self, collection: str) -> list[Json]:
        # Kubernetes 1.30 leaves out some empty lists.
        return list(self.call("GET", collection).get("items") or [])

    def minor_version(self) -> int:
        return int(self.call("GET", "/version")["minor"])

    def get(self, obj: Json) -> Json:
        return dict(self.call("GET", self.path(obj)))

    def status(self, obj: Json) -> Json:
        return dict(self.get(obj).get("status", {}))

    def phase(self, obj: Json) -> str:
        return str(self.status(obj).get("phase", ""))

    def create(self, *objects: Json) -> None:
        for obj in objects:
            self.call("POST", self.collection(obj), obj)
            if obj["kind"] == "CustomResourceDefinition":
                self.await_served(obj)

    def create_many(self, objects: Iterable[Json]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.create, objects))

    def patch(self, obj: Json, change: Json, subresource: str = "") -> None:
        self.call("PATCH", self.path(obj) + subresource, change)

    def remove(self, obj: Json) -> None:
        self.call("DELETE", self.path(obj))

    def try_create(self, obj: Json) -> tuple[int, Any]:
        """What creating the object would answer, admission included. Nothing is stored."""
        return self.request("POST", f"{self.collection(obj)}?dryRun=All", obj)

    def gates_on_creation(self, pod: Json) -> list[Json]:
        status, reply = self.try_create(pod)
        assert status == 201, reply
        return list(reply["spec"].get("schedulingGates", []))

    def await_served(self, crd: Json) -> None:
        spec = crd["spec"]
        path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"

        def served() -> bool:
            conditions = self.status(crd).get("conditions") or []
            established = any(
                c["type"] == "Established" and c["status"] == "True" for c in conditions
            )
            return established and self.request("GET", path)[0] == 200

        assert wait_for(served), f"{path} is not served"
