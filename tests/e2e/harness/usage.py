"""UsageRecords, written here as the first release that had them wrote them."""

from __future__ import annotations

import json
import subprocess
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from .lab import Lab
from .objects import GPU, Json
from .system import MUSTER, PATIENCE

RECORDS = "/apis/muster.scheduler/v1alpha1/usagerecords"
MIB = 1 << 20


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def record(kind: str, name: str, until: datetime, **spec: str) -> Json:
    labels = {"record": kind, "until": str(int(until.timestamp()))}
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "UsageRecord",
        "metadata": {
            "name": name,
            "labels": {f"muster.scheduler/{key}": value for key, value in labels.items()},
        },
        "spec": {"measuredUntil": stamp(until), **spec},
    }


def day_record(day: date, top: str, rows: str) -> Json:
    hours = f"queue,namespace,user,model,lost,cpu,memory,{GPU}\n{rows}"
    end = midnight(day) + timedelta(days=1)
    return record("day", f"day-{day}.{top}", end, day=str(day), topQueue=top, hours=hours)


def runs_record(end: datetime, runs: int) -> Json:
    """Of one-pod jobs that ran for an hour."""
    start = stamp(end - timedelta(hours=1))
    table = "name,namespace,queue,user,submit,start,end,evicted,pods,request\n" + "".join(
        f"sweep-{end:%j%H%M}-{i},a,a,ann@example.com,{start},{start},{stamp(end)},,1,"
        f"cpu=7 memory=30Gi {GPU}=1\n"
        for i in range(runs)
    )
    return record("runs", f"runs-{end:%Y%m%d%H%M%S}000-000", end, runs=table)


def stored_sizes(lab: Lab) -> dict[str, int]:
    """The bytes of each record's JSON."""
    return {
        item["metadata"]["name"]: len(json.dumps(item, separators=(",", ":")))
        for item in lab.items(RECORDS)
    }


def run_report(kubeconfig: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    command = [MUSTER, "report", "--kubeconfig", kubeconfig, *flags]
    return subprocess.run(command, text=True, capture_output=True, timeout=PATIENCE)
