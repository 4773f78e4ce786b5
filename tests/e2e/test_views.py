"""kubectl get musterjobs, and the page behind kubectl proxy, as the chart installs them.

The tests share one cluster. alice has the role view in her namespace, and nothing else.
"""

import json
import re
import subprocess

import pytest
import yaml
from harness import tls
from harness.aggregation import GROUP, VIEWS, aggregating_lab
from harness.objects import (
    GPU,
    HIGH,
    LOW,
    QUEUE,
    gang,
    gpu_node,
    gpu_pod,
    namespace,
    pod,
    pod_group,
    queue,
)
from harness.release import Release
from harness.system import PATIENCE, eventually, free_port, wait_for

RIVALS_NAMES = re.compile("rival|secret")
MARKUP = "<img src=x onerror=document.title='hacked'><b>x</b>"
LIMIT = "muster.scheduler/time-limit"
MINE = {"namespace": "vision", "schedulerName": "muster"}
THEIRS = {"namespace": "rival", "schedulerName": "muster"}


def on(pool):
    return {"nodeSelector": {"pool": pool}}


def gpu_nodes():
    for name in ("quota", "evict", "takes", "budget"):
        labels = {"pool": name, "nvidia.com/gpu.product": "H100", "example.com/rack": f"r-{name}"}
        yield gpu_node(name, labels=labels)
    yield gpu_node("kept", labels={"muster.scheduler/dedicated-namespace": "rival"})


def budget():
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "secret-budget", "namespace": "rival"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": {"guarded": "secret"}}},
    }


def populate(lab):
    """Each of alice's jobs has a reason to name something of the namespace rival."""
    shared = queue("shared", parent="org", capability={GPU: "4"}, namespaces=["rival", "vision"])
    shared["metadata"]["labels"] = {"tier": "gold"}
    lab.create(namespace("rival"), *gpu_nodes(), queue("org"), shared, budget())
    lab.create(
        gpu_pod(
            "secret-project",
            4,
            labels={QUEUE: "shared"},
            annotations={LIMIT: "2h"},
            nodeName="quota",
            **THEIRS,
        ),
        gpu_pod("secret-guarded", 8, labels={"guarded": "secret"}, nodeName="budget", **THEIRS),
        gpu_pod("victim", 8, nodeName="evict", **LOW, **MINE),
        gpu_pod("secret-weak", 8, nodeName="takes", **LOW, **THEIRS),
    )
    lab.expect_running("", 4)
    lab.create(gpu_pod("secret-urgent", 8, **on("evict"), **HIGH, **THEIRS))
    lab.expect("secret-urgent", 1)
    lab.create(*gang("train", 2, labels={QUEUE: "shared", "team": "a"}, **on("quota"), **MINE))
    lab.create(*gang("blocked", 1, 8, **on("budget"), **HIGH, **MINE))
    # kube-scheduler never offers a pod whose volume is missing, so its victim stays.
    pushy = gpu_pod("pushy", 8, **on("takes"), **HIGH, **MINE)
    pushy["spec"]["volumes"] = [{"name": "v", "persistentVolumeClaim": {"claimName": "missing"}}]
    marked = pod("marked", annotations={"scheduling.k8s.io/group-name": MARKUP}, **MINE)
    marked["metadata"]["annotations"][LIMIT] = MARKUP
    lab.create(pushy, marked)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with aggregating_lab(tmp_path_factory.mktemp("views")) as lab:
        Release(lab).install(muster={"extraArgs": ["--topology-levels=example.com/rack"]})
        lab.aggregate()
        lab.start_controllers("clusterrole-aggregation")
        lab.replica = lab.start_replica(port=lab.muster_port)
        lab.await_views(lab.replica)
        lab.add_researcher("alice", "vision")
        lab.add_researcher("bob", "vision")
        reader = ("--clusterrole=muster-queue-reader", "--user=bob")
        lab.kubectl("create", "clusterrolebinding", "bob", *reader)
        populate(lab)
        eventually(lambda: len(lab.items(f"{VIEWS}/musterjobs")), 9)
        yield lab
        lab.replica.verify()


def mine(lab, *args, user="alice"):
    return lab.run_as(user, "-n", "vision", *args)


