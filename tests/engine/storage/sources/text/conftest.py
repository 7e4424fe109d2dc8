from dataclasses import dataclass

import pytest

from sparkdq_engine.spark.dataset import Dataset
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.reading import read_input
from sparkdq_engine.suite import load_suite


@dataclass
class Read:
    dataset: Dataset
    #: Each with the data's own columns, then the raw text.
    rows: list[tuple]
    #: By raw text.
    reasons: dict[str, str]
    #: The hidden text of each column that has one.
    texts: dict[str, list]

    @property
    def types(self):
        return {name: kind for name, kind in self.dataset.frame.dtypes if name in self.dataset.columns}

    @property
    def whole(self):
        """The rows that are not malformed."""
        return [row[:-1] for row in self.rows if row[-1] is None]


def read_source(spark, place, plain=False):
    with Session(spark, plain=plain) as session:
        dataset = read_input(load_suite({"input": place, "rules": [{"type": "row_count"}]}).input, session)
        found = [dict(zip(dataset.frame.columns, row, strict=True)) for row in dataset.frame.collect()]
    names = [*dataset.columns, "_raw_text"]
    hidden = {name: note.text_column for name, note in dataset.notes.items() if note.text_column}
    return Read(
        dataset,
        sorted((tuple(row[name] for name in names) for row in found), key=str),
        {row["_raw_text"]: row["_malformed_reason"] for row in found if row["_malformed_reason"]},
        {name: [row[column] for row in found] for name, column in hidden.items()},
    )


@pytest.fixture
def read(spark, tmp_path):
    """Reads files of the given contents. A dict gives them by their paths."""

    def read(*contents, suffix="csv", schema=None, steps=(), plain=False, **options):
        folder = tmp_path / f"in{len(list(tmp_path.iterdir()))}"
        named = {f"{index}.{suffix}": content for index, content in enumerate(contents)}
        for name, content in (contents[0] if isinstance(contents[0], dict) else named).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        place = {"path": str(folder), "format": suffix.split(".")[0], "schema": schema, "options": options}
        return read_source(spark, place | {"transformations": list(steps)}, plain)

    return read
