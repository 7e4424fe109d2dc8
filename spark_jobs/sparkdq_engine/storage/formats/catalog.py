"""A table of Spark's catalog, which knows its format."""

from __future__ import annotations

from dataclasses import replace

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.tables.catalog import CatalogWriter
from sparkdq_engine.storage.sources.tables import read_catalog

CATALOG = Format("", read=read_catalog, writer=CatalogWriter, takes_tables=True, has_connector=False)
HIVE = replace(CATALOG, name="hive")
