"""Each piece of advice works when a namespace's editor follows it, under the chart's defaults."""

import copy
import json
import re

import pytest
from harness.lab import own_lab
from harness.objects import GPU, QUEUE, priority_class, queue
from harness.site import HOLD, Site, plain_job
from harness.system import eventually, wait_for

AGAIN = "submit the job again"


class Editor:
    def __init__(self, site):
        self.site, self.lab = site, site.lab

    def kubectl(self, *words, stdin=None):
        return self.lab.kubectl("--as=ed", "-n=a", *words, stdin=stdin)

    def submit(self, made):
        self.kubectl("create", "-f-", stdin=json.dumps(made))

    def advice(self, name, rule):
        def wait():
            jobs = self.site.replica.ask("/v1/jobs")[1]["jobs"]
            return next((job.get("wait", {}) for job in jobs if job["name"] == name), {})

        eventually(lambda: wait().get("rule"), rule)
        return wait()

    def clear(self):
        self.kubectl("delete", "jobs", "--all")
        eventually(
            lambda: (self.lab.items("/api/v1/pods"), self.site.replica.ask("/v1/jobs")[1]["jobs"]),
            ([], []),
        )


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    with own_lab(tmp_path_factory.mktemp("advice")) as lab:
        site = Site(lab, 2, "clusterrole-aggregation")
        lab.kubectl("-n=a", "create", "rolebinding", "ed", "--clusterrole=edit", "--user=ed")
        eventually(lambda: "jobs" in lab.kubectl("get", "clusterrole", "edit", "-oyaml"), True)
        lab.patch(
            queue("a"), {"spec": {"capability": {GPU: "8"}, "maxTimeLimit": "1d", "maxPriority": 5}}
        )
        lab.create(queue("paused", state="Paused"), priority_class("too-high", 9))
        yield Editor(site)
        site.replica.verify()


@pytest.fixture
def editor(shared_editor):
    yield shared_editor
    shared_editor.clear()


def pod_spec(made):
    return made["spec"]["template"]["spec"]


def note(key, value):
    return lambda made: made["metadata"]["annotations"].update({f"muster.scheduler/{key}": value})


def in_queue(name):
    return lambda made: made["metadata"].update(labels={QUEUE: name})


MISTAKES = [
    (note("time-limit", "2 hourz"), "bad-time-limit", "2 hourz"),
    (note("time-limit", "2d"), "time-limit-too-long", "1d"),
    (note("gang", "yes"), "bad-gang", "yes"),
    (
        lambda made: pod_spec(made).update(nodeSelector={"rack": "r9"}),
        "never-fits-cluster",
        "label rack=r9",
    ),
    (
        lambda made: pod_spec(made).update(priorityClassName="too-high"),
        "priority-too-high",
        "maxPriority 5",
    ),
    (lambda made: made["spec"].update(parallelism=9, completions=9), "never-fits-quota", "limit 8"),
    (in_queue("typo"), "queue-missing", "typo"),
    (in_queue("paused"), "queue-paused", "paused"),
]


@pytest.mark.parametrize(("spoil", "rule", "named"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_a_mistake_is_named_and_mended_by_submitting_again(editor, spoil, rule, named):
    good = plain_job("j", "a", 2)
    spoil(bad := copy.deepcopy(good))
    editor.submit(bad)
    wait = editor.advice("j", rule)
    assert named in wait["reason"]
    assert AGAIN in wait["remedy"].split("ask an administrator")[0]
    editor.kubectl("delete", "job", "j", "--cascade=foreground")
    editor.submit(good)
    editor.site.runs("j", 2)


def test_a_held_job_is_released_as_it_says(editor):
    editor.submit(plain_job("j", "a", 2, {"hold": "user"}))
    assert editor.advice("j", "held")["remedy"] == f"remove the annotation {HOLD} from the job"
    editor.kubectl("annotate", "job", "j", f"{HOLD}-")
    editor.site.runs("j", 2)


def test_the_advice_on_quota_counts_the_jobs_ahead(editor):
    for number in range(4):
        editor.submit(plain_job(f"runs{number}", "a", 2))
        editor.site.runs(f"runs{number}", 2)
    editor.submit(plain_job("ahead", "a", 4))
    editor.advice("ahead", "quota")
    editor.submit(plain_job("mine", "a", 2))
    assert wait_for(
        lambda: "1 job ahead of it asks for 4" in editor.advice("mine", "quota")["remedy"]
    )
    must_end = int(
        re.search(rf"jobs with (\d+) {GPU} must end", editor.advice("mine", "quota")["remedy"])[1]
    )
    assert must_end == 6
    editor.kubectl("delete", "jobs", *(f"runs{number}" for number in range(must_end // 2)))
    editor.site.runs("mine", 2)
