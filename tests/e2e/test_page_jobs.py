"""What the page, kubectl and /v1 say of jobs is true, and the same."""

from datetime import datetime, timedelta

import pytest
from harness.objects import (
    GPU,
    HIGH,
    LOW,
    QUEUE,
    annotated,
    gang,
    gpu_node,
    gpu_pod,
    queue,
    with_missing_volume,
)
from harness.page import aged, kubectl_rows, serve, start
from harness.system import eventually, wait_for


def live(lab, *flags):
    url = start(lab, "--kubeconfig", lab.kubeconfig, *flags)
    lab.start_scheduler(**lab.registration())
    return url


def job_of(server, name):
    return next((job for job in server.view("/v1/jobs")["jobs"] if job["name"] == name), {})


def of_job(name, pods):
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name, "controller": True}
    for each in pods:
        each["metadata"]["ownerReferences"] = [owner]
    return pods


def limited(limit, made):
    return annotated([made], time_limit=limit)[0]


def show_after_refresh(browser, selector, *words):
    wait_for(lambda: browser.refresh_now() or all(word in browser.text(selector) for word in words))
    browser.expect(selector, *words)


@pytest.mark.parametrize(
    ("phase", "words"),
    [
        ("Succeeded", "1 succeeded, 0 failed"),
        ("Failed", "0 succeeded, 1 failed: OOMKilled, exit code 137"),
    ],
)
def test_an_evicted_job_that_runs_again_ends_with_its_own_cause(lab, browser, phase, words):
    lab.create(gpu_node("n"), victim := gpu_pod("victim", 8, **LOW))
    browser.open(live(lab))
    lab.expect_running("victim", 1)
    priority = lab.get(victim)["spec"]["priority"]
    lab.create(gpu_pod("urgent", 8, **HIGH))
    lab.expect_running("urgent", 1)
    eventually(
        lambda: [job_of(lab, "victim").get(k) for k in ("state", "priority")], ["Evicted", priority]
    )

    lab.delete("urgent")
    lab.create(victim)
    lab.expect_running("victim", 1)
    end = {"exitCode": 137, "reason": "OOMKilled"} if phase == "Failed" else {"exitCode": 0}
    container = {"name": "main", "image": "pause", "imageID": "", "state": {"terminated": end}}
    lab.patch(victim, {"status": {"phase": phase, "containerStatuses": [container]}}, "/status")
    show_after_refresh(browser, "#jobs [data-key='default/victim']", "Ended", words)
    row = kubectl_rows(lab, "musterjobs")["victim"]
    assert (row["State"], row["Reason"], row["Priority"]) == ("Ended", words, str(priority))
    lab.delete("victim")
    eventually(lambda: job_of(lab, "victim"), {})


def test_an_evicted_gang_is_evicted_though_one_pod_had_succeeded(lab, browser):
    lab.create(gpu_node("n"), *gang("g", 3, 2, **LOW))
    browser.open(live(lab))
    lab.expect_running("g-", 3)
    lab.set_phase("g-0", "Succeeded")
    lab.create(gpu_pod("urgent", 8, **HIGH))
    lab.expect_running("urgent", 1)
    browser.click_link("Evicted")
    show_after_refresh(browser, "#jobs tbody", "g default evicted", "Evicted")
    assert browser.texts("#jobs tbody a") == ["g"]
    assert list(kubectl_rows(lab, "musterjobs?fieldSelector=status.state=Evicted")) == ["g"]


def test_a_missing_volume_claim_stays_in_view_while_the_gang_is_tried(lab, browser):
    members = gang("g", 2)
    lab.create(gpu_node("n"), members[0], with_missing_volume(members[1]))
    browser.open(live(lab, "--group-timeout=3s"))
    reason, states = "PersistentVolumeClaim missing of pod g-1 does not exist", set()
    browser.expect("#jobs", reason)

    def has_been_both():
        row = kubectl_rows(lab, "musterjobs")["g"]
        assert row["Reason"] == reason
        states.add(row["State"])
        return states == {"Starting", "Waiting"}

    assert wait_for(has_been_both)
    browser.click_link("g")
    browser.expect("#job", reason, "Create that claim")


