"""The cache recovers from each way in which a list or a watch can fail."""

import json
import math
import socket
import time

import pytest
from harness.devices import (
    GPUS,
    claim_template,
    claiming,
    device_classes,
    device_node,
    exactly,
    resource_of,
)
from harness.fault_proxy import Call, status
from harness.objects import QUEUE, node, open_crd, pod, queue, volcano_group
from harness.system import eventually, wait_for

LIST_NODES = r"GET \S+/nodes\?limit=500"
WATCH_NODES = r"GET \S+/nodes\?watch"


def cached(lab, kind):
    items = lab.view("/v1/snapshot")["items"]
    return sorted(item["metadata"]["name"] for item in items if item["kind"] == kind)


def gone_as_a_status(proxy, watch):
    proxy.on(WATCH_NODES, status(410))
    watch.hang_up()


def gone_as_an_event(proxy, watch):
    watch.muted = False
    watch.send_event("ERROR", {"kind": "Status", "code": 410, "reason": "Expired"})


def too_large(proxy, watch):
    watch.muted = False
    watch.send_event("ERROR", {"code": 504, "message": "Too large resource version: 9, current: 1"})


def restored_from_a_backup(proxy, watch):
    old = b'{"metadata":{"resourceVersion":"1"},"items":[]}'
    proxy.on(r"/nodes\?limit=1 ", lambda call: call.answer(200, old))
    watch.hang_up()


@pytest.mark.parametrize(
    "fault", [gone_as_a_status, gone_as_an_event, too_large, restored_from_a_backup]
)
def test_a_lost_version_is_mended_by_a_new_list(lab, proxy, fault):
    lab.create(old := node("old"))
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    watch = proxy.watch_of("nodes")
    watch.muted = True
    lab.remove(old)
    lab.create(node("new"))
    lists = proxy.count(LIST_NODES)
    fault(proxy, watch)
    eventually(lambda: proxy.count(LIST_NODES), lists + 1)
    eventually(lambda: cached(lab, "Node"), ["new"])
    eventually(lambda: lab.metric("muster_cache_stale"), 0)


def test_a_broken_watch_is_stale_until_it_resumes_and_needs_no_list(lab, proxy):
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    watch = proxy.watch_of("nodes")
    outage = proxy.on(WATCH_NODES, Call.hang_up, math.inf)
    watch.hang_up()
    lab.create(node("missed"))
    eventually(lambda: lab.view("/readyz")["stale"], True)
    outage.times = 0
    eventually(lambda: lab.view("/readyz")["stale"], False)
    assert cached(lab, "Node") == ["missed"]
    assert proxy.count(LIST_NODES) == 1


@pytest.mark.parametrize(
    ("resource", "kind", "code"),
    [
        ("resourceclaims", "ResourceClaim", 403),
        ("resourceclaims", "ResourceClaim", 404),
        ("resourceslices", "ResourceSlice", 403),
        ("queues", "Queue", 403),
    ],
)
def test_a_refused_watch_keeps_its_objects_and_so_the_quota(lab, proxy, resource, kind, code):
    one = claim_template("one", exactly(1))
    quota = queue("q", capability={resource_of(GPUS): "1"})
    lab.create(*device_classes(), *device_node("n", 4), one, quota)
    lab.start_controllers("resourceclaim-controller")
    lab.start("--kubeconfig", proxy.kubeconfig)
    lab.create(*claiming("first", one, labels={QUEUE: "q"}))
    lab.expect("first", 1)
    before = wait_for(lambda: cached(lab, kind))
    assert before

    watch = proxy.watch_of(resource)
    outage = proxy.on(rf"GET \S+/{resource}\?", status(code), math.inf)
    watch.hang_up()
    lab.create(*claiming("second", one, labels={QUEUE: "q"}))
    lab.expect("second", 0, steady=2)
    assert lab.view("/readyz")["stale"]
    assert cached(lab, kind) == before

    outage.times = 0
    eventually(lambda: lab.view("/readyz")["stale"], False)
    lab.expect_reason("second", "lacks quota")


