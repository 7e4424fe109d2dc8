"""Loading suites. Nothing here starts Spark."""

import json
import runpy
import textwrap

import jsonschema
import pytest
import yaml

from sparkdq_engine import SuiteError, is_sql_query_safe
from sparkdq_engine.suite import Overrides, SuiteText, documents, load_rules, load_suite
from tests.engine.cases import CASES
from tests.engine.frames import check
from tests.engine.test_functions import EXAMPLES
from tests.support import ROOT

COUNT = {"type": "row_count"}


def text(content, name="suite.yml"):
    return SuiteText(textwrap.dedent(content), name)


def problems(source, overrides=None, **options):
    with pytest.raises(SuiteError) as refusal:
        load_suite(source, overrides, **options)
    return refusal.value.problems


def codes(source, **overrides):
    return [rule.code for rule in load_suite(source, Overrides(**overrides)).rules]


def test_every_problem_is_listed_with_its_file_line_rule_and_key():
    suite = text("""\
        inptu: orders.csv
        validations:
          on_failure: ignore
          rules:
            - type: unique
              colums: [id]
            - {type: rnage, column: qty}
            - check:
                function: is_in_list
                arguments: {column: state, alowed: [a]}
    """)
    assert problems(suite) == [
        "suite.yml:1: inptu: unknown key 'inptu'; did you mean 'input'?",
        "suite.yml:3: validations.on_failure: unknown value 'ignore'; expected one of: fail, skip, warn",
        "suite.yml:6: validations.rules[0].colums: unknown key 'colums'; did you mean 'columns'?",
        "suite.yml:7: validations.rules[1].type: unknown type 'rnage'; did you mean 'range'?",
        "suite.yml:10: validations.rules[2].check.arguments.alowed: unknown key 'alowed'; did you mean 'allowed'?",
    ]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"type": "range", "column": "a"}, "min, max"),
        ({"type": "range", "column": "a", "min": 2, "max": 1}, "min is above max"),
        ({"type": "range", "column": "a", "min": "low"}, "expected a number"),
        ({"type": "range", "min": 1, "targets": [{"column": "a", "type": "regex"}]}, "cannot carry type"),
        ({"type": "not_null", "targets": [{"targets": []}]}, "cannot carry targets"),
        ({"type": "not_null", "code": "x", "targets": [{"column": "a"}]}, "inside each target"),
        ({"type": "not_null", "columns": []}, "must not be empty"),
        ({"type": "not_null", "column": "a", "tolerance": 0.5}, "percentage"),
        ({"type": "avg", "column": "a"}, "needs a threshold"),
        ({"type": "avg", "columns": ["a", "b"], "must_be": 1}, "use targets"),
        ({"type": "avg", "column": "a", "must_be": "between 20 and 10"}, "lower end"),
        ({"type": "avg", "column": "a", "must_be": "< 1d"}, "only for freshness"),
        ({"type": "avg", "column": "a", "must_be": "about 3"}, "expected a threshold"),
        ({"type": "avg", "column": "a", "must_be": 1, "tolerance": 1}, "one bad row"),
        ({"type": "row_count", "min": 1, "must_be": "> 2"}, "not both"),
        ({"type": "row_count", "compare_to": {"last_runs": 2, "min_runs": 3}, "must_be": 0}, "must not exceed"),
        ({"type": "row_count", "compare_to": {}, "must_be": 0}, "needs a report"),
        ({"type": "invalid_count", "column": "a", "must_be": 0}, "validity key"),
        ({"type": "invalid_count", "column": "a", "valid_format": "emial", "must_be": 0}, "'email'?"),
        ({"type": "check", "metric": "row_count"}, "type: row_count"),
        ({"type": "custom_sql"}, "`sql`"),
        ({"type": "sql", "query": "SELECT 1; SELECT 2"}, "SELECT"),
        ({"type": "sql", "query": "SELECT true", "output": "/x"}, "failed_rows"),
        ({"type": "malformed_rows", "criticality": "warn"}, "never valid"),
        ({"type": "not_null", "column": "a", "filter": "a) OR (b"}, "one SQL expression"),
        ({"type": "not_null", "column": "a", "criticality": "high"}, "error, warn"),
        ({"column": "a"}, "needs `type` or `check`"),
        (check("is_not_nul", "a"), "'is_not_null'?"),
        (check("is_in_list", "a", allowed="x"), "expected a list"),
        (check("sql_query", query="DELETE FROM orders"), "SELECT"),
        (check("sql_query", query="SELECT * FROM {{ nowhere }}"), "'nowhere' is not set"),
        (check("foreign_key", columns=["a"], ref_columns=["b"], ref_df_name="gone"), "no reference 'gone'"),
        (check("foreign_key", columns=["a", "b"], ref_columns=["b"], ref_table="t"), "same length"),
        (check("is_aggr_equal", "a", limit=1, aggr_type="first"), "unknown value"),
        (check("is_aggr_equal", "a", limit=1, aggr_type="percentile"), "aggr_params"),
        (check("is_ipv4_address_in_cidr", "a", cidr_block="10/99"), "cidr_block"),
        (check("nowhere_at_all:f", "a"), "cannot import"),
        ({"check": {"function": "is_null", "arguments": {"column": "a"}, "filtre": "b"}}, "'filter'?"),
    ],
)
def test_wrong_rules_are_refused(rule, words):
    (problem,) = problems([rule])
    assert words in problem


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"outputs": {"valid": {"path": "/v", "write_on_failure": True}}}, "would publish failed data"),
        ({"output": {"path": "/v", "write_on_failure": True}}, "would publish failed data"),
        ({"outputs": {"invalid": {"path": "/v", "rules": ["nope"]}}}, "has the code 'nope'"),
        ({"outputs": {"valid": {"path": "/v", "mode": "ignore"}}}, "append"),
        ({"input": {"path": "/a", "table": "b"}}, "not both"),
        ({"input": {"format": "jdbc", "table": "b"}}, "conn_id"),
        ({"transformations": [{"type": "join"}]}, "`sql`"),
        ({"transformations": [{"type": "rename"}]}, "needs mappings"),
        ({"input": "/in/{{ ds | upper }}"}, "not Jinja"),
        ({"input": {"path": "a.csv", "options": {"header": "no"}}}, "expected true or false"),
        ({"input": {"path": "a.csv", "options": {"seperator": ";"}}}, "unknown option"),
        ({"rules": []}, "has no rules"),
    ],
)
def test_wrong_suites_are_refused(keys, words):
    (problem,) = problems({"rules": [COUNT], **keys})
    assert words in problem


