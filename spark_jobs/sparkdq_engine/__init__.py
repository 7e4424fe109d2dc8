"""A data-quality engine for Spark. Names load when first used, so importing this loads no PySpark."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkdq_engine import check_funcs as check_funcs
    from sparkdq_engine.api.columns import make_condition as make_condition
    from sparkdq_engine.api.dq_engine import DQEngine as DQEngine
    from sparkdq_engine.api.serialization import deserialize_checks as deserialize_checks
    from sparkdq_engine.api.suites import run_suite as run_suite
    from sparkdq_engine.api.validation import Run as Run
    from sparkdq_engine.api.validation import validate as validate
    from sparkdq_engine.checks.custom import BaseValidator as BaseValidator
    from sparkdq_engine.checks.custom import register_validator as register_validator
    from sparkdq_engine.checks.user_sql import is_sql_query_safe as is_sql_query_safe
    from sparkdq_engine.errors import BlockedError as BlockedError
    from sparkdq_engine.errors import InputMissingError as InputMissingError
    from sparkdq_engine.errors import SparkDQError as SparkDQError
    from sparkdq_engine.errors import SuiteError as SuiteError
    from sparkdq_engine.errors import UntrustedSplitError as UntrustedSplitError
    from sparkdq_engine.results import RunResult as RunResult
    from sparkdq_engine.results import ValidationResult as ValidationResult
    from sparkdq_engine.storage.rule_store import load_checks as load_checks
    from sparkdq_engine.storage.rule_store import save_checks as save_checks
    from sparkdq_engine.suite.classes import DQDatasetRule as DQDatasetRule
    from sparkdq_engine.suite.classes import DQForEachColRule as DQForEachColRule
    from sparkdq_engine.suite.classes import DQRowRule as DQRowRule
    from sparkdq_engine.suite.classes import DQRule as DQRule
    from sparkdq_engine.suite.classes import serialize_checks as serialize_checks

_EXPORTS = {
    "api.columns": ["make_condition"],
    "api.dq_engine": ["DQEngine"],
    "api.suites": ["run_suite"],
    "api.validation": ["Run", "validate"],
    "api.serialization": ["deserialize_checks"],
    "checks.custom": ["BaseValidator", "register_validator"],
    "checks.user_sql": ["is_sql_query_safe"],
    "errors": ["BlockedError", "InputMissingError", "SparkDQError", "SuiteError", "UntrustedSplitError"],
    "results": ["RunResult", "ValidationResult"],
    "storage.rule_store": ["load_checks", "save_checks"],
    "suite.classes": ["DQDatasetRule", "DQForEachColRule", "DQRowRule", "DQRule", "serialize_checks"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = ["check_funcs", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name == "check_funcs":
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
