"""Paths on any file system that Spark can reach, through the driver's Hadoop client."""

from __future__ import annotations

import os
import re
from contextlib import closing
from functools import cached_property
from typing import Any

from pyspark.sql import SparkSession

from sparkdq_engine.errors import StorageError


def is_hidden(name: str) -> bool:
    """Whether Spark's readers pass over it."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def without_globbing(uri: str) -> str:
    return re.sub(r"[\\{}\[\]*?]", r"\\\g<0>", uri)


class FileSystem:
    """The file system of one path. Its methods take full URIs."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._jvm = spark._jvm
        self._path = getattr(self._jvm, "org.apache.hadoop.fs.Path")
        self._system = self._path(path).getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        uri = str(self._system.makeQualified(self._path(path)).toString())
        #: The path in full, with links resolved.
        self.uri = f"file:{os.path.realpath(uri[5:])}" if uri.startswith("file:") else uri

    @cached_property
    def _listing_tools(self) -> tuple[Any, Any]:
        names = ("org.apache.hadoop.fs.FileUtil", "org.apache.commons.lang3.ArrayUtils")
        return getattr(self._jvm, names[0]).stat2Paths, getattr(self._jvm, names[1]).toString

    def exists(self, uri: str) -> bool:
        return bool(self._system.exists(self._path(uri)))

    def is_file(self, uri: str) -> bool:
        return bool(self._system.isFile(self._path(uri)))

    def has_matches(self, pattern: str) -> bool:
        return len(self._system.globStatus(self._path(pattern)) or ()) > 0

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

    def data_files(self, uri: str) -> list[str]:
        """The visible entries of a folder and of its partitions, relative to it."""
        found = []
        for name in self.names(uri):
            if "=" in name and not is_hidden(name) and not self.is_file(f"{uri}/{name}"):
                found += [f"{name}/{inner}" for inner in self.data_files(f"{uri}/{name}")]
            elif not is_hidden(name):
                found.append(name)
        return found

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
        try:
            self._system.delete(self._path(uri), False)
        except Exception:
            if not self.names(uri):
                raise

    def read(self, limit: int) -> bytes:
        with closing(self._system.open(self._path(self.uri))) as stream:
            bounded = getattr(self._jvm, "org.apache.commons.io.input.BoundedInputStream")(stream, limit)
            return bytes(getattr(self._jvm, "org.apache.commons.io.IOUtils").toByteArray(bounded))

    def write(self, uri: str, content: bytes) -> None:
        with closing(self._system.create(self._path(uri), True)) as stream:
            stream.write(bytearray(content))
