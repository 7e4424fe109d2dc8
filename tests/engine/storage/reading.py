"""Helpers for the tests of sources."""

from importlib import import_module

import pyarrow as pa

from sparkdq_engine.spark.frames import col
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.reading import read_input
from sparkdq_engine.suite import load_suite


def source_of(**keys):
    keys = {name: str(value) if name == "path" else value for name, value in keys.items()}
    return load_suite({"input": keys, "rules": [{"type": "row_count"}]}).input


def read(spark, **keys):
    """The types and the sorted rows of a source's own columns."""
    with Session(spark) as session:
        dataset = read_input(source_of(**keys), session)
        frame = dataset.frame.select(*map(col, dataset.columns))
        return dict(frame.dtypes), sorted(map(tuple, frame.collect()), key=str)


def write(path, content=None, **columns):
    """Text, or columns that pyarrow writes as the file's extension says."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is not None:
        path.write_text(content)
    else:
        import_module(f"pyarrow{path.suffix}").write_table(pa.table(columns), str(path))