def rows(table):
    """By the first cell, and then by heading."""
    headings, *lines = (re.split(r"\s{2,}", line.strip()) for line in table.splitlines())
    return {cells[0]: dict(zip(headings, cells, strict=True)) for cells in lines}


def job_status(lab, name, user="alice"):
    return json.loads(mine(lab, "get", "mj", name, "-o=json", user=user))["status"]


def test_a_researcher_sees_why_their_job_waits_and_when_it_starts(cluster):
    row = rows(mine(cluster, "get", "musterjobs"))["train"]
    assert [row[key] for key in ("QUEUE", "STATE", "PODS", "ACCELERATORS")] == [
        "shared",
        "Waiting",
        "0/2",
        "2",
    ]
    assert row["PLACE"].isdigit()
    assert re.fullmatch(r"in (1h5\dm|2h0m)", row["STARTS"]), row
    assert f"queue shared lacks quota for {GPU}" in row["REASON"]
    story = mine(cluster, "describe", "musterjob", "train")
    assert re.search(rf"Remedy: +queue shared uses 4 of 4 {GPU}", story), story
    assert re.search(r"Expected Start: +20\d\d-", story), story
    assert "<nil>" not in story


def test_kubectls_usual_options_work(cluster):
    everything = cluster.run_as(None, "get", "mj", "-A", "-o=name").splitlines()
    assert len(everything) == 9
    assert cluster.run_as(None, "get", "mj", "-A", "-o=name", "--chunk-size=2").splitlines() == (
        everything
    )
    table = cluster.run_as(None, "get", "mj", "-A", "--chunk-size=2", "-o=wide").splitlines()
    assert [line.split()[0] for line in table] == ["NAMESPACE"] + ["rival"] * 4 + ["vision"] * 5
    assert "PRIORITY" in table[0]

    def names(*args):
        return list(rows(mine(cluster, "get", "mj", *args)))

    assert names("-l", "team in (a, b),!absent") == ["train"]
    assert "train" not in names("-l", "team!=a")
    assert names("--field-selector", "status.state=Evicted") == ["victim"]
    assert names("--sort-by=.status.priority")[-1] in ("pushy", "blocked")
    listed = yaml.safe_load(mine(cluster, "get", "mj", "-o=yaml"))["items"]
    assert {item["kind"] for item in listed} == {"MusterJob"}
    missing = cluster.attempt("alice", "-n", "vision", "get", "mj", "none")
    assert f'(NotFound): musterjobs.{GROUP} "none" not found' in missing.stderr
    bad = cluster.attempt("alice", "-n", "vision", "get", "mj", "--field-selector=spec.x=1")
    assert "is not one of metadata.name" in bad.stderr


def test_a_watch_and_a_write_are_refused_clearly(cluster):
    watch = cluster.attempt("alice", "-n", "vision", "get", "mj", "-w")
    assert watch.returncode == 1
    assert "MethodNotAllowed" in watch.stderr
    # kubectl 1.30 does not print the message that comes with a refused watch.
    raw = "/apis/views.muster.scheduler/v1alpha1/namespaces/vision/musterjobs?watch=true"
    assert "cannot be watched" in cluster.request("GET", raw)[1]["message"]
    assert "read-only" in cluster.attempt(None, "-n", "vision", "delete", "mj", "train").stderr


def test_queues_and_nodes_have_their_columns(cluster):
    table = cluster.run_as("bob", "get", "mqs", "--chunk-size=1")
    assert [line[:8].rstrip() for line in table.splitlines()[1:]] == ["org", "  shared"]
    shared = rows(table)["shared"]
    assert (shared["USED"], shared["LIMIT"]) == (f"{GPU}=4", f"{GPU}=4")
    assert (rows(table)["org"]["RUNNING"], rows(table)["org"]["WAITING"]) == ("1", "1")
    assert list(rows(cluster.run_as("bob", "get", "musterqueues", "-l=tier=gold"))) == ["shared"]
    node = rows(cluster.run_as("bob", "get", "mn", "-l=pool=quota"))["quota"]
    assert list(node.values())[1:] == ["H100", "r-quota", "4", "8", "0", "1", "-"]


