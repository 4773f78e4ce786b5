"""`muster simulate`, the history that feeds it, and how it compares with a real control plane."""

import contextlib
import csv
import json
import os
import pty
import re
import subprocess
import time

import pytest
from harness.objects import GPU, HIGH, QUEUE, gang, gpu_node, gpu_pod, queue
from harness.system import MUSTER, PATIENCE, ROOT, eventually, run

SAMPLE = ("--snapshot", ROOT / "examples/cluster.yaml", "--jobs", ROOT / "examples/jobs.csv")


def inputs(folder, objects, jobs):
    (folder / "cluster.json").write_text(json.dumps({"kind": "List", "items": objects}))
    (folder / "jobs.csv").write_text(jobs)
    return ("--snapshot", folder / "cluster.json", "--jobs", folder / "jobs.csv")


def runs_of(folder, *flags):
    run(MUSTER, "simulate", *flags, "--runs", folder / "runs.csv")
    return list(csv.DictReader((folder / "runs.csv").read_text().splitlines()))


def test_the_table_the_json_and_the_runs_tell_the_same_story(tmp_path):
    flags = inputs(
        tmp_path,
        [gpu_node("n"), queue("q")],
        f"name,submit,duration,pods,queue,priority,{GPU}\n"
        "victim,0,1h,2,q,,4\nurgent,30m,30m,,q,9,8\nhuge,0,1h,,,,9\n",
    )
    assert [list(row.values()) for row in runs_of(tmp_path, *flags)] == [
        ["victim", "0", "1800", "evicted", "n n"],
        ["urgent", "1800", "3600", "finished", "n"],
        ["victim", "3600", "7200", "finished", "n n"],
        ["huge", "", "", "never-started", ""],
    ]
    report = json.loads(run(MUSTER, "simulate", *flags, "--format", "json"))
    assert report["total"] == {
        "jobs": 3,
        "neverStarted": 1,
        "meanWaitSeconds": 900,
        "p95WaitSeconds": 1800,
        "longestWaitSeconds": 1800,
        "acceleratorHours": 16,
        "acceleratorUse": 1,
        "evictions": 1,
        "lostAcceleratorHours": 4,
    }
    assert [(each["name"], each["jobs"]) for each in report["queues"]] == [(None, 1), ("q", 2)]
    (never,) = report["neverStarted"]
    table = run(MUSTER, "simulate", *flags)
    assert table.splitlines()[2].split() == "q 2 15m0s 30m0s 30m0s 16.0 100.0% 1 4.0".split()
    assert re.search(f"^default/huge +{re.escape(never['reason'])}$", table, re.MULTILINE), table
    outcomes = {row["outcome"] for row in runs_of(tmp_path, *flags, "--evictions", "off")}
    assert outcomes == {"finished", "never-started"}


def test_the_same_input_gives_the_same_runs(tmp_path):
    first, second = (runs_of(tmp_path, *SAMPLE, "--placement", "Auto") for _ in range(2))
    assert len(first) >= 85
    assert first == second


