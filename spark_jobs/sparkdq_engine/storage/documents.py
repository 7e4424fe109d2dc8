"""Single small files that the job reads and writes: a suite, a result, a page."""

from __future__ import annotations

import uuid
from contextlib import suppress

from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.local_files import check_local, write_local
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import documents
from sparkdq_engine.suite.documents import SuiteSource


def fetched(session: Session, source: SuiteSource) -> SuiteSource:
    """A suite at a URI, as text. Any other is returned as it is."""
    if not isinstance(source, str) or not documents.is_uri(source):
        return source
    if not session.has_jvm:
        files = (
            session.spark.read.format("binaryFile").load(source).selectExpr(f"left(content, {documents.MAX_BYTES + 1})")
        )
        return documents.decoded(bytes(files.collect()[0][0]), source)
    system = session.files(source)
    if not system.is_file(system.uri):
        raise SuiteError(f"{source}: cannot be read: there is no such file")
    return documents.decoded(system.read(system.uri, documents.MAX_BYTES + 1), source)


def check_writable(session: Session, destination: str) -> None:
    """Raises ``StorageError`` now if ``write_text`` would fail later."""
    if not documents.is_uri(destination):
        check_local(documents.local_path(destination))
        return
    system = session.files(destination)
    probe = f"{system.uri.rpartition('/')[0]}/.{uuid.uuid4().hex}.partial"
    try:
        if system.exists(system.uri) and not system.is_file(system.uri):
            raise StorageError("it is a folder")
        system.write(probe, b"")
    except Exception as error:
        raise StorageError(f"{destination} cannot be written: {failures.describe(error)}") from None
    # The right to write is enough for the file itself.
    with suppress(Exception):
        system.delete(probe)


def write_text(session: Session | None, destination: str, text: str) -> None:
    """Writes to a path on the driver, or to a URI through Spark."""
    if session and documents.is_uri(destination):
        system = session.files(destination)
        system.write(system.uri, text.encode(errors="replace"))
    else:
        write_local(documents.local_path(destination), text)
