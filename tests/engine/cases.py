"""Small inputs with their right answers (model-labelled). The session's zone is UTC."""

from tests.engine.frames import ERROR, Case, check

PASS, ONE, TWO = ("pass", 0), ("fail", 1), ("fail", 2)
BIG = 2**63 - 1


def rule(kind, column=None, **keys):
    return {"type": kind, **({} if column is None else {"column": column}), **keys}


TYPE_FORM = [
    Case(
        "not_null counts rows and not cells",
        "city string, zip string",
        [[None, None], ["Oslo", None], [None, "0150"], ["Bergen", "5003"]],
        [(rule("not_null", columns=["city", "zip"]), ("fail", 3)), (rule("not_null", "zip"), TWO)],
        invalid=3,
    ),
    Case(
        "null passes range and fails regex",
        "age int, code string",
        [[18, "x1"], [None, None], [65, "ax1b"]],
        [(rule("range", "age", min=18, max=65), PASS), (rule("regex", "code", pattern="x[0-9]"), ONE)],
        invalid=1,
    ),
    Case(
        "every copy offends, and duplicates are the surplus",
        "ticket bigint",
        [-7, -7, -7, 127, 128, None, None],
        [
            (rule("unique", "ticket"), ("fail", 5)),
            (rule("duplicate_count", "ticket", must_be=0), ("fail", 3, 3)),
            (rule("duplicate_percent", must_be="< 43%"), ("pass", 0, 300 / 7)),
            (rule("distinct_count", "ticket", must_be="== 4"), ("pass", 0, 4)),
        ],
        invalid=5,
    ),
    Case(
        "empty input",
        "n int, seen timestamp",
        [],
        [
            (rule("row_count", must_be=">= 1"), ("fail", 0, 0)),
            (rule("row_count", max=5), ("pass", 0, 0)),
            (rule("unique", "n"), PASS),
            (rule("missing_percent", "n", must_be="< 1%"), ("pass", 0, 0)),
            (rule("duplicate_percent", must_be=0), ("pass", 0, 0)),
            *((rule(kind, "n", must_be="<> 1"), ("fail", 0, None)) for kind in ("min", "max", "avg", "sum", "stddev")),
            (rule("freshness", "seen", must_be="< 1d"), ("fail", 0, None)),
        ],
        invalid=0,
    ),
    Case(
        "a value within the threshold is still invalid",
        "contact string",
        ["ok@shop.example", "shop.example", "-", None],
        [
            (
                rule("invalid_percent", "contact", valid_format="email", missing_values=["-"], must_be="<= 25", warn=0),
                ("warn", 1, 25),
            ),
            (rule("missing_count", "contact", missing_values=["-"], must_be="< 3"), ("pass", 0, 2)),
        ],
        invalid=3,
    ),
    Case(
        "a value is invalid when it breaks any validity key",
        "n int, word string",
        [[-1, "it's"], [3, "its"], [8, "a\\b${x}"]],
        [
            (rule("invalid_count", "n", valid_min=0, valid_max=7, must_be="0"), ("fail", 2, 2)),
            (rule("invalid_count", "word", valid_values=["it's", "a\\b${x}"], must_be=0), ("fail", 1, 1)),
            (rule("invalid_count", "word", valid_min_length=4, valid_regex="^i", must_be=0), TWO),
            (rule("invalid_count", "word", valid_length=3, invalid_values=["its"], must_be=0), ("fail", 3)),
            (rule("invalid_count", "n", valid_values=["3", 8.0, 1.5, "x", 2**40], must_be=0), ONE),
        ],
    ),
    Case(
        "NaN and words break a bound",
        "level double, typed string",
        [["1.5", "7"], ["NaN", "seven"], [None, "10"], ["2", "NaN"]],
        [
            (rule("range", "level", min=0), ONE),
            (rule("range", "level", max=5), ONE),
            (rule("range", "typed", min=5, max=10), TWO),
            (rule("range", "typed", min="2020-01-01"), ("fail", 4)),
            *((rule(kind, "level", must_be="> 0"), ("fail", 0, None)) for kind in ("min", "max", "avg")),
            (rule("sum", "typed", must_be="> 0"), ("fail", 0, None)),
        ],
    ),
    Case(
        "nothing passes through a float",
        "serial bigint, huge decimal(38,0), price decimal(5,2), share float, typed string",
        [[2**53 + 1, "9" * 38, "0.10", "0.3", str(2**53 + 1)], [BIG, "9" * 38, "0.20", "0.1", "0.1"]],
        [
            (rule("min", "serial", must_be=f"<= {2**53}"), ("fail", 0, 2**53 + 1)),
            (rule("sum", "serial", must_be="> 0"), ("pass", 0, BIG + 2**53 + 1)),
            (rule("sum", "huge", must_be="> 0"), ("pass", 0, 2 * (10**38 - 1))),
            (rule("sum", "price", must_be=0.3), ("pass", 0, 0.3)),
            (rule("avg", "price", must_be="= 0.15"), PASS),
            (rule("range", "price", min=0.101), ONE),
            (rule("range", "share", min=0.1, max=0.3), PASS),
            (rule("max", "share", must_be="<= 0.3"), ("pass", 0, 0.3)),
            (rule("range", "typed", min=0.1, max=2**53), ONE),
            (rule("range", "serial", min=-(10**30), max=10**30), PASS),
            (rule("range", "serial", max=BIG - 1), ONE),
        ],
    ),
    Case(
        "dates and the clock",
        "day date, at timestamp",
        [["2026-03-01", "2026-03-01 23:30:00.000001"]],
        [
            (rule("freshness", "day", must_be="< 2d", warn="< 1d"), ("warn", 0, 97_200)),
            (rule("freshness", "at", must_be="<= 3.5h"), ("pass", 0, 12_599.999999)),
            (rule("max", "day", must_be=">= 2026-03-01"), ("pass", 0, "2026-03-01")),
            (rule("min", "at", must_be="< 2026-03-01T23:30:00Z"), ("fail", 0, "2026-03-01T23:30:00.000001+00:00")),
            (rule("range", "at", min="2026-03-02T00:30:00+01:00"), PASS),
            (rule("range", "day", min=5), ERROR),
        ],
        now="2026-03-02T03:00:00+00:00",
    ),
    Case(
        "awkward column names",
        "Net int, `Net Weight` int, `a.b` int, `Maß` int, box struct<w: int>, k0 int",
        [[1, None, None, None, {"w": None}, 1], [1, 2, 3, 4, {"w": 5}, 1]],
        [
            (
                rule("not_null", targets=[{"column": name} for name in ("net weight", "a.b", "maß", "BOX.w")]),
                *[ONE] * 4,
            ),
            (rule("unique", "k0"), TWO),
            (check("is_not_null", "Net Volume"), ERROR),
        ],
    ),
    Case(
        "a rule that cannot be evaluated leaves the others standing",
        "n int, word string",
        [[1, "a"], [None, "b"]],
        [
            (rule("range", "absent", min=0), ERROR),
            (rule("not_null", "n"), ONE),
            (rule("regex", "word", pattern="(unclosed"), ERROR),
            (rule("not_null", "word", filter="absent > 1"), ERROR),
            (rule("unique", "word"), PASS),
            (rule("schema", required_columns=["N", "absent"], column_types={"n": "integer"}), ("fail", 0)),
            (rule("schema", forbidden_columns=["absent"], column_types={"n": "integer", "word": "STRING"}), PASS),
        ],
    ),
    Case(
        "sql passes when true, and must give one boolean",
        "stock int, `update` int",
        [[4, 1], [-2, 1]],
        [
            (rule("sql", query="SELECT min(stock) >= 0 FROM _validation_df"), ("fail", 0)),
            (
                rule("sql", query="WITH t AS (SELECT update FROM _validation_df) SELECT sum(update) = 2 FROM t -- ;"),
                PASS,
            ),
            (rule("sql", failed_rows="SELECT * FROM _validation_df WHERE stock < 0 ; "), ONE),
            (rule("sql", query="SELECT min(stock) >= 0 FROM _validation_df", filter="stock > 0"), PASS),
            (rule("sql", query="SELECT length('${x}') = 4"), PASS),
            (rule("sql", query="SELECT CAST(NULL AS BOOLEAN)"), ("fail", 0)),
            (rule("sql", query="SELECT sum(stock) FROM _validation_df"), ERROR),
            (rule("sql", query="SELECT stock > -9 FROM _validation_df"), ERROR),
        ],
    ),
    Case(
        "tolerance and criticality",
        "n int",
        [1, 2, 3, 4, None],
        [
            (rule("not_null", "n", tolerance="20%"), ("warn", 1)),
            (rule("not_null", "n", tolerance="19.9%"), ONE),
            (rule("not_null", "n", tolerance=1), ("warn", 1)),
            (rule("range", "n", max=2, criticality="WARNING"), ("warn", 2)),
            (rule("row_count", min=9, criticality="warn"), ("warn", 0, 5)),
            (rule("avg", "n", must_be="not between 2 and 3"), ("fail", 0, 2.5)),
        ],
        invalid=1,
    ),
    Case(
        "metrics by group",
        "shop string, n int",
        [["a", 1], ["a", 2], ["b", None], ["b", 7], ["b", 7], [None, 3]],
        [
            (rule("row_count", group_by=["shop"], must_be=">= 2"), ("fail", 0, 1)),
            (rule("avg", "n", group_by="shop", must_be=">= 1.5", warn="< 3"), ("warn", 0, 2)),
            (rule("missing_percent", "n", group_by="shop", must_be="<= 33.33%"), ("fail", 1, 1)),
            (rule("missing_percent", "n", group_by="shop", must_be="<= 33.34%"), ("pass", 0, 0)),
            (rule("duplicate_count", "n", group_by="shop", must_be=0), ("fail", 1, 1)),
            (rule("stddev", "n", group_by="shop", must_be="< 9"), ("fail", 0, 1)),
        ],
        invalid=1,
    ),
    Case(
        "whole rows with maps",
        "tags map<string,int>",
        [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2}],
        [(rule("duplicate_count", must_be=0), ("fail", 1, 1)), (rule("unique", "tags"), TWO)],
        invalid=2,
    ),
]

