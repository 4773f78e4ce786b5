"""Reads the public traces, which docs/performance.md says where to get."""

from __future__ import annotations

import csv
from pathlib import Path

Row = dict[str, str]


def rows_of(path: Path) -> list[Row]:
    if not path.is_file():
        raise SystemExit(f"{path} is missing; docs/performance.md says where the traces come from")
    with path.open(newline="") as file:
        return list(csv.DictReader(file))
