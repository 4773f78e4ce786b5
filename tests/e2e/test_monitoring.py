"""/metrics, the alert rules and the dashboard, checked with promtool and against each other."""

import json
import re

import pytest
import yaml
from harness.objects import GPU
from harness.release import NAMESPACE, only, render
from harness.system import ROOT, eventually, run, tool
from harness.workout import gang_preempt_and_reclaim

ENABLED = {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}
SERIES = f'namespace="{NAMESPACE}",service="muster"'


@pytest.fixture(scope="module")
def documents():
    return render({"monitoring": ENABLED})


def dashboard_queries(documents):
    dashboard = json.loads(only(documents, "ConfigMap", "muster-dashboard")["data"]["muster.json"])
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def metric_names(text):
    return {name.removesuffix("_bucket") for name in re.findall(r"\bmuster_[a-z_]+", text)}


def test_metrics_pass_promtool_and_are_those_that_queries_and_docs_name(lab, documents):
    lab.start()
    gang_preempt_and_reclaim(lab, "default-scheduler")
    eventually(lambda: lab.metric(f'muster_queue_used{{queue="b",resource="{GPU}"}}'), 2)
    assert lab.metric('muster_evictions_total{cause="reclaim"}') == 2
    text = lab.view("/metrics")
    run(tool("promtool"), "check", "metrics", stdin=text)

    exposed = set(re.findall(r"^# TYPE (muster_\w+)", text, re.MULTILINE))
    documented = metric_names((ROOT / "docs/operations.md").read_text())
    queried = metric_names(str([only(documents, "PrometheusRule"), dashboard_queries(documents)]))
    assert exposed == documented
    assert queried - exposed == set()


def test_every_counter_is_there_before_it_first_counts(lab):
    lab.start_muster()
    counters = set(re.findall(r"muster_\w+_total", (ROOT / "docs/operations.md").read_text()))
    counters.remove("muster_queue_resource_seconds_total")  # its labels come with the first Queue
    assert counters == set(re.findall(r"^# TYPE (\w+) counter", lab.view("/metrics"), re.MULTILINE))
    lines = lab.view("/metrics").splitlines()
    assert 'muster_refusals_total{rule="quota"} 0' in lines
    assert 'muster_evictions_total{cause="rollback"} 0' in lines


def first_column(page, heading):
    """The code spans in the first column of the table that starts with `heading`."""
    table = (ROOT / "docs" / page).read_text().split(f"\n| {heading}")[1].split("\n\n")[0]
    cells = [row.split("|")[1] for row in table.splitlines()[1:]]
    return {word for cell in cells for word in re.findall(r"`(.+?)`", cell)}


def test_each_documented_action_has_a_series_from_the_start(lab):
    lab.start_muster()
    series = re.findall(r'_calls_total{action="(.+?)",result="(.+?)"} ', lab.view("/metrics"))
    actions, results = (first_column("configuration.md", f"`{h}`") for h in ("action", "result"))
    assert "evict-dry-run" in actions
    assert set(series) == {(action, result) for action in actions for result in results}


def test_each_rule_of_a_refusal_is_documented(sandbox):
    sandbox.serve()
    rules = set(re.findall(r'muster_refusals_total{rule="(.+?)"}', sandbox.view("/metrics")))
    assert {"node-room", "queue-invalid", "quota-ungated"} <= rules
    assert rules == first_column("api.md", "Rule |")


def test_the_rules_and_the_dashboards_queries_are_valid(documents, tmp_path):
    rules = only(documents, "PrometheusRule")["spec"]
    panels = [{"record": f"q{i}", "expr": q} for i, q in enumerate(dashboard_queries(documents))]
    (tmp_path / "rules").write_text(
        yaml.dump({"groups": [*rules["groups"], {"name": "d", "rules": panels}]})
    )
    assert "SUCCESS" in run(tool("promtool"), "check", "rules", tmp_path / "rules")


@pytest.mark.parametrize(
    ("alert", "series", "healthy", "faulty"),
    [
        ("MusterHasNoLeader", "muster_leader", "1+0x30", "0+0x30"),
        ("MusterCacheIsStale", "muster_cache_stale", "0+0x30", "1+0x30"),
        ("MusterQueueIsBroken", "muster_queue_valid", "1+0x30", "0+0x30"),
        ("MusterQueueHasWarning", "muster_queue_warning", "0+0x30", "1+0x30"),
        ("MusterGroupIsBroken", "muster_oldest_broken_group_seconds", "0+0x30", "0+60x30"),
        ("MusterMayNotWatch", "muster_watch_forbidden", "0+0x30", "1+0x30"),
        ("MusterCannotDecodeObjects", "muster_undecodable_objects_total", "1+0x30", "1+1x30"),
        (
            "MusterCertificateExpiresSoon",
            "muster_certificate_expiry_timestamp_seconds",
            "9000000+0x30",
            "90000+0x30",
        ),
    ],
)
def test_an_alert_fires_only_for_its_fault(documents, tmp_path, alert, series, healthy, faulty):
    def case(values, firing):
        query = f'count(ALERTS{{alertname="{alert}",alertstate="firing"}}) or vector(0)'
        expected = {"expr": query, "eval_time": "20m", "exp_samples": [{"value": firing}]}
        given = {"series": f"{series}{{{SERIES}}}", "values": values}
        return {"interval": "1m", "input_series": [given], "promql_expr_test": [expected]}

    (tmp_path / "rules").write_text(yaml.dump(only(documents, "PrometheusRule")["spec"]))
    cases = {"rule_files": ["rules"], "tests": [case(healthy, 0), case(faulty, 1)]}
    (tmp_path / "cases").write_text(yaml.dump(cases))
    assert "SUCCESS" in run(tool("promtool"), "test", "rules", tmp_path / "cases")


def test_the_service_monitor_selects_the_service(documents):
    monitor, service = only(documents, "ServiceMonitor")["spec"], only(documents, "Service")
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
