"""Lists a source's files, and refuses those that Spark would pass over without a word."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import InputMissingError, StorageError
from sparkdq_engine.spark.files import is_hidden
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Source

#: What writers and file systems leave beside data.
_MARKER = re.compile(
    r"""_(SUCCESS|FAILURE|(common_)?metadata|(?i:manifest)|schema)(\.json)? | _(committed|started)_\w*\d
      | _(temporary|tmp(\.[\w-]+)?|logs|checkpoints?|spark_metadata|delta_log|symlink_format_manifest|orc_acid_version)
      | _impala_insert_staging | __MACOSX | __magic.* | \._.* | [._]sparkdq.* | \.(spark|hive)-staging.*
      | .*(\.crc|\._COPYING_|_\$folder\$)""",
    re.VERBOSE | re.DOTALL,
)
#: Hive writes a bucket without rows as a file without bytes.
_HIVE_BUCKET = re.compile(r"\d{6}_\d+(_copy_\d+)?")
_EXTENSION = re.compile(r"(?:(?<=.)\.(\w+))??(?:\.(?:gz|bz2|zst|deflate|lz4|snappy))?\Z")
_WILDCARD = re.compile(r"[{}\[\]*?\\]")
#: These list a whole tree in one request a thousand files, and a folder in one request too.
_OBJECT_STORES = ("s3", "s3a", "gs")
_LISTING_OPTIONS = ("pathglobfilter", "recursivefilelookup", "basepath", "modifiedbefore", "modifiedafter")
_NO_SILENT_SKIPS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}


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


@dataclass(frozen=True)
class Listing:
    #: One file that Spark will read.
    example: str
    #: The values of each level of ``name=value`` folders, outermost first and still escaped.
    partitions: dict[str, set[str]]


def file_options(source: Source) -> dict[str, str]:
    """The options that say which files are read. Those with a dot are Hadoop's."""
    own = {name: value for name, value in source.options.items() if name.lower() in _LISTING_OPTIONS or "." in name}
    return _NO_SILENT_SKIPS | own


def list_files(source: Source, session: Session, *, may_be_empty: bool = True) -> Listing:
    """Raises unless Spark will read all the data under the source's path, and nothing else.

    :param may_be_empty: whether a file of no bytes is valid in the format.
    """
    if not session.has_jvm:
        return _list_remotely(source, session)
    tree = _Tree(source, session)
    files = tree.files()
    base = tree.qualified(path) if (path := source.option("basePath")) else None
    return checked(source, files, tree.qualified(source.path or ""), base, tree.is_wanted, may_be_empty)


def files_read(source: Source, session: Session) -> list[str]:
    """As Spark itself lists them, which takes a call to the JVM for each."""
    return sorted(map(unquote, _as_lines(source, session).inputFiles()))


