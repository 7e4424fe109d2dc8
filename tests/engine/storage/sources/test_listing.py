"""No file is passed over in silence, and no marker stops a run."""

import re

import pytest

from sparkdq_engine import InputMissingError, SparkDQError, run_suite
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sources import file_tree
from sparkdq_engine.storage.sources.file_tree import File
from sparkdq_engine.storage.sources.listing import checked, list_files
from sparkdq_engine.suite import Source
from tests.engine.storage.reading import read, source_of, write

MARKERS = [
    *("_SUCCESS", "_metadata", "_common_metadata", ".a.csv.crc", "._a.csv", "_committed_123", "_started_123"),
    *(".DS_Store", "_manifest.json", "_notes.txt", "b.csv._COPYING_", "_temporary/0/part.csv", ".sparkdq-1/part.csv"),
    ".ipynb_checkpoints/a.csv",
]


def listed(*names, **options):
    files = [File(f"file:/in/{name}", "file:/in", 1) for name in names]
    return checked(Source("csv", "/in", options=options), files, "file:/in")


def test_markers_are_no_data():
    assert listed("a.csv", *MARKERS).examples == ["file:/in/a.csv"]
    assert listed("_day=1/n=a/a.csv", "_day=1/n=b/_SUCCESS", *MARKERS).partitions == {"_day": {"1"}, "n": {"a"}}
    with pytest.raises(InputMissingError):
        listed(*MARKERS)


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["a.csv", "late/b.csv"], "late/b.csv is in a subfolder"),
        (["day=1/a.csv", "b.csv"], "b.csv is beside partition folders"),
        (["day=1/a.csv", "late/b.csv"], "late/b.csv is beside partition folders"),
        (["day=1/a.csv", "day=2/hour=1/b.csv"], "partitioned by different columns"),
        (["a.csv", "_b.csv.gz"], "_b.csv.gz looks like data"),
        (["a.csv", ".b.csv"], ".b.csv looks like data"),
        (["part-0", "_part-1"], "_part-1 looks like data"),
        (["a.csv", "_late/b.csv"], "_late/b.csv looks like data"),
        (["_SUCCESS_rates.csv"], "looks like data"),
        (["a.csv", "_delta_log/0.json"], "format: delta"),
    ],
)
def test_what_spark_would_pass_over_is_named(names, words):
    with pytest.raises(SparkDQError, match=re.escape(words)):
        listed(*names)


@pytest.mark.parametrize("recursive", ["true", "false"])
def test_the_option_decides_on_subfolders(recursive):
    assert not listed("a.csv", "late/b.csv", recursiveFileLookup=recursive).partitions


@pytest.mark.compat
def test_wildcards(spark, tmp_path):
    for name in ("a.csv", "more/b.csv", "more/deeper/c.csv", "_b.csv", "_SUCCESS", "_temporary/0/_temporary/d.csv"):
        write(tmp_path / "in [1]" / name, "n\n1\n")
    folder = f"{tmp_path}/in \\[1\\]"
    with pytest.raises(SparkDQError, match=r"deeper/c\.csv is in a subfolder.*recursiveFileLookup"):
        read(spark, path=f"{folder}/*", format="csv")
    for pattern in ("*.csv", "_b.csv"):
        with pytest.raises(SparkDQError, match=r"_b\.csv looks like data"):
            read(spark, path=f"{folder}/{pattern}")
    options = {"recursiveFileLookup": True, "pathGlobFilter": "[!_]*"}
    assert len(read(spark, path=f"{folder}/*", format="csv", options=options)[1]) == 3
    write(tmp_path / "in [1]/.sparkdq-1/part.csv", "n\n1\n")
    with pytest.raises(SparkDQError, match="a writer's working file"):
        read(spark, path=f"{folder}/*", format="csv", options=options)


@pytest.mark.compat
@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_a_file_of_no_bytes_is_refused(spark, tmp_path, format):
    spark.range(3).write.format(format).save(str(tmp_path / "in"))
    write(tmp_path / "in" / ("000001_0" if format == "orc" else "_committed_1"), "")
    assert len(read(spark, path=tmp_path / "in", format=format)[1]) == 3
    write(tmp_path / f"in/cut.{format}", "")
    with pytest.raises(SparkDQError, match=f"cut.{format} has no bytes"):
        read(spark, path=tmp_path / "in", format=format)


@pytest.mark.compat
def test_listing_takes_no_calls_for_each_file(spark, tmp_path, monkeypatch):
    for day in range(500):
        for name in "ab":
            write(tmp_path / f"day={day}/{name}.csv", "n\n")
    client, calls = spark.sparkContext._gateway._gateway_client, []
    send = client.send_command
    monkeypatch.setattr(client, "send_command", lambda text, **more: calls.append(text[0]) or send(text, **more))
    assert len(list_files(source_of(path=tmp_path, format="csv"), Session(spark)).partitions["day"]) == 500
    assert calls.count("c") < 100


@pytest.mark.compat
def test_an_object_store_is_listed_in_one_go(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(file_tree, "_OBJECT_STORES", ("file",))
    for name in ("day=1/a.csv", "_temporary/0/b.csv", "day=2/b.csv"):
        write(tmp_path / name, "n\n")
    assert list_files(source_of(path=tmp_path, format="csv"), Session(spark)).partitions == {"day": {"1", "2"}}


@pytest.mark.compat
@pytest.mark.parametrize("place", ["gone", "gone.csv", "*.json", "gone/*", "", {"table": "gone"}])
def test_a_missing_input(spark, tmp_path, place):
    with pytest.raises(InputMissingError):
        run_suite([{"type": "row_count"}], spark, input=place if isinstance(place, dict) else f"{tmp_path}/{place}")


def test_a_missing_connector_is_named(spark, tmp_path):
    spark.range(1).write.parquet(str(tmp_path / "in"))
    delta = {"format": "delta", "path": str(tmp_path / "lake")}
    for places in ({"input": delta}, {"input": str(tmp_path / "in"), "valid": delta}):
        with pytest.raises(SparkDQError, match=r"no connector for the format 'delta'.*--packages"):
            run_suite([{"type": "row_count"}], spark, **places)
