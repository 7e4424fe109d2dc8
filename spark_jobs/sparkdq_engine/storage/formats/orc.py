"""ORC files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.folders.writer import ColumnarFolderWriter
from sparkdq_engine.storage.sources.columnar import read_orc

ORC = Format("orc", read=read_orc, writer=ColumnarFolderWriter)
