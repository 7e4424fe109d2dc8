"""An archive of the JVM's classes, which nearly halves local Spark's start-up.

The first run lists the classes that it loads, and leaves a low-priority process to archive them. The JVM checks the
archive and passes over one that is stale or damaged, so the cache can only ever cost speed.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

#: Set it to another folder, or to "off".
FOLDER_VARIABLE = "SPARKDQ_CACHE"
_RETRY_AFTER_SECONDS = 86_400
_UNUSED_AFTER_SECONDS = 30 * 86_400
#: A run that stopped before its first query has not loaded the classes that matter.
_RAN_A_QUERY = "org/codehaus/janino/ClassBodyEvaluator"
_BUILD = 'archive=$1; list=$2; shift 2; nice "$@" && mv "$list.jsa" "$archive"; rm -f "$list" "$list.jsa"'


def _private_folder() -> Path | None:
    """The JVM runs what is in the archive, so nobody else may be able to put one there."""
    chosen = os.environ.get(FOLDER_VARIABLE)
    if chosen == "off" or os.name != "posix":
        return None
    try:
        folder = Path(chosen) if chosen else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "sparkdq")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = folder.resolve()
        own, above = folder.stat(), [parent.stat() for parent in folder.parents]
    except (OSError, RuntimeError):
        return None
    guarded = all(
        each.st_uid in (0, os.getuid()) and (not each.st_mode & 0o002 or each.st_mode & 0o1000) for each in above
    )
    private = own.st_uid == os.getuid() and not own.st_mode & 0o022
    return folder if guarded and private and not set('"\\$') & set(str(folder)) else None


@contextmanager
def class_cache(
    spark_submit: str, parts: Sequence[Path], conf: Mapping[str, str], env: Mapping[str, str]
) -> Iterator[list[str]]:
    """Gives the JVM's flags.

    :param parts: the Java program and Spark's jars. When they change, so does the archive's name.
    """
    if (folder := _private_folder()) is None:
        yield []
        return
    class_path = conf.get("spark.driver.extraClassPath", "")
    identity = [[(str(part), part.stat().st_mtime_ns) for part in parts], class_path, os.environ.get("SPARK_CONF_DIR")]
    archive = folder / f"classes-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.jsa"
    if archive.is_file():
        yield [f'"-XX:SharedArchiveFile={archive}"', "-XX:+VerifySharedSpaces", "-Xshare:auto", "-Xlog:cds*=off"]
        return
    tried, classes = archive.with_suffix(".tried"), archive.with_suffix(f".{uuid.uuid4().hex}.list")
    if _age(tried) < _RETRY_AFTER_SECONDS or not os.access(folder, os.W_OK):
        yield []
        return
    try:
        yield [f'"-XX:DumpLoadedClassList={classes}"']
        with suppress(OSError):
            if _RAN_A_QUERY in classes.read_text() and _age(tried) >= _RETRY_AFTER_SECONDS:
                tried.touch()
                _forget_unused(folder)
                _build(spark_submit, classes.rename(archive.with_suffix(".list")), archive, class_path, env)
    finally:
        with suppress(OSError):
            classes.unlink()


def _age(file: Path) -> float:
    try:
        status = file.stat()
    except OSError:
        return float("inf")
    return time.time() - (max(status.st_atime, status.st_mtime) if file.suffix == ".jsa" else status.st_mtime)


def _forget_unused(folder: Path) -> None:
    for file in folder.glob("classes-*"):
        if _age(file) > _UNUSED_AFTER_SECONDS:
            file.unlink()


def _build(spark_submit: str, classes: Path, archive: Path, class_path: str, env: Mapping[str, str]) -> None:
    # The JVM may still be writing its last line.
    classes.write_text(classes.read_text().rpartition("\n")[0] + "\n")
    # Going through spark-submit gives the very class path that later runs have. The JVM exits after the dump.
    flags = f'-Xshare:dump "-XX:SharedClassListFile={classes}" "-XX:SharedArchiveFile={classes}.jsa"'
    submit = [
        spark_submit,
        "--driver-java-options",
        flags,
        *(["--driver-class-path", class_path] if class_path else []),
    ]
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("SPARK_", "JAVA_", "HADOOP_", "PATH", "HOME"))
    }
    subprocess.run(
        ["sh", "-c", f"({_BUILD}) &", "sh", archive, classes, *submit, "pyspark-shell"],
        env=kept | dict(env),
        cwd=archive.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=False,
    )
