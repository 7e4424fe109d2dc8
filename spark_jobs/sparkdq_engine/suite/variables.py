"""``{{ name }}`` and ``{{ env.NAME }}``. This is not Jinja: values are put in once, and stay values."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from sparkdq_engine.checks import values
from sparkdq_engine.checks.user_sql import PLACEHOLDER
from sparkdq_engine.checks.values import Filled, Pending
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.suite import escaping
from sparkdq_engine.suite.documents import Size


@dataclass
class Variables:
    given: Mapping[str, Any]
    secrets: Secrets
    #: Whether a name may have no value, as under lint.
    may_be_unset: bool = False
    #: The driver's environment; None where it is not known.
    environment: Mapping[str, str] | None = field(default_factory=lambda: os.environ, repr=False)
    _filled_in: Size = field(default_factory=lambda: Size("the suite"), repr=False)

    def fill(self, value: Any, views: Collection[str] = ()) -> Any:
        """Fills in every string, at any depth. The names of ``views`` are left as they are."""
        if isinstance(value, Mapping):
            return {key: self.fill(item, views) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fill(item, views) for item in value]
        if not isinstance(value, str) or "{{" not in value or isinstance(value, Filled):
            return value
        if re.search(r"\{\{[^{}]*[A-Za-z][^{}]*\}\}", PLACEHOLDER.sub("", value)):
            raise ValueError("only {{ name }} and {{ env.NAME }} are understood here; this is not Jinja")
        names = [name for name in PLACEHOLDER.findall(value) if name not in views]
        found = {name: self._value(name) for name in dict.fromkeys(names)}
        known = {name: text for name, text in found.items() if text is not None}
        if len(known) < len(found):
            return Pending(value)
        self._filled_in.count(0, sum(len(known[name]) for name in names))
        return _filled(value, known) if known else value

    def _value(self, name: str) -> str | None:
        if name.startswith("env."):
            if self.environment is None:
                return None
            if (text := self.environment.get(name.removeprefix("env."))) is None:
                raise ValueError(f"the environment variable {name.removeprefix('env.')} is not set")
            self.secrets.add_variable(name.removeprefix("env."), text, escaping.spellings(text))
            return text
        if (value := self.given.get(name)) is not None:
            return value.isoformat() if isinstance(value, date) else values.exact_text(value)
        if self.may_be_unset:
            return None
        raise ValueError(f"the variable {name!r} is not set{did_you_mean(name, self.given)}")


def _filled(template: str, known: Mapping[str, str]) -> Filled:
    def put(names: Collection[str]) -> str:
        return PLACEHOLDER.sub(lambda found: known[found[1]] if found[1] in names else found[0], template)

    filled = Filled(put(known))
    filled.template, filled.variables, filled.sql = template, known, None
    filled.shown = put([name for name in known if not name.startswith("env.")])
    # Most text is not SQL, so this is refused only where it is used as SQL.
    with suppress(ValueError):
        filled.sql = escaping.in_spark_sql(template, known)
    return filled