def test_an_event_that_arrives_with_the_end_of_the_connection_is_kept(lab, proxy):
    def one_event_and_no_farewell(call):
        event = json.dumps({"type": "ADDED", "object": node("last")}).encode() + b"\n"
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        # Holds the data back, so that it leaves together with the end.
        call.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        call.wfile.write(b"%s%x\r\n%s\r\n" % (head, len(event), event))
        call.hang_up()

    proxy.on(WATCH_NODES, one_event_and_no_farewell)
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    eventually(lambda: cached(lab, "Node"), ["last"])


def test_a_silent_watch_is_given_up(lab, proxy):
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    proxy.watch_of("nodes").muted = True
    lab.create(node("missed"))
    eventually(lambda: cached(lab, "Node"), ["missed"])
    # The other watches have meanwhile ended in the routine way, which is no fault.
    assert wait_for(lambda: proxy.count(r"/pods\?watch") >= 2)
    assert proxy.count(r"/pods\?limit") == 1


def test_a_list_is_paged_and_starts_again_when_its_token_expires(lab, proxy):
    lab.create_many(node(f"n{i}") for i in range(501))
    proxy.on(r"/nodes\?limit=500&continue=", status(410))
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    assert len(cached(lab, "Node")) == 501
    assert proxy.count(LIST_NODES) == 4


def test_retry_after_is_honoured_and_no_verb_is_answered_before_the_first_sync(lab, proxy):
    times = []

    def too_many_requests(call):
        times.append(time.monotonic())
        call.answer(429, b"Too many requests, please try again later.\n", "2")

    busy = proxy.on(LIST_NODES, too_many_requests, math.inf)
    lab.start_muster("--kubeconfig", proxy.kubeconfig, wait=False)
    assert wait_for(lambda: len(times) >= 2)
    assert times[1] - times[0] >= 2
    assert lab.ask("/healthz")[0] == 200
    for path, body in [("/readyz", None), ("/v1/nodes", None), ("/filter", {"Pod": pod("p")})]:
        assert lab.ask(path, body)[0] == 503
    busy.times = 0
    assert wait_for(lab.ready)


def test_what_cannot_be_understood_is_counted_and_stops_nothing(lab, proxy):
    bad = node("bad\nforged", cpu="lots")

    def with_a_bad_item(call):
        page = json.load(call.ask_upstream())
        call.answer(200, json.dumps({**page, "items": [bad, *page["items"]]}).encode())

    lab.create(node("listed"))
    proxy.on(LIST_NODES, with_a_bad_item)
    lab.start_muster("--kubeconfig", proxy.kubeconfig)
    watch = proxy.watch_of("nodes")
    watch.send_event("ADDED", bad)
    watch.send_chunk(b"not JSON\n")
    lab.create(node("watched"))
    eventually(lambda: cached(lab, "Node"), ["listed", "watched"])
    assert lab.metric('muster_undecodable_objects_total{kind="node"}') == 3
    assert proxy.count(WATCH_NODES) == 1
    assert '"lots"' in lab.log("muster")
    assert "\nforged" not in lab.log("muster")


def test_a_crd_may_come_late_and_go_again(bare_lab):
    lab = bare_lab
    lab.start_muster("--pod-group-api", "scheduling.volcano.sh")
    assert not lab.view("/readyz")["stale"]
    crd = open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced")
    lab.plane.install_crds()
    lab.create(crd, queue("q"), volcano_group("g", minMember=2))
    eventually(lambda: cached(lab, "Queue") + cached(lab, "PodGroup"), ["q", "g"])
    lab.remove(crd)
    eventually(lambda: cached(lab, "PodGroup"), [])
    eventually(lambda: lab.view("/readyz")["stale"], False)


def test_one_tenants_deeply_nested_object_is_listed_and_watched_like_any_other(bare_lab):
    lab = bare_lab
    nested = json.loads("[" * 500 + json.dumps('"]\\') + "]" * 500)
    lab.create(
        open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced"),
        deep := volcano_group("deep", extra=nested),
        volcano_group("plain"),
    )
    lab.start_muster("--pod-group-api", "scheduling.volcano.sh", wait=False)
    assert wait_for(lab.ready)
    assert cached(lab, "PodGroup") == ["deep", "plain"]
    lab.remove(deep)
    eventually(lambda: cached(lab, "PodGroup"), ["plain"])
