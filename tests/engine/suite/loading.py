"""Short ways to load a suite and see what came of it."""

import textwrap

import pytest

from sparkdq_engine import SuiteError
from sparkdq_engine.suite import Overrides, SuiteText, load_suite

COUNT = {"type": "row_count"}


def text(content, name="suite.yml"):
    return SuiteText(textwrap.dedent(content), name)


def problems(source, overrides=None, **options):
    with pytest.raises(SuiteError) as refusal:
        load_suite(source, overrides, **options)
    return refusal.value.problems


def codes(source, **overrides):
    return [rule.code for rule in load_suite(source, Overrides(**overrides)).rules]
