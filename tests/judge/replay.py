"""What `muster simulate` makes of a world."""

import csv
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from snapshot import objects_of, quantities
from world import GPU, MODEL, NIC, Run

BY_CLASS = "deviceclass.resource.kubernetes.io/gpu.nvidia.com"


@dataclass
class Outcome:
    runs: list  # those that started
    snapshot_pods_evicted: int


def _row(job):
    request = dict.fromkeys((GPU, BY_CLASS, NIC, "cpu", "memory"), 0) | job.request
    if job.by_class:
        request |= {GPU: 0, BY_CLASS: request[GPU]}
    return {
        "name": job.name,
        "submit": job.submit,
        "duration": job.duration,
        "pods": job.pods,
        "queue": job.queue,
        "user": job.user,
        "priority": job.priority,
        "time-limit": job.limit or "",
        "node-selector": job.model and f"{MODEL}={job.model}",
        "required-topology": "rack" * job.one_rack,
        **quantities(request),
    }


def replay(world, binary):
    with tempfile.TemporaryDirectory() as folder:
        cluster, jobs, runs = (Path(folder, n) for n in ("cluster.json", "jobs.csv", "runs.csv"))
        cluster.write_text(json.dumps({"kind": "List", "items": objects_of(world)}))
        with jobs.open("w") as file:
            rows = [_row(job) for job in world.jobs]
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        command = [binary, "simulate", "--snapshot", cluster, "--jobs", jobs, "--runs", runs]
        command += [f"{flag}={value}" for flag, value in world.flags.items()]
        report = json.loads(subprocess.check_output([*command, "--format=json"], timeout=60))
        by_name = {job.name: job for job in world.jobs}
        started = [
            Run(
                by_name[row["name"]],
                tuple(sorted(row["nodes"].split())),
                float(row["start"]),
                float(row["end"]),
                row["outcome"] != "finished",
                row["outcome"] == "timed-out",
            )
            for row in csv.DictReader(runs.read_text().splitlines())
            if row["start"]
        ]
        return Outcome(started, report["snapshotPodsEvicted"])
