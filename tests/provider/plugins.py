"""Users' own rules, written to files as a user would keep them beside a suite."""

import json

CODE_CHECKS = """
from sparkdq_engine import BaseValidator, ValidationResult, register_validator


def is_early(column):
    from pyspark.sql import functions as F

    return F.col(column) < "e"


class FewRows(BaseValidator):
    def validate(self, df):
        rows = df.count()
        return ValidationResult("few_rows", rows <= self.rule.params["most"], f"{rows} rows", rows)


register_validator("few_rows", FewRows)
"""

STALL = """
import json, os, time


def stall(marker):
    with open(marker + ".part", "w") as file:
        json.dump([os.getpid(), os.getppid()], file)
    os.rename(marker + ".part", marker)
    time.sleep(600)
"""


def write_code_checks(folder):
    """A suite with a function and a validator from a module beside it."""
    rules = [
        {"code": "early_code", "check": {"function": "code_checks:is_early", "arguments": {"column": "code"}}},
        {"code": "few_rows", "type": "few_rows", "most": 3},
    ]
    return _write(folder, "code_checks", CODE_CHECKS, {"plugins": ["code_checks"], "validations": {"rules": rules}})


def write_stalling_suite(folder):
    """A suite that hangs the driver, which first writes its own id and its JVM's to ``stalled.json``."""
    rule = {"check": {"function": "stalling:stall", "arguments": {"marker": str(folder / "stalled.json")}}}
    return _write(folder, "stalling", STALL, [rule])


def _write(folder, module, code, suite):
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(code)
    (folder / f"{module}.json").write_text(json.dumps(suite))
    return folder / f"{module}.json"
