"""Worlds that hold a rule which the draws of a quick run do not reach."""

from world import GPU, Job, Node, Queue, World

URGENT = 2_000_000_000

# When `j1` ends, `j6` could evict. But `j5` would then have a share, and take the room from it.
ROOM_WOULD_BE_TAKEN = World(
    nodes=[Node("n0", 8), Node("n1", 4), Node("n2", 8), Node("n3", 4)],
    queues=[Queue("a", deserved={GPU: 11}), Queue("b")],
    jobs=[
        Job("j0", 2700, 2400, {GPU: 4}, pods=3, priority=10),
        Job("j1", 2600, 5700, {GPU: 1, "cpu": 12}, priority=100),
        Job("j2", 2000, 5500, {GPU: 8}, queue="a", priority=100, limit=2500),
        Job("j5", 2200, 400, {GPU: 4}, pods=2, queue="a", limit=400),
        Job("j6", 1400, 6000, {GPU: 8}, pods=2, queue="b", priority=URGENT, limit=6000),
        Job("j7", 2100, 3500, {GPU: 4}, pods=3, priority=URGENT),
        Job("j9", 900, 3300, {GPU: 2, "cpu": 24}, pods=2, priority=10),
    ],
    flags={"--max-wait": "500s"},
)

KEPT = {"room would be taken": ROOM_WOULD_BE_TAKEN}
