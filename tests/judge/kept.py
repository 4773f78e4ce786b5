"""Worlds that hold a rule which the draws of a quick run do not reach."""

from world import DAY, GPU, Job, Node, Queue, Window, World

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

# `j3` could take `j1`. But `j4` must take `j5`, which leaves room for both.
TWO_PREEMPT_AT_ONCE = World(
    nodes=[Node("n0", 8)],
    queues=[Queue("b")],
    jobs=[
        Job("j1", 2300, 2200, {GPU: 2, "cpu": 8}),
        Job("j3", 2900, 1600, {GPU: 1, "cpu": 12}, queue="b", priority=URGENT),
        Job("j4", 2900, 100, {"cpu": 30}, priority=10),
        Job("j5", 1100, 5500, {GPU: 4, "cpu": 48}),
    ],
)

# The same in the loop, when a minRunTime ends: `j6` frees enough for `j7` and `j11`.
TWO_PLANS_AT_ONCE = World(
    nodes=[Node("n0", 8), Node("n1", 8), Node("n2", 4)],
    queues=[Queue("a", min_run=1200), Queue("b"), Queue("c", guarantee={GPU: 6})],
    jobs=[
        Job("j1", 100, 3900, {GPU: 4}, priority=URGENT),
        Job("j3", 1600, 5400, {GPU: 4}, queue="a"),
        Job("j4", 1600, 5800, {GPU: 1}, queue="a"),
        Job("j6", 1600, 2600, {GPU: 2}, queue="a"),
        Job("j7", 2600, 5300, {GPU: 1}, queue="a", priority=URGENT),
        Job("j11", 1900, 500, {GPU: 4}, queue="b", priority=URGENT),
    ],
)

# `j3` could take the quota of `j0`, which would reclaim it on the other model.
BACK_ON_ANOTHER_MODEL = World(
    nodes=[Node("n0", 8, "H"), Node("n1", 8), Node("n2", 8, "H")],
    queues=[
        Queue("a", parent="org", deserved={f"{GPU}@H": 8}, guarantee={f"{GPU}@H": 5}),
        Queue("b", parent="org"),
        Queue("org", capability={GPU: 15}),
    ],
    jobs=[
        Job("j0", 1300, 2400, {GPU: 4}, queue="a"),
        Job("j3", 1900, 2600, {GPU: 4}, queue="b", priority=100),
        Job("j4", 1300, 5400, {GPU: 4}),
        Job("j8", 700, 2500, {GPU: 4}, queue="a", model="H"),
        Job("j9", 2200, 500, {GPU: 4}, queue="b", priority=URGENT),
        Job("j11", 600, 3100, {GPU: 4}, queue="b", priority=100, model="A"),
    ],
)

# `j1` could take the turn of `j9` and evict `j10`. That would give `j9` a share to reclaim with.
DISPLACED_WOULD_RECLAIM = World(
    nodes=[Node("n0", 8, "H")],
    queues=[
        Queue("a", deserved={f"{GPU}@H": 2}),
        Queue("b", deserved={f"{GPU}@H": 4}),
        Queue("c"),
    ],
    jobs=[
        Job("j1", 100, 1600, {GPU: 2}, pods=3, queue="b", priority=10),
        Job("j2", 1100, 1500, {GPU: 8}, queue="c", priority=100),
        Job("j3", 1700, 5600, {GPU: 2}, priority=100, limit=5600),
        Job("j7", 2400, 5700, {GPU: 1}, queue="b"),
        Job("j8", 2300, 1400, {GPU: 1}, limit=1400),
        Job("j9", 1900, 5400, {GPU: 1}, queue="a", limit=10800),
        Job("j10", 900, 4200, {GPU: 4}, queue="a", limit=4200),
    ],
)

# `j2` takes the room for which two suspended jobs in turn would have evicted `j7`.
ROOM_OF_A_TEMPLATE = World(
    nodes=[Node("n0", 8), Node("n1", 4)],
    queues=[Queue("a"), Queue("b", guarantee={GPU: 5}), Queue("c", deserved={GPU: 5})],
    jobs=[
        Job("j1", 1800, 4100, {GPU: 4}, queue="a"),
        Job("j2", 1600, 4200, {GPU: 4}, queue="c"),
        Job("j3", 700, 3100, {GPU: 2}, pods=2, queue="a"),
        Job("j7", 300, 3500, {GPU: 2}, pods=2, queue="c", limit=1600),
    ],
)

