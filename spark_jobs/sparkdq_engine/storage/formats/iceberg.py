"""Iceberg tables by path. One with a name is the catalog's."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.tables.lake import LakeWriter
from sparkdq_engine.storage.sources.tables import read_lake


class IcebergWriter(LakeWriter):
    dynamic_overwrite = (("overwrite-mode", "dynamic"),)


ICEBERG = Format("iceberg", read=read_lake, writer=IcebergWriter)
