"""The nodes that Muster finds devices on, against those that the real kube-scheduler offers."""

import json
import os
import random
from collections import Counter

import pytest
from harness.devices import (
    GATES,
    GPUS,
    MIG,
    cel,
    claim,
    claiming,
    device,
    device_classes,
    divisible,
    enable_gates,
    exactly,
    resource_slice,
    shared,
    taint_rule,
)
from harness.objects import GPU, gpu_node, node, pod
from harness.system import wait_for

SEEDS = int(os.environ.get("DEVICE_SEEDS", "1"))
NODES = [f"n{i}" for i in range(16)]
ANY = "any.nvidia.com"
NO_PLUGIN = {"plugin": "none"}
PRODUCTS = ["NVIDIA H100", "NVIDIA A100", "Tesla T4"]
TAINTS = ["example.com/repair", "example.com/hot"]
ATTRIBUTES, MEMORY = f"device.attributes['{GPUS}']", f"device.capacity['{GPUS}'].memory"
POLICIES = [
    {},
    {"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi", "max": "30Gi"}},
    {"default": "20Gi", "validValues": ["8Gi", "20Gi", "40Gi"]},
]


def some_test(dice, depth=0):
    if depth < 2 and dice.random() < 0.35:
        a, b = some_test(dice, depth + 1), some_test(dice, depth + 1)
        return dice.choice([f"({a} || {b})", f"{a} && {b}", f"!({a})"])
    return dice.choice(
        [
            f"{ATTRIBUTES}.productName {dice.choice(['==', '!='])} '{dice.choice(PRODUCTS)}'",
            f"{ATTRIBUTES}.productName in {dice.sample(PRODUCTS, 2)}",
            f"{ATTRIBUTES}.productName.lowerAscii().matches('^.*[ah]100.*$')",
            f"{ATTRIBUTES}.numa {dice.choice(['<', '<=', '>', '>='])} {dice.randrange(2)}",
            f"{ATTRIBUTES}.cuda.isGreaterThan(semver('8.0.0'))",
            f"'profile' in {ATTRIBUTES} && {ATTRIBUTES}.profile == '{dice.randint(1, 2)}g'",
            f"{MEMORY}.isGreaterThan(quantity('40Gi'))",
            f"{MEMORY}.compareTo(quantity('40Gi')) <= 0",
        ]
    )


