"""A control plane with a front proxy, which reaches the chart's replicas on loopback."""

from __future__ import annotations

import contextlib
import select
import socket
import socketserver
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from .control_plane import ControlPlane
from .lab import Lab
from .local_pod import LocalPod
from .objects import namespace, pod
from .release import NAMESPACE, start_replica
from .system import PATIENCE, eventually, free_port, tool
from .tls import make_identity

GROUP = "views.muster.scheduler"
VIEWS = f"/apis/{GROUP}/v1alpha1"
API_SERVICE = f"/apis/apiregistration.k8s.io/v1/apiservices/v1alpha1.{GROUP}"


class _Forwarder(socketserver.BaseRequestHandler):
    server: Balancer

    def handle(self) -> None:
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.target)) as replica,
        ):
            other = {self.request: replica, replica: self.request}
            chosen = replica.getpeername()[1]
            while self.server.target == chosen:
                for end in select.select(list(other), [], [], 0.05)[0]:
                    if not (data := end.recv(65536)):
                        return
                    other[end].sendall(data)


class Balancer(socketserver.ThreadingTCPServer):
    """Stands in for the Service: it sends every connection to the port `target`."""

    daemon_threads = True

    def __init__(self) -> None:
        self.port, self.target = free_port(), 0
        self.open = 0
        self._lock = threading.Lock()
        super().__init__(("127.0.0.1", self.port), _Forwarder)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request: socket.socket, client_address: tuple[str, int]) -> None:
        with self._lock:
            self.open += 1
        try:
            super().finish_request(request, client_address)
            request.close()
        finally:
            with self._lock:
                self.open -= 1

    def send_to(self, port: int) -> None:
        """Returns once no connection leads elsewhere."""
        self.target = 0
        eventually(lambda: self.open, 0)
        self.target = port


class AggregatingLab(Lab):
    def __init__(self, folder: Path) -> None:
        (folder / "plane").mkdir()
        self.proxy_ca = make_identity(folder / "proxy-ca", "/CN=proxy-ca")
        self.front_proxy = make_identity(folder / "front-proxy", "/CN=front-proxy", self.proxy_ca)
        plane = ControlPlane(folder / "plane")
        try:
            plane.start()
        except BaseException:
            plane.kill_all()
            raise
        super().__init__(folder, plane)
        self.balancer = Balancer()

    def close(self) -> None:
        super().close()
        self.plane.kill_all()
        self.balancer.shutdown()
        self.balancer.server_close()

    def start_replica(self, name: str | None = None, port: int | None = None) -> LocalPod:
        """With a Pod that gives its address, as a standby looks the leader's up."""
        replica = start_replica(self, name, port)
        listed = pod(replica.name.lower(), namespace=NAMESPACE)
        listed["spec"]["containers"][0]["ports"] = [
            {"name": "https", "containerPort": replica.port}
        ]
        self.create(listed)
        self.patch(listed, {"status": {"podIP": "127.0.0.1"}}, "/status")
        return replica

    def aggregate(self) -> None:
        """Call it once the chart is installed.

        No endpoint may be on loopback, so the chart's Service becomes a name for localhost. Only
        then may the API server stop routing by endpoints, or it could dial a cluster IP.
        """
        self.call("PATCH", API_SERVICE, {"spec": {"service": {"port": self.balancer.port}}})
        external = {"type": "ExternalName", "externalName": "localhost", "clusterIP": ""}
        service = f"/api/v1/namespaces/{NAMESPACE}/services/muster"
        self.call("PATCH", service, {"spec": {**external, "clusterIPs": None}})
        self.plane.kill("apiserver")
        self.plane.start_apiserver(
            "--enable-aggregator-routing=false",
            f"--requestheader-client-ca-file={self.proxy_ca.cert}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
            f"--proxy-client-cert-file={self.front_proxy.cert}",
            f"--proxy-client-key-file={self.front_proxy.key}",
        )

    def await_views(self, replica: LocalPod) -> None:
        self.balancer.send_to(replica.port)
        # A change makes the API server look again now, and not after its back-off.
        self.call("PATCH", API_SERVICE, {"metadata": {"labels": {"port": str(replica.port)}}})
        eventually(lambda: self.availability()["status"], "True")
        eventually(lambda: "musterjobs" in self.attempt(None, "api-resources").stdout, True)

    def availability(self) -> dict[str, str]:
        return dict(self.call("GET", API_SERVICE)["status"].get("conditions", [{}])[0])

    def add_researcher(self, name: str, home: str) -> None:
        """A user who has the built-in role view in one namespace, and nothing else."""
        if self.request("GET", f"/api/v1/namespaces/{home}")[0] == 404:
            self.create(namespace(home))
        self.kubectl(
            "-n", home, "create", "rolebinding", name, "--clusterrole=view", "--user", name
        )
        if not (self.dir / f"{name}.kubeconfig").exists():
            self.kubeconfig_of(name)
        may = ("auth", "can-i", "-n", home, "list", f"musterjobs.{GROUP}")
        eventually(lambda: self.attempt(name, *may).returncode, 0)

    def kubectl_of(self, user: str | None) -> list[str]:
        """The command, for a user of `add_researcher`, or for the administrator."""
        config = self.dir / f"{user}.kubeconfig" if user else self.kubeconfig
        return [tool("kubectl"), f"--kubeconfig={config}", f"--cache-dir={self.dir}/cache-{user}"]

    def attempt(self, user: str | None, *args: str) -> subprocess.CompletedProcess[str]:
        command = [*self.kubectl_of(user), *args]
        return subprocess.run(command, text=True, capture_output=True, timeout=PATIENCE)

    def run_as(self, user: str | None, *args: str) -> str:
        """The output of a kubectl command that must succeed, and warn of nothing."""
        done = self.attempt(user, *args)
        assert (done.returncode, done.stderr) == (0, ""), done
        return done.stdout


@contextlib.contextmanager
def aggregating_lab(folder: Path) -> Iterator[AggregatingLab]:
    with contextlib.closing(AggregatingLab(folder)) as lab:
        yield lab
        lab.verify()
