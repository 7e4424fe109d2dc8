"""Parsing files, and the limits on their size."""

import json

import pytest

from sparkdq_engine import DQForEachColRule, SuiteError, check_funcs
from sparkdq_engine.suite import Overrides, documents, load_suite
from tests.engine.frames import check
from tests.engine.suite.loading import COUNT, codes, problems, text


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


VALUES, COLUMNS = list(range(100_000)), [f"c{index}" for index in range(5000)]


@pytest.mark.parametrize("load", [load_suite, lambda rules: load_suite(documents.suite_text(rules), lint=True)])
@pytest.mark.parametrize(
    "rules",
    [
        [{"type": "invalid_count", "valid_values": VALUES, "must_be": 0, "targets": [{"column": name} for name in COLUMNS]}],
        [{"check": {"function": "is_in_list", "arguments": {"allowed": VALUES}, "for_each_column": COLUMNS}}],
        [DQForEachColRule(check_func=check_funcs.is_in_list, columns=COLUMNS, check_func_args=[VALUES])],
        [{"type": "not_null", "filter": "a OR " * 100_000 + "a", "targets": [{"column": name} for name in COLUMNS]}],
        [{"table": "t", "user_metadata": dict.fromkeys(COLUMNS, "x"), "checks": [COUNT] * 5000}],
    ],
    ids=["targets", "for_each_column", "classes", "text", "metadata"],
)  # fmt: skip
def test_what_multiplies_is_refused_before_it_is_built(load, rules):
    with pytest.raises(SuiteError, match="larger than the limit"):
        load(rules)


def test_variables_cannot_multiply_without_bound():
    rules = [COUNT | {"name": "{{ v }}" * 100_000}]
    assert "larger than the limit" in problems(rules, Overrides(variables={"v": "x" * 100_000}))[0]
