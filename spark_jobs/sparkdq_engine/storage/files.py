"""Single small files that the job reads and writes: a suite, a result, a page."""

from __future__ import annotations

from pyspark.sql import SparkSession

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.execution.workspace import is_remote as is_connect
from sparkdq_engine.local_files import write_local
from sparkdq_engine.storage.hadoop import FileSystem
from sparkdq_engine.suite import documents
from sparkdq_engine.suite.documents import SuiteSource


def fetched(spark: SparkSession, source: SuiteSource) -> SuiteSource:
    """A suite at a URI, as text. Any other is returned as it is."""
    if not isinstance(source, str) or not documents.is_remote(source):
        return source
    if is_connect(spark):
        files = spark.read.format("binaryFile").load(source).selectExpr(f"left(content, {documents.MAX_BYTES + 1})")
        return documents.decoded(bytes(files.collect()[0][0]), source)
    system = FileSystem(spark, source)
    if not system.is_file(system.uri):
        raise SuiteError(f"{source}: cannot be read: there is no such file")
    return documents.decoded(system.read(documents.MAX_BYTES + 1), source)


def write_text(spark: SparkSession | None, destination: str, text: str) -> None:
    """Writes to a path on the driver, or to a URI through Spark."""
    if spark and documents.is_remote(destination):
        system = FileSystem(spark, destination)
        system.write(system.uri, text.encode(errors="replace"))
    else:
        write_local(documents.local_path(destination), text)
