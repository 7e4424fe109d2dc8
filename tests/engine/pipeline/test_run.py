"""Whole runs: what reaches the sinks is what was judged."""

import json
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparkdq_engine import BlockedError, SparkDQError, SuiteError, run_suite, validate
from sparkdq_engine.options import RunOptions
from sparkdq_engine.pipeline import run as pipeline
from sparkdq_engine.suite import load_suite
from tests.engine.frames import check, column, frame, run_from_files


def test_a_prepared_suite_runs_on_any_frame_with_its_sinks_and_history(spark, tmp_path):
    suite = {
        "name": "batches",
        "transformations": [{"type": "with_column", "column": "qty", "expression": "id + 1"}],
        "rules": [
            {"type": "range", "column": "qty", "min": 2, "tolerance": 1},
            {"type": "row_count", "compare_to": {"last_runs": 1}, "must_be": "> -50%"},
        ],
        "outputs": {name: {"path": str(tmp_path / name), "mode": "append"} for name in ("valid", "invalid")},
        "report": str(tmp_path / "report"),
    }
    prepared = pipeline.prepare(spark, load_suite(suite))
    results = [
        prepared.run(RunOptions(run_id=str(day), as_of=f"2027-01-0{day}"), spark.range(size))
        for day, size in [(1, 2), (2, 3), (2, 4), (3, 1)]
    ]
    assert [result.status for result in results] == ["completed"] * 3 + ["blocked"]
    assert column(spark.read.parquet(str(tmp_path / "valid")), "qty") == [2, 2, 3, 4]
    with pytest.raises(BlockedError, match=r"75% below the last run \(4\)"):
        run_suite(suite, spark, input=spark.range(1))


def test_a_run_that_keeps_rows_nowhere_warns_and_says_how_many(spark, tmp_path):
    rules = [{"type": "missing_percent", "column": "id", "must_be": "< 50%"}]
    places = {"input": frame(spark, "id int", [1, 2, 3, None]), "valid": str(tmp_path / "valid")}
    result = run_suite(rules, spark, report=str(tmp_path / "report"), **places)
    assert (result.severity, result.discarded_rows) == ("warn", 1)
    assert result.validation_results[-1].message.startswith("1 invalid row kept nowhere")
    assert column(spark.read.parquet(str(tmp_path / "report")), "severity") == ["pass", "warn"]
    narrowed = {"path": str(tmp_path / "invalid"), "transformations": [{"type": "filter", "condition": "id > 0"}]}
    assert run_suite(rules, spark, input=places["input"], invalid=narrowed).severity == "warn"


@pytest.mark.compat
@pytest.mark.parametrize(("format", "change"), [("parquet", "rewritten"), ("csv", "rewritten"), ("csv", "cut")])
def test_a_file_that_changes_between_two_reads_fails_the_run(spark, tmp_path, monkeypatch, format, change):
    def content(name, ids):
        writer = frame(spark, "id int", ids).coalesce(1).write.options(header=True, compression="none")
        writer.option("parquet.enable.dictionary", False).format(format).save(str(tmp_path / name))
        return next((tmp_path / name).glob("part-*")).read_bytes()

    file, before, measure = tmp_path / f"in.{format}", content("before", [1, 2, 3, 4]), pipeline.measure
    after = content("after", [1, 1, 1, 4]) if change == "rewritten" else before[:-4]
    file.write_bytes(before)
    monkeypatch.setattr(pipeline, "measure", lambda *given: (measure(*given), file.write_bytes(after))[0])
    with pytest.raises(SparkDQError, match=f"the input changed during the run: .*in.{format}"):
        run_suite([{"type": "unique", "column": "id"}], spark, input=str(file), valid=str(tmp_path / "valid"))
    assert not (tmp_path / "valid").exists()


def test_validate_gives_no_rows_of_a_file_that_has_changed(spark, tmp_path):
    (tmp_path / "a b%.json").write_text('{"id": 1}\n{"id": 2}\n')
    with validate(spark.read.json(str(tmp_path / "a b%.json")), [{"type": "unique", "column": "id"}]) as run:
        (tmp_path / "a b%.json").write_text('{"id": 1}\n{"id": 1}\n')
        with pytest.raises(SparkDQError, match="the input changed"):
            _ = run.valid


@pytest.mark.compat
def test_columns_of_the_users_own_are_not_taken_for_reasons(spark, tmp_path):
    rows, rules = (
        frame(spark, "id int, _errors string, note string", [[1, "none", "a"], [None, None, "b"]]),
        [{"type": "not_null", "column": "id"}],
    )
    keys = {"input": rows, "on_failure": "warn"}
    run_suite(rules, spark, valid=str(tmp_path / "valid"), **keys)
    assert spark.read.parquet(str(tmp_path / "valid")).head().asDict() == {"id": 1, "_errors": "none", "note": "a"}
    for annotate, name in [(True, "_errors"), ("NOTE", "note")]:
        with pytest.raises(SuiteError, match=f"a column {name} of its own"):
            run_suite(rules, spark, invalid={"path": str(tmp_path / "invalid"), "annotate": annotate}, **keys)


