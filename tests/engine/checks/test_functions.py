"""Every function of the check form and every named format, on good, bad, null and empty input."""

import math
import random
from dataclasses import dataclass, field

import pytest

from sparkdq_engine import check_funcs, validate
from sparkdq_engine.checks.formats import FORMATS
from sparkdq_engine.checks.registry import FUNCTIONS
from tests.engine.frames import answers, check, column, frame

pytestmark = pytest.mark.compat

NOW = "2026-06-10T12:00:00Z"


@dataclass
class Example:
    function: str
    type: str
    good: list
    bad: list
    arguments: dict = field(default_factory=dict)
    null_passes: bool = True

    @property
    def rule(self):
        names = FUNCTIONS[self.function].parameters
        subject = {"column": "v"} if "column" in names else {"columns": ["v"]} if "columns" in names else {}
        return check(self.function, **subject | self.arguments)


def example(function, type, good, bad, null_passes=True, **arguments):
    return Example(function, type, good, bad, arguments, null_passes)


REFERENCE = {"ref_columns": ["id"], "ref_df_name": "known"}
EXAMPLES = [
    example("is_not_null", "int", [0], [], False),
    example("is_null", "string", [], [""]),
    example("is_not_null_and_not_empty_array", "array<int>", [[[1]], [[None]]], [[[]]], False),
    example("is_not_empty", "string", [" "], [""]),
    example("is_not_empty", "string", [" a"], ["", " \t"], trim_strings=True),
    example("is_empty", "string", [""], [" "]),
    example("is_not_null_and_not_empty", "string", ["a"], [""], False),
    example("is_null_or_empty", "string", ["", " "], ["a"], trim_strings=True),
    example("is_in_list", "string", ["a", "1"], ["A"], allowed=["a", 1]),
    example("is_in_list", "string", ["É"], ["e"], allowed=["é"], case_sensitive=False),
    example("is_in_list", "date", ["2026-01-02"], ["2026-01-03"], allowed=["2026-01-02", "2026-01-03T10:00", "x"]),
    example("is_not_null_and_is_in_list", "int", [1], [2], False, allowed=[1, 2.5]),
    example("is_not_in_list", "float", ["0.2"], ["0.3"], forbidden=[0.3, None]),
    example("is_in_range", "int", [1, 3], [0, 4], min_limit=0.5, max_limit=3),
    example("is_in_range", "int", [1], [0], False, min_limit=1, allow_nulls=False),
    example("sql_expression", "int", [1], [0], False, expression="v > 0", allow_nulls=False),
    example("is_not_in_range", "double", [0.9, 3.1], [1, 3, "NaN"], min_limit=1, max_limit=3),
    example("is_not_less_than", "string", ["10", " 9.0"], ["8", "nine"], limit=9),
    example("is_not_greater_than", "timestamp", ["2026-01-01"], ["2026-01-01 00:00:01"], limit="2026-01-01"),
    example("is_equal_to", "double", [0.9, 1.1], [1.11, "NaN"], value=1, abs_tolerance=0.1),
    example("is_equal_to", "int", [0, 2], [3], value="v * v - 1", abs_tolerance=1),
    example("is_equal_to", "boolean", [True], [False], value=True),
    example("is_not_equal_to", "int", [89, 112], [90, 111], value=100, rel_tolerance=0.1),
    example("regex_match", "string", ["xaay"], ["a"], regex="a{2}"),
    example("regex_match", "string", ["a"], ["a1"], regex=r"\d", negate=True),
    example("is_valid_date", "string", ["2024-02-29"], ["2025-02-29", "2025", "soon"]),
    example("is_valid_date", "string", ["31/01/2026"], ["1/1/2026", "31/02/2026", "31/01/2026 x"], date_format="dd/MM/yyyy"),
    example("is_valid_timestamp", "string", ["2026-01-01T10:00:00Z"], ["12:30", "2026-01-01 25:00:00"]),
    example("is_valid_timestamp", "string", ["5 Mar 26 at 07"], ["5 Mar 26"], timestamp_format="d MMM yy 'at' HH"),
    example("is_not_in_future", "timestamp", ["2026-06-10 12:01:00"], ["2026-06-10 12:01:01"], offset=60),
    example("is_not_in_future", "string", ["2020-01-01"], ["2020-01-02", "x"], curr_timestamp="2020-01-01"),
    example("is_not_in_near_future", "timestamp", [NOW, "2026-06-10 13:00:00"], ["2026-06-10 12:00:30"], offset=60),
    example("is_older_than_n_days", "date", ["2026-06-08"], ["2026-06-09"], days=2),
    example("is_older_than_n_days", "string", ["2026-06-09"], ["2026-06-08", "x"], days=2, negate=True),
    example("is_older_than_col2_for_n_days", "date", ["2026-01-01"], ["2026-01-02"], column1="v", column2="DATE'2026-01-04'", days=3),
    example("is_data_fresh", "timestamp", ["2026-06-10 11:30:00"], ["2026-06-10 11:29:59"], max_age_minutes=30),
    example("is_valid_json", "string", ['{"a": [1]}', "null", '"x"', " 1 "], ["", "{'a': 1}", '{"a": 1} x', "1,2", "1]}", "NaN"]),
    example("has_json_keys", "string", ['{"a": null, "b": 1}'], ['{"a": 1}', "[]", "x"], keys=["a", "b"]),
    example("has_json_keys", "string", ['{"b": 1}'], ["{}"], keys=["a", "b"], require_all=False),
    example("has_valid_json_schema", "string", ['{"a": 1}'], ['{"a": "x"}', '{"b": 1}', '{"a": 1, "b": []}', "3"], schema="a INT NOT NULL, b INT"),
    example("is_valid_email", "string", ["a.b+c@mail.example"], ["a@b", "a..b@c.example", "a@b.example\n"]),
    example("is_valid_uuid", "string", ["123e4567-E89b-12d3-a456-426614174000"], ["123e4567"]),
    example("is_valid_ipv4_address", "string", ["192.0.2.255"], ["192.0.2.256", "192.0.2", "192.0.02.1"]),
    example("is_valid_ipv6_address", "string", ["::", "2001:db8::1", "::ffff:192.0.2.1"], ["1::2::3", "1:2:3", ":::"]),
    example("is_ipv4_address_in_cidr", "string", ["192.0.2.127"], ["192.0.2.128", "x"], cidr_block="192.0.2.0/25"),
    example("is_ipv6_address_in_cidr", "string", ["2001:DB8::", "2001:db8:7fff:0:0:0:1.2.3.4"], ["2001:db8:8000::1", "::1", "x"], cidr_block="2001:db8::/33"),
    example("has_valid_string_case", "string", ["AB 1"], ["Ab"], case="upper"),
    example("has_valid_string_case", "string", ["ab"], ["aB"], case="lower"),
    example("has_valid_string_case", "string", ["Big Box"], ["Big box"], case="title"),
    example("has_valid_string_case", "string", ["Big box. Very big"], ["Big Box", "big"], case="sentence"),
    example("is_latitude", "double", [-90, 90], [90.01, "NaN"]),
    example("is_longitude", "string", ["-180"], ["181", "east"]),
    example("sql_expression", "int", [2], [1], expression="v % 2 = 0"),
    example("sql_expression", "int", [1], [2], expression="v % 2 = 0", negate=True),
    example("is_unique", "string", ["a"], ["b", "b"]),
    example("is_aggr_not_greater_than", "int", [1], [2, 2], limit=1, group_by=["v"]),
    example("is_aggr_not_less_than", "int", [2, 2], [1], False, limit=2, group_by=["v"]),
    example("is_aggr_equal", "int", [2], [1], False, aggr_type="max", limit=2, group_by=["v"]),
    example("is_aggr_not_equal", "int", [1], [2], False, aggr_type="min", limit=2, group_by=["v"]),
    example("foreign_key", "bigint", [1], [3], **REFERENCE),
    example("foreign_key", "int", [3], [1], negate=True, **REFERENCE),
    example("foreign_key", "int", [1], [3], False, null_safe=True, **REFERENCE),
    example("sql_query", "int", [1], [5], query="SELECT v, v < 3 AS ok FROM {{ t }}", merge_columns=["v"], condition_column="ok", input_placeholder="t", negate=True),
    example("compare_datasets", "int", [1], [2, 3], False, **REFERENCE),
    example("has_valid_schema", "int", [1], [], expected_schema="v BIGINT"),
    example("has_no_outliers", "int", [10, 11, 12, 13, 14, 19], [20, -99]),
    example("has_no_outliers", "double", [1, 2, 3], [99, "NaN"]),
    example("is_data_fresh_per_time_window", "timestamp", ["2026-06-10 10:00:00", "2026-06-10 10:09:59"], ["2026-06-10 10:10:00"], window_minutes=10, min_records_per_window=2),
]  # fmt: skip


