"""Jobs come and go on a real control plane while its processes are killed. Run it with `make soak`.

$SOAK_SECONDS says how long faults go on, and $SOAK_SEED which work and faults are drawn.
"""

import base64
import contextlib
import http.client
import itertools
import os
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.lab import own_lab
from harness.objects import GPU, GROUP, HIGH, LOW, QUEUE, gang, gpu_node, job, queue
from harness.release import render
from judge import Judge, label, size_of

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
HOLD = 10
NODES = [f"n{i}" for i in range(6)]
CAPABILITY = 36
MOST_JOBS = 16
# Room that is kept for starving work would look like work that fits and waits.
FLAGS = (f"--group-timeout={HOLD}s", "--starvation-after=24h", f"--broken-gang-timeout={HOLD}s")
PULLING = {
    "name": "main",
    "image": "pause",
    "imageID": "",
    "ready": False,
    "restartCount": 0,
    "state": {"waiting": {"reason": "ImagePullBackOff"}},
}


@pytest.fixture
def lab(tmp_path):
    with own_lab(tmp_path) as made:
        made.plane.install_crds()
        yield made


class Users:
    """Submits Jobs, and ends each once all its pods have run together for a while."""

    def __init__(self, lab):
        self.lab, self.dice = lab, random.Random(SEED)
        self.numbers = itertools.count()
        self.left = {}  # by Job: the seconds that it still has to run
        self.finished = 0
        self.suspended = set()

        self.will_stick = set()  # the Jobs of which one pod is to lose its image, once
        self.stuck = {}  # by pod: when its image is there after all

    def submit(self):
        name, size = f"j{next(self.numbers)}", self.dice.choice([1, 2, 2, 3, 4])
        options = self.dice.choice([LOW, LOW, HIGH])
        member = gang(
            name, size, self.dice.choice([1, 2, 4, 8]), {QUEUE: self.dice.choice("ab")}, **options
        )[0]
        self.lab.create(job(name, size, member, backoffLimit=0))
        if size > 1 and self.dice.random() < 0.15:
            self.will_stick.add(name)
        self.left[name] = self.dice.uniform(3, 25)

    def set_containers(self, pod, statuses):
        change = {"status": {"containerStatuses": statuses}}
        self.lab.request("PATCH", f"{self.lab.path(pod)}/status", change)

    def work(self, seconds):
        for name in [name for name, until in self.stuck.items() if until < time.monotonic()]:
            if pod := self.lab.pods.get(name):
                self.set_containers(pod, None)
            del self.stuck[name]
        running = defaultdict(list)
        for name in self.lab.running():
            if pod := self.lab.pods.get(name):
                running[label(pod, GROUP)].append(pod)
        for name, pods in running.items():
            if name in self.will_stick and len(pods) == size_of(pods[0]):
                self.will_stick.remove(name)
                self.set_containers(pods[0], [PULLING])
                self.stuck[pods[0]["metadata"]["name"]] = time.monotonic() + 4 * HOLD
            if any(pod["metadata"]["name"] in self.stuck for pod in pods):
                continue
            self.left[name] = self.left.get(name, 0) - (
                seconds if len(pods) == size_of(pods[0]) else 0
            )
            if self.left[name] <= 0:
                for pod in pods:
                    self.lab.request(
                        "PATCH", f"{self.lab.path(pod)}/status", {"status": {"phase": "Succeeded"}}
                    )
        for made in self.lab.items("/apis/batch/v1/jobs"):
            assert not made["status"].get("failed"), f"{made['metadata']['name']} has lost a retry"
            if made["spec"].get("suspend"):
                self.suspended.add(made["metadata"]["name"])
            if (
                made["status"].get("completionTime")
                and self.left.pop(made["metadata"]["name"], None) is not None
            ):
                self.finished += 1


def register_webhook(lab):
    (made,) = (d for d in render() if "webhooks" in d)
    for webhook in made["webhooks"]:
        del webhook["matchConditions"]  # here Muster serves the default scheduler
        webhook["clientConfig"] = {
            "url": f"https://127.0.0.1:{lab.muster_port}/mutate",
            "caBundle": base64.b64encode(lab.cert.read_bytes()).decode(),
        }
    lab.create(made)


def break_things(lab, until, healthy):
    dice = random.Random(SEED)
    restarts = {
        "muster": (lab, lambda: lab.start_muster(*FLAGS)),
        "scheduler": (lab, lambda: lab.start_scheduler(**lab.registration())),
        "apiserver": (lab.plane, lab.plane.start_apiserver),
    }
    for count, name in enumerate(itertools.cycle(restarts)):
        time.sleep(dice.uniform(15, 40))
        if time.monotonic() > until:
            return count
        owner, restart = restarts[name]
        healthy.clear()
        owner.kill(name)
        time.sleep(2 * HOLD if count % 2 else 1)
        restart()
        healthy.set()


def test_the_promises_hold_while_processes_are_killed(lab):
    judge, users, healthy = Judge(NODES, 8, CAPABILITY), Users(lab), threading.Event()
    healthy.set()
    lab.on_pod.append(judge.saw)
    lab.create(
        *map(gpu_node, NODES),
        *(queue(q, capability={GPU: str(CAPABILITY)}, deserved={GPU: "24"}) for q in "ab"),
    )
    lab.start(*FLAGS)
    register_webhook(lab)
    lab.start_controllers("job")
    last = time.monotonic()
    until = last + SECONDS
    with ThreadPoolExecutor(1) as pool:
        faults = pool.submit(break_things, lab, until, healthy)
        while not judge.faults and (last < until or users.left) and last < until + 900:
            time.sleep(0.3)
            passed, last = time.monotonic() - last, time.monotonic()
            judge.look(passed if healthy.is_set() else 0)
            with contextlib.suppress(OSError, RuntimeError, http.client.HTTPException):
                users.work(passed)
                if last < until and len(users.left) < MOST_JOBS and healthy.is_set():
                    users.submit()
    print(f"{users.finished} jobs ran, and {len(judge.evictions)} were evicted")
    print(f"{len(users.suspended)} were suspended, and {judge.let_go} let go while stuck")
    print(f"{faults.result()} processes were killed")
    assert (judge.faults, judge.evicted_for_nothing(), users.left) == ([], [], {})
    assert all((judge.evictions, users.suspended)), "the run was too short to show anything"