def test_default_codes_and_targets():
    rules = [
        {"type": "range", "min": 1, "columns": ["x"], "targets": [{"column": "age"}, {"column": "id", "max": 0.5 + 1}]},
        {"type": "regex", "column": "a", "pattern": "x{{2}}"},
        *[{"type": "not_null", "columns": ["a", "b"]}] * 2,
        {"type": "unique", "column": "id", "code": "not_null(a,b)#2"},
        check("is_not_null", "box.w"),
    ]
    assert codes(rules) == [
        "range(age,1,*)",
        "range(id,1,1.5)",
        "regex(a,x{{2}})",
        "not_null(a,b)",
        "not_null(a,b)#3",
        "not_null(a,b)#2",
        "box_w_is_not_null",
    ]
    assert "another rule has the code" in problems([COUNT | {"code": "c"}] * 2)[0]


A, B = check("is_null", "a"), check("is_null", "b")


@pytest.mark.parametrize("layout", [[A], {"rules": [A]}, {"checks": [A]}, {"validations": {"rules": [A]}}, {"t": [A]}])
def test_layouts_of_one_table(layout):
    assert codes(layout) == ["a_is_null"]


@pytest.mark.parametrize(
    "layout",
    [
        {"one": [A], "two": [B]},
        [{"table": "one", "checks": [A]}, {"table": "two", "checks": [B]}],
        [A | {"table_name": "one"}, B | {"table_name": "two"}],
        {"checks": [A | {"run_config_name": "one"}, B | {"run_config_name": "two"}]},
    ],
)
def test_layouts_of_several_tables_need_select(layout):
    assert codes(layout, select="two") == ["b_is_null"]
    assert problems(layout)[0].endswith("`select`: one, two")
    assert "did you mean 'two'" in problems(layout, Overrides(select="twoo"))[0]


def test_each_selection_is_a_pipeline_of_its_own():
    assert load_suite(text("{one: [{type: row_count}], two: []}"), Overrides(select="one")).name == "suite.one"


@pytest.mark.parametrize("day", ["", ".", "../other"])
def test_a_variable_cannot_turn_a_sink_into_another_folder(day):
    suite = {"rules": [COUNT], "output": {"path": "/lake/{{ ds }}", "mode": "overwrite"}}
    assert "another folder" in problems(suite, Overrides(variables={"ds": day}))[0]


