"""How long the jobs of Microsoft's ITP traces wait in `muster simulate`, beside plain best fit.

Nodes have 8 GPUs, and a larger job is a gang of 8-GPU pods. The baseline is a model: in order of
age it starts whatever fits, on the fullest nodes. Muster's schedule is checked before it is scored.

Run it with `make bench-traces`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import heapq
import json
import tempfile
import time
from collections import Counter, deque
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from harness.objects import GPU, gpu_node
from harness.system import MUSTER, run
from traces import Row, rows_of

NODE_GPUS = 8
# Few enough nodes that jobs have to wait.
CLUSTERS = ["cluster02:16", "cluster03:24", "cluster06:16"]
# A declared limit is the first of these hours that is at least 1.2 times the job's run.
LIMITS = [3600 * hours for hours in (1, 2, 4, 8, 12, 24, 48, 72, 168, 336, 720, 2000)]
CASES = ["undeclared", "declared", "bounded"]
FIGURES = ["mean", "gangs' mean", "longest"]


class Job(NamedTuple):
    submit: int
    duration: int
    pods: int
    gpus: int  # of each pod


def job_of(row: Row) -> Job:
    gpus, duration = int(row["num_gpu"]), max(1, int(row["duration"]))
    return Job(int(row["submission_time"]), duration, -(-gpus // NODE_GPUS), min(gpus, NODE_GPUS))


def best_fit_starts(jobs: list[Job], nodes: int) -> list[float]:
    free, starts = [NODE_GPUS] * nodes, [0.0] * len(jobs)
    coming, waiting = deque(range(len(jobs))), []
    ends: list[tuple[int, int, list[int]]] = []

    def try_start(index: int, now: int, blocked: set[tuple[int, int]]) -> bool:
        job = jobs[index]
        if (job.pods, job.gpus) in blocked:
            return False
        fitting = (host for host in range(nodes) if free[host] >= job.gpus)
        hosts = sorted(fitting, key=free.__getitem__)[: job.pods]
        if len(hosts) < job.pods:
            blocked.add((job.pods, job.gpus))
            return False
        for host in hosts:
            free[host] -= job.gpus
        starts[index] = now
        heapq.heappush(ends, (now + job.duration, job.gpus, hosts))
        return True

    while coming or ends:
        now = min(([jobs[coming[0]].submit] if coming else []) + [end[0] for end in ends[:1]])
        while ends and ends[0][0] <= now:
            _, gpus, hosts = heapq.heappop(ends)
            for host in hosts:
                free[host] += gpus
        while coming and jobs[coming[0]].submit <= now:
            waiting.append(coming.popleft())
        blocked: set[tuple[int, int]] = set()
        waiting = [index for index in waiting if not try_start(index, now, blocked)]
    return starts


def limit_of(job: Job, case: str) -> str:
    enough = next((limit for limit in LIMITS if limit >= 1.2 * job.duration), LIMITS[-1])
    return str(enough) if case == "declared" else ""


def simulate(jobs: list[Job], nodes: int, case: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        cluster, table, runs = (Path(name) / f for f in ("cluster.json", "jobs.csv", "runs.csv"))
        items = [gpu_node(f"n{i:04}", NODE_GPUS) for i in range(nodes)]
        cluster.write_text(json.dumps({"kind": "List", "items": items}))
        lines = (
            ",".join(map(str, (f"j{i}", *job, limit_of(job, case)))) for i, job in enumerate(jobs)
        )
        table.write_text("\n".join([f"name,submit,duration,pods,{GPU},time-limit", *lines]))
        files = ("--snapshot", cluster, "--jobs", table, "--runs", runs)
        flags = ("--placement", "Auto", "--max-wait", "24h" if case == "bounded" else "off")
        run(MUSTER, "simulate", *files, *flags, timeout=3600)
        return rows_of(runs)


def checked_starts(jobs: list[Job], runs: list[Row]) -> list[float]:
    """Each job ran once, whole and for its duration, and no node gave out more than it has."""
    assert sorted(int(each["name"][1:]) for each in runs) == list(range(len(jobs)))
    starts, changes = [0.0] * len(jobs), []
    for each in runs:
        index, hosts = int(each["name"][1:]), each["nodes"].split()
        job, start, end = jobs[index], float(each["start"]), float(each["end"])
        assert start >= job.submit, (each, job)
        assert abs(end - start - job.duration) < 0.01, (each, job)
        assert len(hosts) == job.pods, (each, job)
        starts[index] = start
        changes += [(start, job.gpus, host) for host in hosts]
        changes += [(end, -job.gpus, host) for host in hosts]
    used: Counter[str] = Counter()
    for when, gpus, host in sorted(changes):
        used[host] += gpus
        assert used[host] <= NODE_GPUS, f"{host} is over-committed at {when}"
    return starts


def hours_waited(jobs: list[Job], starts: list[float]) -> list[float]:
    waits = [(job, (start - job.submit) / 3600) for job, start in zip(jobs, starts, strict=True)]
    of_all = [wait for _, wait in waits]
    return [fmean(of_all), fmean(wait for job, wait in waits if job.pods > 1), max(of_all)]


def compare(trace: Path, nodes: int, case: str) -> list[float]:
    jobs = sorted(map(job_of, rows_of(trace)))
    began = time.monotonic()
    runs = simulate(jobs, nodes, case)
    print(f"{trace.stem}: {len(jobs)} jobs on {nodes} nodes, in {time.monotonic() - began:.1f} s")
    ours = hours_waited(jobs, checked_starts(jobs, runs))
    plain = hours_waited(jobs, best_fit_starts(jobs, nodes))
    for figure, muster, baseline in zip(FIGURES, ours, plain, strict=True):
        print(f"  {figure} wait {muster:.1f} h, best fit {baseline:.1f} h", flush=True)
    return [muster / baseline for muster, baseline in zip(ours, plain, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds the itp_NAME.csv files")
    parser.add_argument("--clusters", nargs="+", default=CLUSTERS, metavar="NAME:NODES")
    options = parser.parse_args()
    clusters = [each.split(":") for each in options.clusters]
    for case in CASES:
        ratios = [compare(options.folder / f"itp_{name}.csv", int(n), case) for name, n in clusters]
        for figure, column in zip(FIGURES, zip(*ratios, strict=True), strict=True):
            print(f"{case}, {figure} wait: {geometric_mean(column):.2f} of best fit's")


if __name__ == "__main__":
    main()
