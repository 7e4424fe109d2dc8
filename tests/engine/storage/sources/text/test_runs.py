"""Text files through whole runs: rules judge what the file says, and sinks write it."""

import csv
import json
import random
from decimal import Decimal

import pytest

from sparkdq_engine import run_suite
from tests.engine.storage.sources.text.test_csv_reader import NAMES


def rule(function, **arguments):
    return {"check": {"function": function, "arguments": arguments}}


@pytest.fixture
def run(spark, tmp_path):
    def run(content, rules, suffix="csv", schema=None, **sinks):
        (tmp_path / f"in.{suffix}").write_text(content)
        source = {"path": str(tmp_path / f"in.{suffix}"), "schema": schema}
        return run_suite(rules, spark, input=source, on_failure="warn", **sinks)

    return run


def csv_rows(folder):
    return [row for file in folder.rglob("*.csv") for row in csv.DictReader(file.open(newline="", encoding="utf-8"))]


def json_rows(folder):
    lines = [line for file in folder.rglob("*.json") for line in file.read_bytes().splitlines()]
    return [json.loads(line, parse_float=Decimal) for line in lines]


@pytest.mark.compat
def test_rules_about_text_judge_the_text_and_bounds_the_value(run):
    rules = [
        rule("is_valid_date", column="day", date_format="dd/MM/yyyy"),
        {"type": "regex", "column": "price", "pattern": r"^\d+\.\d\d$"},
        {"type": "regex", "column": "flag", "pattern": "^(TRUE|FALSE)$"},
        {"type": "range", "column": "price", "min": 2},
        {"type": "range", "column": "day", "max": "2026-03-02"},
    ]
    result = run("day,price,flag\n2026-03-01,1.5,TRUE\n2026-03-02,2.25,FALSE\n", rules)
    assert [each.failed_count for each in result.validation_results] == [2, 1, 0, 1, 0]


@pytest.mark.parametrize("format", ["csv", "json", "parquet"])
def test_keys_that_only_their_text_tells_apart(run, spark, tmp_path, format):
    valid = str(tmp_path / f"valid.{format}")
    assert run("version\n1.1\n1.10\n1.2\n", [{"type": "unique", "column": "version"}], valid=valid).passed
    written = spark.read.option("header", True).format(format).load(valid)
    assert sorted(map(tuple, written.collect())) == [("1.1",), ("1.10",), ("1.2",)]


def test_only_a_rule_that_needs_ambiguous_numbers_says_so(run):
    rules = [{"type": "not_null", "column": "country"}, {"type": "range", "column": "units", "min": 0}]
    country, units = run('country,units\nA,2\nB,"2,2"\n', rules).validation_results
    assert country.passed
    assert "decimal and thousands" in units.error


def test_a_declared_key_that_no_record_has(run):
    rules = [{"type": "schema", "required_columns": ["qty"]}, {"type": "range", "column": "qty", "min": 0}]
    result = run('{"id": 1}\n', rules, suffix="json", schema="id INT, qty INT")
    assert [each.severity for each in result.validation_results] == ["fail", "warn"]


def test_a_row_of_nulls_survives_our_own_output_and_empty_rows_are_counted(run, spark, tmp_path):
    rules, valid = [{"type": "row_count"}], str(tmp_path / "valid.csv")
    first = run('a,b\n1,x\n"",""\n,\n', rules, valid=valid)
    assert (first.row_count, first.skipped_rows) == (2, 1)
    assert run_suite(rules, spark, input=valid).row_count == 2


def test_a_rule_on_an_absent_column_quotes_no_first_line(run):
    result = run(
        "canary,Oslo\nbob,Rome\n",
        [{"type": "not_null", "column": "email"}, {"type": "schema", "required_columns": ["email"]}],
    )
    assert not result.passed
    assert "canary" not in repr(result.to_dict())


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_quarantine_without_reasons_is_known_by_its_files(run, spark, tmp_path, format):
    invalid = {"path": str(tmp_path / f"bad.{format}"), "annotate": False}
    run("a,b\n1,2\n3\n", [{"type": "row_count"}], invalid=invalid)
    again = run_suite([{"type": "row_count"}], spark, input=invalid["path"], on_failure="warn")
    assert [each.failed_count for each in again.validation_results if each.rule_type == "malformed_rows"] == [1]


