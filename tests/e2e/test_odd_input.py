"""Objects that the API server accepts and nobody means, and clients that do not read."""

import contextlib
import re
import socket

import pytest
from harness.objects import node, pod, queue

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TERM = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}


@pytest.mark.parametrize(
    ("spec", "limit"),
    [
        ({"affinity": {"podAntiAffinity": {REQUIRED: [TERM] * 10_000}}}, "32 terms"),
        ({"nodeSelector": {f"k{i}": "v" for i in range(257)}}, "256 requirements"),
        ({"tolerations": [{"operator": "Exists"}] * 257}, "256 tolerations"),
    ],
)
def test_a_pod_past_a_limit_is_refused_by_name_and_still_counted(lab, spec, limit):
    lab.create(node("n", cpu="3"), pod("runs", "2", nodeName="n", **spec), pod("waits", **spec))
    lab.start_muster()
    assert limit in lab.view("/v1/pods/default/waits")["wait"]["reason"]
    assert lab.view("/v1/nodes")["nodes"][0]["used"]["cpu"] == "2"


def test_a_control_character_stays_text_in_metrics(sandbox):
    sandbox.serve(queue("q", capability={"a\x1b\r": "1", "a\\x1b\\x0d": "2"}))
    text = sandbox.view("/metrics")
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert len(set(re.findall(r"^muster_queue_limit{.*}", text, re.MULTILINE))) == 2


def test_a_long_chain_of_queues_is_valid_down_to_the_deepest_level(sandbox):
    sandbox.serve(queue("q0"), *(queue(f"q{i}", parent=f"q{i - 1}") for i in range(1, 20_000)))
    assert sum(found["valid"] for found in sandbox.view("/v1/queues")["queues"]) == 32


@pytest.mark.parametrize(
    ("unread", "asked"),
    [("/v1/snapshot", "/v1/nodes"), ("/v1/snapshot", "/v1/snapshot"), ("/metrics", "/metrics")],
)
def test_clients_that_do_not_read_leave_others_an_answer_or_a_429(sandbox, unread, asked):
    limits = {f"example.com/{'r' * 200}{i}": "1" for i in range(500)}
    sandbox.serve(
        node("n"),
        *(queue(f"q{i}", capability=limits) for i in range(60 if unread == "/v1/snapshot" else 25)),
    )
    with contextlib.ExitStack() as stack:
        for _ in range(60 if unread == "/v1/snapshot" else 12):
            raw = socket.socket()
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            raw.connect(("127.0.0.1", sandbox.muster_port))
            idle = stack.enter_context(
                sandbox.client().wrap_socket(raw, server_hostname="127.0.0.1")
            )
            idle.sendall(f"GET {unread} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        assert sandbox.ask(asked)[0] in ((200, 429) if asked == unread else (200,))
        if unread != "/metrics":
            assert sandbox.metric('muster_connections_refused_total{reason="timeout"}') == 0


def test_a_snapshot_whose_pods_are_of_another_scheduler_gets_a_warning(sandbox):
    sandbox.serve(pod("p", schedulerName="muster"))
    assert "add --scheduler-name muster" in sandbox.log("muster")
