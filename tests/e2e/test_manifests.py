"""manifests/: the install for kubectl, the examples, and the self-managed default scheduler."""

import base64
import os

import yaml
from harness import tls
from harness.aggregation import API_SERVICE
from harness.control_plane import CRDS
from harness.objects import GATE, QUEUE, gpu_node, pod, pod_group, queue
from harness.release import CHART, WEBHOOK, only, render, start_replica
from harness.system import MUSTER, ROOT, eventually, run, tool
from harness.workout import gang_preempt_and_reclaim

MANIFESTS = ROOT / "manifests"
SELF_MANAGED = MANIFESTS / "self-managed"


def test_generated_files_match_their_sources():
    """`make manifests` brings them up to date."""
    rendered = run(ROOT / "scripts/render-manifests", env={**os.environ, "HELM": tool("helm")})
    assert (MANIFESTS / "install.yaml").read_text() == rendered
    assert "kind: Secret" not in rendered
    assert (CHART / "files/podgroups.yaml").read_text() == (CRDS / "podgroups.yaml").read_text()
    by_hand = list(yaml.safe_load_all((SELF_MANAGED / "rbac.yaml").read_text()))
    assert only(by_hand, "ClusterRole")["rules"] == only(render(), "ClusterRole")["rules"]


def test_the_install_for_kubectl_runs_the_examples(bare_lab):
    lab = bare_lab
    lab.kubectl("create", "-f", CRDS)
    lab.kubectl("apply", "-f", MANIFESTS / "install.yaml")
    local = {"service": None, "url": f"https://127.0.0.1:{lab.muster_port}/mutate"}
    hooks = lab.call("GET", WEBHOOK)["webhooks"]
    lab.call("PATCH", WEBHOOK, {"webhooks": [{**hook, "clientConfig": local} for hook in hooks]})
    for script in ("make-certificates", "apply-certificates"):
        run(MANIFESTS / script, lab.dir / "certificates", env=lab.shell_environment())
    bundle = lab.call("GET", API_SERVICE)["spec"]["caBundle"]
    assert base64.b64decode(bundle) == (lab.dir / "certificates/ca.crt").read_bytes()
    replica = start_replica(lab, port=lab.muster_port)
    queued = pod("probe", labels={QUEUE: "research"}, schedulerName="muster")
    eventually(lambda: lab.gates_on_creation(queued), GATE)

    lab.create(*(gpu_node(f"n{i}") for i in range(3)))
    lab.start_controllers("job")
    lab.kubectl("apply", "-f", MANIFESTS / "examples")
    (exclusive,) = set(lab.expect("search", 2).values())
    assert exclusive not in (lab.expect("render", 2) | lab.expect("train", 4)).values()
    eventually(lambda: lab.phase(pod_group("render")), "Running")
    eventually(lambda: lab.status(queue("org")).get("used", {}).get("cpu"), "400m")
    replica.verify()


def test_a_self_managed_default_scheduler_needs_no_more_than_its_role(lab):
    files = lab.dir / "etc/muster"

    def local(name):
        text = (SELF_MANAGED / name).read_text().replace("8443", str(lab.muster_port))
        text = text.replace("/etc/kubernetes/scheduler.conf", str(lab.kubeconfig))
        return text.replace("/etc/kubernetes/muster", str(files))

    run(MANIFESTS / "make-certificates", files)
    lab.kubectl("apply", "-f", SELF_MANAGED / "rbac.yaml")
    (files / "muster.conf").write_text(lab.kubeconfig_of("muster").read_text())
    (lab.dir / "scheduler.yaml").write_text(local("scheduler-config.yaml"))

    (container,) = yaml.safe_load(local("static-pod.yaml"))["spec"]["containers"]
    lab.spawn("static-pod", MUSTER, *container["args"])
    debug = tls.client_context(
        files / "ca.crt", tls.Identity(files / "debug.crt", files / "debug.key")
    )
    lab.await_start("static-pod", lambda: tls.status_of(lab.muster_port, debug, "/readyz") == 200)
    lab.spawn("scheduler", tool("kube-scheduler"), "--config=scheduler.yaml", "--secure-port=0")

    gang_preempt_and_reclaim(lab, "default-scheduler")
    assert tls.ask(lab.muster_port, debug, "/v1/audit") == (200, {"differences": []})
    assert "forbidden" not in lab.log("static-pod")
    assert lab.try_create(yaml.safe_load(local("static-pod.yaml")))[0] == 201


def test_kubeadm_writes_the_schedulers_flag_and_volume_from_its_own_configuration(tmp_path):
    config = yaml.safe_load((SELF_MANAGED / "kubeadm.yaml").read_text())
    config["kubernetesVersion"] = run(tool("kubeadm"), "version", "-o", "short").strip()
    if config["kubernetesVersion"].startswith("v1.30."):
        config["apiVersion"] = "kubeadm.k8s.io/v1beta3"
        config["scheduler"]["extraArgs"] = {
            a["name"]: a["value"] for a in config["scheduler"]["extraArgs"]
        }
    host = {
        "apiVersion": config["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"criSocket": "unix:///none"},
    }
    (tmp_path / "config").write_text(yaml.dump_all([host, config]))
    phase = (
        "init",
        "phase",
        "control-plane",
        "scheduler",
        "--dry-run",
        "--config",
        tmp_path / "config",
    )
    run(tool("kubeadm"), *phase, env={**os.environ, "KUBEADM_INIT_DRYRUN_DIR": str(tmp_path)})
    (written,) = tmp_path.rglob("kube-scheduler.yaml")
    (container,) = yaml.safe_load(written.read_text())["spec"]["containers"]
    assert "--config=/etc/kubernetes/muster/scheduler-config.yaml" in container["command"]
    assert "/etc/kubernetes/muster" in [mount["mountPath"] for mount in container["volumeMounts"]]
