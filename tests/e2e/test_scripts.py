"""The scripts that `make` runs: they must fail when they should."""

import functools
import hashlib
import http.server
import io
import json
import os
import platform
import shutil
import subprocess
import tarfile
import threading

import pytest
from harness.system import ROOT

MACHINE = platform.machine()
GO_MACHINE = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)
KUBECTL = f"v1.34.3/bin/linux/{GO_MACHINE}/kubectl"


def attempt(*command, **env):
    env = {**os.environ, **{name: str(value) for name, value in env.items()}}
    return subprocess.run(command, env=env, text=True, capture_output=True, timeout=120)


def program(says):
    return f"#!/bin/sh\necho '{says}'\n".encode()


def archive(member, content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        entry = tarfile.TarInfo(member)
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class Mirror:
    """Release downloads on loopback, for a machine that has no micromamba and none of the tools."""

    def __init__(self, folder):
        self.served, self.path, self.cache = (folder / name for name in ("www", "path", "cache"))
        self.path.mkdir()
        basics = "bash curl dirname gzip install ln mkdir mktemp mv realpath rm sha256sum tar uname"
        for name in basics.split():
            (self.path / name).symlink_to(shutil.which(name))
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=self.served)
        self.server = http.server.HTTPServer(("127.0.0.1", 0), handler)

    def publish(self, name, content, suffix="sha256", after_sum=""):
        file = self.served / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        checksum = hashlib.sha256(content).hexdigest() + after_sum
        (self.served / f"{name}.{suffix}").write_text(checksum)

    def put_on_path(self, name, content):
        (self.path / name).write_bytes(content)
        (self.path / name).chmod(0o755)

    def install(self, *tools):
        url = f"http://127.0.0.1:{self.server.server_port}"
        return attempt(
            ROOT / "scripts/install-tools",
            *tools,
            **{f"{project}_DOWNLOADS": url for project in ("KUBERNETES", "HELM", "RUFF")},
            KUBERNETES_VERSION="1.34.3",
            HELM_VERSION="4.2.0",
            PATH=self.path,
            XDG_CACHE_HOME=self.cache,
            no_proxy="127.0.0.1",
        )

    def says(self, tool):
        return attempt(self.cache / "muster/bin" / tool).stdout.strip()


@pytest.fixture
def mirror(tmp_path):
    made = Mirror(tmp_path)
    threading.Thread(target=made.server.serve_forever, args=(0.02,), daemon=True).start()
    yield made
    made.server.shutdown()
    made.server.server_close()


def test_tools_come_from_release_downloads_without_micromamba(mirror):
    helm, ruff = f"helm-v4.2.0-linux-{GO_MACHINE}.tar.gz", f"ruff-{MACHINE}-unknown-linux-gnu"
    mirror.publish(KUBECTL, program("Client Version: v1.34.3"))
    mirror.publish(
        helm, archive(f"linux-{GO_MACHINE}/helm", program("v4.2.0")), "sha256sum", f"  {helm}\n"
    )
    mirror.publish(f"0.16.9/{ruff}.tar.gz", archive(f"{ruff}/ruff", program("ruff 0.16.9")))
    done = mirror.install("kubectl", "helm", "ruff")
    assert done.returncode == 0, done.stderr
    said = [mirror.says(tool) for tool in ("kubectl", "helm", "ruff")]
    assert said == ["Client Version: v1.34.3", "v4.2.0", "ruff 0.16.9"]


def test_a_download_that_fails_its_checksum_is_not_installed(mirror):
    mirror.publish(KUBECTL, program("Client Version: v1.34.3"))
    (mirror.served / KUBECTL).write_bytes(program("Client Version: v1.34.3-altered"))
    done = mirror.install("kubectl")
    assert done.returncode == 1
    assert "checksum" in done.stderr
    assert not list(mirror.cache.rglob("kubectl"))


@pytest.mark.parametrize(("on_path", "chosen"), [("1.34.1", "1.34.1"), ("1.32.4", "1.34.3")])
def test_a_tool_on_path_is_used_only_if_its_release_is_right(mirror, on_path, chosen):
    mirror.publish(KUBECTL, program("Client Version: v1.34.3"))
    mirror.put_on_path("kubectl", program(f"Client Version: v{on_path}"))
    assert mirror.install("kubectl").returncode == 0
    assert mirror.says("kubectl") == f"Client Version: v{chosen}"


