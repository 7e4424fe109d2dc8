"""Gives each column of text the type that holds all its values, and notes what the text says beyond that."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntFlag, auto

from pyspark.sql import DataFrame
from pyspark.sql.types import DecimalType

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.values import DATE
from sparkdq_engine.spark.dataset import ColumnNote
from sparkdq_engine.spark.frames import aggregate
from sparkdq_engine.storage.notation import Notation
from sparkdq_engine.storage.sources.text.columns import Cells, Column
from sparkdq_engine.suite import Source

#: In a large source, this many rows are looked at first, to spare the columns of plain text the full look.
_FIRST_ROWS = 1_000
_LARGE = 20 * _FIRST_ROWS
_SPARKS_TIMESTAMP = DATE + r" [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]*[1-9])?"


class _Kind(IntFlag):
    INTEGER = auto()
    DECIMAL = auto()
    #: Such as ``1.200``, which is a thousand times as much where points group digits.
    DECIMAL_OR_GROUPED = auto()
    #: Such as ``2,5`` or ``1,204,555``.
    WITH_COMMA = auto()
    #: Such as ``1e-05``, as Python prints a small float. With no sign after the e, it may be a code.
    SCIENTIFIC = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TEXT = auto()


_NUMBERS = _Kind.INTEGER | _Kind.DECIMAL | _Kind.DECIMAL_OR_GROUPED


@dataclass(frozen=True)
class _Seen:
    """What a column's values have in common."""

    kinds: _Kind
    #: Whether Spark would spell each value so, apart from the number of its decimal places.
    is_spelt_plainly: bool
    #: The most digits before the point.
    digits: int
    fewest_places: int
    most_places: int
    #: The most decimal places of a number that ends in a zero after the point.
    most_padded_places: int

    @property
    def has_exponents(self) -> bool:
        return _Kind.SCIENTIFIC in self.kinds and self.kinds in _NUMBERS | _Kind.SCIENTIFIC

    @property
    def places_follow_from_values(self) -> bool:
        """Whether the numbers have one number of places, or are as short as can be, or are so but for a ``.0``."""
        shortest = self.most_padded_places <= min(self.fewest_places, 1)
        return shortest or self.fewest_places == self.most_places


def inferred(
    frame: DataFrame, cells: Cells, source: Source, *, rows: int = 0, points_may_group: bool = False
) -> list[Column]:
    """The cells as typed columns, from a look at all of them.

    :param rows: about how many the frame has.
    :param points_may_group: whether ``1.200`` may be a whole number, as in a file with semicolons.
    """
    texts, seen = cells.texts, dict[int, _Seen]()
    if (source.option("inferSchema") or "").lower() != "false":
        places = set(cells.names)
        if rows > _LARGE:
            first = _survey(frame.limit(_FIRST_ROWS), cells, places, source)
            places -= {place for place, found in first.items() if _Kind.TEXT in found.kinds}
        seen = _survey(frame, cells, places, source) if places else {}
        for place in _beyond_doubles(frame, cells, seen, source):
            del seen[place]
    return [
        _typed(name, texts[name], seen[place], Notation.of(source), points_may_group)
        if place in seen
        else Column(name, texts[name])
        for place, name in cells.names.items()
    ]


def decimal_for(digits: int, places: int) -> DecimalType | None:
    """One of few types, so that a column tends to keep its type from day to day. None if no decimal is long enough."""
    precision = next((each for each in (18, 38) if digits + places <= each), None)
    return DecimalType(precision, places) if precision else None


def fits_a_double(number: str) -> str:
    """Whether the nearest double prints as the same digits."""
    nearest = f"try_cast({number} AS DOUBLE)"
    written, printed = (
        f"btrim(regexp_replace({each}, '[eE].*|[-.]', ''), '0')" for each in (number, f"CAST({nearest} AS STRING)")
    )
    # Before version 19, Java prints some doubles with more digits than they need.
    is_shorter = f"abs({nearest}) < double('Infinity') AND length({written}) < length({printed})"
    return f"({written} = {printed} OR {is_shorter})"


def _survey(frame: DataFrame, cells: Cells, places: Collection[int], source: Source) -> dict[int, _Seen]:
    """With a row for each cell, the plan is as small for 5,000 columns as for five. Columns of nulls are left out."""
    notation = Notation.of(source)
    stacked = frame.selectExpr(f"posexplode({cells.array}) AS (place, cell)")
    stacked = stacked.where(f"place IN ({', '.join(map(str, places))}) AND cell IS NOT NULL")
    kinds = " ".join(f"WHEN {test} THEN {kind:d}" for kind, test in _tests("cell", source).items())
    classed = stacked.selectExpr(
        "place", "cell", f"CASE {kinds} ELSE {_Kind.TEXT:d} END AS kind", f"{notation.number('cell')} AS number"
    )
    is_number = f"kind & {_NUMBERS:d} != 0"
    measured = classed.selectExpr("*", f"IF({is_number}, instr(number, '.'), 0) AS point").selectExpr(
        "*", "IF(point > 0, octet_length(number) - point, 0) AS places"
    )
    aggregates = {
        "kinds": "bit_or(kind)",
        "is_spelt_plainly": f"bool_and({_is_spelt_plainly('cell', 'kind', 'number', notation)})",
        "digits": f"max(IF(point > 0, point - 1, IF({is_number}, octet_length(number), 0)))",
        "fewest_places": "min(places)",
        "most_places": "max(places)",
        "most_padded_places": "max(IF(point > 0 AND endswith(number, '0'), places, 0))",
    }
    found = aggregate(measured, ["place"], aggregates).collect()
    return {place: _Seen(_Kind(kinds), *rest) for place, kinds, *rest in found}


