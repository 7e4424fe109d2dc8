"""Writes a file on this machine, such that no reader sees half of it."""

from __future__ import annotations

import os
import uuid
from pathlib import Path

from sparkdq_engine.errors import StorageError


def write_local(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    try:
        # Such as /dev/stdout, which must not be replaced.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(content)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        partial.write_bytes(content)
        os.replace(partial, path)
    except OSError as problem:
        raise StorageError(f"{path} cannot be written: {problem.strerror}") from None
