"""ORC files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sinks.folders.writer import ColumnarFolderWriter

ORC = Format("orc", read=read_raw, writer=ColumnarFolderWriter)