@pytest.fixture(scope="module")
def known(spark):
    return {"known": frame(spark, "id int, v int, place int", [[1, 1, 0], [2, 2, 99]])}


def test_every_function_has_an_example_and_is_exported():
    assert {each.function for each in EXAMPLES} == set(FUNCTIONS) == set(check_funcs.__all__)


@pytest.mark.parametrize("each", EXAMPLES, ids=lambda each: each.function)
def test_good_bad_and_null(spark, known, each):
    cells = [cell[0] if isinstance(cell, list) else cell for cell in [*each.good, *each.bad, None]]
    rows = frame(spark, f"place int, v {each.type}", list(enumerate(cells)))
    bad = list(range(len(each.good), len(cells) - each.null_passes))
    with validate(rows, [each.rule], known, NOW) as run:
        assert answers(run.validation_results) == [("fail" if bad else "pass", len(bad))], run.validation_results
        assert sorted(column(run.invalid, "place")) == bad


@pytest.mark.parametrize("type", sorted({each.type for each in EXAMPLES}))
def test_empty_input_passes(spark, known, type):
    rules = [each.rule for each in EXAMPLES if each.type == type]
    with validate(frame(spark, f"v {type}", []), rules, known, NOW) as run:
        assert answers(run.validation_results) == [("pass", 0)] * len(rules)


