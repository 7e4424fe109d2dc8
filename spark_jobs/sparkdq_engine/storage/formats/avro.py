"""Avro files, through Spark's own connector for them."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sinks.folders.writer import TypedFolderWriter

AVRO = Format("avro", read=read_raw, writer=TypedFolderWriter)
