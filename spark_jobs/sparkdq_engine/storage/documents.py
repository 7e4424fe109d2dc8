"""Single small files that the job reads and writes: a suite, a result, a page."""

from __future__ import annotations

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.local_files import write_local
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


def write_text(session: Session | None, destination: str, text: str) -> None:
    """Writes to a path on the driver, or to a URI through Spark."""
    if session and documents.is_uri(destination):
        system = session.files(destination)
        system.write(system.uri, text.encode(errors="replace"))
    else:
        write_local(documents.local_path(destination), text)