def test_a_bad_flag_or_file_stops_it_with_one_line(tmp_path):
    flags = inputs(tmp_path, [gpu_node("n")], good := "name,submit,duration\na,0,1\n")
    (typo := tmp_path / "typo.csv").write_text(good + "b,0,soon\n")
    for words, status, given in [
        ("--jobs is required", 2, flags[:2]),
        ("--placement", 2, (*flags, "--placement", "Best")),
        ("absent.csv: No such file", 1, (*flags, "--jobs", tmp_path / "absent.csv")),
        ('typo.csv: line 3: duration: "soon"', 1, (*flags, "--jobs", typo)),
        ("one of the inputs", 1, (*flags, "--runs", flags[3])),
        ("No such file", 1, (*flags, "--runs", tmp_path / "absent/runs.csv")),
    ]:
        command = [MUSTER, "simulate", *given]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, done.stdout) == (status, ""), line
        assert words in line
    assert flags[3].read_text() == good


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(terminal):
    ours, theirs = pty.openpty() if terminal else os.pipe()
    shown = b""
    command = [MUSTER, "simulate", *SAMPLE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen, contextlib.suppress(OSError):
            while more := screen.read(4096):  # a terminal ends with an error
                shown += more
        assert child.stdout.read().startswith(b"QUEUE")
    assert b"100% of 85 jobs" in shown if terminal else shown == b""


def test_the_manuals_walk_through_prints_what_the_page_shows(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/muster").symlink_to(MUSTER)
    page = (ROOT / "docs/simulate.md").read_text()
    steps = re.findall(r"```sh\n([^`]*)```\n\n```text\n([^`]*)```", page)
    assert len(steps) >= 2
    for commands, shown in steps:
        assert run("bash", "-ec", commands, cwd=tmp_path) == shown


def test_the_example_is_what_its_generator_prints():
    assert run(ROOT / "scripts/generate-jobs") == (ROOT / "examples/jobs.csv").read_text()


def test_history_has_the_jobs_that_ended_and_can_be_replayed(lab):
    lab.create(gpu_node("n", labels={"model": "H100"}), queue("q"))
    lab.start()
    lab.create(gpu_pod("lone", nodeSelector={"model": "H100"}, **HIGH), gpu_pod("stays"))
    lab.create(*gang("g", 2, gpus=2, labels={QUEUE: "q"}))
    lab.expect_running("", 4)

    def history():
        return {row["name"]: row for row in csv.DictReader(lab.view("/v1/history").splitlines())}

    assert history() == {}
    lab.set_phase("lone", "Succeeded")
    lab.delete("g-0")
    lab.delete("g-1")
    eventually(lambda: sorted(history()), ["g", "lone"])
    columns = ("pods", "queue", "priority", "node-selector", "cpu", GPU)
    assert {name: [row[c] for c in columns] for name, row in history().items()} == {
        "lone": ["1", "", "100", "model=H100", "1", "1"],
        "g": ["2", "q", "0", "", "1", "2"],
    }
    assert history()["lone"]["submit"] == lab.seen("lone")["metadata"]["creationTimestamp"]
    assert lab.ask("/v1/history", certificate=False)[0] == 401
    assert lab.ask("/v1/history?format=json")[0] == 400

    flags = inputs(lab.dir, lab.view("/v1/snapshot")["items"], lab.view("/v1/history"))
    replayed = {row["name"]: (row["outcome"], row["nodes"]) for row in runs_of(lab.dir, *flags)}
    assert replayed == {"lone": ("finished", "n"), "g": ("finished", "n n")}


# name, submit, duration, pods, GPUs of each, and queue. Times are in seconds.
TRACE = [
    ("first", 0, 15, 1, 8, "open"),
    ("capped", 1.5, 9, 1, 4, "small"),
    ("wide", 3, 3, 2, 8, "open"),  # needs both nodes
    ("over", 4.5, 1.5, 1, 2, "small"),  # has room, and no quota
    ("passer", 6, 1.5, 2, 1, "open"),  # passes both
    ("later", 9, 3, 1, 8, "open"),  # fits when "over" does, and must let it go first
]


def play(lab):
    """Creates each job at its time, and ends it once it has run. Returns when each one started."""
    coming, ends, starts, pods = list(TRACE), {}, {}, {}
    began = time.monotonic()
    while coming or len(starts) < len(TRACE):
        now = time.monotonic() - began
        assert now < 2 * PATIENCE, f"only {list(starts)} started"
        if coming and coming[0][1] <= now:
            name, _, duration, size, gpus, home = coming.pop(0)
            options = {"labels": {QUEUE: home}}
            made = (
                gang(name, size, gpus, **options) if size > 1 else [gpu_pod(name, gpus, **options)]
            )
            lab.create(*made)
            pods[name] = ([each["metadata"]["name"] for each in made], duration)
        for name, (members, duration) in pods.items():
            if name not in starts and all(member in lab.bound_at for member in members):
                starts[name] = max(lab.bound_at[member] for member in members) - began
                ends[name] = starts[name] + duration
        for name in [name for name, end in ends.items() if end <= now]:
            del ends[name]
            for member in pods[name][0]:
                lab.delete(member)
        time.sleep(0.02)
    return starts


def test_a_real_control_plane_starts_jobs_in_the_simulated_order(lab):
    cluster = [gpu_node("a"), gpu_node("b"), queue("open"), queue("small", capability={GPU: "4"})]
    rows = (",".join(map(str, job)) for job in TRACE)
    jobs = "\n".join([f"name,submit,duration,pods,{GPU},queue", *rows])
    runs = runs_of(lab.dir, *inputs(lab.dir, cluster, jobs), "--placement", "Auto")
    simulated = [row["name"] for row in sorted(runs, key=lambda row: float(row["start"]))]
    assert simulated != [job[0] for job in TRACE], "the trace must make jobs pass each other"

    lab.create(*cluster)
    lab.start("--placement", "Auto")
    starts = play(lab)
    assert sorted(starts, key=starts.get) == simulated, starts
