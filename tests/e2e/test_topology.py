"""Topology domains and quota by model, behind a real kube-scheduler."""

import json
from collections import Counter

from harness.objects import GPU, HIGH, LOW, MID, QUEUE, annotated, gang, gpu_node, gpu_pod, queue
from harness.system import MUSTER, ROOT, run

MODEL = "nvidia.com/gpu.product"


def racks(**sizes):
    return [
        gpu_node(f"{rack}{i}", labels={"rack": rack})
        for rack, size in sizes.items()
        for i in range(size)
    ]


def racks_of(placed):
    return Counter(host[0] for host in placed.values())


def test_a_gang_takes_the_fullest_rack_and_its_replacement_stays_there(lab):
    lab.create(*racks(a=2, b=6, c=3))
    lab.start()
    members = annotated(gang("g", 3, gpus=8), required_topology="rack")
    lab.create(*members, *annotated(gang("huge", 7, gpus=8), required_topology="rack"))
    placed = lab.expect("g-", 3)
    assert racks_of(placed) == {"c": 3}
    lab.expect_reason("huge-0", "in one rack")
    lab.patch(gpu_node(placed["g-1"]), {"spec": {"unschedulable": True}})
    lab.delete("g-1")
    lab.create(members[1])
    lab.expect_event("g-1", "must join rack=c")
    lab.create(gpu_node("c9", labels={"rack": "c"}))
    assert lab.expect("g-", 3)["g-1"] == "c9"


def test_segments_hold_where_the_scheduler_offers_only_a_sample(lab):
    lab.create_many(racks(**dict.fromkeys("abcdefghijklmnopqrstuvwxyz", 10)))
    lab.start("--topology-levels", "rack")
    lab.create_many(annotated(gang("g", 24, gpus=8), required_topology="rack", segment_size="8"))
    placed = lab.expect("g-", 24)
    for first in (0, 8, 16):
        hosts = [placed[f"g-{first + i}"] for i in range(8)]
        assert len({host[0] for host in hosts}) == 1
        assert hosts == sorted(hosts)


def test_an_elastic_gang_grows_by_whole_segments(lab):
    lab.create(*racks(a=3, b=2, c=1))
    lab.start()
    members = gang("g", 8, gpus=8)
    lab.create(*annotated(members, min_member="2", required_topology="rack", segment_size="2"))
    assert racks_of(lab.expect("g-", 4)) == {"a": 2, "b": 2}
    lab.create(gpu_node("c9", labels={"rack": "c"}))
    assert racks_of(lab.expect("g-", 6)) == {"a": 2, "b": 2, "c": 2}


def test_eviction_clears_one_rack_and_the_cheapest(lab):
    lab.create(*racks(a=3, b=3, c=3), gpu_pod("on-c0", 8, nodeName="c0", **HIGH))
    lab.create(*(gpu_pod(f"on-{host}", 8, nodeName=host, **LOW) for host in ("a0", "a1", "b0")))
    lab.start()
    lab.create(*annotated(gang("g", 3, gpus=8, **MID), required_topology="rack"))
    assert racks_of(lab.expect("g-", 3)) == {"b": 3}
    lab.expect_evicted("on-b0")


def test_quota_by_model_steers_pods_that_would_take_any(lab):
    lab.create(gpu_node("h", 32, labels={MODEL: "H100"}), gpu_node("a", 4, labels={MODEL: "A10"}))
    lab.create(limited := queue("q", capability={f"{GPU}@H100": "2"}))
    lab.start()
    lab.create(*(gpu_pod(f"p{i}", labels={QUEUE: "q"}) for i in range(8)))
    assert Counter(lab.expect("p", 6, steady=1).values()) == {"h": 2, "a": 4}
    lab.patch(limited, {"spec": {"capability": {f"{GPU}@H100": "3"}}})
    lab.expect("p", 7, steady=1)


def test_simulate_respects_domains_and_models(tmp_path):
    nodes = racks(a=1, b=1)
    nodes[0]["metadata"]["labels"][MODEL] = "H100"
    items = [*nodes, queue("q", capability={f"{GPU}@H100": "0"})]
    (cluster := tmp_path / "cluster.json").write_text(json.dumps({"kind": "List", "items": items}))
    (jobs := tmp_path / "jobs.csv").write_text(
        f"name,submit,duration,pods,queue,required-topology,{GPU}\n"
        "wide,0,60,2,,rack,8\nfirst,0,60,1,q,,8\nsecond,0,60,1,q,,8\n"
    )
    run(MUSTER, "simulate", "--snapshot", cluster, "--jobs", jobs, "--runs", tmp_path / "runs.csv")
    assert (tmp_path / "runs.csv").read_text().splitlines()[1:] == [
        "first,0,60,finished,b0",
        "second,60,120,finished,b0",
        "wide,,,never-started,",
    ]


def test_the_docs_example_has_the_output_that_it_shows(sandbox):
    sandbox.start_muster("--snapshot", ROOT / "examples/racks.yaml")
    shown = (ROOT / "docs/topology.md").read_text()
    assert sandbox.view("/v1/groups?format=text").splitlines()[-1].split(": ", 1)[1] in shown
    reserved = sandbox.view("/v1/groups")["groups"][0]["seats"]
    assert "\n".join(f"{each['pod']} {each['node']}" for each in reserved) in shown
