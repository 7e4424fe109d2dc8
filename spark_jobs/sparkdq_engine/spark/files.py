"""Files on any file system that Spark can reach: through the driver's Hadoop client, or on its own disk."""

from __future__ import annotations

import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from sparkdq_engine.errors import StorageError, as_storage_error


def is_hidden(name: str) -> bool:
    """Whether Spark's readers pass over it."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def without_globbing(uri: str) -> str:
    return re.sub(r"[\\{}\[\]*?]", r"\\\g<0>", uri)


class Files(ABC):
    """The file system of one path. Its methods take full URIs, and only ``move`` of a file need be atomic."""

    #: The path in full, with links resolved.
    uri: str

    @abstractmethod
    def exists(self, uri: str) -> bool: ...

    @abstractmethod
    def is_file(self, uri: str) -> bool: ...

    @abstractmethod
    def modified(self, uri: str) -> float: ...

    @abstractmethod
    def names(self, uri: str) -> list[str]:
        """What a folder holds, in order; nothing if it does not exist."""

    @abstractmethod
    def make_folder(self, uri: str) -> None: ...

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """The target must not exist, and its folder must."""

    @abstractmethod
    def delete(self, uri: str) -> None:
        """Deletes a file or a whole folder, if there is one."""

    @abstractmethod
    def delete_if_empty(self, uri: str) -> None:
        """Only tidies, and so never fails."""

    @abstractmethod
    def read(self, uri: str, limit: int) -> bytes: ...

    @abstractmethod
    def write(self, uri: str, content: bytes) -> None:
        """Makes or replaces a file, and makes its folder."""

    def walk(self, uri: str) -> Iterator[str]:
        """The visible entries of a folder and of its partitions, relative to it."""
        for name in self.names(uri):
            if "=" in name and not is_hidden(name) and not self.is_file(f"{uri}/{name}"):
                yield from (f"{name}/{inner}" for inner in self.walk(f"{uri}/{name}"))
            elif not is_hidden(name):
                yield name

    def data_files(self, uri: str) -> list[str]:
        return list(self.walk(uri))


class FileSystem(Files):
    """Hadoop's client, in the driver's JVM."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._jvm = spark._jvm
        self._path = getattr(self._jvm, "org.apache.hadoop.fs.Path")
        self._system = self._path(path).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        uri = str(self._system.makeQualified(self._path(path)).toString())
        self.uri = f"file:{os.path.realpath(uri[5:])}" if uri.startswith("file:") else uri

    def direct(self) -> Files:
        """The same files, without the JVM where that is possible."""
        return LocalFiles(self.uri) if self.uri.startswith("file:") else self

    @cached_property
    def _listing_tools(self) -> tuple[Any, Any]:
        names = ("org.apache.hadoop.fs.FileUtil", "org.apache.commons.lang3.ArrayUtils")
        return getattr(self._jvm, names[0]).stat2Paths, getattr(self._jvm, names[1]).toString

    def exists(self, uri: str) -> bool:
        return bool(self._system.exists(self._path(uri)))

    def is_file(self, uri: str) -> bool:
        return bool(self._system.isFile(self._path(uri)))

    def modified(self, uri: str) -> float:
        return float(self._system.getFileStatus(self._path(uri)).getModificationTime()) / 1000

    def names(self, uri: str) -> list[str]:
        """What a folder holds, in a fixed number of calls to the JVM however much that is."""
        if not self.exists(uri):
            return []
        paths, as_text = self._listing_tools
        try:
            listed = as_text(paths(self._system.listStatus(self._path(uri))))[1:-1]
        except Exception:
            # Another run may have just removed it.
            if self.exists(uri):
                raise
            return []
        # A name can hold a comma, but not the slash that follows each path's scheme.
        return sorted(path.rpartition("/")[2] for path in listed.split(f",{uri.partition('/')[0]}/") if path)

    def make_folder(self, uri: str) -> None:
        if not self._system.mkdirs(self._path(uri)):
            raise StorageError(f"cannot make the folder {uri}")

    def move(self, source: str, target: str) -> None:
        # Hadoop would move a folder into an existing one, and reports most failures by returning false.
        if self.exists(target) or not self._system.rename(self._path(source), self._path(target)):
            raise StorageError(f"cannot move {source} to {target}")

    def delete(self, uri: str) -> None:
        if not self._system.delete(self._path(uri), True) and self.exists(uri):
            raise StorageError(f"cannot delete {uri}")

    def delete_if_empty(self, uri: str) -> None:
        with suppress(Exception):
            self._system.delete(self._path(uri), False)

    def read(self, uri: str, limit: int) -> bytes:
        with closing(self._system.open(self._path(uri))) as stream:
            bounded = getattr(self._jvm, "org.apache.commons.io.input.BoundedInputStream")(stream, limit)
            return bytes(getattr(self._jvm, "org.apache.commons.io.IOUtils").toByteArray(bounded))

    def write(self, uri: str, content: bytes) -> None:
        with closing(self._system.create(self._path(uri), True)) as stream:
            stream.write(bytearray(content))


def _local(uri: str) -> Path:
    return Path(uri.removeprefix("file:"))


def _checksum(path: Path) -> Path:
    """Hadoop keeps one beside each local file that it writes, and refuses a file that no longer matches it."""
    return path.with_name(f".{path.name}.crc")


class LocalFiles(Files):
    """The driver's own disk. A SIGTERM often reaches the JVM too, and old files must still be put back then."""

    def __init__(self, uri: str) -> None:
        self.uri = uri

    def exists(self, uri: str) -> bool:
        return os.path.lexists(_local(uri))

    def is_file(self, uri: str) -> bool:
        return os.path.isfile(_local(uri))

    def modified(self, uri: str) -> float:
        with as_storage_error(f"cannot read {uri}"):
            return _local(uri).stat().st_mtime

    def names(self, uri: str) -> list[str]:
        with as_storage_error(f"cannot list {uri}"), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(name for name in os.listdir(_local(uri)) if not (name[0] == "." and name.endswith(".crc")))
        return []

    def make_folder(self, uri: str) -> None:
        with as_storage_error(f"cannot make the folder {uri}"):
            _local(uri).mkdir(parents=True, exist_ok=True)

    def move(self, source: str, target: str) -> None:
        if self.exists(target):
            raise StorageError(f"cannot move {source} to {target}, which exists")
        with as_storage_error(f"cannot move {source} to {target}"):
            _local(source).rename(_local(target))
        with suppress(OSError):
            _checksum(_local(source)).rename(_checksum(_local(target)))

    def delete(self, uri: str) -> None:
        path = _local(uri)
        with suppress(OSError):
            _checksum(path).unlink()
        with as_storage_error(f"cannot delete {uri}"), suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()

    def delete_if_empty(self, uri: str) -> None:
        with suppress(OSError):
            _local(uri).rmdir()

    def read(self, uri: str, limit: int) -> bytes:
        with as_storage_error(f"cannot read {uri}"), _local(uri).open("rb") as stream:
            return stream.read(limit)

    def write(self, uri: str, content: bytes) -> None:
        path = _local(uri)
        with as_storage_error(f"cannot write {uri}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            _checksum(path).unlink(missing_ok=True)
            path.write_bytes(content)
