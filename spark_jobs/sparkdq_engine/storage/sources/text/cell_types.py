"""Gives CSV cells their types: the declared ones, or else those that lose nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.formats import read_formatted, read_instant, read_number, time_pattern
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.values import DATE
from sparkdq_engine.errors import StorageError, SuiteError
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import Source

_WHOLE = "(?:0|[1-9][0-9]*)"
_FIRST_ROWS = 1_000
_COLUMNS_A_SCAN = 16


@dataclass(frozen=True)
class CellTypes:
    source: Source

    def __post_init__(self) -> None:
        if self._point not in (".", ",") or self._point == self.source.option("thousands"):
            raise SuiteError(f"{self.source.label}: the option decimal is '.' or ',', and differs from thousands")

    @property
    def _point(self) -> str:
        return self.source.option("decimal") or "."

    def _number_text(self, cell: str) -> str:
        """The cell with a decimal point and no grouping; null when it is no number in the file's notation."""
        cell, grouping = f"trim({cell})", self.source.option("thousands")
        if self._point == "." and not grouping:
            return cell
        grouped = f"|[0-9]{{1,3}}(?:{re.escape(grouping)}[0-9]{{3}})+" if grouping else ""
        fits = sql.matches(cell, f"[+-]?(?:[0-9]*{grouped})(?:[{self._point}][0-9]*)?(?:[eE][+-]?[0-9]+)?")
        return sql.only_if(fits, f"replace(replace({cell}, {sql.text(grouping or '')}, ''), '{self._point}', '.')")

    def _instant(self, cell: str, type_name: str) -> str:
        if pattern := self.source.option("dateFormat" if type_name == "date" else "timestampFormat"):
            return f"CAST({read_formatted(f'trim({cell})', pattern)} AS {type_name})"
        if type_name == "date":
            return sql.only_if(
                sql.matches(cell, f" *{DATE}(?:[T ]00:00(?::00)?)? *"), f"try_cast(left(trim({cell}), 10) AS DATE)"
            )
        return read_instant(cell, type_name)

    def typed(self, cell: str, type_name: str) -> str:
        """The cell in a declared type; null when that would change its value."""
        target, number = Term("", type_name), self._number_text(cell)
        if target.family == "text":
            return cell
        if target.family == "float":
            special = sql.matches(cell, "NaN|[+-]?Inf(?:inity)?")
            finite = f"abs(try_cast({number} AS {type_name})) < double('Infinity')"
            value = sql.only_if(finite, read_number(number, type_name))
            return f"coalesce({value}, IF({special}, try_cast({cell} AS {type_name}), NULL))"
        if target.base_type == "decimal":
            fits = sql.matches(number, rf"[+-]?(?=\.?[0-9])[0-9]*(?:\.[0-9]{{0,{target.digits[1]}}}0*)?")
            exponent = f"try_cast({number} AS {type_name}) = {read_number(number, 'DOUBLE')} AND {number} ILIKE '%e%'"
            return sql.only_if(f"{fits} OR {exponent}", f"try_cast({number} AS {type_name})")
        if target.family == "exact":
            fits = sql.matches(number, r"[+-]?[0-9]+(?:\.0*)?")
            return sql.only_if(fits, f"try_cast(substring_index({number}, '.', 1) AS {type_name})")
        if target.is_instant:
            return self._instant(cell, type_name)
        if target.base_type in ("array", "map", "struct"):
            return sql.only_if(f"get_json_object({cell}, '$') IS NOT NULL", f"from_json({cell}, {sql.text(type_name)})")
        return f"try_cast({cell} AS {type_name})"

    def as_declared(
        self, cells: DataFrame, names: Mapping[str, str], declared: Mapping[str, str]
    ) -> tuple[DataFrame, dict[str, str]]:
        """Adds the typed cells, and says in ``_reason`` which does not fit. Gives each cell's expression too."""
        targets = {cell: declared[name] for cell, name in names.items() if declared.get(name, "string") != "string"}
        typed = cells.selectExpr("*", *(f"{self.typed(cell, kind)} AS {cell}_typed" for cell, kind in targets.items()))
        misfits = [
            sql.only_if(f"{cell}_typed IS NULL AND trim({cell}) != ''", sql.text(self._misfit(names[cell], kind)))
            for cell, kind in targets.items()
        ]
        reason = f"coalesce({', '.join(['_reason', *misfits])}) AS _reason"
        others = [sql.column(name) for name in typed.columns if name != "_reason"]
        return typed.selectExpr(*others, reason), {cell: f"{cell}_typed" if cell in targets else cell for cell in names}

    def _misfit(self, name: str, type_name: str) -> str:
        target = Term("", type_name)
        option = "dateFormat" if type_name == "date" else "timestampFormat" if target.is_instant else ""
        hint = "decimal and thousands" if target.is_number else option
        return f"{name} does not fit {type_name}" + f" (for another notation, set {hint} in the options)" * bool(hint)

    def _kinds(self, cell: str) -> dict[str, str]:
        """The tests that tell a cell's kind. The first that holds wins."""
        number, text = self._number_text(cell), f"trim({cell})"
        if self.source.option("timestampFormat"):
            is_stamp = f"{self._instant(cell, 'timestamp')} IS NOT NULL"
        else:
            # A time that the clocks skipped would move, and nanoseconds would be cut.
            stamp = f"try_cast({text} AS TIMESTAMP)"
            zoned = f"current_timezone() = 'UTC' OR substring({text}, 20) RLIKE '[ZU+-]'"
            kept = f"IF({zoned}, {stamp} IS NOT NULL, date_format({stamp}, 'HH:mm') = substring({text}, 12, 5))"
            is_stamp = f"{sql.matches(text, DATE + time_pattern(most_decimals=6))} AND {kept}"
        unset = self.source.option("decimal") is None and self.source.option("thousands") is None
        return {
            "integer": sql.matches(number, "0|-?[1-9][0-9]{0,17}"),
            "thousands?": sql.matches(text, r"-?[1-9][0-9]{0,2}\.[0-9]{3}") if unset else "false",
            "decimal": sql.matches(number, rf"-?{_WHOLE}\.[0-9]+|-?[1-9][0-9]*"),
            "comma?": sql.matches(text, r"-?[0-9]+(?:[. ][0-9]{3})*(?:,[0-9]{3})*,[0-9]+(?:\.[0-9]+)?")
            if unset
            else "false",
            "boolean": sql.matches(text, "(?i:true|false)"),
            "date": f"{self._instant(cell, 'date')} IS NOT NULL"
            + f" AND length({text}) = 10" * (not self.source.option("dateFormat")),
            "timestamp": is_stamp,
            "text": f"{cell} IS NOT NULL",
        }

    def _survey(self, cells: DataFrame, columns: Sequence[str], likely: Mapping[str, _Seen]) -> dict[str, _Seen]:
        measures = []
        for cell in columns:
            tests, number = self._kinds(cell), self._number_text(cell)
            # Asking for the likely kind first saves the other tests. Beside a decimal, an integer is one too.
            first = likely[cell].kinds & {"decimal", "boolean", "date", "timestamp"} if likely else set()
            order = sorted(tests, key=lambda kind: kind not in first)
            bit = " ".join(f"WHEN {tests[kind]} THEN {1 << list(tests).index(kind)}" for kind in order)
            sizes = (
                f"length(substring_index({number}, '.', 1))",
                f"IF(contains({number}, '.'), length(substring_index({number}, '.', -1)), 0)",
            )
            most = "0, 0" if first - {"decimal"} else f"max({sizes[0]}), max({sizes[1]})"
            measures.append(f"array(bit_or(CASE {bit} END), {most})")
        found = cells.selectExpr(f"array({', '.join(measures)})").collect()[0][0]
        names = list(self._kinds(""))
        return {
            cell: _Seen({kind for index, kind in enumerate(names) if (bits or 0) >> index & 1}, digits or 0, scale or 0)
            for cell, (bits, digits, scale) in zip(columns, found, strict=True)
        }

    def inferred(self, cells: DataFrame, names: Mapping[str, str], separator: str, session: Session) -> dict[str, str]:
        """An expression for each column of text, in the type that holds all of its values."""

        def survey(frame: DataFrame, columns: Sequence[str], likely: Mapping[str, _Seen]) -> dict[str, _Seen]:
            chunks = [columns[start : start + _COLUMNS_A_SCAN] for start in range(0, len(columns), _COLUMNS_A_SCAN)]
            surveys = session.each(lambda chunk: self._survey(frame, chunk, likely), chunks)
            return {cell: seen for found in surveys for cell, seen in found.items()}

        seen: dict[str, _Seen] = {}
        if cells.count() > 20 * _FIRST_ROWS:
            seen = survey(cells.limit(_FIRST_ROWS), list(names), {})
        seen |= survey(cells, [cell for cell in names if not seen or "text" not in seen[cell].kinds], seen)
        return {cell: self._converted(cell, names[cell], seen[cell], separator) for cell in names}

    def _converted(self, cell: str, name: str, seen: _Seen, separator: str) -> str:
        kinds = seen.kinds
        if kinds in ({"date"}, {"timestamp"}) and not self.source.option("dateFormat", "timestampFormat"):
            return f"try_cast({cell} AS {next(iter(kinds))})"
        if kinds in ({"date"}, {"timestamp"}, {"boolean"}):
            return self.typed(cell, next(iter(kinds)))
        if not kinds or not kinds <= {"integer", "decimal", "thousands?", "comma?"}:
            return cell
        if "comma?" in kinds or (separator == ";" and kinds - {"integer"} == {"thousands?"}):
            fix = "set the options decimal and thousands, such as decimal: ','; to keep it as text, give a schema"
            raise StorageError(f"{self.source.label}: the numbers in {name} can be read in more than one way; {fix}")
        digits = seen.digits + seen.scale
        if digits > 38:
            return cell
        type_name = "BIGINT" if kinds == {"integer"} else f"DECIMAL({18 if digits <= 18 else 38},{seen.scale})"
        return f"try_cast({self._number_text(cell)} AS {type_name})"


@dataclass(frozen=True)
class _Seen:
    kinds: set[str]
    digits: int
    scale: int
