"""``{{ name }}`` and ``{{ env.NAME }}``. This is not Jinja: values are put in once, and stay values."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from sparkdq_engine.checks import user_sql, values
from sparkdq_engine.checks.user_sql import PLACEHOLDER, Part
from sparkdq_engine.checks.values import Filled, Pending
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.secrets import Secrets

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*|\d\w*")
#: Words that look like names, but would change what a statement does.
_KEYWORDS = {"not", "null", "distinct", "all", "and", "or", "select", "from", "where", "union", "except", "intersect"}


class _UnsafeError(Exception):
    pass


@dataclass
class Variables:
    given: Mapping[str, Any]
    secrets: Secrets
    #: Whether a name may have no value, as under lint.
    may_be_unset: bool = False
    #: The driver's environment; None where it is not known.
    environment: Mapping[str, str] | None = field(default_factory=lambda: os.environ, repr=False)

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
        found = {name: self._value(name) for name in PLACEHOLDER.findall(value) if name not in views}
        known = {name: text for name, text in found.items() if text is not None}
        if len(known) < len(found):
            return Pending(value)
        return _filled(value, known) if known else value

    def _value(self, name: str) -> str | None:
        if name.startswith("env."):
            if self.environment is None:
                return None
            if (text := self.environment.get(name.removeprefix("env."))) is None:
                raise ValueError(f"the environment variable {name.removeprefix('env.')} is not set")
            self.secrets.add_variable(name.removeprefix("env."), text, [_escaped(text)])
            return text
        if (value := self.given.get(name)) is not None:
            return value.isoformat() if isinstance(value, date) else values.exact_text(value)
        if self.may_be_unset:
            return None
        raise ValueError(f"the variable {name!r} is not set{did_you_mean(name, self.given)}")


def _filled(template: str, known: Mapping[str, str]) -> Filled:
    def put(text: str, render: Callable[[str], str] = str, names: Collection[str] = known.keys()) -> str:
        return PLACEHOLDER.sub(lambda found: render(known[found[1]]) if found[1] in names else found[0], text)

    def as_sql(render: Callable[[Part, str, str], str]) -> str | None:
        try:
            return "".join(
                put(piece, lambda value: render(kind, piece[0], value))  # noqa: B023
                for kind, piece in user_sql.parts(template)
            )
        except _UnsafeError:
            return None

    filled = Filled(put(template))
    filled.sql, filled.foreign_sql = as_sql(_in_spark_sql), as_sql(_in_foreign_sql)
    filled.shown = put(template, names=[name for name in known if not name.startswith("env.")])
    filled.values = tuple(known.values())
    return filled


def _escaped(value: str) -> str:
    return re.sub(r"""[\\'"${]""", r"\\\g<0>", value)


def _in_spark_sql(kind: Part, opening: str, value: str) -> str:
    if kind == "comment":
        return ""
    if kind == "string":
        return _escaped(value)
    if kind == "code":
        if re.fullmatch(values.NUMBER, value):
            # After another minus, a bare one would start a comment.
            return f"({value})" if value[0] in "+-" else value
        if _DOTTED_NAME.fullmatch(value) and value.lower() not in _KEYWORDS:
            return value
    elif not re.search(r"""['"`${]""", value):
        return value
    raise _UnsafeError


def _in_foreign_sql(kind: Part, opening: str, value: str) -> str:
    if kind != "string":
        return _in_spark_sql(kind, opening, value)
    # Databases disagree on what a backslash means.
    if "\\" in value:
        raise _UnsafeError
    return value.replace(opening, opening * 2)
