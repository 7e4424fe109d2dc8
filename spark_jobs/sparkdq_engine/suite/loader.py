"""Loads a suite as a whole, and lists all that is wrong with it at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from sparkdq_engine.checks.arguments import NAME, NAMES, choice, whole_number
from sparkdq_engine.checks.values import Pending
from sparkdq_engine.errors import did_you_mean
from sparkdq_engine.secrets import Secrets
from sparkdq_engine.suite import documents, layouts, places
from sparkdq_engine.suite.classes import expanded
from sparkdq_engine.suite.documents import SuiteSource, SuiteText
from sparkdq_engine.suite.model import Overrides, Role, Rule, Sink, Source, Suite
from sparkdq_engine.suite.parsing import NESTED, Location, Reader
from sparkdq_engine.suite.plugins import Plugins
from sparkdq_engine.suite.rules import RuleReader
from sparkdq_engine.suite.spellings import TOLERANCE
from sparkdq_engine.suite.variables import Variables

ON_FAILURE = choice(("fail", "warn", "skip"))
SUITE_KEYS = {
    "name": NAME,
    "description": NESTED,
    "$schema": NESTED,
    "plugins": NAMES,
    "input": NESTED,
    "references": NESTED,
    "transformations": NESTED,
    "validations": NESTED,
    "output": NESTED,
    "outputs": NESTED,
}
VALIDATIONS_KEYS = {
    "rules": NESTED,
    "checks": NESTED,
    "on_failure": ON_FAILURE,
    "tolerance": TOLERANCE,
    "samples": whole_number(0, 100),
    "report": NESTED,
    "outputs": NESTED,
}
#: What ``compare_to`` reads back from the report.
_HISTORY_COLUMNS = {"pipeline", "severity", "validated_at", "code", "metric_text", "run_id", "as_of"}

TableReader = Callable[[str], list[dict[str, Any]]]


def load_suite(
    source: SuiteSource,
    overrides: Overrides | None = None,
    *,
    folder: Path | None = None,
    early: bool = False,
    lint: bool = False,
    read_table: TableReader | None = None,
    environment: Mapping[str, str] | None = None,
) -> Suite:
    """Raises ``SuiteError`` with every problem.

    :param folder: where plugin modules are looked for first; by default, beside the suite's file.
    :param early: tolerate what only the driver can know: its environment, and modules that exist only there.
    :param lint: tolerate what only a run can know: its variables, references and report. With no
        ``select``, every table's rules are checked.
    :param read_table: reads rules that are kept in a table. Without it such a suite is ``incomplete``.
    :param environment: the driver's, where that is another process's.
    """
    overrides = overrides or Overrides()
    if folder is None and isinstance(source, str | os.PathLike):
        folder = documents.local_path(source).parent
    if environment is None and not (early or lint):
        environment = os.environ
    variables = Variables(overrides.variables, Secrets(), may_be_unset=lint, environment=environment)
    loading = _Loading(Reader(variables), Plugins(folder, may_be_absent=early), overrides, read_table, lint)
    return loading.suite(source)


def load_rules(
    source: SuiteSource,
    references: Collection[str] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    overrides: Overrides | None = None,
    read_table: TableReader | None = None,
) -> Suite:
    """The rules of a suite, for data that the caller already has. Its sources and sinks are not looked at.

    :param references: the names of the caller's references; None when they are not known yet.
    """
    overrides = overrides or Overrides()
    folder = documents.local_path(source).parent if isinstance(source, str | os.PathLike) else None
    variables = Variables(overrides.variables, Secrets(), may_be_unset=references is None)
    plugins = Plugins(folder, functions=functions or {})
    return _Loading(Reader(variables), plugins, overrides, read_table).rules_only(source, references)


@dataclass
class _Loading:
    reader: Reader
    plugins: Plugins
    overrides: Overrides
    read_table: TableReader | None = None
    lint: bool = False
    incomplete: bool = False
    tables: list[str] = field(default_factory=list)

    def _open(self, source: SuiteSource) -> None:
        """Splits any layout into ``top``, the suite's own keys, and ``block``, those of ``validations``.

        Rules that stand under no key are in ``block[""]``.
        """
        if isinstance(source, str | os.PathLike | SuiteText):
            document = documents.suite_text(source)
            name, self.raw = document.name, documents.parse(document)
        else:
            documents.Size("suite").add(source)
            name, self.raw = "suite", source
        self.file = documents.local_path(source) if isinstance(source, str | os.PathLike) else None
        self.location = self.block_location = Location(name)
        self.top: dict[str, Any] = {}
        self.block: dict[str, Any]
        self.raw_block = raw = self.raw
        known = SUITE_KEYS | VALIDATIONS_KEYS
        if isinstance(raw, Mapping) and layouts.is_entry(raw):
            self.block = {"": [raw]}
        elif not isinstance(raw, Mapping) or (layouts.is_map_of_tables(raw) and not raw.keys() & known.keys()):
            self.block = {"": [] if raw is None else raw}
        elif "validations" in raw:
            self.top = self.reader.keys(raw, SUITE_KEYS, self.location)
            self.raw_block, self.block_location = self.top.get("validations", {}), self.location.at("validations", raw)
            if isinstance(self.raw_block, list):
                self.block = {"": self.raw_block}
            else:
                self.block = self.reader.keys(self.raw_block, VALIDATIONS_KEYS, self.block_location)
        else:
            self.top = self.reader.keys(raw, known, self.location)
            # Beside the rules, a map of outputs is the quarantine's, and a list the main ones.
            own = [key for key in VALIDATIONS_KEYS if key != "outputs" or isinstance(raw.get(key), Mapping)]
            self.block = {key: self.top.pop(key) for key in own if key in self.top}

    def _build(self, rules: list[Rule], **parts: Any) -> Suite:
        on_failure = self.block.get("on_failure", "fail")
        if self.overrides.on_failure is not None:
            on_failure = self.reader.value(ON_FAILURE, self.overrides.on_failure, Location("on_failure"))
        self.reader.finish()
        name = self.top.get("name") or PurePath(self.location.file).stem
        return Suite(
            # Each table of a file is a pipeline of its own, with its own files and history.
            name=".".join(filter(None, [getattr(name, "shown", name), self.overrides.select])),
            file=self.file,
            rules=tuple(rules),
            on_failure=on_failure,
            tolerance=self.block.get("tolerance"),
            samples=self.block.get("samples", 0),
            reference_tables=tuple(dict.fromkeys(self.tables)),
            modules=self.plugins.files,
            incomplete=self.incomplete,
            secrets=self.reader.variables.secrets,
            **parts,
        )

    def rules_only(self, source: SuiteSource, references: Collection[str] | None) -> Suite:
        self._open(source)
        return self._build(self._rules(references))

    def suite(self, source: SuiteSource) -> Suite:
        self._open(source)
        source_of_rows, references = self._input(), self._references()
        steps = places.read_transformations(self.reader, self.top.get("transformations"), self._at("transformations"))
        rules = self._rules(None if self.lint else references)
        sinks = self._sinks(rules)
        self._check_codes(rules, sinks.get("invalid"))
        self._check_history(rules, sinks.get("report"))
        return self._build(rules, input=source_of_rows, references=references, transformations=steps, sinks=sinks)

    def _at(self, key: str) -> Location:
        return self.location.at(key, self.raw)

    def _in_block(self, key: str) -> Location:
        return self.block_location.at(key, self.raw_block) if key else self.block_location

    def _input(self) -> Source | None:
        raw = places.overridden(self.top.get("input"), self.overrides.input)
        if isinstance(raw, str):
            raw = {"path": raw}
        if isinstance(raw, Mapping) and self.overrides.format:
            raw = {**raw, "format": self.overrides.format}
        if isinstance(raw, Mapping) and self.overrides.options and isinstance(raw.get("options") or {}, Mapping):
            replaced = {name.lower() for name in self.overrides.options}
            kept = {name: value for name, value in (raw.get("options") or {}).items() if name.lower() not in replaced}
            raw = {**raw, "options": kept | dict(self.overrides.options)}
        return None if raw is None else places.read_source(self.reader, raw, self._at("input"))

    def _references(self) -> dict[str, Source]:
        raw, location, given = self.top.get("references", {}), self._at("references"), self.overrides.references
        if not self.reader.is_map(raw, location):
            return {}
        return {
            name: places.read_source(
                self.reader, places.overridden(raw.get(name), given.get(name)), location.at(name, raw)
            )
            for name in {**raw, **given}
        }

    def _rules(self, references: Collection[str] | None) -> list[Rule]:
        for name in dict.fromkeys(self.top.get("plugins", ())):
            try:
                self.plugins.add(name)
            except ValueError as problem:
                self.reader.refuse(self._at("plugins"), problem)
        entries = []
        for key in ("", "rules", "checks"):
            raw, location = self.block.get(key, []), self._in_block(key)
            if isinstance(raw, Mapping) and isinstance(raw.get("table"), str):
                raw = self._stored_rules(self.reader.keys(raw, {"table": NAME}, location).get("table"))
            has_classes = isinstance(raw, list | tuple) and not all(isinstance(rule, Mapping) for rule in raw)
            entries += layouts.entries(self.reader, expanded(raw) if has_classes else raw, location)
        if not entries and not self.incomplete:
            self.reader.refuse(self.location, "has no rules")
        rule_reader = RuleReader(self.reader, self.plugins, references, documents.Size(self.location.file), self.tables)
        if not self.lint or self.overrides.select is not None:
            return rule_reader.read(layouts.selected(self.reader, entries, self.overrides.select, self.location))
        # Each table's rules are read with the shared ones, as a run would read them, so that their codes can clash.
        shared, selections = layouts.every_selection(entries)
        rules = rule_reader.read(shared)
        return rules + [rule for own in selections for rule in rule_reader.read(shared + own)[len(rules) :]]

    def _stored_rules(self, table: str | None) -> list[dict[str, Any]]:
        if table and self.read_table and not isinstance(table, Pending):
            return self.read_table(table)
        self.incomplete = True
        return []

    def _sinks(self, rules: list[Rule]) -> dict[str, Sink]:
        reader, location = self.reader, self._in_block("outputs")
        sides = reader.keys(self.block.get("outputs", {}), {"valid": NESTED, "invalid": NESTED}, location)
        raw_sinks = {
            side: (
                places.overridden(sides.get(side), getattr(self.overrides, side)),
                location.at(side, self.block.get("outputs")),
            )
            for side in ("invalid", "valid")
        }
        raw_sinks["output"] = self.top.get("output"), self._at("output")
        for index, item in enumerate(reader.items(self.top.get("outputs", []), self._at("outputs"))):
            raw_sinks[f"outputs[{index}]"] = item
        raw_sinks["report"] = (
            places.overridden(self.block.get("report"), self.overrides.report),
            self._in_block("report"),
        )
        roles: dict[str, Role] = {"invalid": "invalid", "valid": "valid", "report": "report"}
        sinks = {
            name: places.read_sink(reader, raw, at, roles.get(name, "output"))
            for name, (raw, at) in raw_sinks.items()
            if raw is not None
        }
        return {rule.output_name: rule.output for rule in rules if rule.output} | sinks

    def _check_codes(self, rules: list[Rule], invalid: Sink | None) -> None:
        if not invalid or self.reader.gaps or self.incomplete or self.plugins.has_absent:
            return
        codes = {rule.code for rule in rules if rule.splits_rows} | {"malformed_rows"}
        for code in dict.fromkeys(invalid.rules):
            if code not in codes and not isinstance(code, Pending):
                problem = f"no rule that makes rows invalid has the code {code!r}{did_you_mean(code, codes)}"
                self.reader.refuse(self._in_block("outputs").at("invalid").at("rules"), problem)

    def _check_history(self, rules: list[Rule], report: Sink | None) -> None:
        if not (drifting := next((rule for rule in rules if rule.drift), None)):
            return
        if report is None:
            if not self.lint:
                self.reader.refuse(
                    self.block_location, f"{drifting.code}: compare_to needs a report, which holds the history"
                )
        elif report.mode != "append" or (report.columns and not set(report.columns) >= _HISTORY_COLUMNS):
            needs = f"mode append, and the columns {', '.join(sorted(_HISTORY_COLUMNS))}"
            self.reader.refuse(self._in_block("report"), f"compare_to reads this report, so it needs {needs}")