def test_columns_named_like_the_engines_own_are_data(spark, tmp_path):
    rows = frame(spark, "id int, _malformed_reason string, sparkdq_side int", [[1, "a", 2], [None, "b", 0]])
    _, valid, invalid = run_from_files(spark, tmp_path, rows, [{"type": "not_null", "column": "id"}])
    assert (valid[0][:], invalid[0][:3]) == ((1, "a", 2), (None, "b", 0))


@pytest.fixture
def on_file(spark, tmp_path):
    def run(text, rules, suffix="csv", schema=None, **keys):
        (tmp_path / f"in.{suffix}").write_text(text)
        source = {"path": str(tmp_path / f"in.{suffix}"), "schema": schema}
        return run_suite(rules, spark, input=source, on_failure="warn", **keys).validation_results

    return run


@pytest.mark.compat
def test_rules_about_text_judge_the_files_text_and_the_others_its_values(on_file, spark, tmp_path):
    text = "day,price,flag\n2026-03-01,1.5,TRUE\n2026-03-02,2.25,FALSE\n"
    expected = [
        (check("is_valid_date", "day", date_format="dd/MM/yyyy"), 2),
        (check("is_valid_date", "day"), 0),
        ({"type": "regex", "column": "price", "pattern": r"^\d+\.\d\d$"}, 1),
        ({"type": "regex", "column": "flag", "pattern": "^(TRUE|FALSE)$"}, 0),
        ({"type": "invalid_count", "column": "price", "valid_length": 4, "must_be": 0}, 1),
        (check("is_in_list", "price", allowed=["1.50", 2.25]), 1),
        ({"type": "range", "column": "price", "max": 2}, 1),
        (check("sql_expression", expression="price * 2 >= 3 AND day < DATE'2026-03-03' AND (flag OR price > 2)"), 0),
    ]
    results = on_file(text, [rule | {"criticality": "warn"} for rule, _ in expected], valid=str(tmp_path / "valid.csv"))
    assert [(each.error, each.failed_count) for each in results] == [(None, count) for _, count in expected]
    assert "".join(path.read_text() for path in (tmp_path / "valid.csv").glob("*.csv")) == text
    assert on_file(text, [{"type": "sum", "column": "price", "must_be": 3.75}], valid=str(tmp_path / "valid"))[0].passed
    assert [kind for _, kind in spark.read.parquet(str(tmp_path / "valid")).dtypes] == [
        "date",
        "decimal(18,2)",
        "boolean",
    ]


@pytest.mark.parametrize("versions", [["1.1", "1.10", "1.2"], ["1.1", "1.25"]])
def test_keys_that_look_like_numbers_are_judged_and_written_as_they_came(on_file, spark, tmp_path, versions):
    (tmp_path / "known.csv").write_text("version\n1.10\n1.25\n")
    rules = [
        {"type": "unique", "column": "version"},
        check(
            "foreign_key",
            columns=["version"],
            ref_columns=["version"],
            ref_df_name="known",
            rule={"criticality": "warn"},
        ),
    ]
    places = {"references": {"known": str(tmp_path / "known.csv")}, "valid": str(tmp_path / "valid")}
    results = on_file("\n".join(["version", *versions]), rules, **places)
    assert [each.failed_count for each in results] == [0, len(versions) - 1]
    assert column(spark.read.parquet(places["valid"]), "version") == versions


def test_only_a_rule_that_needs_ambiguous_numbers_says_why_they_cannot_be_read(on_file):
    rules = [
        {"type": "not_null", "columns": ["country", "units"]},
        check("sql_expression", expression="length(units) < 9"),
        {"type": "range", "column": "units", "min": 1},
        {"type": "sum", "column": "units", "must_be": "> 0"},
        check("sql_expression", expression="units > 1"),
        {"type": "sql", "query": "SELECT sum(units) > 1 FROM _validation_df"},
    ]
    results = on_file('country,units\nA,2\nB,"2,2"\n', rules)
    assert [each.severity for each in results[:2]] == ["pass", "pass"]
    assert ["decimal" in each.error for each in results[2:]] == [True] * 4


