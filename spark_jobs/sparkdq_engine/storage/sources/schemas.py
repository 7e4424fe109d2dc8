"""The schema that a source declares."""

from __future__ import annotations

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql.types import CharType, StringType, StructType, VarcharType

from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark import failures
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.leaves import with_each_leaf
from sparkdq_engine.suite import Source


def declared_schema(source: Source, session: Session) -> StructType | None:
    """With ``NOT NULL`` and ``VARCHAR(n)``, which a frame's schema cannot hold."""
    if not source.schema:
        return None
    try:
        schema = session.parse_ddl(source.schema)
    except (AnalysisException, ParseException) as error:
        raise SuiteError(f"{source.label}: the schema is not Spark DDL: {failures.describe(error)}") from None
    if not isinstance(schema, StructType):
        raise SuiteError(f"{source.label}: the schema must name its columns, as in 'id BIGINT, name STRING'")
    return schema


def readable(schema: StructType) -> StructType:
    """As Spark's readers take it: with no limit on a length."""
    plain = with_each_leaf(schema, lambda kind: StringType() if isinstance(kind, CharType | VarcharType) else kind)
    assert isinstance(plain, StructType)
    return plain