def test_a_team_reads_its_own_quota_and_no_other(cluster):
    cluster.create(other := queue("others-only", namespaces=["rival"]))
    eventually(lambda: "others-only" in cluster.kubectl("get", "musterquotas", "-A"), True)
    quotas = rows(mine(cluster, "get", "musterquotas"))
    assert list(quotas) == ["org", "shared"]
    assert quotas["shared"]["LIMIT"] == f"{GPU}=4"
    assert "Open" in mine(cluster, "describe", "musterquota", "shared")
    assert (
        "NotFound"
        in cluster.attempt("alice", "-n=vision", "get", "musterquota", "others-only").stderr
    )
    assert "Forbidden" in cluster.attempt("alice", "-n=rival", "get", "musterquotas").stderr
    cluster.remove(other)
    eventually(lambda: "others-only" in cluster.kubectl("get", "musterqueues"), False)


def test_a_user_in_300_groups_is_answered(cluster):
    groups = [
        f"--as-group=CN=team-{i},OU=Security Groups,OU=Research,DC=example,DC=com"
        for i in range(300)
    ]
    assert "train" in cluster.kubectl("--as=alice", *groups, "-n=vision", "get", "musterjobs")


def test_the_short_name_of_queues_keeps_its_meaning(cluster):
    assert cluster.run_as("bob", "get", "mq", "org", "-o=name") == "queue.muster.scheduler/org\n"


def test_the_built_in_roles_read_pod_groups_and_only_the_shipped_role_reads_queues(cluster):
    cluster.create(group := pod_group("early", minMember=2))
    cluster.add_researcher("carol", "default")
    assert "early" in cluster.run_as("carol", "get", "podgroups")
    cluster.remove(group)
    eventually(lambda: cluster.items(f"{VIEWS}/namespaces/default/musterjobs"), [])
    for resource in ("queues", "musterqueues", "musternodes"):
        assert "Forbidden" in cluster.attempt("alice", "get", resource).stderr


def test_a_user_of_one_namespace_learns_no_name_from_another(cluster):
    def everything_seen_by(user):
        commands = [
            ("get", "mj", "-o=wide", "--show-labels"),
            ("get", "mj", "-o=yaml"),
            ("describe", "mj"),
            ("get", "mqs,mn", "-o=wide", "--show-labels"),
            ("get", "mqs,mn", "-o=yaml"),
            ("describe", "mqs"),
            ("describe", "mn"),
        ]
        return "".join(mine(cluster, *command, user=user) for command in commands)

    whole = everything_seen_by(None)
    for name in ("secret-urgent", "secret-weak", "secret-budget", "secret-project", "=rival"):
        assert name in whole, f"the scene gives no reason to hide {name}"
    assert RIVALS_NAMES.findall(everything_seen_by("bob")) == []
    assert job_status(cluster, "pushy")["wouldEvict"]["pods"] == 1
    assert "PodDisruptionBudget" in job_status(cluster, "blocked")["wouldEvict"]["whyNobody"]
    assert job_status(cluster, "victim")["lastEviction"]["for"] == "a job in another namespace"

    by_label = ("get", "mn", "-o=name", "-l=muster.scheduler/dedicated-namespace=rival")
    assert cluster.run_as(None, *by_label) != cluster.run_as("bob", *by_label) == ""
    for scope in (("-A",), ("-n", "rival")):
        assert "Forbidden" in cluster.attempt("alice", "get", "mj", *scope).stderr


def test_a_user_who_may_list_the_other_namespace_is_told_who_evicted_their_job(cluster):
    cluster.add_researcher("dana", "vision")
    cluster.add_researcher("dana", "rival")
    eviction = job_status(cluster, "victim", "dana")["lastEviction"]
    assert (eviction["for"], eviction["cause"]) == ("Pod rival/secret-urgent", "priority")
    assert job_status(cluster, "pushy", "dana")["wouldEvict"]["victims"] == ["rival/secret-weak"]


def ask_muster(lab, identity, path, body=None, user="admin", groups="system:masters"):
    context = tls.unverified_context()
    if identity:
        context.load_cert_chain(*identity)
    headers = {"X-Remote-User": user, "X-Remote-Group": groups} if user else {}
    return tls.ask(lab.muster_port, context, path, body, headers)[0]


