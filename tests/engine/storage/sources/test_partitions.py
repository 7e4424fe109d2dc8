"""A folder's name gives its column a type only where that loses nothing."""

import pytest

from sparkdq_engine import SparkDQError
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources.partitions import partition_type
from tests.engine.frames import configured
from tests.engine.storage.reading import read, write

TEXTS = {"csv": "n\n1\n", "json": '{"n": 1}\n', "text": "1\n", "xml": "<all><ROW><n>1</n></ROW></all>"}


def fill(spark, folder, format, query="SELECT 1 AS n"):
    if format in TEXTS:
        write(folder / "part", TEXTS[format])
    else:
        spark.sql(query).write.format(format).save(str(folder))


@pytest.mark.parametrize(
    "format", [pytest.param("parquet", marks=pytest.mark.compat), "orc", "json", "csv", "text", "xml"]
)
def test_folders_keep_their_text(spark, tmp_path, format):
    for folder in ("store=007/city=Z%C3%BCrich", "store=7/city=a%2Fb+c"):
        fill(spark, tmp_path / folder, format)
    source = {"path": tmp_path, "format": format, "options": {"rowTag": "ROW"} if format == "xml" else {}}
    first = "line STRING" if format == "text" else "n INT"
    for schema in (None, f"{first}, store STRING"):
        assert [row[1:] for row in read(spark, **source, schema=schema)[1]] == [("007", "Zürich"), ("7", "a/b+c")]
    assert [row[1] for row in read(spark, **source, schema=f"{first}, store INT")[1]] == [7, 7]


@pytest.mark.compat
def test_folders_get_the_type_that_loses_nothing(spark):
    types = {
        "int": [["-2147483648", "7", "__HIVE_DEFAULT_PARTITION__"]],
        "bigint": [["2147483648"]],
        "decimal(19,0)": [[str(2**63)]],
        "double": [["1.5", "2.25"]],
        "date": [["2026-01-31"]],
        "timestamp": [["2026-01-31 10%3A00%3A00"]],
        "string": [["01", "10"], ["1.1", "1.10"], ["2026-02-30"], ["2026-03-29 02%3A30%3A00"], ["1e3"], ["-0"]],
    }
    with configured(spark, spark_sql_session_timeZone="Europe/Berlin"):
        for name, cases in types.items():
            assert [partition_type(values, Session(spark)).simpleString() for values in cases] == [name] * len(cases)


@pytest.mark.compat
def test_a_files_own_column_wins_over_its_folder(spark, tmp_path):
    fill(spark, tmp_path / "store=7/day=1", "parquet", "SELECT 1 AS n, '007' AS store")
    fill(spark, tmp_path / "store=a%25 b+c%/day=__HIVE_DEFAULT_PARTITION__", "parquet", "SELECT 2 AS n")
    types, rows = read(spark, path=tmp_path)
    assert types == {"n": "int", "store": "string", "day": "int"}
    assert rows == [(1, "007", 1), (2, "a% b+c%", None)]


def test_a_folder_that_does_not_fit_its_declared_type_stops_the_run(spark, tmp_path):
    fill(spark, tmp_path / "store=x", "parquet")
    with pytest.raises(SparkDQError, match="store does not fit int"):
        read(spark, path=tmp_path, schema="store INT")