def test_yaml_keeps_what_people_mean():
    parsed = documents.parse(text("[NO, yes, on, 007, 12:30, 2026-01-01, 1e3, 0.10, 7, true, ~, {<<: {a: 1}, b: 2}]"))
    assert parsed[:7] == ["NO", "yes", "on", "007", "12:30", "2026-01-01", "1e3"]
    assert [str(parsed[7]), *parsed[8:]] == ["0.10", 7, True, None, {"a": 1, "b": 2}]


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (text("rules: []\nrules: []"), "suite.yml:2: is not valid YAML: duplicate key 'rules'"),
        (text('{"rules": [], "rules": []}', "s.json"), "duplicate key 'rules'"),
        (text('{"rules": [],}', "s.json"), "s.json:1: is not valid JSON"),
        (text("input: {{ ds }}.csv"), "put quotes around"),
        (text("rules:\n\t- a"), "spaces, not tabs"),
        (text("[" * 60 + "]" * 60), "deeper than"),
        (text("[" * 100_000), "nest"),
        (text("[" * 100_000, "s.json"), "deeper than"),
        (text("a: &a [*a]"), "deeper than"),
        (text("#" * (documents.MAX_BYTES + 1)), "larger than"),
        (text("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))), "larger than"),
        (text(f"- {{type: not_null, targets: &t [{'{column: a},' * 200}]}}\n" + "- {type: not_null, targets: *t}\n" * 60), "10,000 rules"),
    ],
    ids=range(12),
)  # fmt: skip
def test_broken_and_oversized_files(document, words):
    assert words in problems(document)[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", ["yml", "json"])
def test_files_as_editors_save_them(tmp_path, encoding, suffix):
    path = tmp_path / f"maße.{suffix}"
    path.write_text(json.dumps([check("is_null", "Maß")], indent=1, ensure_ascii=False), encoding, newline="\r\n")
    assert (load_suite(path).name, codes(path)) == ("maße", ["Maß_is_null"])


def test_places_and_overrides():
    suite = {
        "input": {"path": "/in/{{ ds }}.csv.gz", "options": {"Sep": ";"}},
        "references": {"lake": {"format": "delta", "path": "silver.shops"}, "tabs": "/ref/a.tsv"},
        "rules": [COUNT],
        "outputs": {"valid": {"table": "t", "mode": "overwrite"}},
    }
    given = Overrides(
        valid="/v", report="/r.jsonl", options={"sep": "|"}, variables={"ds": "{{ x }}"}, on_failure="WARN"
    )
    loaded = load_suite(suite, given)
    assert (loaded.input.path, loaded.input.format, loaded.input.options) == ("/in/{{ x }}.csv.gz", "csv", {"sep": "|"})
    assert (loaded.references["lake"].table, loaded.references["tabs"].options) == ("silver.shops", {"sep": "\t"})
    assert [(sink.label, sink.format, sink.mode) for sink in loaded.sinks.values()] == [
        ("/v", "parquet", "overwrite"),
        ("/r.jsonl", "json", "append"),
    ]
    assert loaded.on_failure == "warn"


@pytest.mark.parametrize("value", ["1 OR true", "2026-01-01", "a--", "not", "x'", ""])
def test_outside_quotes_a_variable_is_a_number_or_a_name(value):
    suite = [{"type": "not_null", "column": "a", "filter": "a = {{ v }}"}]
    assert "a number or a dotted name" in problems(suite, Overrides(variables={"v": value}))[0]


def test_a_variable_stays_a_value_in_a_databases_sql():
    source = {"conn_id": "db", "options": {"query": "SELECT * FROM t WHERE a = '{{ v }}'"}}
    loaded = load_suite({"input": source, "rules": [COUNT]}, Overrides(variables={"v": "' OR ''='"}))
    assert loaded.input.options["query"] == "SELECT * FROM t WHERE a = ''' OR ''''='''"


def test_lint_allows_unset_variables_and_still_finds_mistakes():
    rules = [{"type": "range", "column": "{{ c }}", "min": "{{ low }}", "filter": "day = '{{ env.DAY }}'"}]
    assert len(load_suite({"input": "/in/{{ ds }}", "rules": rules}, lint=True).rules) == 1
    assert "'mx'" in problems([rules[0] | {"mx": 1}], lint=True)[0]


@pytest.mark.parametrize(
    ("query", "safe"),
    [
        ("/* a /* nested */ drop */ (select `update`, ';' FROM t);", True),
        ("WITH a AS (SELECT 1) SELECT count(*) delete FROM a", True),
        ("-- SELECT\nDROP TABLE t", False),
        ("SELECT 1; DROP TABLE t", False),
        ("WITH a AS (SELECT 1) INSERT INTO t SELECT * FROM a", False),
        ("WITH a AS (SELECT 1) DELETE FROM t", False),
        ("FROM a INSERT OVERWRITE t SELECT *", False),
        ("", False),
    ],
)
def test_is_sql_query_safe(query, safe):
    assert is_sql_query_safe(query) is safe


def test_generated_files_are_current():
    for name, make in runpy.run_path(ROOT / "scripts/generate.py")["GENERATED"].items():
        assert (ROOT / name).read_text(encoding="utf-8") == make(), "run `make generate`"


def test_the_json_schema_takes_what_the_loader_takes():
    validator = jsonschema.Draft7Validator(json.loads((ROOT / "docs/suite.schema.json").read_text()))
    rules = [rule for case in CASES for rule, *_ in case.rules] + [each.rule for each in EXAMPLES]
    suites = [yaml.safe_load(path.read_text()) for path in (ROOT / "dags_examples").rglob("*.yml")]
    assert suites
    for document in [rules, *suites]:
        validator.validate(document)
    assert load_rules(rules).rules
    for wrong in ({"type": "unique", "colums": ["a"]}, check("is_in_list", "a", alowed=[1])):
        assert not validator.is_valid({"validations": {"rules": [wrong]}})
