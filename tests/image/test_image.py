"""Builds the image, and runs it as the chart would. Run it as root with `make image-test`.

It needs no container engine and no registry: buildah uses chroot, on a base that debootstrap makes.
"""

import json
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest
from harness.lab import own_lab
from harness.local_pod import LocalPod
from harness.objects import GATE, gang, gpu_node
from harness.release import NAMESPACE, Release
from harness.system import PATIENCE, ROOT, eventually, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "muster"
BASE, IMAGE = "localhost/muster-test-base", "localhost/muster-test"
# /var/run links to /run. With chroot, buildah would follow that link out of the image.
ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount"
USER = 65532


@pytest.fixture
def container(monkeypatch):
    for name, value in {
        "BUILDAH_ISOLATION": "chroot",
        "STORAGE_DRIVER": "vfs",
        "ENGINE": "buildah",
    }.items():
        monkeypatch.setenv(name, value)
    if BASE not in run("buildah", "images"):
        root = CACHE / "bookworm"
        shutil.rmtree(root, ignore_errors=True)
        run("debootstrap", "--variant=minbase", "bookworm", root, timeout=1800)
        empty = run("buildah", "from", "scratch").strip()
        run("buildah", "add", empty, root, "/")
        run("buildah", "commit", "--rm", empty, BASE)
    run(ROOT / "scripts/build-image", IMAGE, BASE, timeout=3600)
    name = run("buildah", "from", IMAGE).strip()
    yield name
    run("buildah", "rm", name)
    run("buildah", "rmi", IMAGE)


class PodWithImage(LocalPod):
    """Its Muster is the image's own entry point, run as the image's own user."""

    container = ""

    def command(self, spec):
        command = super().command(spec)
        if spec["name"] != "muster":
            return command
        lab, root = self._lab, self._lab.dir / self.process("muster")
        account = Path(f"{root}{ACCOUNT}")
        account.mkdir(parents=True)
        (account / "token").write_text(lab.kubectl("-n", NAMESPACE, "create", "token", "muster"))
        shutil.copy(lab.api_ca, account / "ca.crt")
        mounts = [ACCOUNT, *(mount["mountPath"] for mount in spec["volumeMounts"])]
        for file in (file for mount in mounts for file in Path(f"{root}{mount}").iterdir()):
            os.chown(file, 0, USER)  # as the kubelet does for fsGroup
            file.chmod(0o440)
        config = json.loads(run("buildah", "inspect", self.container))["OCIv1"]["config"]
        assert (config["Entrypoint"], config["User"]) == (spec["command"], f"{USER}:{USER}")
        return [
            *("buildah", "run", "--network=host", "--cap-drop=ALL"),
            *(
                "--env=KUBERNETES_SERVICE_HOST=127.0.0.1",
                f"--env=KUBERNETES_SERVICE_PORT={lab.port}",
            ),
            *(f"--volume={root}{mount}:{mount}:ro" for mount in mounts),
            *(self.container, "--", *config["Entrypoint"]),
            *(word.replace(str(root), "") for word in command[1:]),
        ]


def innermost(pid):
    """buildah runs the entry point below helpers of its own."""
    child_of = dict(line.split() for line in run("ps", "-eo", "ppid=,pid=").splitlines())
    while str(pid) in child_of:
        pid = int(child_of[str(pid)])
    return pid


def test_the_image_binds_a_gang(container, tmp_path):
    assert run("buildah", "run", container, "--", "id", "-u").strip() == str(USER)
    with own_lab(tmp_path) as lab:
        Release(lab).install()
        deployment = lab.call("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/muster")
        replica = PodWithImage(lab, deployment, socket.gethostname(), lab.muster_port)
        replica.container = container
        try:
            replica.start()
            members = gang("g", 3, schedulerName="muster")
            eventually(lambda: lab.gates_on_creation(members[0]), GATE)
            lab.create(gpu_node("n"), *members)
            lab.expect("g-", 3)
            replica.verify()
            buildah = lab.processes[replica.process("muster")]
            os.kill(innermost(buildah.pid), signal.SIGTERM)
            assert buildah.wait(PATIENCE) == 0
        finally:
            lab.stop(replica.process("muster"))  # on SIGTERM, buildah kills the entry point