@pytest.mark.compat
def test_a_declared_key_that_no_record_has(on_file):
    rules = [
        {"type": "schema", "required_columns": ["qty"]},
        {"type": "range", "column": "qty", "min": 1},
        check("sql_expression", expression="qty > 0"),
        {"type": "not_null", "column": "qty"},
        {"type": "range", "column": "id", "min": 1},
    ]
    results = on_file(json.dumps({"id": 1}), rules, suffix="jsonl", schema="id INT, qty INT")
    assert [each.severity for each in results] == ["fail", "warn", "warn", "fail", "pass"]
    assert results[1].message == results[2].message == "no record has the key qty"


@pytest.mark.compat
def test_floats_with_exponents_are_numbers_to_sql_and_are_written_as_they_came(on_file, spark, tmp_path):
    text = "shipped,ordered,code,long\n10.0,9.0,1E3,1e-05\n1e-05,2e-05,12E4,9007199254740993\n"
    rules = [
        check("sql_expression", expression="shipped <= ordered"),
        {"type": "schema", "column_types": {"shipped": "double", "code": "string", "long": "string"}},
    ]
    results = on_file(text, rules, valid=str(tmp_path / "valid"))
    assert [(each.severity, each.failed_count) for each in results] == [("fail", 1), ("pass", 0)]
    assert spark.read.parquet(str(tmp_path / "valid")).head()[:] == ("1e-05", "2e-05", "12E4", "9007199254740993")


@pytest.mark.compat
def test_an_empty_object_leaves_its_neighbours_their_shape(on_file, spark, tmp_path):
    items = [
        {"qty": 0, "attrs": {}, "note": 'a {} "{}"'},
        {"qty": 2, "attrs": {}, "size": {}},
        {"qty": 3, "size": {"w": 1}},
    ]
    rules = [
        {"type": "range", "column": path, "min": 1, "criticality": "warn"} for path in ("items[*].qty", "tags[*].n")
    ]
    results = on_file(json.dumps({"items": items, "tags": []}), rules, suffix="jsonl", valid=str(tmp_path / "valid"))
    assert results[0].failed_count == 1
    assert "declare it in the input's schema" in results[1].error
    assert [
        (each.attrs, each.note, each.size and each.size[:])
        for each in spark.read.parquet(str(tmp_path / "valid")).head().items
    ] == [
        ("{}", 'a {} "{}"', None),
        ("{}", None, (None,)),
        (None, None, (1,)),
    ]


def test_two_separators_that_fit_alike_are_refused(on_file):
    rules = [{"type": "row_count"}]
    with pytest.raises(SparkDQError, match="',' and ';' split its lines equally well; set the option sep"):
        on_file("Artikel;Preis, EUR\nSchraube;1,50\n", rules)
    assert on_file("Artikel;Preis, EUR\nSchraube;1,50\nMutter;2\n", [{"type": "not_null", "column": "Artikel"}])[
        0
    ].passed


@pytest.mark.compat
def test_file_names_with_brackets_are_read_and_a_colon_is_named(spark, tmp_path):
    for name, rows in [("orders [1].csv", 1), ("orders 1.csv", 2), ("at 10:00.csv", 3)]:
        (tmp_path / name[:2]).mkdir(exist_ok=True)
        (tmp_path / name[:2] / name).write_text("id\n" + "1\n" * rows)
    rules = [{"type": "row_count"}]
    assert [run_suite(rules, spark, input=f"{tmp_path}/or/orders [{each}].csv").row_count for each in ("1", "0-9")] == [
        1,
        2,
    ]
    for name in ("at 10:00.csv", "*.csv"):
        with pytest.raises(SparkDQError, match="a colon in its name"):
            run_suite(rules, spark, input=f"{tmp_path}/at/{name}")


@pytest.mark.compat
def test_parquet_sinks_can_be_read_and_mended_with_pyarrow(spark, tmp_path):
    never = datetime(9999, 12, 31, tzinfo=timezone.utc)
    pq.write_table(pa.table({"qty": [1, 0], "until": [never, never]}), tmp_path / "in.parquet")
    rules, sinks = (
        [{"type": "range", "column": "qty", "min": 1}],
        {name: str(tmp_path / name) for name in ("valid", "invalid")},
    )
    run_suite(rules, spark, input=str(tmp_path / "in.parquet"), on_failure="warn", **sinks)
    assert pq.read_table(sinks["valid"]).to_pylist() == [{"qty": 1, "until": never}]
    # Built anew from plain values, a column of nulls has no type.
    mended = [row | {"qty": 5} for row in pq.read_table(sinks["invalid"]).to_pylist()]
    pq.write_table(pa.Table.from_pylist(mended), tmp_path / "mended.parquet")
    run_suite(
        rules, spark, input=str(tmp_path / "mended.parquet"), **{name: f"{path}2" for name, path in sinks.items()}
    )
    assert pq.read_table(tmp_path / "valid2").to_pylist() == [{"qty": 5, "until": never}]
