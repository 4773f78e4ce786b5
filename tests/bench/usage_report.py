"""Seconds that a year's `muster report` takes on a real control plane, and the size of the records
there once Muster has had to delete runs.

Run it with `make bench`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from fresh_lab import fresh_lab
from harness.lab import Lab
from harness.objects import Json, gpu_node, gpu_pod
from harness.system import wait_for
from harness.usage import MIB, day_record, run_report, runs_record, stored_sizes

DAYS = 400
QUEUES = 300
RUNS_A_RECORD = 1900


def records_of(day: date, users: int, tops: int, dice: random.Random) -> Iterator[Json]:
    """Every user runs something every day."""
    tables = [""] * tops
    for user in sorted(range(users), key=lambda user: user % QUEUES):
        team, gpus = user % QUEUES, dice.uniform(1, 400)
        lost = f"{gpus / 7:.7g}" if dice.random() < 0.1 else ""
        tables[team % tops] += (
            f"team-{team},team-{team},user-{user}@example.com,NVIDIA-H100-80GB-HBM3,{lost},"
            f"{gpus * 7:.7g},{gpus * 30:.7g},{gpus:.7g}\n"
        )
    return (day_record(day, f"org-{top}", rows) for top, rows in enumerate(tables))


def seconds_of_report(lab: Lab, first: date, users: int) -> float:
    began = time.monotonic()
    done = run_report(lab.kubeconfig, f"--from={first}", "--by=queue,user,model", "--format=csv")
    took = time.monotonic() - began
    assert (done.returncode, done.stdout.count("\n")) == (0, 1 + users), done.stderr
    return took


def show(what: str, figure: float, limit: float, unit: str) -> None:
    print(f"{what:<44}{figure:8.2f} {unit:<4} under {limit}{'' if figure < limit else '  MISSED'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--top-queues", type=int, default=10)
    given = parser.parse_args()
    now, dice = datetime.now(UTC), random.Random(1)
    print(f"{given.users} users each day, in {QUEUES} queues below {given.top_queues} top queues")
    with fresh_lab() as lab:
        days = (now.date() - timedelta(days=back) for back in range(1, DAYS))
        lab.create_many(
            made for day in days for made in records_of(day, given.users, given.top_queues, dice)
        )
        hours = 0
        room = 66 * MIB - sum(stored_sizes(lab).values())
        while room > 0:
            hours += 1
            lab.create(made := runs_record(now - timedelta(hours=hours), RUNS_A_RECORD))
            room -= len(made["spec"]["runs"])

        first = now.date() - timedelta(days=365)
        times = [seconds_of_report(lab, first, given.users) for _ in range(5)]
        show("a year's report, median of 5", statistics.median(times), 2, "s")

        lab.create(gpu_node("n"), gpu_pod("p", nodeName="n"))
        lab.start_muster()
        assert wait_for(lambda: run_report(lab.kubeconfig, "--from=today").stdout, 300)
        sizes = stored_sizes(lab)
        show("all records, once Muster has written", sum(sizes.values()) / MIB, 64, "MiB")
        print(f"days kept: {len({name[:14] for name in sizes if name.startswith('day-')})}")
        status = Path(f"/proc/{lab.processes['muster'].pid}/status").read_text()
        print(
            f"Muster's memory, with one pod: {int(status.split('VmRSS:')[1].split()[0]) >> 10} MiB"
        )


if __name__ == "__main__":
    main()