FORMAT_EXAMPLES = {
    "email": (["o'neil@sub.mail.example"], ["a b@c.example", "a@-b.example", "a." * 9000 + "a@b.example"]),
    "uuid": (["00000000-0000-0000-0000-000000000000"], ["g0000000-0000-0000-0000-000000000000"]),
    "phone": (["+1 (202) 555-0100", "(11) 95555-0100"], ["12345", "-------", "1" * 16]),
    "url": (["https://shop.example/a?b=c", "HTTP://localhost:80"], ["shop.example", "https://", "http://a b"]),
    "ip": (["192.0.2.1", "::1"], ["300.0.2.1"]),
    "ipv4": (["0.0.0.0"], ["::1"]),
    "ipv6": (["1:2:3:4:5:6:7:8", "1:2:3:4:5:6:7::"], ["1:2:3:4:5:6:7:8:9", "192.0.2.1"]),
    "integer": (["-12"], ["1.0", "12\n", "\u0661"]),
    "decimal": (["-1.50", "2"], ["1,5", "1e3"]),
    "number": (["1e-3", ".5"], ["NaN", "."]),
    "percentage": (["12.5%"], ["%", "12"]),
    "boolean": (["TRUE", "false"], ["maybe"]),
    "alphanumeric": (["aB3"], ["a-b", ""]),
    "date": (["2024-02-29"], ["2023-02-29", "2024-2-9"]),
    "timestamp": (["2024-02-29 23:59:59.5", "2024-02-29T01:02:03+01:00"], ["2024-02-30 00:00:00", "2024-02-29"]),
    "credit_card": (["4000 0000 0000 0000", "4000000000000"], ["4000 0000"]),
    "cpf": (["00000000000", "000.000.000-00"], ["000.000.00000"]),
    "cnpj": (["AB.000.000/000C-00", "00000000000000"], ["ab000000000000", "0000000000000A"]),
}


def test_named_formats(spark):
    assert set(FORMAT_EXAMPLES) == set(FORMATS)
    cells = [[name, value, value in bad] for name, (good, bad) in FORMAT_EXAMPLES.items() for value in good + bad]
    rules = [
        {"type": "invalid_count", "column": "v", "valid_format": name, "filter": f"name = '{name}'", "must_be": 0}
        for name in FORMATS
    ]
    with validate(frame(spark, "name string, v string, bad boolean", cells), rules) as run:
        assert run.annotated.where("bad != (_errors IS NOT NULL)").select("name", "v").collect() == []