def _beyond_doubles(frame: DataFrame, cells: Cells, seen: Mapping[int, _Seen], source: Source) -> list[int]:
    """The columns of numbers with exponents in which a double would change a value."""
    if not (places := [str(place) for place, found in seen.items() if found.has_exponents]):
        return []
    stacked = frame.selectExpr(f"posexplode({cells.array}) AS (place, cell)").where(f"place IN ({', '.join(places)})")
    unfit = stacked.where(f"NOT {fits_a_double(Notation.of(source).number('cell'))}")
    return [place for (place,) in unfit.select("place").distinct().collect()]


def _tests(cell: str, source: Source) -> dict[_Kind, str]:
    """The first that holds gives a cell's kind. Leading zeros or a plus sign make text, as in a code."""
    notation = Notation.of(source)
    number, text = notation.number(cell), f"trim({cell})"
    is_guessed = source.option("decimal", "thousands") is None
    with_comma = r"-?[0-9]+(?:[. \u00a0\u202f][0-9]{3})*(?:,[0-9]{3})*,[0-9]+(?:\.[0-9]+)?"
    is_date, is_timestamp = (f"{notation.typed(cell, kind)} IS NOT NULL" for kind in ("date", "timestamp"))
    # The cheap tests before the patterns spare most cells all but one of those.
    has_point, size = f"contains({number}, '.')", f"octet_length({text})"
    return {
        _Kind.INTEGER: f"{size} < 30 AND NOT {has_point} AND {sql.matches(number, '0|-?[1-9][0-9]{0,17}')}",
        _Kind.DECIMAL_OR_GROUPED: f"{size} < 9 AND {sql.matches(text, '-?[1-9][0-9]{0,2}[.][0-9]{3}')}"
        if is_guessed
        else "false",
        _Kind.DECIMAL: sql.matches(number, r"-?(?:0|[1-9][0-9]*)\.[0-9]+|-?[1-9][0-9]*"),
        _Kind.WITH_COMMA: f"{size} < 60 AND contains({cell}, ',') AND {sql.matches(text, with_comma)}"
        if is_guessed
        else "false",
        _Kind.SCIENTIFIC: f"{size} < 30 AND {sql.matches(number, '-?[0-9](?:[.][0-9]+)?[eE][+-][0-9]{1,3}')}",
        _Kind.BOOLEAN: f"{size} < 6 AND lower({text}) IN ('true', 'false')",
        _Kind.DATE: is_date if notation.date_format else f"{size} = 10 AND {is_date}",
        _Kind.TIMESTAMP: is_timestamp if notation.timestamp_format else f"{size} > 10 AND {is_timestamp}",
    }


def _is_spelt_plainly(cell: str, kind: str, number: str, notation: Notation) -> str:
    def is_printed_so(type_name: str) -> str:
        return f"CAST({notation.typed(cell, type_name)} AS STRING) = {cell}"

    is_minus_zero = f"startswith({cell}, '-0') AND btrim({cell}, '-0.') = ''"
    date = is_printed_so("date") if notation.date_format else f"octet_length({cell}) = 10"
    timestamp = is_printed_so("timestamp") if notation.timestamp_format else sql.matches(cell, _SPARKS_TIMESTAMP)
    return (
        f"CASE {kind} WHEN {_Kind.BOOLEAN:d} THEN {cell} IN ('true', 'false') WHEN {_Kind.DATE:d} THEN {date} "
        f"WHEN {_Kind.TIMESTAMP:d} THEN {timestamp} ELSE {cell} <=> {number} AND NOT ({is_minus_zero}) END"
    )


def _typed(name: str, text: str, seen: _Seen, notation: Notation, points_may_group: bool) -> Column:
    kinds = seen.kinds
    if type_name := {_Kind.BOOLEAN: "boolean", _Kind.DATE: "date", _Kind.TIMESTAMP: "timestamp"}.get(kinds):
        # The survey has tested every value, so a cast will do where it can read them.
        has_format = notation.date_format or notation.timestamp_format
        value = notation.typed(text, type_name) if has_format else f"try_cast({text} AS {type_name})"
        return Column(name, value, text=text, note=ColumnNote(is_canonical=seen.is_spelt_plainly))
    if seen.has_exponents:
        note = ColumnNote(needs_text=True, is_canonical=False)
        return Column(name, f"try_cast({notation.number(text)} AS DOUBLE)", text=text, note=note)
    if kinds not in _NUMBERS | _Kind.WITH_COMMA:
        return Column(name, text)
    may_be_grouped = points_may_group and _Kind.DECIMAL_OR_GROUPED in kinds and _Kind.DECIMAL not in kinds
    if _Kind.WITH_COMMA in kinds or may_be_grouped:
        remedy = "set the options decimal and thousands, such as decimal: ','"
        ambiguity = f"the numbers in {name} can be read in more than one way; {remedy}"
        return Column(name, text, note=ColumnNote(ambiguity=ambiguity))
    if not (decimal := decimal_for(seen.digits, seen.most_places)):
        return Column(name, text)
    type_name = "bigint" if kinds == _Kind.INTEGER else decimal.simpleString()
    note = ColumnNote(
        needs_text=not seen.places_follow_from_values,
        is_canonical=seen.is_spelt_plainly and seen.fewest_places == seen.most_places,
    )
    return Column(name, f"try_cast({notation.number(text)} AS {type_name})", text=text, note=note)