@pytest.mark.parametrize(
    ("file", "header", "status"),
    [
        ("src/policy/a.cpp", "<vector>", 0),
        ("src/policy/a.cpp", "<boost/asio/post.hpp>", 1),
        ("src/policy/a.cpp", "<boost/json.hpp>", 1),
        ("src/policy/a.cpp", "<spdlog/spdlog.h>", 1),
        ("src/policy/a.cpp", '"muster/cache/cache.hpp"', 0),
        ("src/policy/a.cpp", '"muster/policy/fit.hpp"', 0),
        ("src/policy/a.cpp", '"muster/core/core.hpp"', 1),
        ("src/policy/a.cpp", '"muster/codec/pod.hpp"', 1),
        ("src/policy/a.cpp", '"../core/line.hpp"', 1),
        ("include/muster/model/a.hpp", '"muster/cache/task.hpp"', 1),
        ("src/kube/a.cpp", "<boost/json.hpp>", 0),
        ("src/kube/a.cpp", "<muster/server/loop.hpp>", 1),
        ("src/codec/a.cpp", '"muster/views/rows.hpp"', 1),
        ("src/views/read/a.cpp", '"core/parts.hpp"', 0),
        ("src/views/read/a.cpp", '"codec/write.hpp"', 1),
        ("src/views/api/a.cpp", '"core/parts.hpp"', 1),
        ("src/views/api/a.cpp", '"kube/inbox.hpp"', 1),
        ("src/unlisted/a.cpp", "<vector>", 1),
        ("src/core/backlog/a.cpp", '"backlog/work.hpp"', 0),
        ("src/core/backlog/a.cpp", '"effects/evictor.hpp"', 1),
        ("src/core/backlog/a.cpp", "<fstream>", 1),
        ("src/core/admission/a.cpp", '"parts.hpp"', 1),
        ("src/core/verbs/a.cpp", '"parts.hpp"', 0),
        ("src/core/unlisted/a.cpp", "<vector>", 1),
    ],
)
def test_the_layer_check_keeps_the_order_and_io_out_of_the_core(tmp_path, file, header, status):
    for folder in (*ROOT.glob("include/muster/*/"), *ROOT.glob("src/**/")):
        (tmp_path / folder.relative_to(ROOT)).mkdir(parents=True, exist_ok=True)
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    assert attempt(ROOT / "scripts/check-layers", tmp_path).returncode == status


def tidy_checkout(folder, header, check="modernize-use-nullptr"):
    """Runs scripts/tidy in a new checkout of one source file; its status and last line."""
    for name in ("scripts", "src", "build"):
        (folder / name).mkdir(parents=True)
    shutil.copy(ROOT / "scripts/tidy", folder / "scripts")
    config = f"{{Checks: '-*,{check}', WarningsAsErrors: '*', HeaderFilterRegex: '.*'}}"
    (folder / ".clang-tidy").write_text(config)
    (folder / "src/a.hpp").write_text(header)
    source = folder / "src/a.cpp"
    source.write_text('#include "a.hpp"\n')
    unit = {"directory": str(folder), "file": str(source), "command": f"clang++-19 -c {source}"}
    (folder / "build/compile_commands.json").write_text(json.dumps([unit]))
    done = attempt(folder / "scripts/tidy", folder / "build", XDG_CACHE_HOME=folder.parent)
    return done.returncode, done.stdout.splitlines()[-1]


def test_tidy_remembers_only_clean_results_of_the_same_inputs(tmp_path):
    clean, faulty = "typedef int* P; P p = nullptr;", "int* p = 0;"
    found = (1, "clang-tidy: 0 unchanged, 1 checked, 1 bad")
    assert tidy_checkout(tmp_path / "a", clean) == (0, "clang-tidy: 0 unchanged, 1 checked, 0 bad")
    assert tidy_checkout(tmp_path / "b", clean) == (0, "clang-tidy: 1 unchanged, 0 checked, 0 bad")
    assert tidy_checkout(tmp_path / "c", faulty) == found
    assert tidy_checkout(tmp_path / "d", faulty) == found
    assert tidy_checkout(tmp_path / "e", clean, "modernize-use-using") == found
