"""What the chart renders for its values."""

import json
import re

import pytest
import yaml
from harness.release import CHART, NAMESPACE, only, render
from harness.system import ROOT, run


def container(documents, name):
    containers = only(documents, "Deployment")["spec"]["template"]["spec"]["containers"]
    return next(c for c in containers if c["name"] == name)


@pytest.mark.parametrize(
    ("cluster", "tag"),
    [
        ("v1.31.4-eks-2d5f260", "v1.31.4"),
        ("v1.33.5-gke.1080000", "v1.33.5"),
        ("v1.30.6+k3s1", "v1.30.6"),
        ("1.31", "v1.31.0"),
    ],
)
def test_the_schedulers_tag_is_the_clusters_version_less_its_suffix(cluster, tag):
    assert container(render(kubernetes=cluster), "kube-scheduler")["image"].endswith(f":{tag}")


def test_the_charts_default_placement_is_auto():
    assert "--placement=Auto" in container(render(), "muster")["args"]


@pytest.mark.parametrize(
    ("typed", "flags"),
    [
        ("{}", ["--max-wait=14d"]),
        ("{maxWait: off}", ["--max-wait=off"]),
        ("{maxWait: 'off'}", ["--max-wait=off"]),
        ("{maxWait: null}", []),
    ],
)
def test_the_wait_is_bounded_unless_that_is_turned_off(typed, flags):
    args = container(render({"muster": yaml.safe_load(typed)}), "muster")["args"]
    assert [arg for arg in args if arg.startswith("--max-wait")] == flags


def test_each_accelerator_becomes_a_flag():
    def flags(values):
        args = container(render({"muster": values}), "muster")["args"]
        return [arg for arg in args if arg.startswith("--accelerator")]

    assert flags({}) == []
    named = ["example.com/chip", "*/gpu"]
    assert flags({"accelerators": named}) == [f"--accelerator={name}" for name in named]


def test_values_as_people_type_them_keep_their_meaning():
    typed = yaml.safe_load("muster: {evictions: off, apiQps: 1000000, image: {tag: 20260101}}")
    muster = container(render(typed), "muster")
    assert {"--evictions=off", "--api-qps=1000000"} <= set(muster["args"])
    assert muster["image"] == "muster:20260101"


def test_every_flag_that_the_chart_can_write_is_accepted(sandbox):
    values = {
        "podGroupApis": ["scheduling.x-k8s.io", "scheduling.volcano.sh"],
        "placement": "Pack",
        "exclusiveTypes": ["container", "content"],
        "exclusiveMinFill": 0.5,
        "groupTimeout": "2m",
        "starvationAfter": "1h",
        "memberTimeout": "1m",
        "brokenGangTimeout": "1h",
        "evictions": "dry-run",
        "logLevel": "warning",
        "logFormat": "text",
    }
    args = container(render({"muster": values, "extraSchedulerNames": ["volcano"]}), "muster")[
        "args"
    ]
    about_the_pod = re.compile(r"serve|--(listen|tls|client-ca|follow-lease|hostname|views)")
    flags = tuple(arg for arg in args if not about_the_pod.match(arg))
    assert "--exclusive-types=container,content" in flags
    sandbox.serve(flags=flags)


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"replica": 3}, "replica"),
        ({"muster": {"groupTimeout": 30}}, "groupTimeout"),
        ({"muster": {"starvationAfter": "1m30"}}, "starvationAfter"),
        ({"monitoring": {"serviceMonitor": {"interval": "1.5s"}}}, "interval"),
        ({"muster": {"placement": "pack"}}, "placement"),
        ({"muster": {"accelerators": ["*/mig-*"]}}, "accelerators"),
        ({"tls": {"source": "vault"}}, "source"),
        ({"extraSchedulerNames": ["default-scheduler"]}, "extraSchedulerNames"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, word):
    with pytest.raises(RuntimeError, match=f"(?s)schema.*{word}"):
        render(values)


@pytest.mark.parametrize("duration", ["1ms", "1m30s", "1.5s", ".5m", "4m60s", "300000ms", "0.05h"])
def test_a_duration_that_the_binary_takes_is_passed_on(sandbox, duration):
    values = {"muster": {"groupTimeout": duration, "starvationAfter": duration}}
    flags = (f"--group-timeout={duration}", f"--starvation-after={duration}")
    assert set(flags) <= set(container(render(values), "muster")["args"])
    sandbox.serve(flags=flags)


