"""Turns a file, a dict or a list of rules into a typed, checked ``Suite``. Both rule forms end here."""

from sparkdq_engine.suite.documents import SuiteText, is_uri, suite_text
from sparkdq_engine.suite.loader import load_rules, load_suite
from sparkdq_engine.suite.model import CONNECTIONS_VARIABLE, Overrides, Rule, Sink, Source, Suite

__all__ = [
    "CONNECTIONS_VARIABLE",
    "Overrides",
    "Rule",
    "Sink",
    "Source",
    "Suite",
    "SuiteText",
    "is_uri",
    "load_rules",
    "load_suite",
    "suite_text",
]
