"""A real etcd and kube-apiserver, which many tests can use in turn."""

from __future__ import annotations

import http.client
from pathlib import Path

import yaml

from .api import ADMIN_TOKEN, Api
from .objects import PRIORITIES, priority_class
from .system import ROOT, Processes, free_port, tool, wait_for
from .tls import make_identity

CRDS = ROOT / "charts/muster/crds"

# With more, a new control plane is quicker.
_MOST_PODS_TO_WIPE = 250
_IN_DEFAULT = "/namespaces/default/"
# Deleted between tests. Owners come before what they own.
_WIPED = [
    f"/apis/batch/v1{_IN_DEFAULT}jobs",
    *(
        f"/apis/apps/v1{_IN_DEFAULT}{r}"
        for r in ("daemonsets", "controllerrevisions", "deployments", "replicasets")
    ),
    *(f"/api/v1{_IN_DEFAULT}{r}" for r in ("pods", "events", "secrets", "serviceaccounts")),
    f"/apis/policy/v1{_IN_DEFAULT}poddisruptionbudgets",
    f"/apis/coordination.k8s.io/v1{_IN_DEFAULT}leases",
    f"/apis/scheduling.x-k8s.io/v1alpha1{_IN_DEFAULT}podgroups",
    "/apis/muster.scheduler/v1alpha1/queues",
    "/apis/muster.scheduler/v1alpha1/usagerecords",
    "/api/v1/nodes",
]
# Kubernetes has these from 1.34 on.
_WIPED_DEVICES = [
    *(f"/apis/resource.k8s.io/v1{_IN_DEFAULT}resource{r}" for r in ("claims", "claimtemplates")),
    *(f"/apis/resource.k8s.io/v1/{r}" for r in ("resourceslices", "deviceclasses")),
]
# The API server caches these and does not say when it has caught up, or they lie outside the
# namespace that is wiped. A test that changes one is the last to use its control plane.
_FIXED = [
    "/api/v1/namespaces",
    "/api/v1/pods",
    "/api/v1/persistentvolumes",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "/apis/rbac.authorization.k8s.io/v1/rolebindings",
]


class ControlPlane(Processes, Api):
    """Trusts client certificates that `identity` signed, and the token `ADMIN_TOKEN`."""

    def __init__(self, folder: Path) -> None:
        self.identity = make_identity(folder / "tls")
        Processes.__init__(self, folder)
        Api.__init__(self, folder, free_port(), self.identity.cert)
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self._baseline: list[tuple[str, str]] | None = None

    def start(self, *apiserver_flags: str) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        self.spawn(
            "etcd",
            tool("etcd"),
            f"--data-dir={self.dir}/etcd",
            "--unsafe-no-fsync",
            f"--listen-client-urls={self._etcd}",
            f"--advertise-client-urls={self._etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--election-timeout=100",
            "--heartbeat-interval=10",
        )
        (self.dir / "tokens").write_text(f"{ADMIN_TOKEN},admin,admin,system:masters\n")
        self.start_apiserver(*apiserver_flags)
        self.create(*(priority_class(name, value) for name, value in PRIORITIES.items()))

    def start_apiserver(self, *flags: str) -> None:
        cert, key = self.identity
        self.spawn(
            "apiserver",
            tool("kube-apiserver"),
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={cert}",
            f"--tls-private-key-file={key}",
            f"--client-ca-file={cert}",
            f"--token-auth-file={self.dir}/tokens",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={cert}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--enable-aggregator-routing=true",  # never dial a Service's cluster IP
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *flags,
        )
        self.await_start("apiserver", self._ready)
        if flags:
            self._baseline = None

    def _ready(self) -> bool:
        namespaces = ("default", "kube-system", "kube-public", "kube-node-lease")
        paths = ["/readyz", *(f"/api/v1/namespaces/{name}" for name in namespaces)]
        try:
            return all(self.request("GET", path)[0] == 200 for path in paths)
        except (OSError, http.client.HTTPException):
            return False

    def install_crds(self) -> None:
        self.create(*(yaml.safe_load(path.read_text()) for path in sorted(CRDS.glob("*.yaml"))))

    def mark_clean(self) -> None:
        """Names the state that `wipe` returns to."""
        self._baseline = self._fixed_objects()

    def wipe(self) -> bool:
        """Deletes what a test made. False if the next test needs a new control plane instead."""
        if self._baseline is None or not (self.alive("etcd") and self.alive("apiserver")):
            return False
        try:
            if self.call("GET", f"/api/v1/pods?limit={_MOST_PODS_TO_WIPE}")["metadata"].get(
                "continue"
            ):
                return False
            wiped = _WIPED + (_WIPED_DEVICES if self.minor_version() >= 34 else [])
            emptied = all(wait_for(lambda c=c: self._empty(c), 20) for c in wiped)
            return emptied and self._fixed_objects() == self._baseline
        except (OSError, RuntimeError, http.client.HTTPException):
            return False

    def _empty(self, collection: str) -> bool:
        # Version 0 reads the watch cache, which is what the next scheduler will start from.
        if not (
            self.items(f"{collection}?limit=1") or self.items(f"{collection}?resourceVersion=0")
        ):
            return True
        self.call(
            "DELETE", collection, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        )
        for kept in self.items(collection):
            self.request(
                "PATCH",
                f"{collection}/{kept['metadata']['name']}",
                {"metadata": {"finalizers": None}},
            )
        return False

    def _fixed_objects(self) -> list[tuple[str, str]]:
        metadata = (item["metadata"] for collection in _FIXED for item in self.items(collection))
        return [(m["uid"], m["resourceVersion"]) for m in metadata]
