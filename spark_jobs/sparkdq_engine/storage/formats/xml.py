"""XML files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import EXACT_TIMES, within_charset
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.storage.sources.xml import read_xml

XML = Format("xml", read=read_xml, writer=FolderWriter, encode=within_charset, write_options=lambda *_: EXACT_TIMES)
