"""Avro files, through Spark's own connector for them."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.folders.writer import TypedFolderWriter
from sparkdq_engine.storage.sources.avro import read_avro

AVRO = Format("avro", read=read_avro, writer=TypedFolderWriter)
