"""What Parquet's footers settle is what a scan would find."""

import pytest

from sparkdq_engine import validate
from sparkdq_engine.execution import scans
from sparkdq_engine.storage import footers
from tests.engine.frames import answers, check, configured
from tests.engine.test_execution import count_jobs


@pytest.fixture(autouse=True)
def small_files_too(monkeypatch):
    monkeypatch.setattr(footers, "LEAST_BYTES", 0)


def assert_same_as_a_scan(spark, rows):
    numbers = [name for name, kind in rows.dtypes if "<" not in kind and kind != "string"]
    rules = [{"type": "not_null", "column": name} for name in rows.columns]
    for name in numbers:
        rules += [
            {"type": "range", "column": name, **ends} for ends in ({"min": 0, "max": 9}, {"min": 1}, {"max": 8.5})
        ]
        rules += [{"type": kind, "column": name, "must_be": "> 0"} for kind in ("min", "max")]
    assert footers.statistics_of(rows)
    with configured(spark, spark_sql_parquet_filterPushdown="false"):
        assert footers.statistics_of(rows) is None
        scanned = validate(rows, rules).validation_results
    assert validate(rows, rules).validation_results == scanned


@pytest.mark.compat
def test_files_that_spark_wrote(spark, tmp_path):
    columns = [
        "CAST(id AS TINYINT) AS small",
        "nullif(id, 3) - 1 AS holed",
        "CAST(NULL AS INT) AS empty",
        "IF(id = 0, double('NaN'), id) AS nan_first",
        "IF(id = 4, double('NaN'), id) AS nan_inside",
        "double(id) AS clean",
        "id / 3 - 1 AS thirds",
        "CAST(id / 10 AS DECIMAL(4,1)) AS tenths",
        "nullif(string(id), '2') AS text",
        "struct(nullif(id, 1) AS inner) AS box",
        "array(id, NULL) AS list",
        "nullif(id, 5) AS `odd name`",
    ]
    spark.range(10, numPartitions=2).selectExpr(*columns).write.parquet(str(tmp_path / "day=1"))
    reordered = spark.range(8).selectExpr(*columns[:0:-1], "id + 20 AS day", "id AS late")
    reordered.write.parquet(str(tmp_path / "day=__HIVE_DEFAULT_PARTITION__"))
    assert_same_as_a_scan(spark, spark.read.option("mergeSchema", True).parquet(str(tmp_path)))


def test_files_whose_writer_leaves_nan_out_of_its_statistics(spark, tmp_path):
    import pyarrow
    import pyarrow.parquet

    unsigned = pyarrow.array([1, 2**32 - 1, None], "uint32")
    table = pyarrow.table({"ratio": [1.0, float("nan"), 2.0], "unsigned": unsigned, "bare": [1, None, 99]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet", write_statistics=["ratio", "unsigned"])
    assert_same_as_a_scan(spark, spark.read.parquet(str(tmp_path)))


@pytest.mark.compat
def test_clean_columns_are_not_read_and_derived_frames_are(spark, tmp_path):
    spark.range(10).selectExpr("id", "nullif(id, 1) / 2 AS half").write.parquet(str(tmp_path / "in"))
    rows = spark.read.parquet(str(tmp_path / "in"))
    rules = [{"type": "not_null", "column": "half"}, {"type": "range", "column": "half", "min": 0, "max": 4.5}]
    assert answers(validate(rows, rules).validation_results) == [("fail", 1), ("pass", 0)]
    assert count_jobs(spark, lambda: validate(rows, rules)) == 0
    assert footers.statistics_of(rows.where("id > 1")) is footers.statistics_of(rows.toDF("half", "id")) is None


@pytest.mark.compat
def test_matching_each_value_once_gives_the_plain_answer(spark, tmp_path, monkeypatch):
    columns = [
        "element_at(array('AB', 'ab', '', NULL, 'A1'), int(id % 5) + 1) AS code",
        "md5(string(id)) AS token",
        "id",
    ]
    spark.range(2000, numPartitions=2).selectExpr(*columns).write.parquet(str(tmp_path / "in"))
    rows = spark.read.parquet(str(tmp_path / "in"))
    rules = [
        {"type": "regex", "column": "code", "pattern": "^[A-Z]+$"},
        {"type": "regex", "column": "code", "pattern": "1", "filter": "id < 100", "code": "filtered"},
        {"type": "regex", "column": "token", "pattern": "^a"},
        {"type": "invalid_count", "column": "code", "valid_format": "alphanumeric", "must_be": 0},
        check("regex_match", column="code", regex="b", negate=True),
    ]
    plain, scan_values, grouped = validate(rows, rules).validation_results, scans.scan_values, []
    monkeypatch.setattr(scans, "ROWS_TO_GROUP", 0)
    monkeypatch.setattr(scans, "scan_values", lambda *given: grouped.append(given[1]) or scan_values(*given))
    assert validate(rows, rules).validation_results == plain
    assert (grouped, answers(plain)[:2]) == (["`code`"], [("fail", 1600), ("fail", 80)])


def test_a_scan_of_constants_alone_gives_one_row(spark, tmp_path):
    spark.range(0).write.parquet(str(tmp_path / "in"))
    rules = [{"check": {"function": "is_aggr_equal", "arguments": {"column": "*", "limit": "1 - 1"}}}]
    assert answers(validate(spark.read.parquet(str(tmp_path / "in")), rules).validation_results) == [("pass", 0)]