TEXTS = ['"', "'", ",", ";", "\t", " ", "\n", "\r\n", "\\", "${x}", "é", "😀", "NA", "null", "#", "{", "1", "a"]
CELLS = [
    ["007", "7", "-0"],
    ["1.1", "1.10", "3", "-0.0"],
    ["2.50", "1200.00", str(10**25) + ".25"],
    ["1", "2,5", "1.200"],
    ["TRUE", "false"],
    ["2026-01-31", " 2026-02-01"],
    ["2026-01-31T10:00:00+05:00", "2026-01-31 10:00:00.120"],
]
NUMBERS = ["0", "-7", "1.5", "1.10", "0.30000000000000004", "9007199254740993", "1e-7", str(10**19)]
FOLDERS = [[], ["007", "7"], ["1.1", "1.10"], ["1", "2"]]
SOME_ROWS = [{"type": "range", "column": "row", "min": 3}]


def text(chance):
    return "".join(chance.choices(TEXTS, k=chance.randint(1, 5)))


def laid_out(chance, rows, folder, suffix):
    """Opens a file for each folder's rows. Gives each row the value of its folder."""
    stores = chance.choice(FOLDERS)
    for index, store in enumerate(stores or [None, None]):
        path = (folder / f"store={store}" if store else folder) / f"{index}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            yield file, rows[index::2]
        for row in rows[index::2] if store else ():
            row["store"] = store


def split(spark, tmp_path, format):
    sinks = {name: {"path": str(tmp_path / name), "format": format, "annotate": False} for name in ("valid", "invalid")}
    source = {"path": str(tmp_path / "in"), "format": format}
    run_suite({"input": source, "rules": SOME_ROWS, "tolerance": "100%"}, spark, **sinks)
    sides = [(csv_rows if format == "csv" else json_rows)(tmp_path / name) for name in ("invalid", "valid")]
    assert len(sides[0]) == 3
    assert not any(row.pop("_raw_text") for row in sides[0])
    return sorted(sides[0] + sides[1], key=lambda row: int(row["row"]))


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.compat), 1, 2, 3])
def test_random_csv_comes_back_cell_for_cell(spark, tmp_path, seed):
    chance = random.Random(seed)
    columns = {name: chance.choice([*CELLS, None, None, None]) for name in chance.sample(NAMES, 7)}
    rows = [
        {"row": str(index)}
        | {name: chance.choice([*(cells or [text(chance)] * 3), ""]) for name, cells in columns.items()}
        for index in range(30)
    ]
    style = {"delimiter": chance.choice(",;\t|"), "quoting": chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])}
    for file, own in laid_out(chance, rows, tmp_path / "in", "csv"):
        writer = csv.DictWriter(file, chance.sample(list(own[0]), len(own[0])), **style)
        writer.writeheader()
        writer.writerows(own)
    assert split(spark, tmp_path, "csv") == rows


def maker(chance, depth):
    """Makes the JSON values of one random type."""
    kind = chance.choice(["text", "number", "number", "flag", *["object", "array"] * depth])
    if kind == "object":
        fields = {name: maker(chance, depth - 1) for name in chance.sample(NAMES, 2)}
        return lambda: {name: chance.choice([make, make, lambda: None])() for name, make in fields.items()}
    if kind == "array":
        element = maker(chance, depth - 1)
        return lambda: [element() for _ in range(chance.randrange(3))]
    numbers = chance.sample(NUMBERS, 3)
    return {
        "text": lambda: text(chance),
        "number": lambda: json.loads(chance.choice(numbers)),
        "flag": lambda: chance.random() < 0.5,
    }[kind]


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.compat), 1, 2, 3])
def test_random_json_comes_back_value_for_value(spark, tmp_path, seed):
    chance = random.Random(seed)
    columns = {name: maker(chance, 2) for name in chance.sample(NAMES, 5)}
    rows = [{"row": index} | {name: make() for name, make in columns.items()} for index in range(30)]
    is_document, is_ascii = chance.random() < 0.3, chance.random() < 0.5
    for file, own in laid_out(chance, rows, tmp_path / "in", "json"):
        lines = (json.dumps(row, ensure_ascii=is_ascii) + "\n" for row in own)
        file.writelines([json.dumps(own, indent=1)] if is_document else lines)
    found = [row | ({"store": str(row["store"])} if "store" in row else {}) for row in split(spark, tmp_path, "json")]
    assert found == json.loads(json.dumps(rows), parse_float=Decimal)
