"""Muster's plans against the real kube-scheduler, on pod affinity, spread and volumes."""

import random
import re

import pytest
from harness.objects import HIGH, LOW, MID, gang, gpu_node, gpu_pod, namespace, node, pod
from harness.system import wait_for

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
KEYS = ["zone", "rack", "kubernetes.io/hostname"]
NAMESPACES = ["default", "red", "blue"]
APPS = ["x", "y", "z"]


def some(dice, chance, **fields):
    return {key: value for key, value in fields.items() if dice.random() < chance}


def selection(dice):
    expression = dice.choice(
        [
            {"key": "app", "operator": "In", "values": dice.sample(APPS, 2)},
            {"key": "app", "operator": "NotIn", "values": dice.sample(APPS, 2)},
            {"key": "canary", "operator": "Exists"},
        ]
    )
    exact = {"matchLabels": {"app": dice.choice(APPS)}}
    selector = dice.choice([exact] * 5 + [{"matchExpressions": [expression]}] * 3 + [{}, None])
    keys = {} if selector is None else some(dice, 0.3, matchLabelKeys=["version"])
    return {"topologyKey": dice.choice(KEYS), "labelSelector": selector, **keys}


def term(dice):
    spaces = dice.choice([{}, {"matchLabels": {"colour": "red"}}])
    scope = some(dice, 0.3, namespaces=dice.sample(NAMESPACES, 2), namespaceSelector=spaces)
    return selection(dice) | scope


def spread(dice, key):
    policies = {
        f"node{what}Policy": dice.choice(["Honor", "Ignore"]) for what in ("Affinity", "Taints")
    }
    options = some(dice, 0.4, minDomains=dice.randint(2, 5), **policies)
    rule = {"maxSkew": dice.randint(1, 2), "whenUnsatisfiable": "DoNotSchedule", "topologyKey": key}
    return selection(dice) | options | rule


def random_pod(dice, name, **spec):
    labels = {"app": dice.choice(APPS), "version": dice.choice("12"), **some(dice, 0.2, canary="")}
    return pod(name, cpu=None, namespace=dice.choice(NAMESPACES), labels=labels, **spec)


def probe(dice, name):
    affinity = {
        kind: {REQUIRED: [term(dice) for _ in range(dice.choice([1, 1, 2]))]}
        for kind in ("podAffinity", "podAntiAffinity")
    }
    spec = some(
        dice,
        0.25,
        nodeSelector={"zone": dice.choice("ab")},
        tolerations=[{"operator": "Exists"}],
        volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}],
    )
    rules = [spread(dice, key) for key in dice.sample(KEYS, dice.choice([0, 0, 1, 1, 2]))]
    affinity = some(dice, 0.35, **affinity)
    return random_pod(dice, name, affinity=affinity, topologySpreadConstraints=rules, **spec)


def bound_volume(space, zone):
    reach = {"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": [zone]}]}
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = {
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [reach]}},
    }
    claim = {"resources": {"requests": {"storage": "1Gi"}}, "volumeName": space}
    bound = {"name": "data", "namespace": space}
    bound["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [
        {
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": space},
            "spec": common | volume,
        },
        {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "metadata": bound,
            "spec": common | claim,
        },
    ]


def fill_cluster(lab, dice):
    lab.create(*(namespace(name, {"colour": name}) for name in NAMESPACES[1:]))
    for space in NAMESPACES:
        lab.create(*bound_volume(space, dice.choice("abc")))
    for i in range(14):
        labels = some(dice, 0.9, zone=dice.choice("abc"), rack=dice.choice("123456"))
        taints = [{"key": "odd", "effect": "NoSchedule"}] * (dice.random() < 0.15)
        lab.create(node(f"n{i}", labels=labels, taints=taints))
    for i in range(24):
        affinity = some(dice, 0.15, podAntiAffinity={REQUIRED: [term(dice)]})
        lab.create(
            made := random_pod(dice, f"r{i}", nodeName=f"n{dice.randrange(14)}", affinity=affinity)
        )
        if dice.random() < 0.15:
            lab.request("DELETE", lab.path(made), {"gracePeriodSeconds": 600})


@pytest.mark.parametrize("seed", range(3))
def test_muster_finds_feasible_the_nodes_that_the_scheduler_offers(lab, recorder, seed):
    dice, lab.kubelet = random.Random(seed), False
    fill_cluster(lab, dice)
    probes = [probe(dice, f"p{i}") for i in range(120)]
    lab.create_many(probes)
    lab.start_muster("--scheduler-name", "nobody")  # so that it only looks
    lab.start_scheduler(extenders=[recorder.extender])
    sizes = set()
    for each in probes:
        name, space = each["metadata"]["name"], each["metadata"]["namespace"]
        assert wait_for(lambda name=name: "nodes are available" in lab.reason(name)), lab.reason(
            name
        )
        verdicts = lab.view(f"/v1/pods/{space}/{name}")["nodes"]
        feasible = {verdict["name"] for verdict in verdicts if not verdict["refusal"]}
        assert feasible == recorder.offered.get(name, set()), (each, verdicts)
        sizes.add(len(feasible))
    assert len(sizes) > 7


