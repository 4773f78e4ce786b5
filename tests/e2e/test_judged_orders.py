"""The judge's worlds with orders for nodes, on a real control plane. The test is the autoscaler."""

import os
import time
from collections import defaultdict

import pytest
from draw import with_orders
from harness.objects import GATE, GROUP, QUEUE, annotated, open_crd, pod
from harness.system import eventually
from orders import order_findings
from snapshot import node_object, quantities, queue_object
from world import Node, Run

ORDERS = "/apis/autoscaling.x-k8s.io/v1/provisioningrequests"
WORLDS = int(os.environ.get("WORLDS", "12"))
BEFORE_GIVING_UP = 25  # Muster gives up an order that has no answer in 30 s


def pods_of(job):
    request = quantities(job.request)
    cpu, memory = request.pop("cpu"), request.pop("memory")
    labels = {GROUP: job.name} | ({QUEUE: job.queue} if job.queue else {})
    pods = [
        pod(f"{job.name}-{i}", cpu, memory, labels=labels, extra=request, schedulingGates=GATE)
        for i in range(job.pods)
    ]
    rack = {"required_topology": "rack"} if job.one_rack else {}
    return annotated(pods, min_member=str(job.pods), **rack)


class Trial:
    def __init__(self, lab, seed):
        self.lab, self.world = lab, with_orders(seed)
        for job in self.world.jobs:
            job.name = f"w{seed}{job.name}"
        self.jobs = {job.name: job for job in self.world.jobs}

    def begin(self):
        queues = [queue_object(queue, []) for queue in self.world.queues]
        self.lab.create(*map(node_object, self.world.nodes), *queues)
        eventually(lambda: len(self.lab.view("/v1/queues")["queues"]), len(queues))
        eventually(lambda: len(self.lab.view("/v1/nodes")["nodes"]), len(self.world.nodes))
        time.sleep(1 - time.time() % 1)  # a node of the same second would pass for an ordered one
        self.lab.create(*(each for job in self.world.jobs for each in pods_of(job)))

    def orders(self):
        def job_of(order):
            return self.jobs[order["metadata"]["ownerReferences"][0]["name"].split("-")[0]]

        return [(job_of(order), order) for order in self.lab.items(ORDERS)]

    def findings(self):
        ordered = defaultdict(int)
        for job, order in self.orders():
            ordered[job] += sum(pods["count"] for pods in order["spec"]["podSets"])
        placed = {job: tuple(self.lab.placed(f"{job.name}-").values()) for job in self.world.jobs}
        running = [Run(job, nodes) for job, nodes in placed.items() if nodes]
        found = list(order_findings(self.world, running, ordered))
        gated = [self.jobs[name.split("-")[0]] for name in self.lab.gated()]
        return found + [f"{j.name} is ungated" for j in ordered if gated.count(j) != j.pods]

    def rack_for(self, order):
        name = order["spec"]["podSets"][0]["podTemplateRef"]["name"]
        spec = self.lab.call("GET", f"/api/v1/namespaces/default/podtemplates/{name}")
        affinity = spec["template"]["spec"].get("affinity", {}).get("nodeAffinity", {})
        terms = affinity.get("requiredDuringSchedulingIgnoredDuringExecution", {})
        tests = (
            t
            for term in terms.get("nodeSelectorTerms", [])
            for t in term.get("matchExpressions", [])
        )
        racks = (t["values"][0] for t in tests if (t["key"], t["operator"]) == ("rack", "In"))
        return next(racks, "new")

    def grant(self, orders):
        """A node for each pod, where its template asks."""
        bought = [
            Node(f"for-{job.name}-{i}", 12, rack=self.rack_for(order))
            for job, order in orders
            for i in range(job.pods)
        ]
        granted = {"status": {"conditions": [{"type": "Provisioned", "status": "True"}]}}
        for _, order in orders:
            self.lab.patch(order, granted, "/status")
        self.world.nodes += bought
        self.lab.create(*map(node_object, bought))

    def end(self):
        self.lab.call("DELETE", "/api/v1/namespaces/default/pods", {"gracePeriodSeconds": 0})
        eventually(lambda: list(self.lab.pods), [])
        for path in ("/api/v1/nodes", "/apis/muster.scheduler/v1alpha1/queues"):
            self.lab.call("DELETE", path)
        eventually(lambda: self.lab.view("/v1/queues")["queues"], [])
        eventually(lambda: self.lab.view("/v1/nodes")["nodes"], [])


@pytest.mark.parametrize("half", [0, 1])
def test_nodes_are_ordered_for_just_the_gangs_that_have_quota_and_lack_room(bare_lab, capsys, half):
    lab, granted = bare_lab, 0
    lab.plane.install_crds()
    lab.create(crd := open_crd("autoscaling.x-k8s.io", "v1", "ProvisioningRequest", "Namespaced"))
    lab.await_served(crd)
    lab.start()
    for seed in range(half, WORLDS, 2):
        trial = Trial(lab, seed)
        capsys.readouterr()  # a failure shows only its own world
        print(f"seed {seed}:\n{trial.world}")
        trial.begin()
        eventually(trial.findings, [], BEFORE_GIVING_UP)
        orders = trial.orders()
        trial.grant(orders)
        for job, _ in orders:
            lab.expect(f"{job.name}-", job.pods)
        eventually(trial.findings, [], BEFORE_GIVING_UP)
        eventually(lambda: lab.items(ORDERS) + lab.items("/api/v1/podtemplates"), [])
        granted += len(orders)
        trial.end()
    assert granted > 0
