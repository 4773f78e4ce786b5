"""Runs the commands of the walkthrough and of the page on draining, as the chart installs Muster.

A `sh` block must succeed. In a `console` block, each command must print what follows it. There a
line of `...` stands for any lines, and whatever depends on the clock may differ.
The step that needs the JobSet operator is left to tests/operators.
"""

import contextlib
import os
import re
import subprocess
from dataclasses import dataclass

from harness.aggregation import aggregating_lab
from harness.objects import gpu_node
from harness.release import Release
from harness.system import PATIENCE, ROOT, tool, wait_for

ONLY_READS = re.compile(r"kubectl (-n \S+ )?(get|describe) ")
DEFINES_A_FUNCTION = re.compile(r"\w+\(\) \{")
JOB_SET_STEP = re.compile(r"^## \d+\. Run a JobSet$.*?(?=^## )", re.M | re.S)
BY_THE_CLOCK = {
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "DATE",
    r"\b(\d+m)?\d+s\b": "AGE",
    r"\bin (\d+h)?(\d+m)?(?<=[hm])": "in A WHILE",
}


@dataclass
class Step:
    command: str
    shown: str | None = None


def steps_of(page, with_job_set):
    text = (ROOT / "docs" / page).read_text()
    if not with_job_set:
        text = JOB_SET_STEP.sub("", text)
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        if language == "sh":
            yield Step(block)
        else:
            for part in re.split(r"^\$ ", block, flags=re.M)[1:]:
                yield Step(*part.split("\n", 1))


def timeless(text):
    """Columns are as wide as their times, so spaces do not count either."""
    for pattern, word in BY_THE_CLOCK.items():
        text = re.sub(pattern, word, text)
    return [" ".join(line.split()) for line in text.strip().splitlines()]


def matches(shown, printed):
    lines = (r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in timeless(shown))
    return re.fullmatch("".join(lines), "".join(line + "\n" for line in timeless(printed)))


class Reader:
    """An administrator's shell."""

    def __init__(self, lab):
        programs = lab.dir / "bin"
        programs.mkdir()
        (programs / "kubectl").symlink_to(tool("kubectl"))
        self._functions = ""
        self._env = {
            **os.environ,
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(lab.dir),
            "KUBECONFIG": str(lab.kubeconfig),
        }

    def follow(self, step):
        if DEFINES_A_FUNCTION.match(step.command):
            self._functions += step.command
            return
        done = None

        def is_as_shown():
            nonlocal done
            done = subprocess.run(
                ["bash", "-ec", self._functions + step.command],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                env=self._env,
                timeout=PATIENCE,
            )
            return done.returncode == 0 and (step.shown is None or matches(step.shown, done.stdout))

        # The cluster takes a moment to follow, so a reader would look again.
        seconds = PATIENCE if ONLY_READS.match(step.command) else 0
        assert wait_for(is_as_shown, seconds), (
            f"$ {step.command}\n{done.stdout}{done.stderr}\nThe page shows:\n{step.shown}"
        )


@contextlib.contextmanager
def first_cluster(folder):
    """The cluster that the walkthrough starts from."""
    with aggregating_lab(folder) as lab:
        Release(lab).install()
        lab.aggregate()
        model = {"nvidia.com/gpu.product": "H100"}
        lab.create(*(gpu_node(f"gpu-{number}", labels=model) for number in (1, 2, 3)))
        lab.start_controllers("job", "garbagecollector")
        replica = lab.start_replica(port=lab.muster_port)
        lab.await_views(replica)
        yield lab
        replica.verify()


def follow_the_pages(lab, with_job_set):
    *walk, clean_up = steps_of("walkthrough.md", with_job_set)
    drain = list(steps_of("drain.md", with_job_set))
    assert walk
    assert drain
    assert any("kind: JobSet" in step.command for step in walk) == with_job_set
    reader = Reader(lab)
    for step in (*walk, *drain, clean_up):
        reader.follow(step)


def test_only_times_and_elided_lines_may_differ():
    assert matches("...\ntrain  2/2  5s  in 2h", "NAME\ntrain 2/2 2m10s in 119m\n")
    assert not matches("train  2/2  5s", "train  1/2  5s")
    assert not matches("train  in 2h", "train  -")
    assert not matches("train", "train\nsweep")


def test_each_command_prints_what_the_page_shows(tmp_path):
    with first_cluster(tmp_path) as lab:
        follow_the_pages(lab, with_job_set=False)
