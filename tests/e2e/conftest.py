"""The fixtures. $MUSTER names the binary under test; the default is build/muster.

Each ends by checking that Muster is alive, has a clean audit and stops on SIGTERM. A test that
leaves Muster unable to answer stops it first, with `stop("muster")` or `kill("muster")`.
"""

import shutil

import pytest

pytest.register_assert_rewrite("harness")

from harness.browser import Browser  # noqa: E402
from harness.control_plane import ControlPlane  # noqa: E402
from harness.fault_proxy import FaultProxy  # noqa: E402
from harness.lab import Lab  # noqa: E402
from harness.recorder import recording  # noqa: E402
from harness.sandbox import Sandbox  # noqa: E402


class Planes:
    """Starts control planes, and keeps one for reuse: a wipe is far quicker than a start."""

    def __init__(self, folders):
        self._folders = folders
        self._started = []
        self._shared = None

    def start(self):
        plane = ControlPlane(self._folders.mktemp("plane"))
        self._started.append(plane)
        plane.start()
        return plane

    def end(self, plane):
        self._started.remove(plane)
        plane.kill_all()
        shutil.rmtree(plane.dir / "etcd", ignore_errors=True)

    def shared(self):
        if self._shared and not self._shared.wipe():
            self.end(self._shared)
            self._shared = None
        if not self._shared:
            self._shared = self.start()
            self._shared.install_crds()
            self._shared.mark_clean()
        return self._shared

    def end_all(self):
        for plane in list(self._started):
            self.end(plane)


@pytest.fixture(scope="session")
def planes(tmp_path_factory):
    started = Planes(tmp_path_factory)
    yield started
    started.end_all()


def checked(sandbox):
    try:
        yield sandbox
        sandbox.verify()
    finally:
        sandbox.close()


@pytest.fixture
def sandbox(tmp_path):
    """No cluster. `sandbox.serve(*objects)` starts Muster on a snapshot."""
    yield from checked(Sandbox(tmp_path))


@pytest.fixture
def lab(tmp_path, planes):
    """An empty cluster with Muster's CRDs. `lab.start()` starts Muster and kube-scheduler."""
    yield from checked(Lab(tmp_path, planes.shared()))


@pytest.fixture
def bare_lab(tmp_path, planes):
    """As `lab`, on a control plane of its own that has no CRDs. It costs some seconds."""
    plane = planes.start()
    try:
        yield from checked(Lab(tmp_path, plane))
    finally:
        planes.end(plane)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """One Chromium for a file's tests."""
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.driver.quit()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Adds the end of each process's log to a failure."""
    report = (yield).get_result()
    folder = (item.funcargs or {}).get("tmp_path")
    if report.failed and folder:
        for log in sorted(folder.glob("*.log")):
            report.sections.append((str(log), log.read_text(errors="replace")[-4000:]))


@pytest.fixture
def proxy(lab):
    with FaultProxy(lab) as started:
        yield started


@pytest.fixture
def recorder():
    with recording() as server:
        yield server
