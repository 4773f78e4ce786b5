"""Judges a run from the pod watch alone."""

from collections import Counter, defaultdict

from harness.objects import GPU, GROUP, QUEUE

# In seconds during which everything was up. After an outage kube-scheduler can take a minute.
LONGEST_SPLIT = 90
LONGEST_IDLE = 90


def gpus_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"][GPU])


def label(pod, key):
    return pod["metadata"]["labels"][key]


def holds_room(pod):
    return pod["spec"].get("nodeName") and pod["status"]["phase"] in ("Pending", "Running")


def waits(pod):
    return not pod["spec"].get("nodeName") and "deletionTimestamp" not in pod["metadata"]


def is_stuck(pod):
    return bool(pod["status"].get("containerStatuses"))


def size_of(pod):
    return int(pod["metadata"]["annotations"]["muster.scheduler/min-member"])


class Judge:
    def __init__(self, nodes, gpus_a_node, capability):
        self.nodes, self.gpus_a_node, self.capability = nodes, gpus_a_node, capability
        self.faults = []
        self.evictions = []  # (victim job, the jobs that waited and may take its room)
        self.let_go = 0
        self._pods = {}
        self._evicted = set()
        self._seen_over = set()
        self._split, self._idle = Counter(), Counter()

    def saw(self, change, pod):
        uid = pod["metadata"]["uid"]
        before = self._pods.get(uid)
        self._pods[uid] = pod
        if change == "DELETED":
            del self._pods[uid]
        if pod["spec"].get("nodeName") and (not before or not before["spec"].get("nodeName")):
            for _, heirs in self.evictions:
                if label(pod, GROUP) in heirs:
                    heirs[label(pod, GROUP)] = True
        if holds_room(pod) and "deletionTimestamp" in pod["metadata"] and uid not in self._evicted:
            self._note_eviction(pod)

    def _note_eviction(self, victim):
        # The rest of its gang goes with it, perhaps after the beneficiary has started.
        pods = list(self._pods.values())
        self._evicted |= {
            p["metadata"]["uid"]
            for p in pods
            if label(p, GROUP) == label(victim, GROUP) and not waits(p)
        }
        if any(label(p, GROUP) == label(victim, GROUP) and is_stuck(p) for p in pods):
            self.let_go += 1
            return
        heirs = {
            label(p, GROUP): False
            for p in pods
            if waits(p)
            and (
                p["spec"]["priority"] > victim["spec"]["priority"]
                or label(p, QUEUE) != label(victim, QUEUE)
            )
        }
        self.evictions.append((victim["metadata"]["name"], heirs))

    def look(self, healthy_seconds):
        """Call it a few times a second."""
        pods = list(self._pods.copy().values())
        used, free = Counter(), dict.fromkeys(self.nodes, self.gpus_a_node)
        jobs = defaultdict(list)
        for pod in pods:
            jobs[label(pod, GROUP)].append(pod)
            if holds_room(pod):
                used[label(pod, QUEUE)] += gpus_of(pod)
                free[pod["spec"]["nodeName"]] -= gpus_of(pod)
        # A new list shows its pods in no order, so an excess counts when it is seen twice.
        over = {q for q in used if used[q] > self.capability} | {n for n in free if free[n] < 0}
        self.faults += [f"{name} is past its limit" for name in over & self._seen_over]
        self._seen_over = over
        for name, members in jobs.items():
            size, each = size_of(members[0]), gpus_of(members[0])
            started = sum(
                bool(holds_room(p)) or p["status"]["phase"] == "Succeeded" for p in members
            )
            waiting = sum(map(waits, members))
            fits = waiting >= size and sum(room // each for room in free.values()) >= size
            fits = fits and used[label(members[0], QUEUE)] + size * each <= self.capability
            split = any(map(holds_room, members)) and started < size
            self._time(self._split, name, split, healthy_seconds, LONGEST_SPLIT, "is split")
            self._time(self._idle, name, fits, healthy_seconds, LONGEST_IDLE, "fits, and waits")

    def _time(self, clocks, name, wrong, seconds, longest, what):
        clocks[name] = clocks[name] + seconds if wrong else 0
        if clocks[name] > longest:
            self.faults.append(f"{name} {what} for over {longest} s")

    def evicted_for_nothing(self):
        return [victim for victim, heirs in self.evictions if not any(heirs.values())]
