"""LeaderWorkerSets, made into StatefulSets and pods by the real operator."""

import pytest
from harness.objects import gpu_node, template
from harness.site import plain_job, trainer
from harness.system import eventually


def leader_worker_set(replicas, size, annotations=None, **spec):
    """Each of its pods fills a node."""
    group = {"size": size, "workerTemplate": template(trainer("a", 8))}
    return {
        "apiVersion": "leaderworkerset.x-k8s.io/v1",
        "kind": "LeaderWorkerSet",
        "metadata": {"name": "serve", "namespace": "a", "annotations": annotations or {}},
        "spec": {"replicas": replicas, "leaderWorkerTemplate": group, **spec},
    }


def groups(site):
    """The nodes of each group that runs."""
    found = {}
    for name in site.lab.running("serve-"):
        found.setdefault(name.split("-")[1], []).append(site.lab.placed().get(name))
    return sorted(sorted(map(str, nodes)) for nodes in found.values())


@pytest.mark.parametrize("startup", ["LeaderCreated", "LeaderReady"])
def test_each_group_starts_whole_or_not_at_all(site_with, startup):
    site = site_with("lws")
    site.submit(leader_worker_set(2, 3, startupPolicy=startup), 3)
    site.runs("serve", 3, steady=2)
    assert len(groups(site)) == 1
    site.lab.create(gpu_node("n4"), gpu_node("n5"))
    site.runs("serve", 6)


def test_each_group_gets_a_rack_under_exclusive_topology(site_with):
    site = site_with("lws")
    site.submit(
        leader_worker_set(2, 2, {"leaderworkerset.sigs.k8s.io/exclusive-topology": "rack"}), 4
    )
    assert groups(site) == [["n0", "n1"], ["n2", "n3"]]


def test_a_rolling_update_ends_on_a_full_cluster(site_with):
    site = site_with("lws")
    made = site.submit(leader_worker_set(2, 2), 4)
    workers = {"metadata": {"labels": {"version": "2"}}}
    site.lab.patch(made, {"spec": {"leaderWorkerTemplate": {"workerTemplate": workers}}})

    def updated():
        pods = (site.lab.pods.get(name, {}) for name in site.lab.running("serve-"))
        return sum("version" in pod.get("metadata", {}).get("labels", {}) for pod in pods)

    eventually(updated, 4)


def test_a_reclaim_takes_one_group_which_then_comes_back(site_with):
    site = site_with("lws")
    site.submit(leader_worker_set(2, 2), 4)
    site.submit(plain_job("owner", "b", 8), 8)
    site.runs("serve", 2, steady=2)
    assert len(groups(site)) == 1
    site.finish("owner")
    site.runs("serve", 4)


def test_a_group_that_loses_a_node_starts_again_elsewhere(site_with):
    site = site_with("lws", muster={"brokenGangTimeout": "2s"})
    site.submit(leader_worker_set(1, 2), 2)
    dead = site.lab.placed()["serve-0-1"]
    site.lose(dead)
    site.runs("serve", 0)
    site.lab.delete(
        "serve-0-1"
    )  # a StatefulSet waits for this, which comes with the Node's deletion
    eventually(
        lambda: [len(set(nodes) - {dead, "None"}) for nodes in groups(site)], [2], seconds=100
    )
