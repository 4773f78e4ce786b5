"""Ranking, the shortlist and exclusive nodes, behind a real kube-scheduler."""

from collections import Counter

import pytest
from harness.objects import APP, EXCLUSIVE, QUEUE, daemon, gang, gpu_node, gpu_pod, node, pod, queue


def test_equal_room_goes_to_fewer_jobs(lab):
    for i in range(8):
        lab.create(
            node(f"busy{i}"), node(f"calm{i}"), pod(f"one{i}", "4", "4Gi", nodeName=f"calm{i}")
        )
        lab.create(*(pod(f"many{i}-{j}", "1", "1Gi", nodeName=f"busy{i}") for j in range(4)))
    lab.create(*(pod(f"new{i}", "1", "1Gi") for i in range(8)))
    lab.start()
    assert sorted(lab.expect("new", 8).values()) == [f"calm{i}" for i in range(8)]


def test_room_outranks_job_count(lab):
    lab.create(node("big", cpu="60"), node("small", cpu="20"))
    lab.create(*(pod(f"old{i}", "6", nodeName="big") for i in range(5)))
    lab.start()
    lab.create(pod("new", "5"))
    assert lab.expect("new", 1) == {"new": "big"}


def test_a_burst_spreads_evenly(lab):
    lab.create(*(node(f"n{i}") for i in range(20)))
    lab.create_many(pod(f"p{i}", cpu=None) for i in range(200))
    lab.start()
    assert set(Counter(lab.expect("p", 200).values()).values()) == {10}


def test_a_burst_keeps_to_what_kube_scheduler_scores(lab):
    """Muster does not know which nodes have an image, and ranks the largest node first."""
    warm = node("warm")
    warm["status"]["images"] = [{"names": ["pause:latest"], "sizeBytes": 10**10}]
    lab.create(warm, node("large", cpu="640"), *(node(f"n{i}") for i in range(2)))
    lab.create_many(pod(f"p{i}", cpu="10m") for i in range(100))
    lab.start()
    assert set(lab.expect("p", 100).values()) == {"warm"}


def test_pack_fills_one_node_before_the_next(lab):
    lab.create(*(node(f"n{i}", cpu="4") for i in range(4)), *(pod(f"p{i}") for i in range(8)))
    lab.start("--placement", "Pack")
    assert sorted(Counter(lab.expect("p", 8).values()).values()) == [4, 4]


def test_auto_leaves_whole_nodes_for_a_gang(lab):
    lab.create(*(gpu_node(f"n{i}") for i in range(4)))
    lab.start("--placement", "Auto")
    lab.create_many(gpu_pod(f"small{i}") for i in range(8))
    assert len(set(lab.expect("small", 8).values())) == 1
    lab.create(*gang("big", 3, gpus=8))
    lab.expect("big", 3)


def test_auto_keeps_a_scarce_model_for_the_pods_that_name_it(lab):
    h100 = {"model": "H100"}
    lab.create(gpu_node("scarce", labels=h100), gpu_node("usual0"), gpu_node("usual1"))
    lab.create(gpu_pod("picky", nodeName="scarce", nodeSelector=h100))
    lab.start("--placement", "Auto")
    lab.create(*(gpu_pod(f"any{i}") for i in range(6)))
    assert "scarce" not in lab.expect("any", 6).values()


def test_auto_keeps_other_pods_off_the_cpus_that_idle_gpus_need(lab):
    lab.create(gpu_node("gpus"), node("cpus", cpu="32"), gpu_pod("seen", cpu="8", nodeName="gpus"))
    lab.start("--placement", "Auto")
    lab.create(pod("etl", "30"))
    assert lab.expect("etl", 1) == {"etl": "cpus"}


def test_a_queue_may_choose_auto(lab):
    lab.create(gpu_node("empty"), gpu_node("used"), gpu_pod("resident", 2, nodeName="used"))
    lab.create(queue("q", placement="Auto"))
    lab.start("--placement", "Spread")
    lab.create(gpu_pod("queued", labels={QUEUE: "q"}))
    assert lab.expect("queued", 1) == {"queued": "used"}
    lab.create(gpu_pod("plain"))
    assert lab.expect("plain", 1) == {"plain": "empty"}


@pytest.mark.parametrize("placement", ["Auto", "Pack", "Spread"])
def test_a_gang_keeps_its_soft_rules_where_the_scheduler_offers_a_sample(lab, placement):
    def preferred(**wish):
        return {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, **wish}]}

    own_kind = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": {"a": "g"}},
    }
    shunning = {"podAntiAffinity": preferred(podAffinityTerm=own_kind)}
    fast = {"matchExpressions": [{"key": "fast", "operator": "Exists"}]}
    lab.create_many(gpu_node(f"n{i}", 16) for i in range(240))
    lab.create(*(gpu_node(f"fast{i}", labels={"fast": ""}) for i in range(9)))
    lab.create(gpu_pod("hermit", nodeName="fast0", affinity=shunning))
    lab.start("--placement", placement)
    affinity = {**shunning, "nodeAffinity": preferred(preference=fast)}
    lab.create(*gang("g", 8, labels={"a": "g"}, affinity=affinity))
    assert sorted(lab.expect("g-", 8).values()) == [f"fast{i}" for i in range(1, 9)]


