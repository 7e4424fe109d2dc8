"""A suite as a whole."""

import pytest

from sparkdq_engine.suite import load_suite
from tests.engine.suite.loading import COUNT, problems, text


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


def test_lint_allows_unset_variables_and_still_finds_mistakes():
    rules = [{"type": "range", "column": "{{ c }}", "min": "{{ low }}", "filter": "day = '{{ env.DAY }}'"}]
    assert len(load_suite({"input": "/in/{{ ds }}", "rules": rules}, lint=True).rules) == 1
    assert "'mx'" in problems([rules[0] | {"mx": 1}], lint=True)[0]
