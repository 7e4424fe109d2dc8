"""Hudi tables by path. One with a name is the catalog's."""

from sparkdq_engine.storage.formats.base import Format
from sparkdq_engine.storage.sinks.tables.lake import LakeWriter
from sparkdq_engine.storage.sources.tables import read_lake


class HudiWriter(LakeWriter):
    dynamic_overwrite = (("hoodie.datasource.write.operation", "insert_overwrite"),)


HUDI = Format("hudi", read=read_lake, writer=HudiWriter)
