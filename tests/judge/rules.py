"""What may run beside what, by the manual. It finds fits by trying every placement."""

import copy
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement

from draw import SYSTEM_CRITICAL
from world import DAY, GPU, Job, Run

SLICED = "GPUs in slices"


def is_gpu(name):
    return name.startswith(GPU)


def is_exempt(job):
    return not job.queue and job.priority >= SYSTEM_CRITICAL


def room_of(node):
    """A device plugin's GPUs and a slice's are one quota, but different room."""
    return node.size | {GPU: node.gpus - node.sliced, SLICED: node.sliced}


def taken_on(node, job, name):
    source = SLICED if job.by_class or node.sliced == node.gpus else GPU
    if name in (GPU, SLICED):
        return job.request.get(GPU, 0) if name == source else 0
    return job.request.get(name, 0)


def admits(node, gang):
    """By its taint and its features. Gt and Lt take only numbers with no leading zero."""
    operator, limit = gang.tolerates or ("", 0)
    is_number = node.sla.isdigit() and not node.sla.startswith("0")
    tolerated = is_number and {"Gt": int(node.sla) > limit, "Lt": int(node.sla) < limit}.get(
        operator
    )
    return (tolerated or not node.sla) and (node.declares or not gang.needs_feature)


class Rules:
    """A *state* is a list of runs. The queue None is the cluster."""

    def __init__(self, world, picked=()):
        """`picked` are the nodes of the window that has a count."""
        self.windows, self.picked, self.times = world.windows, picked, ()
        self.nodes = {node.name: node for node in world.nodes}
        self.up = [node for node in world.nodes if not node.down]
        self.open = [node for node in self.up if not node.sla]  # no job tolerates that taint
        self.queues = {queue.name: queue for queue in world.queues}
        self.residents = [
            Run(Job("leftover", 0, 0, {GPU: 1}, queue=pod.home), (pod.node,))
            for pod in world.leftovers
        ]
        self.size = Counter()
        for node in self.up:
            self.size.update({**node.size, f"{GPU}@{node.model}": node.gpus})
        for name in ("path", "charge", "_placements", "_could_ever_run"):
            setattr(self, name, cache(getattr(self, name)))

    def at(self, *times):
        """The same rules, for a job that must be free to start at each of these times."""
        timed = copy.copy(self)
        timed.times = times
        return timed

    def wants(self, window, node):
        if window.queue and window.queue not in self.queues:
            return False
        return node in self.picked if window.count else window.rack in ("", self.nodes[node].rack)

    def windows_against(self, job, node):
        """Of two teams' windows that overlap, the second begins on the node when the first ends."""
        here = [window for window in self.windows if self.wants(window, node)]
        for i, window in enumerate(here):
            older = (w for w in here[:i] if w.queue and window.queue and w.start < window.end)
            start = max([window.start, *(w.end for w in older)])
            if start < window.end and window.queue not in (q.name for q in self.path(job.queue)):
                yield replace(window, start=start)

    def runs_into_a_window(self, run, time):
        job = run.job
        length = 0.001 if job.priority >= SYSTEM_CRITICAL else job.limit or 7 * DAY
        return any(
            window.start < time + length and time < window.end
            for node in run.nodes
            for window in self.windows_against(job, node)
        )

    def is_paused(self, job):
        return any(queue.state != "Open" for queue in self.path(job.queue))

    def path(self, name):
        """The queue, and then its ancestors."""
        return (self.queues[name], *self.path(self.queues[name].parent)) if name else ()

    def branch(self, job, other):
        """The queues above the job that are not above the other."""
        return [queue for queue in self.path(job.queue) if queue not in self.path(other.queue)]

    def charge(self, job, nodes):
        total = Counter()
        for name in nodes:
            total.update(job.request)
            total[f"{GPU}@{self.nodes[name].model}"] += job.request.get(GPU, 0)
        return +total

    def held(self, run):
        return self.charge(run.job, run.nodes)

    def used(self, state, queue, name):
        if queue is None:
            return sum(self.held(r)[name] for r in state if not self.nodes[r.nodes[0]].down)
        return sum(self.held(r)[name] for r in state if queue in self.path(r.job.queue))

    def children(self, queue):
        return [q for q in self.queues.values() if q.parent == (queue.name if queue else "")]

    def idle(self, state, queue, name):
        below = sum(self.idle(state, child, name) for child in self.children(queue))
        return max(below, queue.guarantee.get(name, 0) - self.used(state, queue, name))

    def passes_a_cap(self, state, run):
        own = [r for r in state if r.job.user == run.job.user and r not in self.residents]
        return any(
            self.held(run)[name] and self.used(runs, queue, name) > cap
            for queue in self.path(run.job.queue)
            for runs, caps in ((state, queue.capability), (own, queue.per_user))
            for name, cap in caps.items()
        )

    def takes_a_guarantee(self, state, run):
        """Whether the run, which is in the state, leaves too little for others' guarantees."""
        job = run.job
        if is_exempt(job):
            return False
        for name in filter(is_gpu, self.held(run)):
            idle, below = 0, None
            for queue in (*self.path(job.queue), None):
                others = (child for child in self.children(queue) if child is not below)
                idle += sum(self.idle(state, child, name) for child in others)
                needed = self.used(state, queue, name) + idle
                if idle and needed > (queue.capability if queue else self.size).get(name, needed):
                    return True
                if queue and needed <= queue.guarantee.get(name, 0):
                    break
                below = queue
        return False

    def overfills(self, state, nodes):
        return any(
            sum(r.nodes.count(node.name) * taken_on(node, r.job, name) for r in state) > size
            for node in map(self.nodes.get, set(nodes))
            for name, size in room_of(node).items()
        )

    def has_quota(self, state, run):
        return not self.passes_a_cap(state, run) and not self.takes_a_guarantee(state, run)

    def placements(self, job):
        runs = self._placements(job)
        return [r for r in runs if not any(self.runs_into_a_window(r, t) for t in self.times)]

    def _placements(self, job):
        nodes = [n for n in self.open if job.model in ("", n.model) and not self.is_paused(job)]
        runs = (
            Run(job, tuple(node.name for node in some))
            for some in combinations_with_replacement(nodes, job.pods)
            if not job.one_rack or len({node.rack for node in some}) == 1
        )
        return [run for run in runs if not self.overfills([run], run.nodes)]

    def new_starts_of(self, gang, job):
        """Where a stuck gang could start again, away from the pod that is stuck."""
        nodes = [n.name for n in self.up if n.name != gang.nodes[0] and admits(n, gang)]
        runs = (Run(job, some) for some in combinations_with_replacement(nodes, len(gang.nodes)))
        return [run for run in runs if not self.overfills([run], run.nodes)]

    def allows(self, state, run):
        return not self.overfills([*state, run], run.nodes) and self.has_quota([*state, run], run)

    def fits(self, state, job):
        """The ways in which the job could join the state."""
        return (run for run in self.placements(job) if self.allows(state, run))

    def _could_ever_run(self, job):
        return any(self.fits([], job))

    def can_ever_run(self, job):
        return self._could_ever_run(job) and (not self.windows or any(self.fits([], job)))

    def all_fit(self, state, jobs):
        return not jobs or any(
            self.all_fit([*state, run], jobs[1:]) for run in self.fits(state, jobs[0])
        )

    def share(self, queue):
        return queue.guarantee | queue.deserved

    def covers(self, limits, state, queue, held):
        """Whether the limits name some of what is held and every GPU, and the state is within."""
        named = [name for name in held if name in limits]
        gpus_named = GPU in named or all(n in named for n in held if n.startswith(f"{GPU}@"))
        return (
            bool(named)
            and gpus_named
            and all(self.used(state, queue, name) <= limits[name] for name in named)
        )

    def within_share(self, state, run):
        queue = self.queues.get(run.job.queue)
        return bool(queue) and self.covers(self.share(queue), state, queue, self.held(run))

    def inside_guarantee(self, state, queue, run):
        gpus = {name: n for name, n in self.held(run).items() if is_gpu(name)}
        return self.covers(queue.guarantee, state, queue, gpus)
