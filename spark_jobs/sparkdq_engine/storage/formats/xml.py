"""XML files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.reading import read_raw
from sparkdq_engine.storage.sinks.encoding import EXACT_TIMES
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter

XML = Format("xml", read=read_raw, writer=FolderWriter, write_options=lambda *_: EXACT_TIMES)
