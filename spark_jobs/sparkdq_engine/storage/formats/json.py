"""JSON files."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import EXACT_TIMES, within_charset
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from sparkdq_engine.storage.sources.files import with_listing
from sparkdq_engine.storage.sources.text.json_reader import read_json

#: By default Spark leaves nulls out, and so drops a column that is all null.
_UNCHANGED_VALUES = {"ignoreNullFields": "false", **EXACT_TIMES}

JSON = Format(
    "json",
    read=with_listing(read_json),
    writer=FolderWriter,
    encode=within_charset,
    write_options=lambda *_: _UNCHANGED_VALUES,
)
