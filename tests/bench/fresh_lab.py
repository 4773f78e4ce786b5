"""A control plane for one measurement."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.lab import Lab, own_lab


@contextlib.contextmanager
def fresh_lab() -> Iterator[Lab]:
    """It has Muster's CRDs. No stand-in for kubelets adds to its load."""
    with tempfile.TemporaryDirectory() as folder, own_lab(Path(folder)) as lab:
        lab.plane.install_crds()
        lab.kubelet = False
        yield lab
