"""Binds raw rules to the signatures of the checks."""

from __future__ import annotations

import inspect
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from typing import Any

from sparkdq_engine.checks import check_form, custom, type_form  # noqa: F401  (they register the checks)
from sparkdq_engine.checks.arguments import EXPRESSION, ArgumentType
from sparkdq_engine.checks.check_form.queries import DEFAULT_PLACEHOLDER
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.registry import FUNCTIONS, RULE_TYPES, Check
from sparkdq_engine.checks.values import Filled, Pending
from sparkdq_engine.errors import SuiteError, did_you_mean, nearest
from sparkdq_engine.suite.classes import COLUMN_ARGUMENTS
from sparkdq_engine.suite.documents import MAX_RULES, Located, Size
from sparkdq_engine.suite.layouts import Entry
from sparkdq_engine.suite.model import Rule
from sparkdq_engine.suite.parsing import NESTED, Location, Reader, unknown_key
from sparkdq_engine.suite.places import read_sink
from sparkdq_engine.suite.plugins import Plugins
from sparkdq_engine.suite.spellings import RULE_KEYS, RawRule, single_rules

MALFORMED_ROWS = "malformed_rows"


def _for_users_code(value: Any) -> Any:
    """Users' code expects the types of a plain YAML loader."""
    if isinstance(value, Mapping):
        return {key: _for_users_code(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_for_users_code(item) for item in value]
    return float(value) if isinstance(value, Decimal) else str(value) if isinstance(value, Filled) else value


_ANYTHING = ArgumentType("", {}, _for_users_code, takes_pending=True)


def argument_types(check: Check) -> dict[str, ArgumentType]:
    """The keys that a check takes beside those of every rule."""
    types = {name: parameter.kind for name, parameter in check.parameters.items()}
    if check.level == "dataset":
        types["row_filter"] = EXPRESSION
    if "failed_rows" in types:
        types["output"] = NESTED
    return types


def implicit_malformed_rows() -> Rule:
    check = RULE_TYPES[MALFORMED_ROWS]
    return Rule(check.name, check.name, partial(check.assess, arguments={}), check.flags_rows, implicit=True)


@dataclass
class RuleReader:
    reader: Reader
    plugins: Plugins
    #: The references that rules may name; None when they are not known yet.
    references: Collection[str] | None
    #: Of all the rules read so far, with their targets expanded.
    size: Size
    tables: list[str] = field(default_factory=list)

    def read(self, entries: list[Entry]) -> list[Rule]:
        """The limits are checked first: binding a long list of values once for each of many targets would not end."""
        expanded = []
        for entry in entries:
            for raw_rule in single_rules(self.reader, entry.raw, entry.location):
                expanded.append((raw_rule, entry.user_metadata))
                self.size.add([raw_rule.common, raw_rule.arguments, entry.user_metadata])
                if len(expanded) > MAX_RULES:
                    raise SuiteError(f"{self.size.name}: has more than the limit of {MAX_RULES:,} rules")
        return self._with_distinct_codes([(rule, raw) for raw, shared in expanded if (rule := self._bind(raw, shared))])

    def _with_distinct_codes(self, bound: list[tuple[Rule, RawRule]]) -> list[Rule]:
        taken: set[str] = set()
        for rule, raw_rule in bound:
            if raw_rule.common.get("code") is not None:
                if rule.code in taken:
                    self.reader.refuse(
                        raw_rule.location.at("code", raw_rule.common), f"another rule has the code {rule.code!r}"
                    )
                taken.add(rule.code)
        rules, copies = [], Counter[str]()
        for rule, raw_rule in bound:
            code = rule.code
            while raw_rule.common.get("code") is None and code in taken:
                copies[rule.code] += 1
                code = f"{rule.code}#{copies[rule.code] + 1}"
            taken.add(code)
            rules.append(replace(rule, code=code))
        return rules

    def _bind(self, raw_rule: RawRule, block_metadata: Mapping[str, str]) -> Rule | None:
        common = self.reader.keys(raw_rule.common, RULE_KEYS, raw_rule.location)
        table = FUNCTIONS if raw_rule.check_form else RULE_TYPES
        rule: Rule | None
        if isinstance(raw_rule.kind, str) and raw_rule.kind in table:
            rule = self._built_in(table[raw_rule.kind], raw_rule)
        else:
            rule = self._users_function(raw_rule) if raw_rule.check_form else self._validator(raw_rule)
        if rule is None:
            return None
        if "tolerance" in common and rule.flags_rows != "each":
            problem = f"is only for rules that one bad row breaks, which {rule.kind} is not"
            self.reader.refuse(raw_rule.location.at("tolerance", raw_rule.common), problem)
        if rule.kind == MALFORMED_ROWS and ("filter" in common or common.get("criticality") == "warn"):
            self.reader.refuse(
                raw_rule.location, "a line that was not read whole is never valid; give it a tolerance instead"
            )
        name = _unexpanded(common.get("name") or rule.name)
        if raw_rule.check_form and not name:
            name = re.sub(r"\W+", "_", "_".join([*rule.columns, rule.kind])).strip("_")
        return replace(
            rule,
            name=name,
            code=_unexpanded(common.get("code") or (name if raw_rule.check_form else rule.code)),
            check_form=raw_rule.check_form,
            warns=common.get("criticality") == "warn",
            filters=(*([common["filter"]] if "filter" in common else []), *rule.filters),
            tolerance=common.get("tolerance"),
            user_metadata={**block_metadata, **common.get("user_metadata", {})},
        )

    def _built_in(self, check: Check, raw_rule: RawRule) -> Rule:
        reader, location, gaps = self.reader, raw_rule.arguments_location, self.reader.gaps
        raw = self._column_spelling(check, raw_rule)
        views = [raw.get("input_placeholder", DEFAULT_PLACEHOLDER), *(self.references or ())]
        # The common keys were taken out already. They are here so that a misspelt one gets its hint.
        types = argument_types(check) | ({} if raw_rule.check_form else RULE_KEYS)
        arguments = reader.keys(raw, types, location, views if check.name == "sql_query" else ())
        for name, parameter in check.parameters.items():
            misspelt = any(nearest(key, types) == name for key in raw.keys() - types.keys())
            if parameter.required and raw.get(name) is None and not misspelt:
                reader.refuse(location, f"{check.name} needs {name}")
        row_filter, output = arguments.pop("row_filter", None), arguments.pop("output", None)
        for review in check.reviews if reader.gaps == gaps else ():
            try:
                review(arguments)
            except ValueError as problem:
                reader.refuse(location, f"{check.name}: {problem}")
        if output is not None and raw.get("failed_rows") is None:
            reader.refuse(location.at("output", raw), "is only for a rule with failed_rows")
        self._note_reference(arguments, location.at("ref_df_name", raw))
        columns = _columns(arguments)
        details = [*columns, *(self._coded(arguments, name) for name in check.coded)]
        if "group_by" in arguments and not raw_rule.check_form:
            details.append(f"by {'+'.join(map(_unexpanded, arguments['group_by']))}")
        return Rule(
            kind=check.name,
            code=f"{check.name}({','.join(details)})" if details else check.name,
            assess=partial(check.assess, arguments=arguments),
            flags_rows=check.flags_rows,
            name=arguments.get("name", ""),
            columns=columns,
            filters=() if row_filter is None else (row_filter,),
            drift=arguments.get("compare_to"),
            output=output and read_sink(reader, output, location.at("output", raw), "failed_rows"),
        )

    def _coded(self, arguments: Mapping[str, Any], name: str) -> str:
        return self.reader.variables.secrets.hide(shown(arguments[name])) if name in arguments else "*"

    def _column_spelling(self, check: Check, raw_rule: RawRule) -> Located:
        """``column`` and ``columns`` are both accepted wherever a rule takes columns."""
        raw = Located(raw_rule.arguments)
        raw.key_lines = getattr(raw_rule.arguments, "key_lines", {})
        for wanted, other in (("columns", "column"), ("column", "columns")):
            if wanted not in check.parameters or other not in raw:
                continue
            value, location = raw.pop(other), raw_rule.arguments_location.at(other, raw)
            if raw.get(wanted) is not None and value is not None:
                self.reader.refuse(location, "give column or columns, not both")
            elif value is not None:
                if wanted == "column" and isinstance(value, list | tuple) and value:
                    if len(value) > 1:
                        several = "for_each_column" if raw_rule.check_form else "targets"
                        self.reader.refuse(location, f"{check.name} takes one column; use {several} for several")
                    value = value[0]
                raw[wanted] = value
        return raw

    def _note_reference(self, arguments: Mapping[str, Any], location: Location) -> None:
        if "ref_table" in arguments:
            self.tables.append(arguments["ref_table"])
        name = arguments.get("ref_df_name")
        if name and self.references is not None and name not in self.references and not isinstance(name, Pending):
            self.reader.refuse(location, f"there is no reference {name!r}{did_you_mean(name, self.references)}")

    def _free_arguments(self, raw_rule: RawRule) -> dict[str, Any]:
        return {
            key: value
            if re.search("regex|pattern", str(key))
            else self.reader.value(_ANYTHING, value, raw_rule.arguments_location.at(str(key), raw_rule.arguments))
            for key, value in raw_rule.arguments.items()
        }

    def _validator(self, raw_rule: RawRule) -> Rule | None:
        kind = raw_rule.kind
        if kind not in custom.VALIDATORS:
            if not self.plugins.has_absent:
                hint = "; it is a function, for the check form" if kind in FUNCTIONS else ""
                hint = hint or _unknown_rule_hint(kind, [*RULE_TYPES, *custom.VALIDATORS])
                self.reader.refuse(raw_rule.location.at("type", raw_rule.common), f"unknown type {kind!r}{hint}")
            return None
        params = self._free_arguments(raw_rule)
        columns = _columns(params)
        assess = partial(custom.assess_validator, custom.VALIDATORS[kind], kind, params=params)
        return Rule(kind, f"{kind}({','.join(columns)})" if columns else kind, assess, "none", columns=columns)

    def _users_function(self, raw_rule: RawRule) -> Rule | None:
        location = raw_rule.location.at("check", raw_rule.common).at("function", raw_rule.common)
        try:
            function = raw_rule.kind if callable(raw_rule.kind) else self.plugins.function(raw_rule.kind)
        except ValueError as problem:
            self.reader.refuse(location, problem)
            return None
        if function is None:
            if not self.plugins.has_absent:
                is_type = raw_rule.kind in RULE_TYPES and not nearest(raw_rule.kind, FUNCTIONS)
                hint = "; it is a `type`, and no function" if is_type else _unknown_rule_hint(raw_rule.kind, FUNCTIONS)
                self.reader.refuse(location, f"unknown function {raw_rule.kind!r}{hint}")
            return None
        arguments = self._free_arguments(raw_rule)
        columns = _columns(arguments)
        self._fit_signature(function, arguments, raw_rule.arguments_location)
        kind = getattr(function, "__name__", "custom").strip("<>")
        return Rule(kind, kind, partial(custom.assess_function, function, arguments=arguments), "each", columns=columns)

    def _fit_signature(self, function: Callable[..., Any], arguments: dict[str, Any], location: Location) -> None:
        signature = inspect.signature(function)
        names = [name for name, each in signature.parameters.items() if each.kind is not each.VAR_KEYWORD]
        if "column" in arguments and "column" not in names and names and names[0] not in arguments:
            arguments[names[0]] = arguments.pop("column")
        unknown = [key for key in arguments if key not in names] if len(names) == len(signature.parameters) else []
        for key in unknown:
            self.reader.refuse(location.at(str(key)), unknown_key(key, names))
        try:
            signature.bind(**arguments)
        except TypeError as problem:
            if not unknown:
                self.reader.refuse(location, problem)


def _unknown_rule_hint(name: str, known: Collection[str]) -> str:
    if meant := nearest(name, known):
        return f"; did you mean {meant!r}?"
    return "; the reference lists the built-in ones, and one of your own needs its module in `plugins`"


def _unexpanded(value: object) -> str:
    return value.shown if isinstance(value, Filled) else shown(value)


def _columns(arguments: Mapping[str, Any]) -> tuple[str, ...]:
    given = [arguments[name] for name in COLUMN_ARGUMENTS if arguments.get(name) is not None]
    return tuple(_unexpanded(each) for value in given for each in (value if isinstance(value, list) else [value]))
