"""What `make run` starts, and the commands that it prints."""

import json
import os
import subprocess

import pytest
from harness.system import MUSTER, ROOT, run

SCRIPT = ROOT / "scripts/run-sample"


@pytest.fixture
def sample(sandbox):
    """The script keeps its certificate beside the binary, here in a folder with an awkward name."""
    binary = sandbox.dir / "it's here/muster"
    binary.parent.mkdir()
    binary.symlink_to(MUSTER)
    sandbox.spawn("sample", SCRIPT, str(sandbox.muster_port), env={"MUSTER": str(binary)})
    sandbox.await_start("sample", lambda: "Ctrl-C" in sandbox.log("sample"))
    yield sandbox
    assert sandbox.stop("sample") == 0


def test_each_printed_command_shows_what_it_promises(sample):
    commands = [line for line in sample.log("sample").splitlines() if line.startswith("curl ")]
    env = {**os.environ, "no_proxy": "127.0.0.1"}
    answers = (run("bash", "-c", f"{command} --fail", cwd="/", env=env) for command in commands)
    jobs, queues, why, nodes, filtered, preempted = answers
    assert "asr-large" in jobs
    assert "research" in queues
    assert all(word in why for word in ("research", "nvidia.com/gpu", "16")), why
    assert all(word in nodes for word in ("search", "data")), nodes
    assert json.loads(filtered)["FailedAndUnresolvableNodes"].keys() >= {"cpu-3", "db-1"}
    assert json.loads(filtered)["NodeNames"]
    (victims,) = json.loads(preempted)["NodeNameToMetaVictims"].values()
    assert len(victims["Pods"]) == 1


def test_the_printed_simulation_starts_every_job(sample):
    (command,) = (line for line in sample.log("sample").splitlines() if " simulate " in line)
    table = run("bash", "-c", command, cwd="/")
    jobs = {row.split()[0]: row.split()[1] for row in table.splitlines()[1:]}
    assert jobs == {"production": "25", "research": "60", "(all)": "85"}, table


def test_the_sample_is_served_with_auto(sample):
    (command,) = (line for line in sample.log("sample").splitlines() if "/v1/pods/" in line)
    command = command.replace("?format=text", "")
    pod = json.loads(run("bash", "-c", f"{command} --fail --noproxy '*'"))
    assert any(node.get("loss") is not None for node in pod["nodes"]), pod["nodes"]


def test_a_port_in_use_is_reported_with_the_remedy(sample):
    second = subprocess.run([SCRIPT, str(sample.muster_port)], capture_output=True, timeout=60)
    assert second.returncode == 1
    assert f"make run PORT={sample.muster_port + 1}" in second.stderr.decode()