def test_a_job_with_no_expected_start_gives_the_true_cause(sandbox, browser):
    def pool(name):
        return {"nodeSelector": {"pool": name}}

    url = serve(
        sandbox,
        gpu_node("n", labels={"pool": "a"}),
        queue("small", capability={GPU: "2"}),
        aged(limited("1h", gpu_pod("runs", 8, nodeName="n")), 9),
        aged(gpu_pod("first", 8), 8),
        aged(gpu_pod("second", 8), 7),
        gpu_pod("huge", 9),
        gpu_pod("greedy", 3, labels={QUEUE: "small"}),
        gpu_pod("lost", **pool("b")),
        *annotated([gpu_pod("held")], hold="user"),
    )
    causes = {
        "second": ("Not known", "A job ahead of it in line has no time limit"),
        "huge": ("Never", "can never start"),
        "greedy": ("Never", "can never start"),
        "lost": ("Never", "no node has the label pool=b"),
        "held": ("Not known", "not in line"),
    }
    for name, words in causes.items():
        browser.open(f"{url}#job=default/{name}")
        browser.expect("#job", *words)
        assert "running job" not in browser.text("#job")
    assert kubectl_rows(sandbox, "musterjobs")["huge"]["Starts"] == "never"

    sandbox.stop("muster")
    serve(sandbox, gpu_node("n"), gpu_pod("endless", 8, nodeName="n"), gpu_pod("next"))
    assert (
        "running job that has no time limit"
        in sandbox.view("/v1/pods/default/next")["wait"]["whyNoStart"]
    )


def test_a_shared_link_finds_the_same_job_beside_a_namesake(lab, browser):
    lab.create(gpu_node("n"), *gang("train", 2))
    url = live(lab)
    browser.open(url)
    browser.click_link("train")
    browser.expect("#job", "PodGroup train")
    link = browser.driver.current_url
    lab.create(gpu_pod("train"))
    eventually(lambda: sorted(kubectl_rows(lab, "musterjobs")), ["train", "train.pod"])
    for address in (link, f"{url}#job=default/train"):
        browser.open(address)
        browser.expect("#job", "PodGroup train")

    for member in ("train-0", "train-1"):
        lab.delete(member)
    eventually(lambda: list(kubectl_rows(lab, "musterjobs")), ["train"])
    browser.open(link)
    browser.expect("#job", "There is no such job")
    browser.open(f"{url}#job=default/train.pod")
    browser.expect("#job", "Pod train")


def test_a_search_puts_the_job_that_it_names_first(sandbox, browser):
    waiting = [gpu_pod(f"train-more-{i}", namespace="other") for i in range(30)]
    running = of_job("train", [gpu_pod("x7k2p", 8, nodeName="n", namespace="vision")])
    url = serve(sandbox, gpu_node("n"), *running, *waiting)
    for typed in ("train", "Train", "x7k2p", "vision/train", "vision/x7k2p", "vision/tra"):
        browser.open(f"{url}#search={typed}")
        browser.expect("#jobs tbody tr:first-child", "train vision")
    browser.open(f"{url}#search=other/x7k2p")
    browser.expect("#jobs", "No job matches")


def test_a_job_is_not_backfilled_before_its_own_pod_and_ends_with_its_last(sandbox, browser):
    pods = [
        aged(limited("2h", gpu_pod(f"p{i}", 4, **({"nodeName": "n"} if i < 2 else {}))), 90)
        for i in range(3)
    ]
    for each, minutes in zip(pods, (80, 20), strict=False):
        each["status"] = {
            "phase": "Running",
            "startTime": aged(gpu_pod(""), minutes)["metadata"]["creationTimestamp"],
        }
    browser.open(
        serve(sandbox, gpu_node("n"), *of_job("sweep", pods), flags=("--starvation-after=0s",))
    )
    browser.expect("#nodes [data-key=n]", "kept for default/sweep")
    browser.expect("#jobs [data-key='default/sweep']", "2/3")
    assert "backfilled" not in browser.text("#jobs")
    last_start = datetime.fromisoformat(pods[1]["status"]["startTime"])
    assert datetime.fromisoformat(
        job_of(sandbox, "sweep")["limitEndsAt"]
    ) == last_start + timedelta(hours=2)
