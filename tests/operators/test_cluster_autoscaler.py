"""Beside the real Cluster Autoscaler, whose kwok provider makes Node objects and calls no cloud."""

import json

from conftest import FOLDER
from harness.objects import GPU, gpu_node, queue
from harness.site import plain_job, trainer
from harness.system import eventually, free_port, wait_for

SLOW = 60


def with_pools(site_with, **most):
    """The pools start empty, and each is a rack."""
    site = site_with(None, nodes=0)
    lab = site.lab
    pools = [gpu_node(name, labels={"rack": name}) for name in most]
    for pool, size in zip(pools, most.values(), strict=True):
        pool["metadata"]["annotations"] = {"cluster-autoscaler.kwok.nodegroup/max-count": str(size)}
    settings = {
        "config": {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "nodegroups": {"fromNodeLabelKey": "rack"},
            "nodes": {"skipTaint": True},
            "configmap": {"name": "kwok-provider-templates"},
        },
        "templates": {"apiVersion": "v1", "kind": "List", "items": pools},
    }
    for key, value in settings.items():
        literal = f"--from-literal={key}={json.dumps(value)}"
        lab.kubectl("-n", "default", "create", "configmap", f"kwok-provider-{key}", literal)
    lab.spawn(
        "autoscaler",
        FOLDER / "cluster-autoscaler",
        "--cloud-provider=kwok",
        f"--kubeconfig={lab.kubeconfig}",
        f"--address=127.0.0.1:{free_port()}",
        "--namespace=default",
        "--leader-elect=false",
        "--enable-provisioning-requests",
        "--scan-interval=1s",
        "--scale-down-unneeded-time=5s",
        "--scale-down-delay-after-add=5s",
        "--unremovable-node-recheck-timeout=1s",
        env={
            "POD_NAMESPACE": "default",
            "KWOK_PROVIDER_MODE": "local",
            "KUBECONFIG": str(lab.kubeconfig),
        },
    )
    return site


def racks(lab):
    return sorted(node["metadata"]["labels"]["rack"] for node in lab.items("/api/v1/nodes"))


def starts(site, made, pods):
    site.lab.create(made)
    eventually(lambda: len(site.lab.running(made["metadata"]["name"])), pods, SLOW)


def test_a_job_gets_all_its_nodes_or_none_and_only_within_quota(site_with):
    site = with_pools(site_with, a=3)
    lab = site.lab
    lab.create(plain_job("too-large", "b", 32))
    eventually(lambda: "cannot add" in site.replica.ask("/v1/jobs?format=text")[1], True, SLOW)
    assert racks(lab) == []

    lab.patch(queue("a"), {"spec": {"capability": {GPU: "16"}}})
    starts(site, plain_job("first", "a", 16), 16)
    lab.create(plain_job("second", "a", 8))
    assert not wait_for(lambda: racks(lab) != ["a", "a"], 8)
    assert lab.items("/api/v1/podtemplates") == []


def test_one_rack_and_an_empty_node_are_bought_though_there_seems_to_be_room(site_with):
    site = with_pools(site_with, a=1, b=3)
    starts(site, trainer("a", nodeSelector={"rack": "a"}), 1)
    starts(site, plain_job("racked", "a", 12, {"required-topology": "rack"}), 12)
    assert racks(site.lab) == ["a", "b", "b"]
    site.lab.patch(queue("a"), {"spec": {"allowExclusive": True}})
    alone = trainer("a", labels={"muster.scheduler/exclusive": "app"})
    alone["metadata"]["name"] = "alone"
    starts(site, alone, 1)
    assert racks(site.lab) == ["a", "b", "b", "b"]


def test_a_scale_down_takes_the_node_of_a_sweep_and_not_of_a_gang(site_with):
    site = with_pools(site_with, a=3)
    lab = site.lab
    for number, gang in enumerate(("true", "true", "false")):
        starts(site, plain_job(f"small{number}", "a", 2, {"gang": gang}, backoffLimit=9), 2)
        starts(site, plain_job(f"fill{number}", "a", 6), 6)
    gangs = lab.running("small0") + lab.running("small1")
    lab.kubectl("-n", "a", "delete", "job", "fill0", "fill1", "fill2")
    eventually(lambda: len(racks(lab)), 2, SLOW)
    assert not wait_for(lambda: len(racks(lab)) < 2, 15)
    assert lab.running("small0") + lab.running("small1") == gangs
