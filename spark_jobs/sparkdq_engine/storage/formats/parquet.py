"""Parquet files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sinks.folders.splitting import SplittingWriter

PARQUET = Format("parquet", read=read_raw, writer=SplittingWriter)