@pytest.mark.parametrize("duration", ["0", "0s", "0.1ms", "5m1ms", "301s", "1h", "9999999999h"])
def test_a_group_timeout_out_of_range_is_refused(duration):
    with pytest.raises(RuntimeError, match=r"groupTimeout is \S+, and must be from 1ms to 5m"):
        render({"muster": {"groupTimeout": duration}})


def test_muster_may_evict_only_while_evictions_are_on():
    for mode in ("on", "dry-run", "off"):
        role = only(render({"muster": {"evictions": mode}}), "ClusterRole")
        assert ("pods/eviction" in json.dumps(role)) == (mode == "on")


def test_admission_can_be_turned_off():
    def admission(values):
        return [d for d in render(values) if d["apiVersion"].startswith("admissionregistration")]

    assert len(admission({})) == 16
    left = admission({"webhook": {"enabled": False}, "admissionPolicy": {"enabled": False}})
    assert {d["metadata"]["name"] for d in left} == {"muster-dry-run"}, "it narrows Muster's role"


@pytest.mark.parametrize("views", [{"enabled": False}, None], ids=["off", "older-values"])
def test_with_the_views_off_nothing_of_them_is_installed(views):
    assert "views" in json.dumps(render())
    documents = render({"views": views})
    assert "views" not in json.dumps(documents)
    assert only(documents, "ClusterRole", "muster-view")["rules"][0]["resources"] == ["podgroups"]


def test_cert_manager_is_asked_for_the_secrets_that_the_pods_mount():
    documents = render({"tls": {"source": "cert-manager"}})
    assert not [d for d in documents if d["kind"] == "Secret"]
    volumes = only(documents, "Deployment")["spec"]["template"]["spec"]["volumes"]
    server, scheduler = (
        only(documents, "Certificate", f"muster-{r}") for r in ("server", "scheduler")
    )
    mounted = [volume["secret"]["secretName"] for volume in volumes if "secret" in volume]
    assert mounted == [server["spec"]["secretName"], scheduler["spec"]["secretName"]]
    assert f"muster.{NAMESPACE}.svc" in server["spec"]["dnsNames"]
    assert (
        f"--verb-client={scheduler['spec']['commonName']}" in container(documents, "muster")["args"]
    )
    annotations = only(documents, "MutatingWebhookConfiguration")["metadata"]["annotations"]
    assert annotations["cert-manager.io/inject-ca-from"] == f"{NAMESPACE}/muster-server"
    views = only(documents, "APIService", "v1alpha1.views.muster.scheduler")["metadata"]
    assert views["annotations"]["cert-manager.io/inject-ca-from"] == f"{NAMESPACE}/muster-server"


def test_the_chart_has_the_projects_version():
    version = re.search(r"project\(muster VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
    assert (
        f"image: muster:{version}\n"
        in (ROOT / "manifests/self-managed/static-pod.yaml").read_text()
    )


def test_the_platform_may_choose_the_user():
    def contexts(documents):
        return [
            d["spec"]["template"]["spec"]["securityContext"]
            for d in documents
            if d["kind"] in ("Deployment", "Job")
        ]

    assert [context["fsGroup"] for context in contexts(render())] == [65532, 65532]
    for documents in (
        render({"platformAssignsUser": True}),
        render(apis="security.openshift.io/v1"),
    ):
        assert [set(context) for context in contexts(documents)] == [
            {"runAsNonRoot", "seccompProfile"}
        ] * 2


def test_aks_is_told_to_leave_the_webhook_alone():
    annotations = only(render(), "MutatingWebhookConfiguration")["metadata"]["annotations"]
    assert annotations["admissions.enforcer/disabled"] == "true"


def test_the_charts_address_takes_both_ip_families(sandbox):
    assert "--listen=:8443" in container(render(), "muster")["args"]
    sandbox.serve(flags=("--listen", f":{sandbox.muster_port}"))
    for host in ("127.0.0.1", "[::1]"):
        assert (
            run("curl", "-sgk", "--noproxy", "*", f"https://{host}:{sandbox.muster_port}/healthz")
            == "ok\n"
        )