CHECK_FORM = [
    Case(
        "a row with only warnings is valid",
        "n int, note string",
        [[None, "a"], [1, ""], [2, "b"]],
        [
            ({"check": {"function": "is_not_null", "for_each_column": ["n", "note"]}}, ONE, PASS),
            (check("is_not_null_and_not_empty", "note", rule={"criticality": "warn"}), ("warn", 1)),
        ],
        invalid=1,
    ),
    Case(
        "a verdict needs no row to flag",
        "n int",
        [],
        [
            (check("is_aggr_not_less_than", "*", limit=1), ("fail", 0, 0)),
            (check("is_aggr_not_less_than", "*", limit="2 - 1"), ("fail", 0, 0)),
            (check("sql_query", query="SELECT count(*) = 0 AS condition FROM {{ input_view }}"), ("fail", 0)),
            (check("has_valid_schema", expected_schema="n string"), ("fail", 0)),
        ],
    ),
    Case(
        "nulls in a composite key",
        "a int, b string",
        [[None, None], [None, None], [1, None], [1, None], [2, "x"], [2, "x"], [2, "y"]],
        [
            (check("is_unique", columns=["a", "b"]), TWO),
            (check("is_unique", columns=["a", "b"], nulls_distinct=False), ("fail", 6)),
        ],
        invalid=6,
    ),
    Case(
        "rules look only inside their filters",
        "seat int, hall string, sold boolean",
        [[1, "east", True], [1, "east", True], [1, "west", False], [2, "east", True], [2, "west", None]],
        [
            (check("is_unique", columns=["seat"], rule={"filter": "sold"}), TWO),
            (check("is_unique", columns=["seat"], row_filter="seat > 1", rule={"filter": "sold"}), PASS),
            (check("is_aggr_not_less_than", "*", limit=3, group_by=["hall"], rule={"filter": "sold"}), PASS),
            (check("sql_expression", expression="assert_true(seat = 1) IS NULL", rule={"filter": "seat = 1"}), PASS),
        ],
        invalid=2,
    ),
    Case(
        "a verdict joins back on null keys, and adds no rows",
        "batch int, grams int",
        [[None, 900], [None, 1], [4, 1]],
        [
            (
                check(
                    "sql_query",
                    query="SELECT batch, sum(grams) OVER (PARTITION BY batch) > 99 AS condition FROM {{ input_view }}",
                    merge_columns=["batch"],
                ),
                TWO,
            ),
            (check("is_aggr_not_greater_than", "grams", aggr_type="sum", limit=99, group_by=["batch"]), TWO),
        ],
        invalid=2,
    ),
    Case(
        "a foreign key, with a filter inside check and a repeated reference key",
        "bin string",
        ["7", "-", "9", None],
        [
            (
                {
                    "check": {
                        "function": "foreign_key",
                        "filter": "bin != '-'",
                        "arguments": {"columns": ["bin"], "ref_columns": ["id"], "ref_df_name": "bins"},
                    }
                },
                ONE,
            ),
            (check("sql_query", query="SELECT count(*) != 2 AS condition FROM {{ bins }}"), PASS),
        ],
        invalid=1,
        references={"bins": ("id int", [7, 7])},
    ),
    Case(
        "a string is a value, a column or an expression",
        "state string, other string, day date, floor int, n int",
        [["new", "new", "2025-12-31", 3, 2], ["other", "x", "2026-01-01", 3, 3], [None, None, None, None, None]],
        [
            (check("is_in_list", "state", allowed=["new"]), ONE),
            (check("is_in_list", "state", allowed=["'new'", "other"]), PASS),
            (check("is_not_equal_to", "state", value="new"), ONE),
            (check("is_equal_to", "state", value="other"), ONE),
            (check("is_not_equal_to", "state", value="'other'"), ONE),
            (check("is_equal_to", "state", value="lower(state)"), PASS),
            (check("is_not_less_than", "day", limit="2026-01-01"), ONE),
            (check("is_in_range", "n", min_limit="floor", max_limit="floor * 2"), ONE),
            (check("is_not_greater_than", "n * 2", limit="5"), ONE),
            (
                {"check": {"function": "not_less_than", "arguments": {"col_names": ["n", "floor"], "limit": 3}}},
                ONE,
                PASS,
            ),
            ({"check": {"function": "value_is_in_list", "arguments": {"col_name": "n", "allowed": [2]}}}, ONE),
        ],
    ),
    Case(
        "expressions fail on false, and one that throws breaks only its own rule",
        "total int, waived boolean",
        [[9, False], [0, True], [0, False], [None, False]],
        [
            (check("sql_expression", expression="total > 0 OR waived"), ONE),
            (check("sql_expression", expression="assert_true(total > 99) IS NULL"), ERROR),
            (check("is_not_null", "total"), ONE),
            (check("sql_expression", expression="total + 1"), ERROR),
            (check("sql_expression", expression="sum(total) > 0"), ERROR),
            (check("is_not_null", "explode(array(1, 2))"), ERROR),
        ],
    ),
    Case(
        "aggregates",
        "price decimal(4,2), n bigint, ok boolean, day date, cap int",
        [["0.10", BIG, True, "2026-01-01", 1], ["0.20", BIG - 2, False, "2026-01-05", 9], [None, None, True, None, 9]],
        [
            (check("is_aggr_equal", "price", aggr_type="median", limit=0.15), ("pass", 0, 0.15)),
            (check("is_aggr_equal", "n", aggr_type="avg", limit=BIG - 1), ("pass", 0, BIG - 1)),
            (check("is_aggr_equal", "n", aggr_type="percentile", aggr_params={"percentile": 1}, limit=BIG), PASS),
            (check("is_aggr_equal", "price", limit=2), PASS),
            (check("is_aggr_equal", "cap", aggr_type="count_distinct", limit=2), PASS),
            (check("is_aggr_equal", "price", aggr_type="sum", limit=0.33, rel_tolerance=0.1), PASS),
            (check("is_aggr_not_equal", "price", aggr_type="sum", limit=0.4, abs_tolerance=0.1), ("fail", 3)),
            (check("is_aggr_equal", "ok", aggr_type="bool_or", limit=True), PASS),
            (check("is_aggr_not_less_than", "day", aggr_type="max", limit="2026-01-05"), PASS),
            (check("is_aggr_not_greater_than", "*", limit="cap"), ONE),
            (check("is_aggr_not_greater_than", "price", aggr_type="median", limit=0.1, group_by=["cap"]), TWO),
        ],
    ),
]

