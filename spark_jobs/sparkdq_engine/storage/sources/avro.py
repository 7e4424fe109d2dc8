"""Reads Avro. Spark would take the columns from one file, and drop those that only the others have."""

from __future__ import annotations

from contextlib import closing

from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.files import SourceFiles
from sparkdq_engine.suite import Source


def read_avro(source: Source, session: Session) -> Dataset:
    files, java = SourceFiles(source, session, may_be_empty=""), session.java_class

    def stored_schema(file: str) -> str:
        path = java("org.apache.hadoop.fs.Path")(file)
        with closing(path.getFileSystem(files.hadoop_settings).open(path)) as stream:
            records = java("org.apache.avro.generic.GenericDatumReader")()
            return str(java("org.apache.avro.file.DataFileStream")(stream, records).getSchema().toString())

    groups = files.groups(stored_schema)
    if len(groups) < 2:
        return files.dataset([files.part(files.load())])
    frames = {group[0]: files.load_group(group) for group in groups}
    return files.dataset([files.part_by_path(frame, frame.schema, file) for file, frame in frames.items()])