class Draw:
    """A random cluster of partitions or of shares, and pods for it.

    It leaves out what the allocator of 1.34 gets wrong: `distinctAttribute`, `All` within
    `firstAvailable`, and a claim beside a request that a plugin serves. With consumable capacity
    on, it also checks a request's Nth device against the slice's Nth, and crashes where there is
    none. So with shares each slice has one device, and each request asks for one.
    """

    def __init__(self, seed, shares):
        self.dice, self.shares = random.Random(seed), shares
        self.gates = GATES if shares else GATES.replace("Capacity=true", "Capacity=false")
        self.selectors = [some_test(self.dice) for _ in range(16)]
        self.partitioned = set()
        self.partly_tainted = set()

    def devices(self, kind):
        """Returns the counter sets too."""
        dice, counters, devices = self.dice, [], []
        for i in range(dice.randint(1, 5 if kind == "whole" else 3)):
            traits = {"productName": dice.choice(PRODUCTS), "numa": dice.randrange(2)}
            if kind == "mig":
                counter_set, parts = divisible(f"gpu-{i}", **traits)
                counters.append(counter_set)
                devices += parts
                continue
            whole = device(f"gpu-{i}", type=dice.choice(["gpu"] * 4 + ["mig"]), **traits)
            whole["capacity"]["memory"]["value"] = dice.choice(["40Gi", "80Gi"])
            devices.append(shared(whole, **dice.choice(POLICIES)) if kind == "shared" else whole)
        for each in devices:
            each["attributes"]["cuda"] = {"version": dice.choice(["7.5.0", "9.0.0", "10.0.0"])}
            if dice.random() < (0.02 if kind == "mig" else 0.1):
                taint = {"key": dice.choice(TAINTS), "value": "x", "effect": "NoSchedule"}
                each["taints"] = [taint]
        return counters, devices

    def node(self, name):
        dice = self.dice
        kind = dice.choice(["plugin", "whole", "whole", *["shared" if self.shares else "mig"] * 3])
        has_plugin = kind == "plugin" or dice.random() < 0.15
        made = [gpu_node(name, dice.randint(1, 4)) if has_plugin else node(name, labels=NO_PLUGIN)]
        if kind == "plugin":
            return made
        counters, devices = self.devices(kind)
        self.partitioned |= {name} if counters else set()
        self.partly_tainted |= {name} if any("taints" in each for each in devices) else set()
        parts = [[each] for each in devices] if self.shares else [devices]
        for i, part in enumerate(parts):
            made.append(resource_slice(name, part, generation=2, of=len(parts)))
            made[-1]["metadata"]["name"] += f"-{i}"
            made[-1]["spec"]["sharedCounters"] = counters
        if dice.random() < 0.2:
            made.append(resource_slice(name, self.devices("whole")[1]))  # an outdated generation
        return made

    def wish(self, may_want_all):
        dice = self.dice
        count = 1 if self.shares else dice.choice([1, 1, 1, 2, 3])
        wish = exactly(count, dice.choice([GPUS, GPUS, MIG, ANY]))["exactly"]
        toleration = dice.choice([{"operator": "Exists"}, {"value": "x"}, {"effect": "NoExecute"}])
        memory = {"memory": f"{dice.choice([5, 15, 25, 50])}Gi"}
        for chance, fields in [
            (0.4, {"selectors": cel(dice.choice(self.selectors))}),
            (0.6 * self.shares, {"capacity": {"requests": memory}}),
            (0.25, {"tolerations": [{"key": dice.choice(TAINTS), **toleration}]}),
            (0.1 * may_want_all, {"allocationMode": "All", "count": None}),
        ]:
            wish |= fields if dice.random() < chance else {}
        return wish

    def claim(self, name):
        dice, requests = self.dice, []
        rule = dice.random() < 0.25
        for _ in range(dice.choice([1, 1, 2, 2 + self.shares])):
            either = {"firstAvailable": [{"name": f"w{i}", **self.wish(False)} for i in range(2)]}
            one = {"exactly": self.wish(not rule and not self.shares)}
            requests.append(either if dice.random() < 0.2 else one)
        made = claim(name, *requests)
        made["spec"]["devices"]["constraints"] = (
            [{"matchAttribute": f"{GPUS}/numa"}] if rule else []
        )
        return made

    def pod(self, name, **options):
        """After its claim, if it has one."""
        dice = self.dice
        way = dice.choice(["plain", "both", *["claim"] * 5])
        claims = [] if way == "plain" else [self.claim(name)]
        options["cpu"] = None
        made = claiming(name, *claims, **options)[0] if claims else pod(name, **options)
        if way == "both":
            made["spec"]["nodeSelector"] = {**made["spec"].get("nodeSelector", {}), **NO_PLUGIN}
        if way != "claim":
            amount = {GPU: str(1 if self.shares else dice.choice([1, 1, 2]))}
            made["spec"]["containers"][0]["resources"].update(requests=amount, limits=amount)
        return [*claims, made]

    def rules(self):
        whole_pool, one_device, one_class = (self.dice.choice(NODES) for _ in range(3))
        self.partly_tainted |= {whole_pool, one_device, one_class}
        narrowed = {"deviceClassName": MIG, "selectors": cel(f"{ATTRIBUTES}.numa > 0")}
        return [
            taint_rule("pool", TAINTS[0], pool=whole_pool),
            taint_rule("device", TAINTS[1], driver=GPUS, pool=one_device, device="gpu-0"),
            taint_rule("class", TAINTS[1], pool=one_class, **narrowed),
            taint_rule("nothing", TAINTS[0], driver="dra.net"),
        ]

    def guessed(self, parts):
        """Where kube-scheduler may lose counters to a partition that it refuses."""
        has_rule = parts[0]["spec"].get("devices", {}).get("constraints")
        return self.partitioned if has_rule else self.partitioned & self.partly_tainted


def fill_cluster(lab, draw):
    classes = device_classes(extendedResourceName=GPU)
    any_kind = {"metadata": {"name": ANY}, "spec": {"selectors": cel(f"device.driver == '{GPUS}'")}}
    lab.create(*classes, classes[0] | any_kind)
    lab.create_many([part for name in NODES for part in draw.node(name)])
    lab.start_scheduler(draw.gates)
    residents = [f"r{i}" for i in range(40)]
    for name in residents:
        lab.create(
            *draw.pod(name, nodeSelector={"kubernetes.io/hostname": draw.dice.choice(NODES)})
        )
        assert wait_for(lambda name=name: name in lab.placed() or lab.reason(name))
        if name not in lab.placed():
            lab.delete(name)
    lab.kill("scheduler")
    lab.create(*draw.rules())


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("shares", [False, True], ids=["partitions", "shares"])
def test_muster_finds_devices_on_the_nodes_that_the_scheduler_offers(lab, recorder, shares, seed):
    draw, lab.kubelet = Draw(seed, shares), False
    enable_gates(lab, draw.gates)
    fill_cluster(lab, draw)
    probes = {f"p{i}": draw.pod(f"p{i}") for i in range(120)}
    lab.create_many([part for parts in probes.values() for part in parts])
    lab.start_muster("--scheduler-name", "nobody")  # so that it only looks
    lab.start_scheduler(draw.gates, extenders=[recorder.extender])
    sizes, rules = set(), Counter()
    for name, parts in probes.items():
        lab.expect_reason(name, "nodes are available")
        verdicts = lab.view(f"/v1/pods/default/{name}")["nodes"]
        feasible = {verdict["name"] for verdict in verdicts if not verdict["refusal"]}
        offered = recorder.offered.get(name, set())
        wrong = (offered - feasible) | (feasible - offered - draw.guessed(parts))
        assert not wrong, json.dumps([parts, [v for v in verdicts if v["name"] in wrong]])
        sizes.add(len(feasible))
        rules.update(verdict["refusal"]["rule"] for verdict in verdicts if verdict["refusal"])
    assert len(lab.placed("r")) > 3
    assert len(sizes) > 5
    assert rules["devices"] > 50, "sums alone would have done"
