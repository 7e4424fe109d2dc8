"""A suggested suite is written to a file and run, as its user would."""

from datetime import timedelta

import pytest
import yaml

from sparkdq_engine import run_suite
from sparkdq_engine.errors import BlockedError
from sparkdq_engine.profiling import profile, suggest_suite
from tests.engine.profiling.tables import Events, Orders, Sensors, morning_after, rows_on, write

NOW = morning_after(0)


def broken_rules(spark, suite, now):
    try:
        result = run_suite(str(suite), spark, now=now)
    except BlockedError as blocked:
        result = blocked.result
    assert [each.error for each in result.validation_results if each.error] == []
    return [each for each in result.validation_results if each.severity != "pass"]


def label(result):
    return f"{result.rule_type}({','.join(result.columns)})"


@pytest.fixture(scope="module", params=[Orders, Sensors, Events])
def pipeline(request, spark, tmp_path_factory):
    """A table, and a function that runs the suite of its first day on other rows."""
    table, folder = request.param, tmp_path_factory.mktemp("profiled")
    data, suite = folder / "rows.json", folder / "suite.yml"
    write(rows_on(table, day=0), data)
    found = profile(spark.read.schema(table.schema).json(str(data)), NOW)
    suite.write_text(suggest_suite(found, table.__name__, {"path": str(data), "schema": table.schema}))

    def check(rows, now):
        write(rows, data)
        return {label(each): each.severity for each in broken_rules(spark, suite, now)}

    return table, check


@pytest.mark.parametrize("day", [0, 1])
def test_it_passes_on_its_own_day_and_on_later_ones(pipeline, day):
    table, check = pipeline
    assert check(rows_on(table, day), morning_after(day)) == {}


def test_it_catches_each_planted_fault_and_blames_nothing_else(pipeline):
    table, check = pipeline
    rows = rows_on(table, day=1)
    expected = table.plant(rows)
    assert check(rows, morning_after(1)) == expected


def test_it_catches_a_short_and_stale_load(pipeline):
    table, check = pipeline
    broken = check(rows_on(table, day=0)[::4], morning_after(3))
    assert {name.partition("(")[0] for name, severity in broken.items() if severity == "fail"} == {
        "row_count",
        "freshness",
    }


AWKWARD_NAMES = [
    "Unit Cost",
    "box.w",
    "a`b",
    'it\'s "x"',
    "line\nbreak",
    "# no: [",
    "null",
    "007",
    "Größe",
    "${x}",
    "*",
]
AWKWARD_VALUES = [
    "NO",
    "null",
    "~",
    "007",
    "1e3",
    "12:30",
    "'q'",
    '"',
    "a\nb",
    "a\u2028b\x85",
    " ",
    "\\",
    "${x}",
    "\x1b",
]


def suite_for(spark, tmp_path, frame, now=NOW):
    """Profiles the frame as a Parquet file, checks that its suite passes, and returns the suite's rules."""
    data, suite = str(tmp_path / "data"), tmp_path / "suite.yml"
    frame.write.parquet(data)
    suite.write_text(suggest_suite(profile(spark.read.parquet(data), now), "no: #1", {"path": data}), encoding="utf-8")
    assert broken_rules(spark, suite, now) == []
    return yaml.safe_load(suite.read_text(encoding="utf-8"))["validations"]["rules"]


def cycling(values):
    literals = ", ".join(f"string(X'{value.encode().hex()}')" for value in values)
    return f"array({literals})[int(id % {len(values)})]"


@pytest.mark.compat
def test_awkward_names_and_values_stay_text(spark, tmp_path):
    columns = {
        **dict.fromkeys(AWKWARD_NAMES, "int(id % 7)"),
        "{{ ds }}": "id",
        "words": cycling(AWKWARD_VALUES),
        "templates": cycling(["{{ env.HOME }}", "{{ x }}"]),
    }
    rules = suite_for(spark, tmp_path, spark.range(280).selectExpr(*columns.values()).toDF(*columns))
    assert {rule["column"] for rule in rules if rule.get("type") == "range"} == set(AWKWARD_NAMES)
    assert [rule["valid_values"] for rule in rules if "valid_values" in rule] == [sorted(AWKWARD_VALUES)]


@pytest.mark.compat
@pytest.mark.parametrize("ansi", ["true", "false"])
def test_awkward_types_and_extremes(spark, tmp_path, ansi):
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", ansi)
    frame = session.range(60).selectExpr(
        "array(double('nan'), double('inf'), 1D)[int(id % 3)] AS odd",
        "double('nan') AS only_nan",
        "if(id % 2 = 0, 1.7e308D, -1.7e308D) AS vast",
        "id * 1e-300D AS tiny",
        "if(id % 2 = 0, 9223372036854775807L, -9223372036854775807L - 1) AS edges",
        f"CAST('{'9' * 38}' AS DECIMAL(38, 0)) - id % 2 AS wide",
        "CAST(id / 7 AS DECIMAL(38, 30)) AS fine",
        "tinyint(100 + id % 28) AS small",
        "float(0.3) AS constant",
        "string(NULL) AS nothing",
        "'' AS blank",
        "binary(string(id)) AS bytes",
        "map('k', id) AS pairs",
        "if(id = 0, NULL, named_struct('a b', id, 'deep', named_struct('n', id % 3))) AS nested",
        "date'9999-12-31' AS forever",
        "timestamp_ntz'2026-12-30 10:00:00' AS local",
        "INTERVAL 1 DAY AS wait",
    )
    rules = suite_for(session, tmp_path, frame)
    assert {rule["column"] for rule in rules if rule.get("type") == "range"} >= {"fine", "small", "nested.deep.n"}
    assert [rule["column"] for rule in rules if rule.get("type") == "freshness"] == ["local"]


@pytest.mark.parametrize(("age", "limit"), [(400, None), (-3, None), (6.5, "< 13d")])
def test_freshness_is_suggested_only_for_recent_data(spark, tmp_path, age, limit):
    frame = spark.range(5).selectExpr(f"timestamp'{(NOW - timedelta(days=age)).isoformat()}' AS ts")
    rules = suite_for(spark, tmp_path, frame)
    assert next((rule["must_be"] for rule in rules if rule.get("type") == "freshness"), None) == limit


def test_an_empty_input_gets_its_schema(spark, tmp_path):
    rules = suite_for(spark, tmp_path, spark.range(0).selectExpr("id", "string(id) AS name"))
    assert rules == [{"type": "row_count", "min": 0}, {"type": "schema", "required_columns": ["id", "name"]}]
