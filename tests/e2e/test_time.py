"""Time limits, backfill and fair share, behind a real kube-scheduler."""

import time
from datetime import datetime

import pytest
from harness.objects import GPU, HIGH, LOW, QUEUE, annotated, gang, gpu_node, gpu_pod, queue
from harness.system import eventually, wait_for


def limited(name, gpus, limit, **options):
    return annotated([gpu_pod(name, gpus, **options)], time_limit=limit)[0]


def test_only_work_that_ends_in_time_is_backfilled(lab):
    lab.create(gpu_node("n", 4), gpu_pod("runner", 2, activeDeadlineSeconds=3600))
    lab.start("--starvation-after", "1s")
    lab.expect("runner", 1)
    lab.create(*gang("big", 4))
    assert wait_for(lambda: lab.view("/v1/nodes")["nodes"][0]["reserved"])
    lab.create(limited("long", 2, "2h"), gpu_pod("endless", 2))
    lab.expect_reason("long", "reserved")
    lab.create(limited("short", 2, "10m"))
    lab.expect("short", 1)
    start = lab.view("/v1/pods/default/big-0")["wait"]["expectedStart"]
    assert datetime.fromisoformat(start).timestamp() == pytest.approx(time.time() + 3600, abs=120)
    assert "expected at" in lab.view("/v1/groups?format=text")
    for name in ("short", "runner"):
        lab.set_phase(name, "Succeeded")
    lab.expect("big", 4)
    assert not {"long", "endless"} & set(lab.bound_at)


def test_a_limit_outlasts_a_restart_and_evicts_only_for_waiting_work(lab):
    lab.create(gpu_node("n", 4), limited("late", 2, "1s", **HIGH), gpu_pod("honest", 2, **LOW))
    lab.start()
    lab.expect("", 2)
    lab.kill("muster")
    lab.start_muster()
    lab.expect_evicted(steady=3)
    lab.create(gpu_pod("next", 2, **LOW))
    lab.expect("next", 1)
    lab.expect_evicted("late")
    lab.expect_event("late", "past its time limit of 1s")
    assert lab.metric('muster_evictions_total{cause="overrun"}') == 1


def test_a_bad_or_excessive_limit_refuses_only_its_pod(lab):
    lab.create(gpu_node("n"), queue("q", maxTimeLimit="4h"), bad := queue("bad", minRunTime="long"))
    lab.start()
    lab.create(
        limited("typo", 1, "soon"),
        limited("greedy", 1, "2d", labels={QUEUE: "q"}),
        limited("fine", 1, "1h30m", labels={QUEUE: "q"}),
    )
    lab.expect("fine", 1)
    lab.expect_reason("typo", "time-limit", "90m")
    lab.expect_reason("greedy", "4h")
    eventually(lambda: "spec.minRunTime" in lab.status(bad).get("message", ""), True)


def test_past_use_is_stored_and_orders_the_line_after_a_restart(lab):
    lab.create(gpu_node("n", 4), heavy := queue("heavy"), queue("light"))
    lab.start("--usage-half-life", "10m")
    lab.create(gpu_pod("past", 4, labels={QUEUE: "heavy"}))
    lab.expect("past", 1, steady=1)
    lab.delete("past")
    assert wait_for(lambda: (s := lab.status(heavy)).get("pastUse") and not s["allocated"])
    hours = lab.status(heavy)["resourceHours"][GPU]
    lab.kill("muster")
    lab.create(gpu_pod("blocker", 4, nodeName="n"), gpu_pod("first", 4, labels={QUEUE: "heavy"}))
    lab.create(gpu_pod("second", 4, labels={QUEUE: "light"}))
    lab.start_muster("--usage-half-life", "10m")
    series = f'muster_queue_resource_seconds_total{{queue="heavy",resource="{GPU}"}}'
    assert lab.metric(series) == pytest.approx(hours * 3600, rel=1e-3)
    lab.delete("blocker")
    lab.expect("second", 1)