def test_a_stated_preference_survives_the_shortlist(lab):
    lab.create(*(node(f"n{i}") for i in range(40)), node("ssd", cpu="2", labels={"disk": "ssd"}))
    lab.start()
    term = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
    preferred = [{"weight": 100, "preference": term}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}
    lab.create(pod("p", affinity=affinity))
    assert lab.expect("p", 1) == {"p": "ssd"}


def test_exclusivity_holds_in_a_burst(lab):
    lab.create(*(node(f"n{i}", cpu="64") for i in range(6)))
    for i in range(6):  # a scheduler that starts later takes them in name order
        lab.create(*(pod(f"p-{i}-{app}", labels={APP: app, EXCLUSIVE: "app"}) for app in "ab"))
        lab.create(pod(f"p-{i}-shared"))
    lab.start()
    placed = lab.expect("p-", 18)
    for host in set(placed.values()):
        apps = {name.split("-")[2] for name, where in placed.items() if where == host}
        assert len(apps) == 1, f"{host} mixes {apps}"
    lab.create(*(daemon(f"agent{i}", f"n{i}") for i in range(6)))
    lab.expect("agent", 6)


def test_an_exclusive_type_never_takes_a_shared_node_with_room(lab):
    lab.create(node("shared"), node("huge", cpu="64"), pod("resident", "500m", nodeName="shared"))
    lab.start("--exclusive-types", "container")
    lab.create(pod("c", "7", labels={"muster.scheduler/type": "container"}))
    lab.expect_reason("c", "exclusive")
    lab.expect("c", 0, steady=1)
    lab.create(node("fitting"))
    assert lab.expect("c", 1) == {"c": "fitting"}


def test_a_node_names_its_exclusive_holder(sandbox):
    sandbox.serve(
        *(node(name) for name in "abc"),
        pod("of-app", labels={APP: "search", EXCLUSIVE: "app"}, nodeName="a"),
        pod("alone", labels={APP: "search", EXCLUSIVE: "node"}, nodeName="b"),
    )
    nodes = sandbox.view("/v1/nodes")["nodes"]
    holders = [(n["exclusiveKind"], n["exclusiveTo"]) for n in nodes]
    assert holders == [("App", "default/search"), ("Pod", "default/alone"), (None, None)]


def test_a_dedicated_node_takes_only_its_owner(lab):
    dedicated = {
        "muster.scheduler/dedicated-namespace": "default",
        "muster.scheduler/dedicated-app": "search",
    }
    lab.create(node("n", labels=dedicated))
    lab.start()
    lab.create(pod("stranger"), pod("owner", labels={APP: "search"}))
    lab.expect("owner", 1)
    lab.expect_reason("stranger", "dedicated")
    lab.expect("stranger", 0, steady=1)


def test_bad_requests_get_clear_answers(lab):
    lab.create(node("n"))
    lab.start_muster()
    good = {"Pod": pod("p"), "NodeNames": ["n"]}
    assert lab.ask("/filter", good, certificate=False)[0] == 401
    assert lab.ask("/bind", {"PodName": "p", "Node": "n"}, certificate=False)[0] == 401
    for body in (b"", b"{", b"[]", b'{"Pod":7}', b"[" * 100_000):
        status, reply = lab.ask("/filter", body)
        assert (status, bool(reply["Error"])) == (400, True), body[:20]
    assert "cpu" in lab.ask("/filter", {**good, "Pod": pod("p", "lots")})[1]["Error"]
    assert lab.ask("/filter", good)[1]["NodeNames"] == ["n"]
    assert lab.ask("/filter", {"pod": pod("p"), "nodenames": ["n"]})[1]["NodeNames"] == ["n"]
    whole = lab.ask("/filter", {"Pod": pod("p"), "Nodes": {"items": [node("n")]}})[1]
    assert [n["metadata"]["name"] for n in whole["Nodes"]["items"]] == ["n"]


def test_a_scheduler_that_sends_whole_nodes_is_served(lab):
    lab.create(node("small", cpu="4"), node("big", cpu="16"), pod("p"))
    lab.start_muster()
    registration = lab.registration()
    for extender in registration["extenders"]:
        extender["nodeCacheCapable"] = False
    lab.start_scheduler(**registration)
    assert lab.expect("p", 1) == {"p": "big"}


def test_the_cache_outlives_the_api_server(lab):
    lab.create(node("n"), pod("first", labels={EXCLUSIVE: "app"}, nodeName="n"))
    lab.start()
    lab.create(pod("second"))
    lab.expect_reason("second", "exclusive")
    lab.plane.kill("apiserver")
    lab.plane.start_apiserver()
    lab.delete("first")
    lab.expect("second", 1, within=120)  # both clients may be backing off
