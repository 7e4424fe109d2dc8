"""Decides what publishing does to a folder, from the names of files alone.

A file's name says which run wrote it, so a retry can replace just its own. Paths are relative to the folder, and the
partition of a folder that has none is the empty path.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import basename, dirname, join
from urllib.parse import unquote


@dataclass(frozen=True)
class Change:
    #: Each new file's path, with the URI at which it is staged.
    added: Mapping[str, str]
    #: The partitions that go whole.
    replaced: Collection[str] = ()
    #: The single files that go from other partitions.
    removed: Collection[str] = ()


def file_name(owner: str, attempt: str, tag: str, number: int, staged: str) -> str:
    return f"part-{owner}-{attempt}-{tag}-{number:05}{''.join(PurePosixPath(staged).suffixes)}"


def is_written_by(owner: str, file: str) -> bool:
    return basename(file).startswith(f"part-{owner}-")


def has_tag(tag: str, file: str) -> bool:
    return f"-{tag}-" in basename(file)


def partition_values(partition: str) -> tuple[tuple[str, str], ...]:
    """Each column, in lower case as Spark ignores the case of names, with its value."""
    steps = (step.partition("=") for step in partition.split("/") if step)
    return tuple((unquote(name).lower(), unquote(value)) for name, _, value in steps)


def is_partitioned_by(columns: Sequence[str], files: Iterable[str]) -> bool:
    wanted = [name.lower() for name in columns]
    return all([name for name, _ in partition_values(each)] == wanted for each in set(map(dirname, files)))


def same_partitions(partitions: Iterable[str], among: Iterable[str]) -> set[str]:
    """Those of ``among`` that have the values of one of ``partitions``, however they are spelt."""
    wanted = set(map(partition_values, partitions))
    return {each for each in among if partition_values(each) in wanted}


def plan(
    added: Mapping[str, str], existing: Collection[str], owner: str, replaced: Collection[str], spared: Collection[str]
) -> Change:
    """The change that adds the files, empties the replaced partitions, and removes what earlier tries of the run wrote.

    :param spared: files that stay although their partition is replaced.
    """
    whole = set(replaced) - set(map(dirname, spared))
    removed = [
        file
        for file in existing
        if dirname(file) not in whole
        and (is_written_by(owner, file) or (dirname(file) in replaced and file not in spared))
    ]
    return Change(added, whole, removed)


def under(uri: str, path: str) -> str:
    return join(uri, path).rstrip("/") if path else uri
