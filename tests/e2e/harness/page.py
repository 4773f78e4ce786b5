"""Muster as the page's tests start it."""

from __future__ import annotations

import http.client
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .objects import Json
from .sandbox import Sandbox
from .system import MUSTER, PATIENCE

RACK = "example.com/rack"


def start(sandbox: Sandbox, *flags: str | Path) -> str:
    """With no --client-ca, since the browser has no certificate. Gives the page's address."""
    address = ("--listen", f"127.0.0.1:{sandbox.muster_port}")
    files = ("--tls-cert", sandbox.cert, "--tls-key", sandbox.key)
    sandbox.spawn("muster", MUSTER, "serve", *address, *files, *flags)
    sandbox.await_start("muster", sandbox.ready)
    return f"https://127.0.0.1:{sandbox.muster_port}/ui"


def serve(sandbox: Sandbox, *objects: Json, flags: tuple[str, ...] = ()) -> str:
    path = sandbox.dir / "snapshot.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return start(sandbox, "--snapshot", path, f"--topology-levels={RACK}", *flags)


def aged(made: Json, minutes: int) -> Json:
    time = datetime.now(UTC) - timedelta(minutes=minutes)
    made["metadata"]["creationTimestamp"] = time.isoformat(timespec="seconds")
    return made


def kubectl_rows(sandbox: Sandbox, resource: str) -> dict[str, Json]:
    """The cells that `kubectl get -o wide` would print, by name and column."""
    address = ("127.0.0.1", sandbox.muster_port)
    connection = http.client.HTTPSConnection(*address, context=sandbox.client(), timeout=PATIENCE)
    connection.request("GET", f"/ui/{resource}", headers={"Accept": "application/json;as=Table"})
    table = json.load(connection.getresponse())
    connection.close()
    columns = [column["name"] for column in table["columnDefinitions"]]
    cells = (row["cells"] for row in table["rows"])
    return {row[0].strip(): dict(zip(columns, row, strict=True)) for row in cells}