def test_compare_datasets_has_tolerances_exclusions_and_missing_records(spark):
    ours = frame(spark, "id int, kg double, note string", [[1, 1.05, "a"], [2, None, "b"], [None, 3, "c"]])
    theirs = frame(spark, "key int, kg double, note string", [[1, 1, "x"], [2, None, "x"], [None, 3, "x"], [4, 4, "x"]])
    keys = {"columns": ["id"], "ref_columns": ["key"], "ref_df_name": "theirs"}
    lenient = {**keys, "exclude_columns": ["note"], "abs_tolerance": 0.1}
    rules = [
        check("compare_datasets", **keys),
        check("compare_datasets", **keys, exclude_columns=["note"]),
        check("compare_datasets", **lenient),
        check("compare_datasets", **lenient, check_missing_records=True),
    ]
    with validate(ours, rules, {"theirs": theirs}) as run:
        assert answers(run.validation_results) == [("fail", 3), ("fail", 1), ("pass", 0), ("fail", 0)]
        assert run.annotated.count() == 3


@pytest.mark.parametrize("key", ["id", "string(id)", "date_from_unix_date(id)"])
def test_a_row_must_equal_every_reference_row_with_its_key(spark, key):
    chance, numbers = random.Random(3), [None, 1.0, 1.0, 1.0, 1.05, 0.96, 2.0, math.nan, math.inf]

    def some(count):
        ids = [None, *range(60)]
        return [(chance.choice(ids), chance.choice(numbers), chance.choice([*"aaaaa", None])) for _ in range(count)]

    def same(ours, theirs):
        if None in (ours[1], theirs[1]) or not math.isfinite(ours[1] + theirs[1]):
            return repr(ours) == repr(theirs)
        return math.isclose(ours[1], theirs[1], rel_tol=0.1) and ours[2] == theirs[2]

    ours, theirs = [(None, 1.0, "a"), (0, 1.0, "a"), *some(400)], some(110)
    versions = [[other for other in theirs if other[0] == row[0]] for row in ours]
    expected = [
        not found or not all(same(row, other) for other in found) for row, found in zip(ours, versions, strict=True)
    ]
    rows, reference = (
        spark.createDataFrame(each, "id int, kg double, note string").selectExpr(f"{key} AS id", "kg", "note")
        for each in (ours, theirs)
    )
    rule = check("compare_datasets", columns=["id"], ref_columns=["id"], ref_df_name="theirs", rel_tolerance=0.1)
    with validate(rows, [rule], {"theirs": reference}) as run:
        assert answers(run.validation_results) == [("fail", sum(expected))]
    assert any(len(found) > 1 and not differs for found, differs in zip(versions, expected, strict=True))


def test_infinity_is_close_to_no_other_number(spark):
    rows = spark.sql(
        "SELECT double(a) AS a, double(b) AS b FROM VALUES ('inf', '1'), ('-inf', 'inf'), ('inf', 'inf') t(a, b)"
    )
    with validate(rows, [check("is_equal_to", column="a", value="b", rel_tolerance=0.1)]) as run:
        assert answers(run.validation_results) == [("fail", 2)]


def test_a_decimal_is_narrower_than_an_integer_only_if_all_its_values_fit(spark):
    rows = spark.sql("SELECT CAST(1 AS DECIMAL(9,0)) AS nine, CAST(1 AS DECIMAL(10,0)) AS ten")
    rules = [check("has_valid_schema", expected_schema=f"{name} INT") for name in rows.columns]
    assert answers(validate(rows, rules).validation_results) == [("pass", 0), ("fail", 1)]


def test_schemas(spark):
    rows = frame(spark, "a int, b string", [[1, "x"], [2, "y"]])
    rules = [
        check("has_valid_schema", expected_schema="A BIGINT"),
        check("has_valid_schema", expected_schema="a SMALLINT"),
        check("has_valid_schema", expected_schema="b STRING, a INT", strict=True),
        check("has_valid_schema", expected_schema="a INT, c INT", columns=["a"], strict=True),
        check("has_valid_schema", ref_df_name="same", strict=True),
    ]
    with validate(rows, rules, {"same": rows}) as run:
        assert answers(run.validation_results) == [("pass", 0), ("fail", 2), ("fail", 2), ("pass", 0), ("pass", 0)]


def test_a_window_with_no_rows_breaks_the_lookback(spark):
    rows = frame(spark, "at timestamp", ["2026-06-10 11:55:00", "2026-06-10 11:35:00", "2026-06-01 00:00:00"])
    window = {"window_minutes": 10, "min_records_per_window": 1}
    rules = [check("is_data_fresh_per_time_window", "at", **window, lookback_windows=count) for count in (1, 3)]
    with validate(rows, rules, now=NOW) as run:
        assert [(each.severity, each.failed_groups) for each in run.validation_results] == [("pass", 0), ("fail", 1)]