def checked(
    source: Source,
    files: Sequence[File],
    pattern: str,
    base: str | None = None,
    is_wanted: Callable[[File], bool] = lambda _: True,
    may_be_empty: bool = True,
) -> Listing:
    """Holds the files against what Spark's listing does with them.

    :param pattern: the source's path, spelt in full as the files' paths are, and so is ``base``, its ``basePath``.
    :param is_wanted: whether a file passes the source's ``pathGlobFilter``. Only a few are asked about.
    """
    recursive = (source.option("recursiveFileLookup") or "").lower()
    fixed = pattern.count("/", 0, found.start() if (found := _WILDCARD.search(pattern)) else None) + (not found)

    def refuse(suspects: Iterable[File], problem: str, remedy: str) -> None:
        if file := next(filter(is_wanted, suspects), None):
            raise StorageError(f"{source.label}: {file.path} {problem}; {remedy}")

    def is_in(file: File, test: Callable[[str], object]) -> bool:
        return any(map(test, file.path.split("/")[fixed:-1]))

    if any(is_in(file, "_delta_log".__eq__) for file in files):
        raise StorageError(f"{source.label} is a Delta table, whose files include deleted rows; set format: delta")
    data = [file for file in files if not _MARKER.fullmatch(file.name)]
    listed = [file for file in data if not any(map(is_hidden, [*file.folders, file.name]))]
    # A wildcard makes Spark read even a hidden folder.
    unfinished = (
        file for file in listed if is_in(file, _MARKER.fullmatch) and (recursive == "true" or not file.folders)
    )
    refuse(unfinished, "is a writer's working file", "write the wildcard as [!._]* to leave such folders out")
    data = [file for file in data if not is_in(file, _MARKER.fullmatch) and not any(map(_is_private, file.folders))]
    visible = [file for file in listed if not is_in(file, _MARKER.fullmatch)]

    levels = {file: [] if recursive == "true" else _levels(file.folders_below(base or file.root)) for file in visible}
    if any(levels.values()):
        read = [file for file in visible if levels[file]]
        beside = (file for file in visible if not levels[file] and file.size != 0)
        refuse(beside, "is beside partition folders, where Spark would pass over it", "move it into one, or away")
    else:
        read = [file for file in visible if recursive == "true" or not file.folders]
        deeper = (file for file in visible if file.folders and file.size != 0 and not recursive)
        remedy = "set the option recursiveFileLookup to true, or to false"
        refuse(deeper, "is in a subfolder, which Spark would pass over", remedy)

    extensions = {source.format, *(_extension(name) for name in [pattern, *(file.name for file in visible)])}
    if any(_extension(file.name) for file in visible) or not visible:
        extensions -= {""}
    hidden = (
        file
        for file in sorted(set(data) - set(visible), key=lambda file: file.path)
        if (file.path == pattern or _looks_like_data(file, extensions)) and not (file.folders and recursive == "false")
    )
    remedy = "rename it or move it away, or leave it out with the option pathGlobFilter"
    refuse(hidden, "looks like data, but Spark passes over names that start with _ or a dot", remedy)

    # Spark takes the files of a stream's folder from its log.
    if not may_be_empty and not any(is_in(file, "_spark_metadata".__eq__) for file in files):
        empty = (file for file in read if file.size == 0 and not _HIVE_BUCKET.fullmatch(file.name))
        refuse(empty, "has no bytes, so it was never finished", "write it again, or remove it")
    example = next((file for file in read if file.size != 0 and is_wanted(file)), None) or next(iter(read), None)
    if example is None:
        raise InputMissingError(f"{source.label} does not exist, or holds no files")
    return Listing(example.path, _partitions({file.path: levels[file] for file in read}, source))


def _is_private(folder: str) -> bool:
    return folder.startswith(".") or bool(_MARKER.fullmatch(folder) and "=" not in folder)


def _extension(name: str) -> str:
    found = _EXTENSION.search(name)
    return (found[1] or "").lower() if found else ""


def _looks_like_data(file: File, extensions: set[str | None]) -> bool:
    extension = _extension(file.name)
    return file.size != 0 and extension in extensions and bool(extension or not file.name.startswith("."))


def _levels(folders: Sequence[str]) -> list[str]:
    """The folders that Spark takes for partitions: the innermost unbroken run of ``name=value``."""
    runs = "/".join(folder if "=" in folder else "\0" for folder in folders).split("\0")
    return next((run.strip("/").split("/") for run in reversed(runs) if run.strip("/")), [])


def _partitions(levels: dict[str, list[str]], source: Source) -> dict[str, set[str]]:
    layouts = {tuple(each.partition("=")[0].lower() for each in folders): path for path, folders in levels.items()}
    if len(layouts) > 1:
        raise StorageError(f"{source.label}: {shown(list(layouts.values())[:2])} are partitioned by different columns")
    return {
        unquote(folders[0].partition("=")[0]): {each.partition("=")[2] for each in folders}
        for folders in zip(*levels.values(), strict=True)
    }


def _as_lines(source: Source, session: Session) -> Any:
    """Any files can be opened as text without reading one."""
    reader = session.spark.read.format("text").schema("_sparkdq_line STRING").options(**file_options(source))
    return reader.load(source.path)


def _list_remotely(source: Source, session: Session) -> Listing:
    """Spark Connect shows neither sizes nor hidden files, but a second, recursive listing shows the others."""
    read = files_read(source, session)
    if source.option("recursiveFileLookup") is None:
        everything = files_read(replace(source, options=source.options | {"recursiveFileLookup": "true"}), session)
        if unread := sorted(set(everything) - set(read)):
            problem = "is in a subfolder or beside partition folders, where Spark would pass over it"
            raise StorageError(f"{source.label}: {unread[0]} {problem}; move it, or set the option recursiveFileLookup")
    if not read:
        raise InputMissingError(f"{source.label} does not exist, or holds no files")
    depth = len(_as_lines(source, session).columns) - 1
    levels = {path: _levels(path.split("/")[:-1])[-depth:] if depth else [] for path in read}
    return Listing(read[0], _partitions(levels, source))


class _Tree:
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
        if _WILDCARD.search(self._source.path or ""):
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
                elif _is_private(name):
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
