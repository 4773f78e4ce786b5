"""helm install, upgrade and uninstall on a real API server, with the pods as local processes."""

import base64
import re
from collections import Counter

import pytest
from harness.local_pod import write_secret
from harness.objects import (
    GATE,
    GPU,
    QUEUE,
    gang,
    gpu_node,
    namespace,
    node,
    open_crd,
    pod,
    queue,
    volcano_group,
)
from harness.release import NAMESPACE, WEBHOOK, Release, start_replica
from harness.system import ROOT, eventually, run, wait_for
from harness.workout import gang_preempt_and_reclaim

SERVED = {"schedulerName": "muster"}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def secrets(lab):
    found = lab.items(
        f"/api/v1/namespaces/{NAMESPACE}/secrets?fieldSelector=type=kubernetes.io/tls"
    )
    return {secret["metadata"]["name"]: secret["data"] for secret in found}


def deployment(lab):
    return lab.call("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/muster")


def ca_bundle(lab):
    return lab.call("GET", WEBHOOK)["webhooks"][0]["clientConfig"]["caBundle"]


def resize(lab, name, cpu):
    seen = lab.get(lab.seen(name))
    seen["spec"]["containers"][0]["resources"]["requests"]["cpu"] = cpu
    return lab.request("PUT", f"{lab.path(seen)}/resize?dryRun=All", seen)


def first_curl(lab, notes):
    """Runs the end of the notes. The replica's own port stands in for the forwarded one."""
    lines = notes[notes.index("for file in") :].splitlines()
    script = "\n".join(line for line in lines if "port-forward" not in line)
    script = script.replace("127.0.0.1:8443", f"127.0.0.1:{lab.muster_port}")
    return run("bash", "-ec", script, cwd=lab.dir, env=lab.shell_environment())


def test_the_chart_schedules_from_install_to_uninstall(bare_lab):
    lab, release = bare_lab, Release(bare_lab)
    notes = release.install()
    replica = start_replica(lab, port=lab.muster_port)

    def gates(**options):
        return lab.gates_on_creation(pod("probe", labels={QUEUE: "b"}, **options))

    eventually(lambda: gates(**SERVED), GATE)
    assert gates() == gates(namespace="kube-system", **SERVED) == []
    assert gates(namespace=NAMESPACE, **SERVED) == []
    gang_preempt_and_reclaim(lab, "muster")

    lab.patch(queue("b"), {"spec": {"capability": {"cpu": "3"}}})
    if lab.minor_version() >= 33:
        eventually(lambda: resize(lab, "b0", "3")[0], 403)
        assert "queue b lacks quota for cpu" in resize(lab, "b0", "3")[1]["message"]
        assert resize(lab, "b0", "2")[0] != 403
    else:
        assert resize(lab, "b0", "3")[0] == 404, "this release cannot resize a pod"

    lab.start_controllers("job")
    lab.kubectl("apply", "-f", "-", stdin=notes.split("<<'END'")[1].split("\nEND")[0])
    lab.expect("first-gang", 3)
    lab.kill("controllers")
    assert "first-gang" in first_curl(lab, notes)

    request = {"Pod": lab.seen("urgent"), "NodeNames": ["n"]}
    assert replica.ask("/filter", request)[0] == 403, "the debugging certificate is read-only"
    assert replica.ask("/filter?dryRun=true", request)[0] == 200
    replica.verify()

    replica.stop()
    volcano = open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced")
    del volcano["spec"]["versions"][0]["subresources"]  # as Volcano ships it
    lab.create(volcano, group := volcano_group("v", minMember=1, minResources={"cpu": "1"}))
    release.upgrade(
        extraSchedulerNames=["volcano"], muster={"podGroupApis": ["scheduling.volcano.sh"]}
    )
    replica = start_replica(lab, port=lab.muster_port)
    eventually(lambda: lab.phase(group), "Inqueue")
    lab.create(pod("ray", schedulerName="volcano"), pod("unserved"))
    lab.create(pod("stuck", labels={QUEUE: "missing"}, **SERVED))
    lab.expect("ray", 1)
    eventually(lab.gated, ["stuck"])
    assert lab.placed("unserved") == {}
    replica.verify()

    replica.stop()
    assert gates(**SERVED) == [], "the webhook fails open"
    release.uninstall()
    eventually(lab.gated, [])
    assert len(lab.items(CRDS)) == 5
    assert lab.get(queue("b"))["spec"]["deserved"] == {GPU: "2"}
    assert "muster" not in lab.kubectl("get", "clusterroles,clusterrolebindings,priorityclasses")


def test_a_queues_namespace_needs_no_scheduler_name_and_the_lease_has_its_own_level(bare_lab):
    lab = bare_lab
    Release(lab).install()
    lab.create(node("n"), queue("q"), namespace("team", {QUEUE: "q"}))
    replica = start_replica(lab, port=lab.muster_port)
    eventually(
        lambda: (
            lab.try_create(pod("probe", namespace="team"))[1].get("spec", {}).get("schedulingGates")
        ),
        GATE,
    )
    lab.kubectl("-n", "team", "run", "plain", "--image=pause")
    lab.expect("plain", 1)
    assert lab.seen("plain")["spec"]["schedulerName"] == "muster"
    assert lab.try_create(pod("p"))[1]["spec"]["schedulerName"] == "default-scheduler"
    assert lab.try_create(pod("p", namespace="team", schedulerName="other"))[0] == 422

    served = r'dispatched_requests_total{flow_schema="muster-leader-election".*} [1-9]'
    assert wait_for(lambda: re.search(served, lab.call("GET", "/metrics").decode()))
    replica.verify()


