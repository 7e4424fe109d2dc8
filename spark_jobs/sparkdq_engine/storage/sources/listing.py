"""Lists a source's files, and refuses those that Spark would pass over without a word."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from sparkdq_engine.checks.limits import shown
from sparkdq_engine.errors import InputMissingError, StorageError
from sparkdq_engine.spark.files import is_hidden
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.file_tree import MARKER, WILDCARD, File, Tree, is_private
from sparkdq_engine.suite import Source

_EXTENSION = re.compile(r"(?:(?<=.)\.(\w+))??(?:\.(?:gz|bz2|zst|deflate|lz4|snappy))?\Z")
_EXAMPLES = 64
_LISTING_OPTIONS = ("pathglobfilter", "recursivefilelookup", "basepath", "modifiedbefore", "modifiedafter")
_NO_SILENT_SKIPS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}

_UNFINISHED = "is a writer's working file; write the wildcard as [!._]* to leave such folders out"
_BESIDE_PARTITIONS = (
    "is beside partition folders, where Spark would pass over it; move it, or set the option recursiveFileLookup"
)
_IN_A_SUBFOLDER = (
    "is in a subfolder, which Spark would pass over; set the option recursiveFileLookup to true, or to false"
)
_HIDDEN = (
    "looks like data, but Spark passes over names that start with _ or a dot; "
    "rename it, move it away, or leave it out with the option pathGlobFilter"
)
_EMPTY = "has no bytes, so it was never finished; write it again, or remove it"


@dataclass(frozen=True)
class Listing:
    #: Some of the files that Spark will read, spread over all of them. There is at least one.
    examples: list[str]
    #: The values of each level of ``name=value`` folders, outermost first and still escaped.
    partitions: dict[str, set[str]]


def file_options(source: Source) -> dict[str, str]:
    """The options that say which files are read. Those with a dot are Hadoop's."""
    own = {name: value for name, value in source.options.items() if name.lower() in _LISTING_OPTIONS or "." in name}
    return _NO_SILENT_SKIPS | own


def list_files(source: Source, session: Session, *, may_be_empty: str = ".*") -> Listing:
    """Raises unless Spark will read all the data under the source's path, and nothing else.

    :param may_be_empty: a regex for the names of the files that are valid with no bytes.
    """
    if not session.has_jvm:
        return _list_remotely(source, session)
    tree = Tree(source, session)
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
    may_be_empty: str = ".*",
) -> Listing:
    """Holds the files against what Spark's listing does with them.

    :param pattern: the source's path, spelt in full as the files' paths are, and so is ``base``, its ``basePath``.
    :param is_wanted: whether a file passes the source's ``pathGlobFilter``. Only a few are asked about.
    """
    recursive = (source.option("recursiveFileLookup") or "").lower()

    def refuse(suspects: Iterable[File], problem: str) -> None:
        if file := next(filter(is_wanted, suspects), None):
            raise StorageError(f"{source.label}: {file.path} {problem}")

    def is_unfinished(file: File) -> bool:
        return any(map(MARKER.fullmatch, _matched_folders(file, pattern)))

    candidates = [file for file in files if not MARKER.fullmatch(file.name)]
    listed = [file for file in candidates if not any(map(is_hidden, [*file.folders, file.name]))]
    refuse((file for file in listed if is_unfinished(file) and (recursive == "true" or not file.folders)), _UNFINISHED)
    visible = [file for file in listed if not is_unfinished(file)]

    levels = {file: [] if recursive == "true" else _levels(file.folders_below(base or file.root)) for file in visible}
    is_partitioned = any(levels.values())
    read = [file for file in visible if (levels[file] if is_partitioned else recursive == "true" or not file.folders)]
    if any(file.path.startswith(table) for table in _holding("_delta_log", files) for file in read):
        raise StorageError(f"{source.label} is a Delta table, whose files include deleted rows; set format: delta")
    if is_partitioned:
        refuse((file for file in visible if not levels[file] and file.size != 0), _BESIDE_PARTITIONS)
    elif not recursive:
        refuse((file for file in visible if file.folders and file.size != 0), _IN_A_SUBFOLDER)

    extensions = {source.format or "", *(_extension(file.name) for file in visible)} | ({_extension(pattern)} - {""})
    hidden = (
        file
        for file in sorted(set(candidates) - set(listed), key=lambda file: file.path)
        if not is_unfinished(file) and not any(map(is_private, file.folders))
        if not (file.folders and recursive == "false")
    )
    refuse((file for file in hidden if file.path == pattern or _looks_like_data(file, extensions)), _HIDDEN)

    # Spark takes the files of a stream's folder from its log.
    if not _holding("_spark_metadata", files):
        refuse((file for file in read if file.size == 0 and not re.fullmatch(may_be_empty, file.name)), _EMPTY)
    if not read:
        raise InputMissingError(f"{source.label} does not exist, or holds no files")
    filled = [file for file in read if file.size != 0] or read
    spread = filled[:: math.ceil(len(filled) / _EXAMPLES)]
    examples = list(filter(is_wanted, spread)) or [next(filter(is_wanted, filled), filled[0])]
    return Listing([file.path for file in examples], _partitions({file.path: levels[file] for file in read}, source))


def _matched_folders(file: File, pattern: str) -> list[str]:
    """The folders above a file that a wildcard chose. Spark reads those even if they are hidden."""
    wildcard = WILDCARD.search(pattern)
    folders = file.path.split("/")[: -1 - len(file.folders)]
    return folders[pattern.count("/", 0, wildcard.start()) :] if wildcard else []


def _holding(name: str, files: Sequence[File]) -> set[str]:
    """The folders that hold a folder of that name."""
    return {file.path.partition(f"/{name}/")[0] + "/" for file in files if f"/{name}/" in file.path}


def _extension(name: str) -> str:
    found = _EXTENSION.search(name)
    return (found[1] or "").lower() if found else ""


def _looks_like_data(file: File, extensions: set[str]) -> bool:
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
    return Listing(read[:1], _partitions(levels, source))
