"""Parquet files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.folders.splitting import SplittingWriter
from sparkdq_engine.storage.sources.columnar import read_parquet

PARQUET = Format("parquet", read=read_parquet, writer=SplittingWriter)
