"""A table or a query in a database."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.encoding import nested_as_json
from sparkdq_engine.storage.sinks.tables.jdbc import JdbcWriter
from sparkdq_engine.storage.sources.jdbc import read_jdbc

JDBC = Format(
    "jdbc",
    read=read_jdbc,
    writer=JdbcWriter,
    encode=lambda frame, _: nested_as_json(frame),
    takes_tables=True,
    is_database=True,
)