ITEMS = "id int, items array<struct<sku:string,qty:int,cap:int,tags:array<string>>>, stock map<string,struct<n:int>>"

PATHS_AND_NUMBERS = [
    Case(
        "a path through an array or map judges every element",
        ITEMS,
        [
            [
                1,
                [{"sku": "A1", "qty": 1, "cap": 1, "tags": ["x"]}, {"sku": "B2", "qty": 9, "cap": 9, "tags": []}],
                {"a": {"n": 1}},
            ],
            [
                2,
                [{"sku": "A1", "qty": 1, "cap": 5, "tags": ["x", "no"]}, {"qty": 7, "cap": 6, "tags": []}],
                {"a": {"n": 1}, "b": {"n": -1}},
            ],
            [None, [], {}],
        ],
        [
            (check("is_not_null", "items.sku"), ONE),
            (check("is_not_null", "items[*].sku"), ONE),
            (rule("not_null", columns=["id", "ITEMS.Sku"]), TWO),
            (check("regex_match", "items.sku", regex="^[A-Z][0-9]$"), PASS),
            (check("regex_match", "items.sku", regex="^[A-Z][0-9]$", allow_nulls=False), ONE),
            (rule("regex", "items[*].sku", pattern="^[A-Z][0-9]$"), ONE),
            (rule("range", "items.qty", max=8, filter="id = 2"), PASS),
            (check("is_not_greater_than", "items.qty", limit="items.cap"), ONE),
            (check("is_in_list", "items.tags[*]", allowed=["x"]), ONE),
            (rule("missing_count", "items.sku", must_be=0), ONE),
            (rule("invalid_count", "stock.n", valid_min=0, must_be=0), ONE),
            (check("is_not_less_than", "stock[*].n", limit=0), ONE),
            (check("foreign_key", columns=["items.sku"], ref_columns=["sku"], ref_df_name="skus"), PASS),
            (check("foreign_key", columns=["items.sku"], ref_columns=["sku"], ref_df_name="skus", null_safe=True), ONE),
            (check("foreign_key", columns=["items.qty"], ref_columns=["n"], ref_df_name="skus"), ONE),
            (rule("schema", required_columns=["items.sku"]), PASS),
            (rule("sum", "items.qty", must_be="> 0"), ERROR),
        ],
        invalid=2,
        references={"skus": ("sku string, n int", [["A1", 1], ["B2", 9]])},
    ),
    Case(
        "a null array gives a null value, and names in a path stay text",
        "`${x}` array<struct<`${y}`:int>>",
        [[None]],
        [(rule("not_null", "`${x}`.`${y}`"), ONE), (rule("range", "${x}[*].${y}", min=1), PASS)],
        invalid=1,
    ),
    Case(
        "a group's mean is not rounded to meet its threshold",
        "shop string, qty int, wide decimal(38,0), fine decimal(38,18)",
        [["a", 1, 1, "0.000000000000000001"], ["b", 2, 2, "2"]],
        [
            (rule("avg", name, group_by="shop", must_be=threshold), ("fail", 0, 1))
            for name, threshold in [("qty", ">= 1.4"), ("qty", "> 1.5"), ("wide", ">= 1.4"), ("wide", "> 1.5")]
        ]
        + [(rule("avg", "fine", group_by="shop", must_be="between 0.000000000000000001 and 1e30"), PASS)],
    ),
    Case(
        "two texts are ordered as numbers or times where they are such",
        "low string, high string",
        [
            ["9", "10"],
            ["10.0", "9.0"],
            ["1e-20", "2e-20"],
            ["5", "NA"],
            ["2026-01-01T10:00:00+05:00", "2026-01-01T06:00:00Z"],
            ["b", "a"],
            ["a", "b"],
            [None, "1"],
        ],
        [
            (check("is_not_greater_than", "low", limit="high"), ("fail", 3)),
            (check("is_equal_to", "low", value="high"), ("fail", 7)),
        ],
    ),
    Case(
        "a tolerance is not rounded to meet whole numbers",
        "a decimal(38,0), b decimal(38,0)",
        [[10, 11], [10**30, 10**30 + 1], [7, 7], [None, 1]],
        [
            (check("is_equal_to", "a", value="b", abs_tolerance=0.6), TWO),
            (check("is_equal_to", "a", value="b", abs_tolerance=1), PASS),
            (check("is_equal_to", "a", value="b", rel_tolerance=0.06), ONE),
        ],
    ),
    Case(
        "an array of only nulls",
        "counts array<int>",
        [[[None, None]], [[None]]],
        [(rule("not_null", "counts[*]"), TWO), (rule("range", "counts[*]", min=1), PASS)],
        invalid=2,
    ),
    Case(
        "numbers of different types are compared with every digit",
        "fine decimal(38,18), coarse decimal(38,0), big bigint, rough double, small int, single float",
        [
            ["1.4", 1, 2**53 + 1, 2**53, 2**24 + 1, 2**24],
            ["2", 2, 2**60, 2**60, 3, 3],
            ["5", 10**30, BIG, 2**63, None, 1],
        ],
        [
            (check("is_equal_to", "fine", value="coarse"), TWO),
            (check("is_not_greater_than", "fine", limit="coarse"), ONE),
            (check("is_not_greater_than", "coarse", limit="fine"), ONE),
            (check("is_equal_to", "fine", value="coarse", abs_tolerance=0.3999999999), TWO),
            (check("is_equal_to", "big", value="rough"), TWO),
            (check("is_not_greater_than", "big", limit="rough"), ONE),
            (check("is_equal_to", "small", value="single"), ONE),
            (check("foreign_key", columns=["fine"], ref_columns=["coarse"], ref_df_name="other"), TWO),
            (check("foreign_key", columns=["big"], ref_columns=["rough"], ref_df_name="other"), TWO),
            (check("compare_datasets", columns=["small"], ref_columns=["small"], ref_df_name="other"), TWO),
        ],
        invalid=2,
        references={"other": ("coarse decimal(38,18), rough double, small int", [[1, 2**53, 0], [2, 2**60, 3]])},
    ),
    Case(
        "a decimal key is not rounded to meet a whole one",
        "fine decimal(38,18), tenth decimal(38,18)",
        [["1.4", "0.1"], ["1", "0.100000000000000001"]],
        [
            (check("foreign_key", columns=["fine"], ref_columns=["coarse"], ref_df_name="other"), ONE),
            (check("foreign_key", columns=["tenth"], ref_columns=["rough"], ref_df_name="other"), ONE),
        ],
        invalid=2,
        references={"other": ("coarse decimal(38,0), rough double", [[1, 0.1], [10**30, 7]])},
    ),
    Case(
        "text beyond a decimal's digits gives its number, or says what does not fit",
        "tiny string, huge string, long string, zero int",
        [["1e-20", "1.5e+25", "0.10000000000000000001", 0], ["2.5e-19", "3", "0.1", 0]],
        [
            (rule("min", "tiny", must_be="> 0"), ("pass", 0, 1e-20)),
            (rule("max", "huge", must_be="> 1e25"), ("pass", 0, 15 * 10**24)),
            (rule("sum", "tiny", must_be="> 2.5e-19"), PASS),
            (rule("max", "long", must_be="<= 0.1"), ERROR),
            (rule("min", "tiny", must_be="> 0", group_by="zero"), ERROR),
            (check("is_not_equal_to", "zero", value="tiny"), PASS),
            (check("is_not_greater_than", "zero", limit="huge"), PASS),
        ],
        invalid=0,
    ),
]

CASES = TYPE_FORM + CHECK_FORM + PATHS_AND_NUMBERS
