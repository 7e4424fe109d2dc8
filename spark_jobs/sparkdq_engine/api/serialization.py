"""From the check form's dicts back to class rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sparkdq_engine.checks.registry import FUNCTIONS
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.suite import load_rules
from sparkdq_engine.suite.classes import DQRule, rule_class
from sparkdq_engine.suite.parsing import Location, Reader
from sparkdq_engine.suite.plugins import Plugins
from sparkdq_engine.suite.spellings import single_rules
from sparkdq_engine.suite.variables import Variables

_SETTINGS = ("name", "code", "criticality", "filter", "tolerance", "user_metadata")


def deserialize_checks(
    checks: Sequence[Mapping[str, Any]], custom_checks: Mapping[str, Callable[..., Any]] | None = None
) -> list[DQRule]:
    """One class rule a check, or a column of ``for_each_column``. Raises ``SuiteError`` on wrong checks."""
    reader, plugins = Reader(Variables({}, Secrets())), Plugins(functions=custom_checks or {})
    rules = []
    for raw, location in reader.items(checks, Location("checks")):
        load_rules([raw], functions=custom_checks)
        for written in single_rules(reader, raw, location):
            if not written.check_form:
                reader.refuse(location, "only a rule in check form has a class")
                continue
            function = written.kind
            if isinstance(function, str):
                function = FUNCTIONS[function].function if function in FUNCTIONS else plugins.function(function)
            arguments = dict(written.arguments)
            columns = {name: arguments.pop(name) for name in ("column", "columns") if name in arguments}
            settings = {name: written.common[name] for name in _SETTINGS if name in written.common}
            rules.append(rule_class(function)(check_func=function, check_func_kwargs=arguments, **columns, **settings))
    reader.finish()
    return rules
