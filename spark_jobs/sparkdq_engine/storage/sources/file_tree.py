"""All that lies under a source's path, hidden files included, as the driver's Hadoop client sees it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Source

#: What writers and file systems leave beside data.
MARKER = re.compile(
    r"""_(SUCCESS|FAILURE|(common_)?metadata|(?i:manifest)|schema)(\.json)? | _(committed|started)_\w*\d
      | _(temporary|tmp(\.[\w-]+)?|logs|checkpoints?|spark_metadata|delta_log|symlink_format_manifest|orc_acid_version)
      | _impala_insert_staging | __MACOSX | __magic.* | \._.* | [._]sparkdq.* | \.(spark|hive)-staging.*
      | .*(\.crc|\._COPYING_|_\$folder\$)""",
    re.VERBOSE | re.DOTALL,
)
WILDCARD = re.compile(r"[{}\[\]*?\\]")
#: These take a request for each folder, but list a whole tree with one for each thousand files.
_OBJECT_STORES = ("s3", "s3a", "gs")


@dataclass(frozen=True)
class File:
    path: str
    #: What the source's path matched: this file, or a folder above it.
    root: str
    #: None over Spark Connect.
    size: int | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def folders(self) -> list[str]:
        return self.folders_below(self.root)

    def folders_below(self, base: str) -> list[str]:
        return self.path.removeprefix(base.rstrip("/")).split("/")[1:-1]


def is_private(folder: str) -> bool:
    """Whether nothing in it is data."""
    return folder.startswith(".") or bool(MARKER.fullmatch(folder) and "=" not in folder)


class Tree:
    """Hadoop's view of a source's path. Each level takes a few calls to the JVM, however many files it has."""

    def __init__(self, source: Source, session: Session) -> None:
        self._source, self._java = source, session.java_class
        self._path = self._java("org.apache.hadoop.fs.Path")
        self._system = self._path(source.path).getFileSystem(hadoop_settings(source, session))
        pattern = source.option("pathGlobFilter")
        self._filter = self._java("org.apache.hadoop.fs.GlobFilter")(pattern) if pattern else None

    def qualified(self, path: str) -> str:
        return str(self._system.makeQualified(self._path(path)).toString())

    def is_wanted(self, file: File) -> bool:
        return self._filter is None or bool(self._filter.accept(self._path(file.path)))

    def files(self) -> list[File]:
        """Of a marker's folder, such as ``_temporary``, only a stand-in for its content."""
        pattern = self._path(self.qualified(self._source.path or ""))
        if WILDCARD.search(self._source.path or ""):
            matches = self._entries(self._system.globStatus(pattern))
        elif self._system.exists(pattern):
            status = self._system.getFileStatus(pattern)
            matches = [(str(status.getPath().toString()), status.isDirectory(), status.getLen())]
        else:
            matches = []
        files = [File(path, path, size) for path, is_folder, size in matches if not is_folder]
        roots = {path: path for path, is_folder, _ in matches if is_folder}
        if len(roots) == 1 and self._system.getUri().getScheme() in _OBJECT_STORES:
            (root,) = roots
            listed = self._system.listFiles(self._path(root), True)
            statuses = self._java("org.apache.hadoop.util.functional.RemoteIterators").toList(listed)
            return files + [File(path, root, size) for path, _, size in self._entries(statuses)]
        while roots:
            inner = {}
            for path, is_folder, size in self._children(list(roots)):
                parent, _, name = path.rpartition("/")
                root = roots.get(parent) or roots[f"{parent}/"]
                if not is_folder:
                    files.append(File(path, root, size))
                elif is_private(name):
                    files.append(File(f"{path}/_", root, 0))
                else:
                    inner[path] = root
            roots = inner
        return sorted(files, key=lambda file: file.path)

    def _children(self, folders: list[str]) -> list[tuple[str, bool, int]]:
        names = self._java("org.apache.commons.lang3.StringUtils").split("\0".join(folders), "\0")
        try:
            return self._entries(
                self._system.listStatus(self._java("org.apache.hadoop.util.StringUtils").stringToPath(names))
            )
        except Exception:
            # A writer may have just removed one.
            left = [folder for folder in folders if self._system.exists(self._path(folder))]
            if left == folders:
                raise
            return self._children(left)

    def _entries(self, statuses: Any) -> list[tuple[str, bool, int]]:
        """The path, whether it is a folder, and the size of each of a Java array or list of statuses."""
        if not statuses:
            return []

        def each(getter: str) -> list[str]:
            tools = "org.apache.commons.collections4"
            call = self._java(f"{tools}.TransformerUtils").invokerTransformer(getter)
            items = self._java(f"{tools}.IteratorUtils").getIterator(statuses)
            values = self._java(f"{tools}.CollectionUtils").collect(items, call)
            return str(self._java("org.apache.commons.lang3.StringUtils").join(values, "\0")).split("\0")

        found = zip(each("getPath"), each("isDirectory"), each("getLen"), strict=True)
        return [(path, is_folder == "true", int(size)) for path, is_folder, size in found]


def hadoop_settings(source: Source, session: Session) -> Any:
    settings = session.spark._jsparkSession.sessionState().newHadoopConf()
    for name, value in source.options.items():
        if "." in name:
            settings.set(name, value)
    return settings
