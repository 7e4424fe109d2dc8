"""Steps keep a file's text and its malformed lines, and take any name."""

from decimal import Decimal

import pytest

from sparkdq_engine import SuiteError, run_suite
from sparkdq_engine.spark.dataset import ColumnNote, Dataset
from sparkdq_engine.spark.frames import col, project
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.transformations import transformed_input
from tests.engine.storage.reading import read, source_of, write

VERSIONS = ["1.1", "1.10", "1.2"]


@pytest.fixture
def after(spark):
    def after(dataset, *steps):
        return transformed_input(dataset, source_of(path="in", transformations=list(steps)).transformations, session)

    with Session(spark) as session:
        yield after


@pytest.fixture
def versions(spark):
    frame = spark.sql("SELECT 1 AS id, CAST(t AS DECIMAL(18,2)) AS v, t AS _text FROM VALUES '1.1', '1.10', '1.2' x(t)")
    return Dataset(frame, {"v": ColumnNote("_text", needs_text=True)})


def values(dataset, name):
    return sorted(row[0] for row in dataset.frame.select(col(name)).collect())


def texts(dataset, name):
    return values(dataset, dataset.notes[name].text_column)


def query(text):
    return {"type": "sql", "query": text}


@pytest.mark.compat
def test_the_text_follows_a_column_that_is_only_copied(after, versions):
    result = after(
        versions,
        {"type": "filter", "condition": "v < 1.15"},
        {"type": "drop_duplicates"},
        {"type": "rename", "mappings": {"V": "a.b"}},
        {"type": "checkpoint"},
        {"type": "select", "columns": ["a.b", "id", "`a.b` AS copy"]},
        {"type": "drop", "columns": ["id"]},
        {"type": "drop_duplicates", "columns": ["a.b"]},
    )
    assert result.columns == ["a.b", "copy"]
    assert texts(result, "a.b") == texts(result, "copy") == ["1.1", "1.10"]


@pytest.mark.compat
def test_a_replaced_column_loses_its_text(after, versions):
    for step in (
        {"type": "with_column", "column": "v", "expression": "v * 2"},
        {"type": "cast", "columns": {"v": "double"}},
        {"type": "select", "columns": ["id", "v + 1 AS v"]},
        query("SELECT id, v * 2 AS v FROM _df"),
    ):
        result = after(versions, step)
        assert (result.notes, result.frame.columns) == ({}, ["id", "v"])
    assert values(after(versions, {"type": "cast", "columns": {"v": "string"}}), "v") == VERSIONS


@pytest.mark.compat
def test_no_star_sees_a_hidden_column(after, versions):
    result = after(
        versions,
        {"type": "filter", "condition": "size(array(*)) = 2"},
        {"type": "with_column", "column": "row", "expression": "concat('(*)', to_json(struct(*)))"},
        {"type": "select", "columns": ["*", "count(*) OVER () AS n"]},
    )
    assert (result.columns, texts(result, "v")) == (["id", "v", "row", "n"], VERSIONS)
    assert values(result, "row")[0] == '(*){"id":1,"v":1.10}'


@pytest.mark.compat
def test_a_query_keeps_the_text_or_is_refused(after, versions):
    assert texts(after(versions, query("SELECT DISTINCT * FROM _df WHERE id > 0")), "v") == VERSIONS
    renamed = after(versions, query("SELECT id, v AS w FROM _df"))
    assert (renamed.columns, texts(renamed, "w"), values(renamed, "w")[0]) == (["id", "w"], VERSIONS, Decimal("1.1"))
    assert values(after(versions, query("SELECT sum(v) AS total FROM _df WHERE v > 1")), "total") == [Decimal("3.4")]
    for text in ("SELECT * FROM _df WHERE v > 1", "SELECT v FROM _df UNION ALL SELECT 2.5"):
        with pytest.raises(SuiteError, match="v has values that differ only in their spelling"):
            after(versions, query(text))


@pytest.mark.compat
@pytest.mark.parametrize("name", ["${env:HOME}", "a.b`c"])
def test_any_name_works_in_every_step(spark, after, name):
    quoted = "`" + name.replace("`", "``") + "`"
    result = after(
        Dataset(project(spark.range(3), {name: "id", f"{name}2": "named_struct('a', id)", f"{name}3": "id"})),
        {"type": "cast", "columns": {name: "int", f"{name}2": f"struct<{quoted}: int>"}},
        {"type": "filter", "condition": f"{quoted} > 0"},
        {"type": "drop", "columns": [f"{name}3"]},
        {"type": "drop_duplicates", "columns": [name]},
        {"type": "with_column", "column": name, "expression": f"{quoted} * 2"},
        query(f"SELECT * FROM _df WHERE {quoted} > 0"),
        {"type": "select", "columns": [name, f"{name}2"]},
        {"type": "rename", "mappings": {name: f"{name}!"}},
    )
    assert result.frame.dtypes == [(f"{name}!", "int"), (f"{name}2", f"struct<{name}:int>")]
    assert values(result, f"{name}!") == [2, 4]


