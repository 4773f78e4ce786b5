"""Draws a world from a seed. Each feature is on in some worlds, so that they meet in every mix."""

import random

from world import DAY, GPU, NIC, Job, Leftover, Node, Queue, Stopped, StuckGang, Window, World

SYSTEM_CRITICAL = 2_000_000_000


class Dice(random.Random):
    def chance(self, odds):
        return self.random() < odds

    def features(self, **odds):
        return {name for name, each in odds.items() if self.chance(each)}


def _nodes(dice, on):
    nodes = [
        Node(
            f"n{i}",
            dice.choice((4, 8, 8)),
            model=dice.choice("AH") if "models" in on else "A",
            rack=f"r{dice.randrange(2)}",
        )
        for i in range(dice.randint(1, 4))
    ]
    if "outage" in on:
        nodes.append(Node("down", 8, dice.choice("AH"), down=dice.choice(("cordoned", "dead"))))
    return nodes


def _queues(dice, on, nodes, unit):
    up = [node for node in nodes if not node.down]
    gpus = sum(node.gpus for node in up)
    queues = [Queue(name) for name in "abc"[: dice.randint(1, 3)]]
    for queue in queues:
        name = f"{GPU}@{dice.choice(up).model}" if "models" in on and dice.chance(0.5) else GPU
        if dice.chance(0.75):
            queue.deserved[name] = dice.randint(1, gpus * 2 // (len(queues) + 1))
            if "cpu shares" in on and dice.chance(0.6):
                queue.deserved["cpu"] = dice.randint(1, 4 * gpus)
        if "guarantees" in on and dice.chance(0.5):
            queue.guarantee[name] = dice.randint(1, queue.deserved.get(name, 4))
        if "caps" in on and dice.chance(0.4):
            queue.capability[dice.choice((name, GPU))] = dice.randint(2, gpus)
        if "protection" in on:
            queue.reclaimable = dice.chance(0.8)
            queue.min_run = dice.choice((0, 3 * unit, 12 * unit))
        queue.weight = dice.choice((1, 1, 3))
    if "tree" in on:
        org = Queue("org")
        for limit, odds in ((org.capability, 0.7), (org.deserved, 0.4)):
            if dice.chance(odds):
                limit[GPU] = dice.randint(gpus // 2, gpus)
        if "guarantees" in on and dice.chance(0.3):
            org.guarantee[GPU] = dice.randint(1, gpus // 2)
        for queue in queues[:2]:
            queue.parent = org.name
        queues.append(org)
    return queues


def _request(dice, on):
    if "cpu jobs" in on and dice.chance(0.2):
        return {"cpu": dice.choice((4, 16, 30)), "memory": 32}
    gpus = dice.choice((1, 1, 2, 2, 4, 4, 8))
    request = {GPU: gpus, "cpu": gpus * dice.choice((4, 7, 8, 8, 12))}
    request["memory"] = gpus * dice.choice((32, 60, 64))
    return request | ({NIC: gpus} if dice.chance(0.3) else {})


def _job(dice, on, name, unit, queues):
    job = Job(name, unit * dice.randint(0, 30), unit * dice.randint(1, 60), _request(dice, on))
    if "no queue" not in on or dice.chance(0.75):
        job.queue = dice.choice([queue.name for queue in queues if queue.name != "org"])
    if "gangs" in on and dice.chance(0.4):
        job.pods = dice.randint(2, 3)
        job.one_rack = "racks" in on and dice.chance(0.5)
    if "priorities" in on:
        job.priority = dice.choice((0, 0, 0, 10, 10, 100, 100, SYSTEM_CRITICAL))
    if "limits" in on and dice.chance(0.7):
        job.limit = dice.choice((job.duration, 2 * job.duration, unit * dice.randint(1, 30)))
    if "models" in on and dice.chance(0.3):
        job.model = dice.choice("AH")
    return job


def _mixed(dice):
    on = dice.features(
        **{"cpu shares": 0.3, "cpu jobs": 0.3, "no queue": 0.5},
        models=0.35,
        outage=0.25,
        guarantees=0.5,
        caps=0.4,
        protection=0.25,
        tree=0.35,
        gangs=0.7,
        racks=0.3,
        priorities=0.5,
        limits=0.4,
        edits=0.3,
    )
    # With the longer unit, the default --max-wait is reached.
    unit = dice.choice((100, 100, 1000, DAY))
    nodes = _nodes(dice, on)
    queues = _queues(dice, on, nodes, unit)
    jobs = [_job(dice, on, f"j{i}", unit, queues) for i in range(dice.randint(3, 12))]
    world = World(nodes, queues, jobs)
    if {"tree", "edits"} <= on:
        world.leftovers = [Leftover(dice.choice(nodes).name, dice.choice(("gone", "org")), "org")]
    for flag, values in {
        "--placement": ("Spread", "Pack"),
        "--max-wait": (f"{5 * unit}s", f"{15 * unit}s", "off"),
        "--usage-half-life": ("off", "1h"),
    }.items():
        if dice.chance(0.35):
            world.flags[flag] = dice.choice(values)
    _add_controls(dice, world, unit)
    if dice.chance(0.25):
        _add_devices(dice, world)
    return world


def _add_devices(dice, world):
    taken = {each.node for each in (*world.leftovers, *world.stopped)}
    faults = ["", "tainted", "ruled"]
    # The manual does not say what the rest of a GPU that is partly in use adds to a guarantee.
    faults += [] if any(queue.guarantee for queue in world.queues) else ["split", "shared"]
    for node in world.nodes:
        if node.name not in taken and dice.chance(0.7):
            node.sliced = dice.choice((node.gpus, node.gpus, node.gpus // 2))
            node.devices = dice.choice(("whole", "shareable", "divisible"))
            node.spoilt = dice.choice(faults)
    if any(node.sliced for node in world.nodes):
        for job in world.jobs:
            job.by_class = dice.chance(0.25)


def _window(dice, name, unit, world):
    # Off the grid of the jobs' times, so that the runs show which of two causes it was.
    start = unit * dice.randint(-1, 50) + 37
    window = Window(name, start, start + unit * dice.randint(1, 40), evict=dice.chance(0.4))
    window.rack = dice.choice(("", "r0", "r1"))
    window.queue = dice.choice(("", dice.choice(world.queues).name))
    return window


def _add_controls(dice, world, unit):
    on = dice.features(users=0.25, windows=0.25, states=0.1, stopped=0.1)
    if "users" in on:
        for job in world.jobs:
            job.user = dice.choice(("u1", "u1", "u2", ""))
        for queue in world.queues:
            queue.per_user = dice.choice(({}, {GPU: dice.randint(2, 12)}))
    if "windows" in on:
        world.windows = [_window(dice, f"w{i}", unit, world) for i in range(dice.randint(1, 2))]
        if len(world.windows) == 1 and dice.chance(0.4):
            world.windows[0].count = dice.randint(1, 3)
    if "states" in on:
        dice.choice(world.queues).state = dice.choice(("Paused", "Draining"))
    taken = {pod.node for pod in world.leftovers}
    if "stopped" in on and (node := dice.choice(world.nodes).name) not in taken:
        world.stopped = [Stopped(node, dice.choice(("held", "draining")))]


def _of_users(dice):
    """Users of one queue wait for a cluster that comes free at once. One may have had it."""
    nodes = [Node(f"n{i}", 8) for i in range(dice.randint(1, 2))]
    users = ["u1", "u2", "u3"][: dice.randint(2, 3)]
    first = dice.choice((*users, "u0"))
    jobs = [Job("blocker", 0, 30 * DAY, {GPU: 8}, pods=len(nodes), queue="a", user=first)]
    small = {GPU: 1, "cpu": 4, "memory": 32}
    for user in users:
        jobs += [
            Job(f"{user}-{i}", 30 * DAY - 30, 500, small, queue="a", user=user)
            for i in range(8 * len(nodes))
        ]
    return World(nodes, [Queue("a")], jobs)


def _batch(dice):
    """Teams with equal claims wait for a cluster that comes free at once."""
    nodes = [Node(f"n{i}", 8) for i in range(dice.randint(1, 3))]
    deserved = dice.choice(({}, {GPU: 1}))
    queues = [Queue(name, deserved=deserved) for name in "abc"[: dice.randint(2, 3)]]
    small = {GPU: 1, "cpu": 4, "memory": 32}
    jobs = [Job("blocker", 0, 1000, {GPU: 8}, pods=len(nodes))]
    for queue in queues:
        queue.weight = dice.choice((1, 1, 2, 10))
        if dice.chance(0.3):
            jobs.append(Job(f"{queue.name}-trial", 0, 1, small, queue=queue.name))
        jobs += [
            Job(f"{queue.name}{i}", 100, 500, small, queue=queue.name)
            for i in range(8 * len(nodes))
        ]
    jobs[0].submit = 10
    return World(nodes, queues, jobs)


def _with_stuck_gangs(dice):
    """No job may evict, so room comes free only when one ends or a stuck gang lets go."""
    on = dice.features(gangs=0.7, racks=0.3, **{"no queue": 0.5})
    nodes = _nodes(dice, on)
    queues = [Queue("a", capability=dice.choice(({}, {GPU: 8}, {GPU: 16})))]
    jobs = [_job(dice, on, f"j{i}", 50, queues) for i in range(dice.randint(1, 6))]
    world = World(nodes, queues, jobs)
    free = [node.name for node in nodes for _ in range(node.gpus // 2)]
    dice.shuffle(free)
    for _ in range(dice.randint(1, min(2, len(free) // 2))):
        world.stuck.append(StuckGang((free.pop(), free.pop()), 2, dice.choice(("", "a"))))
    for gang in world.stuck:
        gang.native = dice.chance(0.4)
    return world


def _with_spare_nodes(dice):
    """Whether a stuck gang could start elsewhere depends on the nodes' taints and features."""
    gang = StuckGang(("n0", "n1"), 4, native=dice.chance(0.4), needs_feature=dice.chance(0.5))
    gang.tolerates = dice.choice(((), *[("Gt", 950), ("Lt", 950)] * 2))
    nodes = [Node(name, 4, declares=True) for name in gang.nodes]
    nodes[0].down = dice.choice(("", "dead"))

    for i in range(dice.randint(1, 2)):
        sla = dice.choice(("", "900", "900", "950", "990", "990", "0990", "high"))
        nodes.append(Node(f"spare{i}", 4, sla=sla, declares=dice.chance(0.5)))
    return World(nodes, [], [Job("bystander", 0, 1000, {"cpu": 4, "memory": 32})], stuck=[gang])


def with_orders(seed):
    """Gangs that come together, in queues that have caps and no shares."""
    dice, on = Dice(seed), {"caps", "tree", "gangs", "racks", "no queue"}
    nodes = _nodes(dice, on)
    queues = _queues(dice, on, [*nodes, Node("bought", 24)], 0)
    for queue in queues:
        queue.deserved.clear()
    jobs = [_job(dice, on, f"j{i}", 0, queues) for i in range(dice.randint(4, 8))]
    for job in jobs:
        job.pods = max(job.pods, 2)
    return World(nodes, queues, jobs)


def draw(seed):
    dice = Dice(seed)
    if seed % 20 == 19:
        return _with_stuck_gangs(dice)
    if seed % 20 == 9:
        return _with_spare_nodes(dice)
    if seed % 100 == 50:
        return _of_users(dice)
    return _batch(dice) if dice.chance(0.02) else _mixed(dice)
