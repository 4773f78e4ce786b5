"""Tools, ports, child processes and waiting."""

from __future__ import annotations

import os
import random
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
MUSTER = Path(os.environ.get("MUSTER") or ROOT / "build/muster").resolve()

# How long something that must happen may take. Only a failing test waits this long.
PATIENCE = 60.0

# No child may find its way to a cluster that the developer, or a CI pod, has access to.
for _name in [name for name in os.environ if name.startswith(("KUBERNETES_SERVICE_", "HELM_KUBE"))]:
    del os.environ[_name]
os.environ["KUBECONFIG"] = os.devnull

_port_claims: list[socket.socket] = []


def tool(name: str) -> str:
    """A program from $K8S_BIN, else from those that `make tools` chose, else from PATH."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folders = [os.environ.get("K8S_BIN"), str(cache / "muster/bin"), os.environ["PATH"]]
    found = shutil.which(name, path=os.pathsep.join(filter(None, folders)))
    if not found:
        raise RuntimeError(f"{name} is missing: run `make tools`")
    return found


def run(
    *command: str | Path, stdin: str | None = None, timeout: float = 600, **options: Any
) -> str:
    """The output of a command that must succeed."""
    done = subprocess.run(
        command,
        input=stdin or "",
        text=True,
        capture_output=True,
        timeout=timeout,
        check=False,
        **options,
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise RuntimeError(f"{words}: exit {done.returncode}\n{done.stderr}{done.stdout}")
    return done.stdout


def free_port() -> int:
    """A loopback port that stays ours while its server restarts.

    It lies below the range that Linux gives to outgoing connections, and an abstract socket named
    after it keeps other test processes away.
    """
    for port in random.SystemRandom().sample(range(20000, 32000), 200):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0muster-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _port_claims.append(claim)
        return port
    raise RuntimeError("no free port")


def wait_for(condition: Callable[[], Any], seconds: float = PATIENCE) -> Any:
    """The first true value of `condition`, or its last false one once time is up."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
    return value


def eventually(read: Callable[[], Any], expected: Any, seconds: float = PATIENCE) -> None:
    """Waits until `read()` equals `expected`, or fails with what it last was."""
    last = None

    def matches() -> bool:
        nonlocal last
        last = read()
        return bool(last == expected)

    assert wait_for(matches, seconds), f"{last!r} never became {expected!r}"


class Processes:
    """Named child processes, each with a log in one folder."""

    def __init__(self, folder: Path) -> None:
        self.dir = folder
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def spawn(self, name: str, *command: str | Path, env: Mapping[str, str] | None = None) -> None:
        """Starts a process. `env` is added to the environment."""
        assert name not in self.processes, f"{name} is already running"
        with open(self.dir / f"{name}.log", "ab") as log:
            self.processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.dir,
                env={**os.environ, **(env or {})},
            )

    def alive(self, name: str) -> bool:
        return name in self.processes and self.processes[name].poll() is None

    def await_start(self, name: str, ready: Callable[[], Any]) -> None:
        started = wait_for(lambda: not self.alive(name) or ready(), 2 * PATIENCE)
        if not (started and self.alive(name)):
            raise RuntimeError(f"{name} did not start:\n{self.log(name)[-3000:]}")

    def stop(self, name: str) -> int:
        """Sends SIGTERM, and returns the exit status."""
        self.processes[name].terminate()
        status = self.processes[name].wait(PATIENCE)
        del self.processes[name]
        return status

    def kill(self, name: str) -> None:
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def kill_all(self) -> None:
        for name in reversed(list(self.processes)):
            self.kill(name)

    def log(self, name: str) -> str:
        return (self.dir / f"{name}.log").read_text(errors="replace")