def test_only_the_front_proxy_may_name_a_user(cluster):
    jobs = f"{VIEWS}/musterjobs"
    assert ask_muster(cluster, cluster.front_proxy, jobs) == 200
    cluster.replica.ask("/readyz")
    debug = cluster.dir / f"{cluster.replica.name}-debug"
    others = [
        None,
        tls.Identity(debug / "tls.crt", debug / "tls.key"),
        cluster.issue("same-name-other-ca", "/CN=front-proxy"),
        tls.make_identity(cluster.dir / "other-name", "/CN=other", cluster.proxy_ca),
    ]
    for identity in others:
        assert ask_muster(cluster, identity, jobs) == 401, identity
        assert ask_muster(cluster, identity, "/relay", {"target": jobs}) == 401, identity
    assert ask_muster(cluster, cluster.front_proxy, jobs, user=None) == 401
    # Muster checks for itself, and does not count on the API server having done so.
    assert ask_muster(cluster, cluster.front_proxy, jobs, user="alice", groups="x") == 403
    # A header that a user adds to a request to the API server is not passed on.
    as_alice = tls.client_context(cluster.api_ca, cluster.issue("alice-again", "/CN=alice"))
    forged = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
    assert tls.ask(cluster.port, as_alice, jobs, headers=forged)[0] == 403


def test_a_user_of_the_views_reaches_no_verb_and_no_operators_route(cluster):
    for verb in ("/filter", "/prioritize", "/preempt", "/bind", "/filter?dryRun=true", "/relay"):
        assert ask_muster(cluster, cluster.front_proxy, verb, {}) == 403, verb
    for route in ("/v1/jobs", "/v1/nodes", "/v1/snapshot", "/ui", "/ui/musterjobs"):
        assert ask_muster(cluster, cluster.front_proxy, route) == 403, route
    service = "/api/v1/namespaces/muster-system/services/https:muster:443/proxy/v1/jobs"
    assert "Forbidden" in cluster.attempt("alice", "get", "--raw", service).stderr
    for path in ("pages/../../../../v1/jobs", "pages/..%2F..%2F..%2F..%2Fv1%2Fjobs"):
        assert ask_muster(cluster, cluster.front_proxy, f"{VIEWS}/{path}") == 404


def test_an_operator_gets_the_same_jobs_from_v1(cluster):
    status, answer = cluster.replica.ask("/v1/jobs")
    assert status == 200
    listed = cluster.items(f"{VIEWS}/musterjobs")
    assert [(job["namespace"], job["name"], job["state"]) for job in answer["jobs"]] == [
        (i["metadata"]["namespace"], i["metadata"]["name"], i["status"]["state"]) for i in listed
    ]


def test_the_page_opens_through_kubectl_proxy_with_the_users_own_rights(cluster, browser):
    port = free_port()
    cluster.spawn("kubectl-proxy", *cluster.kubectl_of("alice"), "proxy", f"--port={port}")
    cluster.await_start("kubectl-proxy", lambda: "Starting" in cluster.log("kubectl-proxy"))
    home = f"http://127.0.0.1:{port}{VIEWS}/pages/home"
    curl = ["curl", "-sD-", "--noproxy", "*", home]
    page = subprocess.run(curl, text=True, capture_output=True, timeout=PATIENCE).stdout
    assert "Content-Security-Policy: default-src 'none'; script-src 'self';" in page

    browser.open(home)
    browser.expect("#jobs", "You may not see jobs", "Type your namespace")
    browser.expect("#queues", "You may not see queues")
    browser.find("#namespace").send_keys("vision")
    browser.expect("#jobs", "train", "lacks quota", "<img.src=x")
    browser.click_link("train")
    browser.expect("#job", "in 1 h", "What would help", "Queue shared uses 4 of 4")
    browser.find("#close-job").click()
    browser.click_link("victim")
    browser.expect("#job", "Muster evicted it", "a job in another namespace")
    assert RIVALS_NAMES.findall(browser.driver.page_source) == []
    browser.find("#close-job").click()
    browser.find("#jobs a[href*='img']").click()
    browser.expect("#job", f"PodGroup {MARKUP}")
    assert browser.run("return document.querySelectorAll('b, [onerror]').length") == 0
    assert browser.driver.title != "hacked"
    browser.find("#close-job").click()

    cluster.create(late := pod("late", **MINE))
    browser.expect("#jobs", "late")
    cluster.delete(late["metadata"]["name"])
    assert wait_for(lambda: "late" not in browser.text("#jobs"))
    assert [line for line in browser.complaints() if "403" not in line] == []
    cluster.kill("kubectl-proxy")
