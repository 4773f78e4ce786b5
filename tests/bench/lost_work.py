"""What evictions destroy when teams of Microsoft's ITP traces lend each other GPUs.

Each trace is a team that deserves some nodes of one cluster. An evicted job starts again from its
beginning. The baseline is a model of best fit, whose reclaim takes the newest borrowers until the
job fits, and then spares those that it does not need.

Run it with `make bench-traces`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import json
import math
import tempfile
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from harness.objects import GPU, gpu_node, queue
from harness.system import MUSTER, run
from traces import rows_of
from waiting import NODE_GPUS, Job, job_of

MIXES = ["02:16,03:24,06:16", "02:20,03:28,06:20", "02:16,06:16", "03:24,06:18", "02:18,03:24"]


class Run(NamedTuple):
    job: int
    start: float
    end: float
    evicted: bool


class Baseline:
    def __init__(self, jobs: list[Job], teams: list[int], shares: list[int]) -> None:
        self.jobs, self.teams, self.shares = jobs, teams, shares
        self.free = [NODE_GPUS] * (sum(shares) // NODE_GPUS)
        self.used = [0] * len(shares)
        self.running: dict[int, tuple[float, list[int]]] = {}  # by job: its start and its nodes
        self.line: set[int] = set()
        self.runs: list[Run] = []

    def size(self, job: int) -> int:
        return self.jobs[job].pods * self.jobs[job].gpus

    def nodes_for(self, job: int, victims: list[int]) -> list[int]:
        free, (_, _, pods, gpus) = self.free.copy(), self.jobs[job]
        for victim in victims:
            for node in self.running[victim][1]:
                free[node] += self.jobs[victim].gpus
        tightest = sorted((room, node) for node, room in enumerate(free) if room >= gpus)
        return [node for _, node in tightest[:pods]] if len(tightest) >= pods else []

    def all_borrowed(self, victims: list[int]) -> bool:
        """Whether each team is still above its share until its largest victim goes."""
        for team in {self.teams[victim] for victim in victims}:
            sizes = [self.size(victim) for victim in victims if self.teams[victim] == team]
            if self.used[team] - sum(sizes) + max(sizes) <= self.shares[team]:
                return False
        return True

    def victims_for(self, job: int) -> list[int]:
        victims: list[int] = []
        for other in sorted(self.running, key=lambda each: -self.running[each][0]):
            if self.all_borrowed([*victims, other]):
                victims.append(other)
                if self.nodes_for(job, victims):
                    break
        else:
            return []
        for victim in victims[::-1]:
            rest = [other for other in victims if other != victim]
            victims = rest if self.nodes_for(job, rest) else victims
        return victims

    def count(self, job: int, sign: int) -> None:
        self.used[self.teams[job]] += sign * self.size(job)
        for node in self.running[job][1]:
            self.free[node] -= sign * self.jobs[job].gpus

    def stop(self, job: int, now: float, evicted: bool) -> None:
        self.count(job, -1)
        self.runs.append(Run(job, self.running.pop(job)[0], now, evicted))

    def start(self, job: int, now: float) -> bool:
        team = self.teams[job]
        if not self.nodes_for(job, []) and self.used[team] + self.size(job) <= self.shares[team]:
            for victim in self.victims_for(job):
                self.stop(victim, now, evicted=True)
                self.line.add(victim)
        if nodes := self.nodes_for(job, []):
            self.running[job] = (now, nodes)
            self.count(job, 1)
            self.line.remove(job)
        return bool(nodes)

    def replay(self) -> list[Run]:
        arrived = 0
        while arrived < len(self.jobs) or self.running:
            ends = {
                job: began + self.jobs[job].duration for job, (began, _) in self.running.items()
            }
            submit = self.jobs[arrived].submit if arrived < len(self.jobs) else math.inf
            now = min([submit, *ends.values()])
            for job in [job for job, end in ends.items() if end <= now]:
                self.stop(job, now, evicted=False)
            while arrived < len(self.jobs) and self.jobs[arrived].submit <= now:
                self.line.add(arrived)
                arrived += 1
            use = [used / share for used, share in zip(self.used, self.shares, strict=True)]
            refused = set()
            for job in sorted(self.line, key=lambda each: (use[self.teams[each]], each)):
                kind = (self.teams[job], self.jobs[job].pods, self.jobs[job].gpus)
                if kind not in refused and not self.start(job, now):
                    refused.add(kind)
        return self.runs


def musters_runs(jobs: list[Job], teams: list[int], shares: list[int]) -> list[Run]:
    items = [gpu_node(f"n{i}") for i in range(sum(shares) // NODE_GPUS)]
    items += [queue(f"t{team}", deserved={GPU: str(gpus)}) for team, gpus in enumerate(shares)]
    rows = [f"name,namespace,queue,submit,duration,pods,{GPU}"]
    rows += [
        f"{i},t{teams[i]},t{teams[i]}," + ",".join(map(str, job)) for i, job in enumerate(jobs)
    ]
    with tempfile.TemporaryDirectory() as folder:
        cluster, listed, runs = (Path(folder, name) for name in ("cluster", "jobs", "runs"))
        cluster.write_text(json.dumps({"kind": "List", "items": items}))
        listed.write_text("\n".join(rows))
        run(MUSTER, "simulate", "--snapshot", cluster, "--jobs", listed, "--runs", runs)
        return [
            Run(
                int(row["name"]),
                float(row["start"]),
                float(row["end"]),
                row["outcome"] != "finished",
            )
            for row in rows_of(runs)
        ]


def figures_of(jobs: list[Job], runs: list[Run]) -> tuple[float, float]:
    """The GPU-hours lost, and the mean hours from a submit to its end, less the job's own run."""
    lost = sum((r.end - r.start) * jobs[r.job].pods * jobs[r.job].gpus for r in runs if r.evicted)
    delays = [r.start - jobs[r.job].submit for r in runs if not r.evicted]
    if len(delays) != len(jobs):
        raise SystemExit(f"{len(jobs) - len(delays)} jobs never finished")
    return lost / 3600, fmean(delays) / 3600


def compare(folder: Path, mix: str) -> tuple[float, float]:
    parts = [part.split(":") for part in mix.split(",")]
    traces = [rows_of(folder / f"itp_cluster{name}.csv") for name, _ in parts]
    ordered = sorted((job_of(row), team) for team, rows in enumerate(traces) for row in rows)
    jobs, teams = [job for job, _ in ordered], [team for _, team in ordered]
    shares = [NODE_GPUS * int(nodes) for _, nodes in parts]
    lost, delay = figures_of(jobs, musters_runs(jobs, teams, shares))
    their_lost, their_delay = figures_of(jobs, Baseline(jobs, teams, shares).replay())
    print(f"{mix}: {lost:.0f} GPU-hours lost and {delay:.2f} h of delay; ", end="")
    print(f"the baseline has {their_lost:.0f} and {their_delay:.2f}", flush=True)
    return lost / their_lost, delay / their_delay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("mixes", nargs="*", default=MIXES, metavar="TRACE:NODES,...")
    options = parser.parse_args()
    ratios = [compare(options.folder, mix) for mix in options.mixes]
    lost, delay = map(geometric_mean, zip(*ratios, strict=True))
    print(f"over the baseline: {lost:.2f} of its lost work, {delay:.2f} of its delay")


if __name__ == "__main__":
    main()
