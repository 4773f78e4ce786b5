"""What ran and what waited at each time, from the runs alone."""

import math
from itertools import pairwise

from rules import Rules, is_exempt
from world import DAY, GPU, STARVES_AFTER, STUCK_FOR, Job, Run

# Muster acts within this many seconds.
PROMPTLY = 5


class History:
    def __init__(self, world, outcome, picked):
        runs, self.snapshot_pods_evicted = outcome.runs, outcome.snapshot_pods_evicted
        self.world, self.runs, self.rules = world, runs, Rules(world, picked)
        self.stopped = [r for r in runs if r.evicted and abs(self.stop_of(r) - r.end) <= 1]
        self.victims = [run for run in runs if run.evicted and run not in self.stopped]
        self.runs_of = {job: [run for run in runs if run.job is job] for job in world.jobs}
        self.stuck = [
            Run(Job("stuck", 0, 0, {GPU: gang.gpus}, queue=gang.queue), gang.nodes, end=STUCK_FOR)
            for gang in world.stuck
        ]

    def stop_of(self, run):
        """When a window must stop the run, if it has not ended."""
        limit_ends = run.start + (run.job.limit or math.inf)
        times = [
            (window.start if window.evict else max(window.start, limit_ends), window)
            for node in run.nodes
            for window in self.rules.windows_against(run.job, node)
            if not is_exempt(run.job) and run.start < window.end
        ]
        return min((time + 1 for time, window in times if time < window.end), default=math.inf)

    def state(self, time):
        """A stuck gang keeps its room for its time, and is then in nobody's way."""
        runs = (*self.rules.residents, *self.stuck, *self.runs)
        return [run for run in runs if run.start <= time < run.end]

    def waiting(self, time):
        """Each job that waits, and since when."""
        found = {}
        for job, runs in self.runs_of.items():
            begun = [run for run in runs if run.start <= time]
            comes_back = all(r.evicted and not r.timed_out and r.end <= time for r in begun)
            if job.submit <= time and comes_back:
                found[job] = max([job.submit, *(run.end for run in begun)])
        return found

    def starving(self, time):
        """The jobs for which something may be kept."""
        return {
            job: since
            for job, since in self.waiting(time).items()
            if time + 1 >= since + STARVES_AFTER and self.rules.at(time).can_ever_run(job)
        }

    def starters(self, time):
        return [run for run in self.runs if time <= run.start <= time + PROMPTLY]

    def evicted_with(self, victim):
        return [run for run in self.victims if abs(run.end - victim.end) <= PROMPTLY]

    def quiet_moments(self):
        """Times at which nothing has changed for a while, one after each change."""
        changes = {job.submit for job in self.world.jobs} | {run.end for run in self.stuck}
        for window in self.world.windows:
            changes |= {
                *(window.end - span for span in self._spans()),
                *(window.start - span for span in self._spans()),
            }
        for run in self.runs:
            changes |= {run.start, run.end, run.start + run.job.limit, self.safe_until(run)}
        for time, following in pairwise([*sorted(changes), math.inf]):
            if time >= 0 and following > time + 2 * PROMPTLY:
                yield time + 2 * PROMPTLY

    def _spans(self):
        return {0, *(job.limit or 7 * DAY for job in self.world.jobs)}

    def safe_until(self, run):
        return run.start + sum(queue.min_run for queue in self.rules.path(run.job.queue)[:1])

    def overran_by(self, job, time):
        return any(r.evicted and r.end <= time and overruns(r, r.end) for r in self.runs_of[job])


def overruns(run, time):
    return bool(run.job.limit) and not is_exempt(run.job) and time >= run.start + run.job.limit + 1


def without(state, *runs):
    return [run for run in state if run not in runs]
