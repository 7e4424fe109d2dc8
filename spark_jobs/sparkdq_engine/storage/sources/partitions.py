"""The columns that ``name=value`` folders give. Spark would read the folder ``store=007`` as the number 7."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from urllib.parse import unquote

from pyspark.sql import functions as F
from pyspark.sql.types import (
    DataType,
    DateType,
    DecimalType,
    DoubleType,
    IntegerType,
    LongType,
    StringType,
    StructField,
    TimestampType,
)

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.values import DATE
from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.fitting import fit
from sparkdq_engine.storage.sources.listing import Listing

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folders_as_text(session: Session) -> AbstractContextManager[None]:
    return session.setting("spark.sql.sources.partitionColumnTypeInference.enabled", "false")


def partition_type(escaped: Iterable[str], session: Session) -> DataType:
    """The type that Spark would infer, if every value is spelt just as that type spells it. Otherwise text."""
    values = {unquote(value) for value in escaped} - {_NULL}

    def are(pattern: str) -> bool:
        return bool(values) and all(re.fullmatch(pattern, value) for value in values)

    if are("0|-?[1-9][0-9]{0,37}"):
        bits = max((~int(value) if value[0] == "-" else int(value)).bit_length() for value in values)
        digits = max(len(value.lstrip("-")) for value in values)
        return IntegerType() if bits < 32 else LongType() if bits < 64 else DecimalType(digits, 0)
    if are(DATE):
        return DateType() if all(map(_is_date, values)) else StringType()
    kind = (
        DoubleType() if are(r"-?[0-9]+\.[0-9]+(E-?[0-9]+)?") else TimestampType() if are(f"{DATE} [0-9:.]+") else None
    )
    if kind is None:
        return StringType()
    texts = session.spark.range(1).select(F.explode(F.split(F.lit("/".join(values)), "/")).alias("text"))
    misfit = fit("text", StringType(), StructField("text", kind)).misfit
    return StringType() if texts.where(f"{misfit} IS NOT NULL").head() else kind


def _is_date(value: str) -> bool:
    try:
        return bool(date.fromisoformat(value))
    except ValueError:
        return False


def values_from_path(listing: Listing) -> dict[str, str]:
    """SQL for each folder's value as Spark reads it, for files that are opened without their partitions."""
    folders = "filter(split(regexp_extract(_metadata.file_path, '^(.*)/'), '/'), it -> contains(it, '='))"
    values = {}
    for level, name in enumerate(listing.partitions, -len(listing.partitions)):
        # The path is a URI, in which the folder's own escapes are escaped again.
        value = f"regexp_extract(element_at({folders}, {level}), '=(.*)')"
        for _ in range(2):
            plain_signs = f"replace(regexp_replace({value}, '%(?![0-9A-Fa-f]{{2}})', '%25'), '+', '%2B')"
            value = f"url_decode({plain_signs})"
        values[name] = f"nullif({value}, '{_NULL}')"
    return values


def with_utf8_folders(dataset: Dataset, listing: Listing) -> Dataset:
    """Arrow writes ``Zürich`` as the folder ``Z%C3%BCrich``, in which Spark takes each byte for a character."""
    frame = dataset.frame
    for name, values in listing.partitions.items():
        readings = {unquote(value, "latin-1"): unquote(value) for value in values}
        pairs = [(wrong, right) for wrong, right in readings.items() if wrong != right and "\ufffd" not in right]
        if pairs and (column := next((each for each in dataset.columns if each.lower() == name.lower()), None)):
            mended = f"map({', '.join(sql.text(text) for pair in pairs for text in pair)})"
            value = sql.column(column)
            frame = frame.withColumn(column, F.expr(f"coalesce(try_element_at({mended}, {value}), {value})"))
    return replace(dataset, frame=frame)
