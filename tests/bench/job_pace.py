"""Seconds that whole Jobs take, under the chart with its webhooks and policies, and the real Job
controller. Two of the workloads are also run under the stock scheduler.

Run it with `make bench`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections import defaultdict

from fresh_lab import fresh_lab
from harness.lab import Lab
from harness.objects import GPU, gpu_node, namespace, queue
from harness.site import Site, plain_job
from harness.system import wait_for

UNLIMITED = 5000


class Pace:
    def __init__(self, lab: Lab, stock: bool) -> None:
        self.lab, self.stock = lab, stock

    def open(self, nodes: int, cap: int | None = None, calls_a_second: int = UNLIMITED) -> None:
        lab = self.lab
        lab.kubelet = True
        if self.stock:
            lab.create_many([namespace("a"), *(gpu_node(f"n{i}") for i in range(nodes))])
            lab.start_scheduler()
            lab.start_controllers("job", "garbagecollector", calls_a_second=calls_a_second)
        else:
            limits = {"muster": {"apiQps": UNLIMITED}, "scheduler": {"qps": UNLIMITED}}
            Site(lab, nodes, calls_a_second=calls_a_second, **limits)
            for team in "ab" if cap else "":
                lab.patch(queue(team), {"spec": {"capability": {GPU: str(cap)}}})
        self.submit("warm", "a", 1)
        self.finish("warm")
        time.sleep(2)

    def live(self, job: str) -> list[str]:
        return self.lab.running(f"{job}-")

    def until_bound(self, job: str, pods: int, since: float) -> float:
        if not wait_for(lambda: len(self.live(job)) >= pods, 240):
            raise SystemExit(f"{job} did not start")
        return max(self.lab.bound_at[name] for name in self.live(job)) - since

    def submit(self, job: str, team: str, pods: int) -> float:
        began = time.monotonic()
        self.lab.create(plain_job(job, team, pods))
        return self.until_bound(job, pods, began)

    def finish(self, job: str) -> float:
        for name in self.live(job):
            self.lab.set_phase(name, "Succeeded")
        return time.monotonic()


def start(pace: Pace) -> float:
    """One Job of 8 pods on an idle cluster, until all are bound. The median of 15."""
    pace.open(100)
    times = []
    for i in range(15):
        times.append(pace.submit(f"j{i}", "a", 8))
        time.sleep(1.2)
    return statistics.median(times)


def handover(pace: Pace) -> float:
    """From one Job's end until the Job that waited for its node is bound. The median of 10."""
    pace.open(1, cap=8)

    pace.submit("j0", "a", 8)
    times = []
    for i in range(1, 11):
        pace.lab.create(plain_job(f"j{i}", "a", 8))
        time.sleep(2.5)
        times.append(pace.until_bound(f"j{i}", 8, pace.finish(f"j{i - 1}")))
    return statistics.median(times)


def burst(pace: Pace) -> float:
    """Until 120 Jobs of 8 pods are all bound, on 500 nodes."""
    pace.open(500)
    lab = pace.lab
    lab.kubelet = False
    target, began = len(lab.bound_at) + 960, time.monotonic()
    lab.create(*(plain_job(f"j{i}", "a", 8) for i in range(120)))
    if not wait_for(lambda: len(lab.bound_at) >= target, 180):
        raise SystemExit("the burst was not bound")
    return max(lab.bound_at.values()) - began


def churn(pace: Pace) -> float:
    """Until 200 one-second Jobs of 4 pods have all run, on 8 nodes. No scheduler beats 12.5."""
    pace.open(8, cap=64)

    lab, began, done = pace.lab, time.monotonic(), set[str]()
    lab.create(*(plain_job(f"j{i}", "a", 4) for i in range(200)))
    while len(done) < 200:
        if time.monotonic() > began + 300:
            raise SystemExit("the Jobs did not all run")
        bound = defaultdict(list)
        for name, at in lab.bound_at.copy().items():
            bound[name.split("-")[0]].append(at)
        for job, times in bound.items():
            if job not in done and len(times) == 4 and max(times) + 1 <= time.monotonic():
                for name in lab.placed(f"{job}-"):
                    lab.set_phase(name, "Succeeded")
                done.add(job)
        time.sleep(0.01)
    return time.monotonic() - began


def backlog(pace: Pace) -> float:
    """Until a Job that fits is bound, just after another team has submitted 150 that must wait.

    The Job controller keeps its default of 20 calls a second, as on a managed cluster.
    """
    pace.open(2, cap=8, calls_a_second=20)
    pace.lab.create(*(plain_job(f"j{i}", "a", 8) for i in range(150)))
    return pace.submit("other", "b", 8)


def reclaim(pace: Pace) -> float:
    """Until a team has its node back, plus until the borrower runs again once that is free."""
    pace.open(2)
    pace.submit("borrower", "a", 16)
    time.sleep(2)
    taken_back = pace.submit("owner", "b", 8)
    time.sleep(5)
    return taken_back + pace.until_bound("borrower", 16, pace.finish("owner"))


WORKLOADS = {each.__name__: each for each in (start, handover, burst, churn, backlog, reclaim)}
SECONDS = {"handover": 0.3, "churn": 18, "backlog": 10, "reclaim": 2.5}
TIMES_STOCK = {"start": 2, "burst": 1.5}


def measure(name: str, stock: bool) -> float:
    with fresh_lab() as lab:
        return WORKLOADS[name](Pace(lab, stock))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    for name in parser.parse_args().workloads:
        seconds = measure(name, stock=False)
        stock = measure(name, stock=True) if name in TIMES_STOCK else None
        target = TIMES_STOCK[name] * stock if stock else SECONDS[name]
        beside = f", stock {stock:.3f} s" if stock else ""
        missed = "  MISSED" if seconds > target else ""
        print(f"{name}: {seconds:.3f} s{beside}; target {target:.3f} s{missed}", flush=True)


if __name__ == "__main__":
    main()
