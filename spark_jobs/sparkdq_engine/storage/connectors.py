"""What a format needs beyond Spark itself: a connector, a JDBC driver, a connection's options."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from sparkdq_engine.databases import dialect_of
from sparkdq_engine.errors import SetupError, SuiteError
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.suite import CONNECTIONS_VARIABLE
from sparkdq_engine.suite.model import Place

SomePlace = TypeVar("SomePlace", bound=Place)

_PACKAGES = {
    "delta": "io.delta:delta-spark_2.13",
    "iceberg": "org.apache.iceberg:iceberg-spark-runtime-SPARK_2.13",
    "avro": "org.apache.spark:spark-avro_2.13",
    "kafka": "org.apache.spark:spark-sql-kafka-0-10_2.13",
}
_HOW = "with --packages or --jars (the operator's `packages` or `jars`)"


def connected(place: SomePlace, secrets: Secrets) -> SomePlace:
    """A JDBC place with the options of its connection, and its driver."""
    if place.format != "jdbc":
        return place
    options: dict[str, str] = {}
    if place.conn_id:
        known = json.loads(os.environ.get(CONNECTIONS_VARIABLE) or "{}")
        if place.conn_id not in known:
            problem = "is an Airflow connection; outside the operator, use options with {{ env.NAME }}"
            raise SuiteError(f"conn_id {place.conn_id!r} {problem}")
        options = {name: str(value) for name, value in known[place.conn_id].items() if place.option(name) is None}
        secrets.add_options(options)
    place = replace(place, options=options | place.options)
    driver = dialect_of(place.option("url") or "").driver
    if driver is None or place.option("driver"):
        return place
    return replace(place, options=place.options | {"driver": driver})


@contextmanager
def naming_missing_connector(place: Place) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        text = str(error)
        if re.search(r"DATA_SOURCE_NOT_FOUND|Failed to find (the )?data source", text):
            package = f", such as {_PACKAGES[place.format]}:VERSION," if place.format in _PACKAGES else ""
            raise SetupError(
                f"Spark has no connector for the format {place.format!r}; add one{package} {_HOW}"
            ) from None
        if place.format == "jdbc" and re.search(r"No suitable driver|ClassNotFoundException", text):
            driver = place.option("driver") or "for this URL"
            raise SetupError(f"Spark does not have the JDBC driver {driver}; add its jar {_HOW}") from None
        if found := re.search(r'No FileSystem for scheme:? "?(\w+)|Class (\S+FileSystem) not found', text):
            missing = found[1] or found[2]
            raise SetupError(
                f"Spark has no file system {missing!r}; add its connector, such as hadoop-aws, {_HOW}"
            ) from None
        raise
