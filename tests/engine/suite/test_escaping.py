"""Variables in SQL."""

import pytest

from sparkdq_engine import SuiteError
from sparkdq_engine.suite import Overrides, load_suite
from tests.engine.suite.loading import COUNT, problems


@pytest.mark.parametrize("value", ["1 OR true", "2026-01-01", "a--", "not", "x'", ""])
def test_outside_quotes_a_variable_is_a_number_or_a_name(value):
    suite = [{"type": "not_null", "column": "a", "filter": "a = {{ v }}"}]
    assert "a number or a dotted name" in problems(suite, Overrides(variables={"v": value}))[0]


def test_a_variable_stays_a_value_in_a_databases_sql():
    source = {"conn_id": "db", "options": {"query": "SELECT * FROM t WHERE a = '{{ v }}'"}}
    loaded = load_suite({"input": source, "rules": [COUNT]}, Overrides(variables={"v": "' OR ''='"}))
    assert loaded.input.options["query"] == "SELECT * FROM t WHERE a = ''' OR ''''='''"


def database_query(query, value, url=None):
    source = {"options": {"query": query, "url": url}} if url else {"conn_id": "db", "options": {"query": query}}
    try:
        return load_suite({"input": source, "rules": [COUNT]}, Overrides(variables={"v": value})).input.options["query"]
    except SuiteError:
        return None


@pytest.mark.parametrize(
    ("database", "query"),
    [
        ("postgresql", r"a LIKE 'x' ESCAPE '\' AND id = {{ v }} AND b = 'y'"),
        ("postgresql", r"a LIKE 'x' ESCAPE '\' AND id = {{ v }} AND b LIKE 'y' ESCAPE '\'"),
        ("postgresql", r"a = E'\'' AND id = {{ v }} AND b = E'\''"),
        ("postgresql", "a = $$'$$ AND id = {{ v }} AND b = $x$'$x$"),
        ("postgresql", "/* /* */ ' */ id = {{ v }} -- '"),
        ("postgresql", "a # 1 = {{ v }}"),
        ("mysql", "a = 1 # it's\nAND id = {{ v }} # it's"),
        ("mysql", "/* /* */ id = {{ v }}"),
        ("mysql", "a = 1--{{ v }}"),
        ("sqlserver", "[it's] = 1 AND id = {{ v }} AND [it's] = 2"),
        ("oracle", "a = q'[it's]' AND id = {{ v }} AND b = q'!it's!'"),
    ],
)
def test_no_databases_quoting_lets_a_value_in_as_code(database, query):
    for url in (f"jdbc:{database}://db/shop", None):
        assert database_query(query, "1 or 1=1", url) is None
        assert database_query(query, "7", url) == query.replace("{{ v }}", "7")


@pytest.mark.parametrize(
    ("query", "value", "filled"),
    [
        (r"a LIKE 'x' ESCAPE '\' AND b = '{{ v }}'", "O'Brien", "O''Brien"),
        (r"a LIKE 'x' ESCAPE '\' AND day = '{{ v }}' AND b LIKE 'y' ESCAPE '\'", "2026-01-01", "2026-01-01"),
        ("a = ANY(ARRAY['{{ v }}']) AND b #>> '{c}' = '{{ v }}'", "New York", "New York"),
        ("a = '{{ v }}'", "x\\", None),
        (r"a = '\{{ v }}' AND b = ''", "' OR 1=1 --", None),
        ("a = $${{ v }}$$", "$$ OR true --", None),
        ("[{{ v }}] = 1", "a] = 1 OR [b", None),
    ],
)
def test_quoted_values_for_a_database_that_is_not_known_yet(query, value, filled):
    assert database_query(query, value) == (filled and query.replace("{{ v }}", filled))


def test_a_backslash_before_a_variable_cannot_undo_its_escaping():
    rules = [{"type": "not_null", "column": "a", "filter": r"a = '\{{ v }}'"}]
    assert problems(rules, Overrides(variables={"v": "' OR true --"}))