def wishful(dice, name):
    def wishes():
        count = dice.choice([1, 1, 2])
        return [
            {"weight": dice.randint(1, 100), "podAffinityTerm": term(dice)} for _ in range(count)
        ]

    zone = {"matchExpressions": [{"key": "zone", "operator": "In", "values": [dice.choice("abc")]}]}
    affinity = some(
        dice,
        0.35,
        podAffinity={PREFERRED: wishes()},
        podAntiAffinity={PREFERRED: wishes()},
        nodeAffinity={PREFERRED: [{"weight": dice.randint(1, 100), "preference": zone}]},
    )
    rules = [spread(dice, key) for key in dice.sample(KEYS, dice.choice([0, 0, 1, 1, 2]))]
    for rule in rules:
        rule.pop("minDomains", None)
        rule["whenUnsatisfiable"] = "ScheduleAnyway"
    gates = [{"name": "example.com/wait"}]
    return random_pod(
        dice, name, affinity=affinity, topologySpreadConstraints=rules, schedulingGates=gates
    )


@pytest.mark.parametrize("seed", range(2))
def test_muster_ranks_nodes_as_the_scheduler_scores_their_soft_rules(lab, seed):
    dice, lab.kubelet = random.Random(seed), False
    fill_cluster(lab, dice)
    lab.start_muster("--scheduler-name", "nobody", "--placement", "Pack")  # so that it only looks
    plugins = ("InterPodAffinity", "PodTopologySpread", "NodeAffinity")
    enabled = [{"name": name, "weight": 1} for name in plugins]
    profile = {"plugins": {"score": {"disabled": [{"name": "*"}], "enabled": enabled}}}
    lab.start_scheduler("--v=10", profiles=[profile])
    decided = 0
    for index in range(60):
        lab.create(each := wishful(dice, f"p{index}"))
        path = "{namespace}/{name}".format(**each["metadata"])
        assert wait_for(lambda path=path: lab.ask(f"/v1/pods/{path}")[0] == 200)
        ranked = [v["name"] for v in lab.view(f"/v1/pods/{path}")["nodes"] if not v["refusal"]]
        lab.patch(each, {"spec": {"schedulingGates": None}})
        if len(ranked) < 2:
            lab.delete(f"p{index}")
            continue
        assert wait_for(lambda path=path: lab.view(f"/v1/pods/{path}")["state"] == "Bound")
        line = rf'final score for pod" pod="{path}" node="(\S+)" score=(\d+)'
        scores = {name: int(score) for name, score in re.findall(line, lab.log("scheduler"))}
        in_order = [scores[name] for name in ranked]
        # Each plugin rounds its score down.
        assert all(max(in_order[i:]) < s + len(plugins) for i, s in enumerate(in_order)), (
            each,
            ranked,
            in_order,
        )
        decided += max(in_order) > min(in_order)
    assert decided > 30


def in_zones(*names):
    return [gpu_node(name, 1, labels={"zone": name[0]}) for name in names]


OWN_KIND = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "x"}}}


def test_a_gang_evicts_only_where_it_may_run(lab):
    lab.create(*in_zones("a0", "a1", "a2", "b0", "c0"))
    lab.create(gpu_pod("peer", labels={"app": "x"}, nodeName="a0", **HIGH))
    for host in ("a1", "a2", "b0", "c0"):
        lab.create(gpu_pod(f"on-{host}", nodeName=host, **(LOW if host[0] == "a" else MID)))
    lab.start()
    apart = {"podAntiAffinity": {REQUIRED: [OWN_KIND]}}
    lab.create(*gang("g", 2, labels={"app": "x"}, affinity=apart, **HIGH))
    lab.expect("g-", 2)
    lab.expect_evicted("on-b0", "on-c0")


@pytest.mark.parametrize(
    ("spec", "size", "zones"),
    [
        ({"affinity": {"podAffinity": {REQUIRED: [OWN_KIND]}}}, 4, "bbbb"),
        (
            {
                "topologySpreadConstraints": [
                    {**OWN_KIND, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
                ]
            },
            7,
            "aabbbcc",
        ),
    ],
)
def test_a_gang_starts_within_its_first_hold(lab, spec, size, zones):
    lab.create(*in_zones("a0", "a1", "b0", "b1", "b2", "b3", "c0", "c1"))
    lab.start("--group-timeout", "5m")
    lab.create(*gang("g", size, labels={"app": "x"}, **spec))
    assert "".join(sorted(host[0] for host in lab.expect("g-", size).values())) == zones
