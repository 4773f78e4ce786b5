"""Slow, silent, oversized and surplus clients are turned away while the scheduler gets through."""

import contextlib
import json
import resource
import socket

import pytest
from harness.objects import gang, gpu_node, node, pod
from harness.raw_client import answer, connect, dial, exchange, head, is_closed, post
from harness.system import MUSTER, eventually, wait_for

MIB = 2**20
FILTER = post("/filter", json.dumps({"Pod": pod("p"), "NodeNames": ["n"]}).encode())


@pytest.fixture
def keep():
    """Keeps a connection open until the test ends."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


def limit(sandbox, *commands):
    """Muster will start under these `ulimit` commands."""
    sandbox.binary = sandbox.dir / "limited"
    sandbox.binary.write_text("\n".join(["#!/bin/sh -e", *commands, f'exec "{MUSTER}" "$@"\n']))
    sandbox.binary.chmod(0o700)


def cap_memory(sandbox):
    # AddressSanitizer reserves terabytes, so a build with it cannot start under any cap.
    if b"__asan_init" not in MUSTER.read_bytes():
        limit(sandbox, f"ulimit -d {400 * 1024}")


def quick_client(sandbox, certificate=True):
    """For thousands of handshakes. Some systems prefer a curve that costs ten times as much."""
    context = sandbox.client(certificate)
    context.set_ecdh_curve("prime256v1")
    return context


def refused(sandbox, reason):
    return sandbox.metric(f'muster_connections_refused_total{{reason="{reason}"}}')


def scheduler_gets_through(sandbox):
    with connect(sandbox) as connection:
        return json.loads(exchange(connection, FILTER)[1])["NodeNames"] == ["n"]


def test_silent_and_slow_clients_are_cut_off_and_an_idle_scheduler_is_not(sandbox, keep):
    sandbox.serve(node("n"))
    scheduler = keep(connect(sandbox))
    assert exchange(scheduler, FILTER)[0] == 200
    no_hello, no_request = keep(dial(sandbox)), keep(connect(sandbox, sandbox.client(False)))
    slow_header, slow_body, half_closed = (keep(connect(sandbox)) for _ in range(3))
    slow_header.sendall(b"GET / HTTP/1.1\r\nPadding: ")
    slow_body.sendall(head("POST /filter", "Content-Length: 100000"))
    half_closed.sendall(FILTER[:-1])
    socket.socket.shutdown(half_closed, socket.SHUT_WR)

    def trickle_until_all_are_closed():
        for slow in (slow_header, slow_body):
            with contextlib.suppress(OSError):
                slow.send(b"x")
        return refused(sandbox, "timeout") == 4

    assert wait_for(trickle_until_all_are_closed)
    for connection in (no_hello, no_request, half_closed):
        assert wait_for(lambda connection=connection: is_closed(connection))
    assert exchange(scheduler, FILTER)[0] == 200


def test_a_flood_of_strangers_displaces_only_strangers(sandbox, keep):
    cap_memory(sandbox)
    sandbox.serve(node("n"))
    scheduler = keep(connect(sandbox))
    assert exchange(scheduler, FILTER)[0] == 200
    # The start of the largest ClientHello, for which OpenSSL sets room aside.
    hello = bytes.fromhex("16030100040101ffff")
    for _ in range(3000):
        keep(dial(sandbox)).sendall(hello)
    assert scheduler_gets_through(sandbox)
    assert exchange(scheduler, FILTER)[0] == 200
    assert refused(sandbox, "shed") > 0


def test_past_the_connection_limit_the_longest_idle_one_goes(sandbox, keep):
    limit(sandbox, "ulimit -n 300")
    sandbox.serve(node("n"))
    context = quick_client(sandbox)
    idle = [keep(connect(sandbox, context)) for _ in range(400)]
    assert scheduler_gets_through(sandbox)
    assert is_closed(idle[0])
    assert exchange(idle[-1], FILTER)[0] == 200


@pytest.mark.parametrize(
    ("path", "certificate", "size"), [("/mutate", False, 4 * MIB), ("/filter", True, 32 * MIB)]
)
def test_unfinished_bodies_cannot_fill_memory(sandbox, keep, path, certificate, size):
    cap_memory(sandbox)
    sandbox.serve(node("n"))
    context = quick_client(sandbox, certificate)
    start = head(f"POST {path}", f"Content-Length: {size}", "Expect: 100-continue")
    statuses = []
    for _ in range(600 * MIB // size):
        connection = keep(connect(sandbox, context))
        connection.sendall(start)
        statuses.append(int(connection.recv(100).split()[1]))
        if statuses[-1] == 100:
            connection.sendall(b" " * (size - 1))
    assert set(statuses) == {100, 429}
    assert scheduler_gets_through(sandbox)
    assert sandbox.ask("/mutate", {"request": {"uid": "u"}}, False)[0] in (200, 400)
    assert "bad_alloc" not in sandbox.log("muster")


def test_two_thousand_held_binds_leave_room_for_other_calls(sandbox, keep):
    limit(sandbox, "ulimit -S -n 1024")
    members = gang("g", 2001, gpus=0, cpu="1m")
    hosts = [gpu_node(f"host{i}") for i in range(20)]
    sandbox.serve(node("n"), *hosts, *members, flags=("--group-timeout", "5m"))
    names = ["n", *(host["metadata"]["name"] for host in hosts)]
    scheduler, context = keep(connect(sandbox)), quick_client(sandbox)
    held = []
    for member in members:
        if member is members[-1]:
            eventually(lambda: sandbox.metric("muster_held_binds"), 2000)
            assert exchange(scheduler, head("GET /v1/groups"))[0] == 200
        request = post("/filter", json.dumps({"Pod": member, "NodeNames": names}).encode())
        (reserved,) = wait_for(lambda r=request: json.loads(exchange(scheduler, r)[1])["NodeNames"])
        meta = member["metadata"]
        bind = {"PodName": meta["name"], "PodNamespace": "default", "PodUID": meta["uid"]}
        held.append(keep(connect(sandbox, context)))
        held[-1].sendall(post("/bind", json.dumps({**bind, "Node": reserved}).encode()))
    assert {json.loads(answer(connection)[1])["Error"] for connection in held} == {""}