def test_certificates_last_until_a_secret_is_deleted(bare_lab):
    lab, release = bare_lab, Release(bare_lab)
    release.install()
    first, template = secrets(lab), deployment(lab)["spec"]["template"]
    assert len(first) == 3
    release.upgrade()
    assert (secrets(lab), deployment(lab)["spec"]["template"]) == (first, template)

    lab.kubectl("-n", NAMESPACE, "delete", "secret", "muster-debug-tls")
    release.upgrade()
    (new_ca,) = {data["ca.crt"] for data in secrets(lab).values()}
    assert ca_bundle(lab) == new_ca != first["muster-server-tls"]["ca.crt"]
    assert deployment(lab)["spec"]["template"] != template, "the scheduler would keep the old CA"

    files = write_secret(lab, NAMESPACE, "muster-server-tls", lab.dir / "server")
    host = ["-verify_hostname", f"muster.{NAMESPACE}.svc"]
    assert "OK" in run("openssl", "verify", "-CAfile", files / "ca.crt", *host, files / "tls.crt")


def test_someone_elses_crd_and_secrets_are_left_alone(bare_lab):
    lab, release = bare_lab, Release(bare_lab)
    theirs = open_crd("scheduling.x-k8s.io", "v1alpha1", "PodGroup", "Namespaced")
    lab.create(theirs, namespace(NAMESPACE, {"pod-security.kubernetes.io/enforce": "restricted"}))
    before = lab.get(theirs)
    existing = {"source": "existing", "existing": {"serverSecret": "a", "schedulerSecret": "b"}}
    with pytest.raises(RuntimeError, match=f"create the Secret {NAMESPACE}/a"):
        release.install(tls=existing)

    files = lab.dir / "certificates"
    run(ROOT / "manifests/make-certificates", files)
    for name, role in (("a", "server"), ("b", "scheduler")):
        sources = {"ca.crt": "ca.crt", "tls.crt": f"{role}.crt", "tls.key": f"{role}.key"}
        options = (f"--from-file={key}={files / file}" for key, file in sources.items())
        lab.kubectl("-n", NAMESPACE, "create", "secret", "generic", name, *options)
    release.install(tls=existing)
    assert base64.b64decode(ca_bundle(lab)) == (files / "ca.crt").read_bytes()

    spec = deployment(lab)["spec"]["template"]["spec"]
    restricted = {**pod("probe", namespace=NAMESPACE), "spec": spec}
    eventually(lambda: lab.try_create(restricted)[0], 201)

    replica = start_replica(lab, port=lab.muster_port)
    lab.create(node("n"), pod("p", **SERVED))
    lab.expect("p", 1)
    replica.stop()
    release.uninstall()
    assert lab.get(theirs) == before
    assert lab.kubectl("-n", NAMESPACE, "get", "secrets", "-o=name").split() == [
        "secret/a",
        "secret/b",
    ]


def test_the_standby_takes_over_in_the_middle_of_a_burst(bare_lab):
    lab = bare_lab
    lab.kubelet = False  # its writes would delay the sight of the burst
    election = {"leaseDuration": "10s", "renewDeadline": "8s", "retryPeriod": "1s"}
    # The low rate stretches the burst, so that the leader dies with Bindings still to write.
    Release(lab).install(scheduler={"leaderElection": election}, muster={"apiQps": 60})
    leader = start_replica(lab, "one")
    eventually(lambda: leader.total("muster_leader"), 1)
    standby = start_replica(lab, "two", lab.muster_port)
    lab.create(*(gpu_node(f"n{i}") for i in range(30)), queue("q", capability={GPU: "150"}))
    member = {"labels": {QUEUE: "q"}, **SERVED}
    eventually(lambda: lab.gates_on_creation(pod("probe", **member)), GATE)

    groups = [gang(f"g{g:02}", 10, **member) for g in range(20)]
    lab.create_many(p for group in groups for p in group[1:])
    lab.expect_event("g00-1", "default/g00")
    assert standby.total("muster_leader") == standby.total("muster_api_calls_total") == 0
    lab.create_many(group[0] for group in groups[:10])
    assert wait_for(lambda: len(lab.placed()) >= 15)
    leader.kill()
    lab.create_many(group[0] for group in groups[10:])  # so that some work is surely left

    sizes = Counter(name[:3] for name in lab.expect("g", 150, within=120, steady=2))
    assert set(sizes.values()) == {10}, sizes
    assert (len(lab.bound_at), lab.evicted) == (150, [])
    assert standby.total("muster_leader") == 1
    assert standby.total("muster_api_calls_total") >= 50
    standby.verify()
