"""Writes a file on this machine, such that no reader sees half of it."""

from __future__ import annotations

import errno
import os
import uuid
from pathlib import Path

from sparkdq_engine.errors import as_storage_error


def write_local(path: Path, text: str) -> None:
    content = text.encode(errors="replace")
    with as_storage_error(f"{path} cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        if _is_written_in_place(path):
            path.write_bytes(content)
        else:
            os.replace(_written_beside(path, content), path)


def check_local(path: Path) -> None:
    """Raises what ``write_local`` would, and leaves the file as it is."""
    with as_storage_error(f"{path} cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not _is_written_in_place(path):
            _written_beside(path, b"").unlink()
        elif not path.exists():
            _written_beside(Path(os.path.realpath(path)), b"").unlink()
        elif path.is_dir() or not os.access(path, os.W_OK):
            raise OSError(0, os.strerror(errno.EISDIR if path.is_dir() else errno.EACCES))


def _is_written_in_place(path: Path) -> bool:
    """Such as /dev/stdout, which must not be replaced."""
    return path.is_symlink() or (path.exists() and not path.is_file())


def _written_beside(path: Path, content: bytes) -> Path:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    partial.write_bytes(content)
    return partial
