"""Pods bound per second with Muster, over the stock scheduler's, on one real control plane.

The clock runs from the first pod's creation to the last binding. The workloads are:
  plain    1,000 lone pods
  groups   125 groups of 8, in a queue
  backlog  plain, while 3,000 gated pods wait for quota

Run it with `make bench`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import os
import statistics
import time
from collections import Counter
from pathlib import Path

from fresh_lab import fresh_lab
from harness.lab import Lab
from harness.objects import GATE, GPU, QUEUE, gang, gpu_node, gpu_pod, queue
from harness.system import wait_for

PODS = 1000
GROUP_SIZE = 8
BACKLOG = 3000
WORKLOADS = ["plain", "groups", "backlog"]


def processor_seconds(lab: Lab) -> Counter[str]:
    """What each process has used so far."""
    pids = {name: child.pid for name, child in (lab.plane.processes | lab.processes).items()}
    used: Counter[str] = Counter()
    for name, pid in (pids | {"load generator": os.getpid()}).items():
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        used[name] = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return used


def rate(lab: Lab, workload: str, tag: str, used: Counter[str]) -> float:
    """Pods bound per second. Adds each process's processor time to `used`."""
    pods = [gpu_pod(f"{tag}-{i}") for i in range(PODS)]
    if workload == "groups":
        names = (f"{tag}-{i}" for i in range(PODS // GROUP_SIZE))
        pods = [p for name in names for p in gang(name, GROUP_SIZE, labels={QUEUE: "open"})]
    before = processor_seconds(lab)
    target, start = len(lab.bound_at) + PODS, time.monotonic()
    lab.create_many(pods)
    if not wait_for(lambda: len(lab.bound_at) >= target, 120):
        raise SystemExit(f"{tag}: {target - len(lab.bound_at)} pods were not bound")
    used.update(processor_seconds(lab) - before)
    return PODS / (max(lab.bound_at.values()) - start)


def compare(workload: str, nodes: int, rounds: int, placement: str) -> float:
    """The median ratio of rounds that alternate between the two."""
    ratios = []
    used: dict[str, Counter[str]] = {"stock": Counter(), "muster": Counter()}
    with fresh_lab() as lab:
        lab.create(queue("open"), queue("full", capability={GPU: "1"}))
        lab.create(gpu_pod("filler", labels={QUEUE: "full"}, nodeName="n0"))
        lab.create_many(gpu_node(f"n{i}", 16) for i in range(nodes))
        if workload == "backlog":
            waiting = {"labels": {QUEUE: "full"}, "schedulingGates": GATE}
            lab.create_many(gpu_pod(f"wait{i}", **waiting) for i in range(BACKLOG))
        lab.seen("filler")
        for turn in range(rounds):
            lab.start_scheduler()
            stock = rate(lab, workload, f"stock{turn}", used["stock"])
            lab.kill("scheduler")
            lab.start("--api-qps", "5000", "--placement", placement)
            muster = rate(lab, workload, f"muster{turn}", used["muster"])
            lab.kill("scheduler")
            lab.verify()
            ratios.append(muster / stock)
            print(f"  stock {stock:.0f} pods/s, muster {muster:.0f} pods/s", flush=True)
    for who, seconds in used.items():
        each = (f"{name} {1000 * total / PODS / rounds:.2f}" for name, total in seconds.items())
        print(f"  processor ms for a pod, {who}: {', '.join(each)}")
    return statistics.median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--nodes", nargs="+", type=int, default=[1000, 5000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--placement", default="Spread")
    options = parser.parse_args()
    for nodes in options.nodes:
        for workload in options.workloads:
            ratio = compare(workload, nodes, options.rounds, options.placement)
            print(f"{workload} at {nodes} nodes: {ratio:.2f} of stock", flush=True)


if __name__ == "__main__":
    main()
