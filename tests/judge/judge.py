"""Judges the kept worlds and those of some seeds, and shrinks each kind of failure to a few lines.

Usage: judge.py COUNT [FIRST_SEED]. $MUSTER names the binary, and $PYTHONPATH has tests/e2e.
"""

import copy
import os
import sys
from collections import Counter
from dataclasses import MISSING, fields
from multiprocessing import Pool
from pathlib import Path

from draw import draw
from kept import KEPT
from promises import findings
from replay import replay
from world import GPU

BINARY = os.environ.get("MUSTER") or Path(__file__).parents[2] / "build/muster"
PARTS = ("jobs", "nodes", "queues", "leftovers", "stuck", "windows", "stopped")


def judge(world):
    return findings(world, replay(world, BINARY))


def _is_whole(world):
    queues = {"", *(queue.name for queue in world.queues)}
    parents = {queue.parent for queue in world.queues}
    return (
        world.jobs
        and parents | {job.queue for job in (*world.jobs, *world.stuck)} <= queues
        and all(pod.home in parents for pod in world.leftovers)
        and {each.node for each in (*world.leftovers, *world.stopped)}
        | {n for gang in world.stuck for n in gang.nodes}
        <= {node.name for node in world.nodes}
        and (any(node.sliced for node in world.nodes) or not any(j.by_class for j in world.jobs))
    )


def _simpler(world):
    """Copies of the world, each with one thing less."""

    def changed(edit):
        other = copy.deepcopy(world)
        edit(other)
        return other

    for flag in world.flags:
        yield changed(lambda w, flag=flag: w.flags.pop(flag))
    for part in PARTS:
        for i in range(len(getattr(world, part))):
            yield changed(lambda w, part=part, i=i: getattr(w, part).pop(i))
    for part in PARTS:
        for i, item in enumerate(getattr(world, part)):
            for field in fields(item):
                at = (part, i, field.name)
                value = getattr(item, field.name)
                if field.default not in (MISSING, value):
                    yield changed(lambda w, at=at, usual=field.default: _set(w, *at, usual))
                for key in value if isinstance(value, dict) else ():
                    rest = {name: amount for name, amount in value.items() if name != key}
                    if field.name != "request" or (key != GPU and rest):
                        yield changed(lambda w, at=at, rest=rest: _set(w, *at, rest))


def _set(world, part, index, name, value):
    setattr(getattr(world, part)[index], name, value)


def shrink(world, check):
    fails = (w for w in _simpler(world) if _is_whole(w) and check in judge(w))
    smaller = next(fails, None)
    return shrink(smaller, check) if smaller else world


def _world_of(seed):
    return KEPT[seed] if seed in KEPT else draw(seed)


def _checks_failed(seed):
    return seed, list(judge(_world_of(seed)))


def main(count, first=0):
    cases = [*KEPT, *range(first, first + count)]
    with Pool() as pool:
        verdicts = pool.imap(_checks_failed, cases, chunksize=20)
        failed = {seed: checks for seed, checks in verdicts if checks}
    for check, times in Counter(c for checks in failed.values() for c in checks).items():
        seeds = [seed for seed, checks in failed.items() if check in checks]
        world = shrink(_world_of(seeds[0]), check)
        print(
            f"\n{check} fails in {times} worlds, such as {seeds[:8]}. The first, shrunk:\n{world}"
        )
        print(*replay(world, BINARY).runs, judge(world)[check], sep="\n")
    print(f"{len(cases) - len(failed)} passed, {len(failed)} failed")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        raise SystemExit(__doc__)
    main(*map(int, sys.argv[1:]))
