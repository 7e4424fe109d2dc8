"""Tells, before Spark starts, whether a run is so small that starting is most of its cost."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from sparkdq_engine.suite import Suite
from sparkdq_engine.suite.documents import is_uri, local_path
from sparkdq_engine.suite.model import Place

#: Below these, a run is over before the JVM's optimising compiler has paid for itself.
_SMALL_BYTES = 16 * 2**20
_SMALL_FILES = 200
_FEW_RULES = 200


def _files(place: Place) -> Iterator[Path]:
    path = str(local_path(place.path or ""))
    for match in map(Path, [path] if os.path.exists(path) else glob.iglob(path)):
        yield from match.rglob("*") if match.is_dir() else [match]


def is_small(suite: Suite | None) -> bool:
    if suite is None or suite.input is None or suite.reference_tables or len(suite.rules) >= _FEW_RULES:
        return False
    sources = [suite.input, *suite.references.values()]
    if any(not source.path or is_uri(source.path) or "{" in source.path for source in sources):
        return False
    try:
        files = list(islice((file for source in sources for file in _files(source)), _SMALL_FILES + 1))
        # A path that names nothing here may name much on Spark's default file system.
        return 0 < len(files) <= _SMALL_FILES and sum(file.stat().st_size for file in files) <= _SMALL_BYTES
    except OSError:
        return False