@pytest.mark.compat
def test_a_cast_stops_at_a_nested_value_that_it_would_lose(spark, after):
    rows = Dataset(spark.sql("SELECT array('1', NULL) AS good, array(named_struct('a', 'x')) AS bad"))
    assert values(after(rows, {"type": "cast", "columns": {"good": "array<int>"}}), "good") == [[1, None]]
    with pytest.raises(Exception, match="a value of bad cannot be cast"):
        values(after(rows, {"type": "cast", "columns": {"bad": "array<struct<a: int>>"}}), "bad")


def test_two_columns_of_one_name_are_refused(after, versions):
    with pytest.raises(SuiteError, match="two columns called 'id'"):
        after(versions, {"type": "rename", "mappings": {"v": "id"}})


@pytest.fixture
def with_a_bad_line(tmp_path):
    write(tmp_path / "in.csv", "ID,amt\na,1\nb,x\n")
    return {"path": str(tmp_path / "in.csv"), "schema": "ID STRING, amt INT"}


def test_a_malformed_row_keeps_its_cells_through_a_rename(spark, with_a_bad_line):
    source = with_a_bad_line | {"transformations": [{"type": "rename", "mappings": {"ID": "key"}}]}
    rules = [{"type": "not_null", "column": "key"}, {"type": "malformed_rows", "tolerance": 1}]
    result = run_suite(rules, spark, input=source)
    assert [each.failed_count for each in result.validation_results] == [0, 1]


@pytest.mark.parametrize(
    ("step", "rows"),
    [
        ({"type": "filter", "condition": "amt > 1"}, [("b", None)]),
        ({"type": "with_column", "column": "amt", "expression": "upper(ID)"}, [("a", "A"), ("b", "B")]),
        ({"type": "select", "columns": ["ID AS key", "'erp' AS system"]}, [("a", "erp"), ("b", "erp")]),
        ({"type": "select", "columns": ["ID", "explode(array_repeat(7, amt))"]}, [("a", 7), ("b", None)]),
        ({"type": "select", "columns": ["ID", "rank() OVER (ORDER BY ID) AS n"]}, [("a", 1), ("b", None)]),
        ({"type": "select", "columns": ["ID", "IF(amt IS NULL, raise_error(''), 1)"]}, [("a", 1), ("b", None)]),
        (query("SELECT ID AS key, amt + 1 AS more FROM _df WHERE amt = 1"), [("a", 2), ("b", None)]),
    ],
    ids=range(7),
)
def test_no_step_hides_a_malformed_row(spark, with_a_bad_line, step, rows):
    assert read(spark, **with_a_bad_line, transformations=[step])[1] == rows


def test_an_inferred_columns_text_reaches_rules_and_sinks_through_the_steps(spark, tmp_path):
    write(tmp_path / "in.csv", "id,version,price\n1,1.1,1.5\n2,1.10,2.25\n3,1.2,3.25\n4,1.3,4.25,stray\n")
    steps = [
        {"type": "rename", "mappings": {"version": "v"}},
        query("SELECT * FROM _df WHERE id < 3"),
        {"type": "with_column", "column": "system", "expression": "'erp'"},
    ]
    rules = [
        {"type": "unique", "column": "v"},
        {"type": "not_null", "column": "system"},
        {"type": "regex", "column": "price", "pattern": r"^\d+\.\d\d$"},
    ]
    source, valid = {"path": str(tmp_path / "in.csv"), "transformations": steps}, str(tmp_path / "valid")
    result = run_suite(rules, spark, input=source, valid=valid, on_failure="warn")
    assert [each.failed_count for each in result.validation_results] == [0, 0, 1, 1]
    assert [tuple(row) for row in spark.read.parquet(valid).collect()] == [(2, "1.10", Decimal("2.25"), "erp")]


@pytest.mark.compat
def test_no_step_takes_ambiguous_text_for_numbers(spark, after):
    units = Dataset(spark.sql("SELECT '1.200' AS units"), {"units": ColumnNote(ambiguity="set the option decimal")})
    for step in [
        {"type": "filter", "condition": "units > 2"},
        {"type": "cast", "columns": {"units": "double"}},
        query("SELECT sum(units) AS total FROM _df"),
    ]:
        with pytest.raises(SuiteError, match="set the option decimal"):
            after(units, step)
    mended = after(
        units,
        {"type": "filter", "condition": "units IS NOT NULL"},
        {"type": "with_column", "column": "units", "expression": "int(replace(units, '.'))"},
    )
    assert values(mended, "units") == [1200]