# `j3` evicts `j9`. That leaves room for `j2`, so `j0` can have what was kept for `j2`.
KEPT_ROOM_COMES_FREE = World(
    nodes=[Node("n0", 4, "H"), Node("n1", 8, "H"), Node("n2", 4)],
    queues=[
        Queue("a", "org", deserved={f"{GPU}@A": 8}),
        Queue("b", "org", deserved={GPU: 2}),
        Queue("org", capability={GPU: 11}, deserved={GPU: 10}),
    ],
    jobs=[
        Job("j0", 18 * DAY, 55 * DAY, {GPU: 1}, queue="a"),
        Job("j2", 12 * DAY, 48 * DAY, {GPU: 4, "cpu": 32}, priority=10),
        Job("j3", 16 * DAY, 37 * DAY, {GPU: 4, "cpu": 32}, queue="a", priority=100, model="H"),
        Job("j4", 0, 45 * DAY, {GPU: 1}, queue="b"),
        Job("j7", 8 * DAY, 12 * DAY, {GPU: 2}, pods=2, queue="b", model="A"),
        Job("j9", 7 * DAY, 40 * DAY, {GPU: 4, "cpu": 48}, queue="a"),
        Job("j10", 8 * DAY, 12 * DAY, {GPU: 8}),
    ],
)

# Room is kept for `j10`. When it comes free, `j10` must be tried before `j5`, which has a share.
KEPT_ROOM_IS_READY = World(
    nodes=[Node("n0", 4), Node("n1", 4)],
    queues=[Queue("a", deserved={GPU: 3}), Queue("b", guarantee={GPU: 5})],
    jobs=[
        Job("j2", 700, 5000, {GPU: 1, "cpu": 4}, queue="a"),
        Job("j5", 2200, 200, {GPU: 4, "memory": 256}, queue="b"),
        Job("j6", 1700, 5400, {GPU: 8}, queue="b"),
        Job("j8", 1000, 3300, {"cpu": 30, "memory": 32}, priority=2000000000),
        Job("j10", 2500, 100, {"cpu": 30, "memory": 32}, queue="b", priority=2000000000),
    ],
)

# `j2` could take `j1`'s turn and evict `j5`. But `j9` would then reclaim the room of both.
TAKEN_TURN_WOULD_BE_RECLAIMED = World(
    nodes=[Node("n0", 4), Node("n1", 4)],
    queues=[Queue("a", deserved={GPU: 2}), Queue("b", deserved={GPU: 4})],
    jobs=[
        Job("j0", 300, 5100, {GPU: 4, "memory": 240}, pods=2, queue="b", priority=100),
        Job("j1", 800, 4700, {GPU: 2, "cpu": 16}),
        Job("j2", 1500, 2000, {GPU: 4, "cpu": 28}, queue="a", priority=10),
        Job("j5", 200, 2000, {GPU: 1, "cpu": 12}, queue="a"),
        Job("j7", 0, 2400, {"cpu": 30, "memory": 32}, priority=10),
        Job("j9", 1100, 2600, {GPU: 1, "cpu": 12}, pods=2, queue="b"),
    ],
)

# `j2` borrows in `a`, but `org` is within its share. So `j9` may not take its room.
PARENT_IS_WITHIN_ITS_SHARE = World(
    nodes=[Node("n0", 4), Node("n1", 4)],
    queues=[Queue("a", "org"), Queue("b", deserved={GPU: 4}), Queue("org", deserved={GPU: 5})],
    jobs=[
        Job("j2", 1500, 2000, {GPU: 4, "cpu": 28}, queue="a", priority=10),
        Job("j4", 1100, 800, {GPU: 8}, queue="a"),
        Job("j5", 200, 2000, {GPU: 1, "cpu": 12}),
        Job("j7", 0, 2400, {"cpu": 30}, priority=10),
        Job("j9", 1100, 2600, {GPU: 1, "cpu": 12}, pods=2, queue="b"),
    ],
)

# When the window ends, `j1` is first in line. `j4` must take its room before it starts.
GANG_ON_TWO_MODELS = World(
    nodes=[Node("n1", 8), Node("n2", 4, model="H")],
    queues=[Queue("b", deserved={f"{GPU}@H": 8}), Queue("c")],
    jobs=[
        Job("j1", 8000, 22000, {GPU: 4}, pods=3, queue="b"),
        Job("j4", 9000, 49000, {GPU: 4}, queue="c", priority=100),
        Job("j6", 28000, 6000, {GPU: 2}, queue="c", limit=6000),
    ],
    windows=[Window("w1", 41037, 81037)],
)

KEPT = {
    "gang on two models": GANG_ON_TWO_MODELS,
    "taken turn would be reclaimed": TAKEN_TURN_WOULD_BE_RECLAIMED,
    "parent is within its share": PARENT_IS_WITHIN_ITS_SHARE,
    "kept room is ready": KEPT_ROOM_IS_READY,
    "kept room comes free": KEPT_ROOM_COMES_FREE,
    "room of a template": ROOM_OF_A_TEMPLATE,
    "room would be taken": ROOM_WOULD_BE_TAKEN,
    "two preempt at once": TWO_PREEMPT_AT_ONCE,
    "two plans at once": TWO_PLANS_AT_ONCE,
    "back on another model": BACK_ON_ANOTHER_MODEL,
    "displaced would reclaim": DISPLACED_WOULD_RECLAIM,
}
