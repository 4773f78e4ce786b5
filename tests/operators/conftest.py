"""$OPERATORS is a folder with the operators' programs, and their CRDs as *.yaml."""

import base64
import json
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml
from harness import tls
from harness.lab import own_lab
from harness.objects import gpu_pod
from harness.site import Site
from harness.system import eventually, free_port

FOLDER = Path(os.environ["OPERATORS"]).resolve()
# By program: the API of its configuration, and that of its jobs.
APIS = {
    "jobset": ("config.jobset.x-k8s.io/v1alpha1", "jobset.x-k8s.io/v1alpha2/jobset"),
    "lws": ("config.lws.x-k8s.io/v1alpha1", "leaderworkerset.x-k8s.io/v1/leaderworkerset"),
}


def register_webhooks(lab, program, port):
    ca = base64.b64encode(lab.cert.read_bytes()).decode()
    for verb, kind in (("mutate", "Mutating"), ("validate", "Validating")):
        webhooks = []
        for api in (APIS[program][1], "/v1/pod"):
            group, version, name = api.split("/")
            url = f"https://127.0.0.1:{port}/{verb}-{group.replace('.', '-')}-{version}-{name}"
            rule = {"apiGroups": [group], "apiVersions": [version], "resources": [f"{name}s"]}
            webhooks.append(
                {
                    "name": f"{name}.{program}.example",
                    "admissionReviewVersions": ["v1"],
                    "sideEffects": "None",
                    "clientConfig": {"url": url, "caBundle": ca},
                    "rules": [rule | {"operations": ["CREATE"] + ["UPDATE"] * bool(group)}],
                }
            )
        lab.create(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": f"{kind}WebhookConfiguration",
                "metadata": {"name": program},
                "webhooks": webhooks,
            }
        )


def webhooks_called(lab, program):
    """The API server loads each configuration a moment after it is made."""
    lab.try_create(gpu_pod("probe", 0))
    counters = [
        line
        for line in lab.kubectl("get", "--raw=/metrics").splitlines()
        if line.startswith("apiserver_admission_webhook_request_total")
        and f'name="pod.{program}.example"' in line
    ]
    return {re.search(r'type="(\w+)"', line)[1] for line in counters}


def start_operator(lab, program):
    port, certificates = free_port(), lab.dir / f"{program}-tls"
    certificates.mkdir()
    shutil.copy(lab.cert, certificates / "tls.crt")
    shutil.copy(lab.key, certificates / "tls.key")
    config = {
        "apiVersion": APIS[program][0],
        "kind": "Configuration",
        "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(certificates)},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": f"127.0.0.1:{free_port()}"},
        "internalCertManagement": {"enable": False},
        "leaderElection": {"leaderElect": False},
    }
    (path := lab.dir / f"{program}.json").write_text(json.dumps(config))
    lab.spawn(program, FOLDER / program, f"--config={path}", f"--kubeconfig={lab.kubeconfig}")
    lab.await_start(program, lambda: tls.status_of(port, tls.unverified_context(), "/") == 404)
    register_webhooks(lab, program, port)
    eventually(lambda: webhooks_called(lab, program), {"admit", "validating"})


@pytest.fixture
def site_with(tmp_path):
    """Starts a site of four nodes in two racks, and this operator if one is named."""
    with own_lab(tmp_path) as lab:
        lab.kubectl("apply", "--server-side", *(f"-f={crd}" for crd in FOLDER.glob("*.yaml")))
        for crd in FOLDER.glob("*.yaml"):
            lab.await_served(yaml.safe_load(crd.read_text()))
        sites = []

        def start(program, nodes=4, **values):
            sites.append(Site(lab, nodes, "statefulset", **values))
            if program:
                start_operator(lab, program)
            return sites[0]

        yield start
        sites[0].replica.verify()
