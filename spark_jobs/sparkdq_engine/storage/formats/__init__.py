"""One object a format. To add a format, write its file and list it here."""

from __future__ import annotations

from dataclasses import replace

from sparkdq_engine.storage.formats import (
    avro,
    catalog,
    connector,
    csv,
    delta,
    hudi,
    iceberg,
    jdbc,
    json,
    orc,
    parquet,
    text,
    xml,
)
from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.suite.model import Place

_FORMATS = (
    avro.AVRO,
    catalog.CATALOG,
    catalog.HIVE,
    csv.CSV,
    delta.DELTA,
    hudi.HUDI,
    iceberg.ICEBERG,
    jdbc.JDBC,
    json.JSON,
    orc.ORC,
    parquet.PARQUET,
    text.TEXT,
    xml.XML,
)
_BY_NAME = {format.name: format for format in _FORMATS}


def format_of(place: Place) -> Format:
    name = place.format or ("" if place.table else parquet.PARQUET.name)
    format = _BY_NAME.get(name) or replace(connector.CONNECTOR, name=name)
    if place.table and not format.takes_tables:
        return replace(format, read=catalog.CATALOG.read, writer=catalog.CATALOG.writer)
    return format
