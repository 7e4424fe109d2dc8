"""The JSON Schema, and the other generated files."""

import json
import runpy

import jsonschema
import yaml

from sparkdq_engine.suite import load_rules
from tests.engine.cases import CASES
from tests.engine.checks.test_functions import EXAMPLES
from tests.engine.frames import check
from tests.support import ROOT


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
