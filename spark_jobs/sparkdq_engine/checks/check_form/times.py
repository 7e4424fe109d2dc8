"""Functions about dates, timestamps and the clock."""

from __future__ import annotations

from fractions import Fraction

from sparkdq_engine.checks import sql, values
from sparkdq_engine.checks.arguments import ColumnName, Limit, Natural, Positive, Span
from sparkdq_engine.checks.assessment import Aggregate, Assessment, Measured, Offenders, Verdict, pass_if
from sparkdq_engine.checks.comparisons import as_instant, compare, outside
from sparkdq_engine.checks.formats import read_formatted, read_instant
from sparkdq_engine.checks.limits import operand
from sparkdq_engine.checks.registry import dataset_function, row_function
from sparkdq_engine.checks.rows import Rows
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.errors import RuleError


def _clock(rows: Rows, given: Limit | None) -> str:
    value = rows.now if given is None else operand(rows, given)
    if isinstance(value, Term):
        return f"CAST({as_instant(value)} AS TIMESTAMP)"
    if moment := values.instant(value):
        return sql.timestamp(values.as_datetime(moment))
    raise RuleError("the time to compare with is not a date or timestamp")


def _later(moment: str, seconds: int) -> Term:
    return Term(f"timestamp_micros(unix_micros({moment}) + {seconds * 10**6}L)", "timestamp")


def _parses(rows: Rows, column: ColumnName, pattern: str | None, noun: str) -> Assessment:
    term = rows.column(column)
    text = sql.as_text(term)
    # A type that was only inferred says nothing of the format in which the file has it.
    is_parsed = term.is_instant and not (term.file_text and pattern)
    parsed = term if is_parsed else read_formatted(text, pattern) if pattern else read_instant(text)
    return rows.reject(f"{term} IS NOT NULL AND {parsed} IS NULL", f"must be a {noun} in {pattern or 'ISO 8601'}")


@row_function()
def is_valid_date(rows: Rows, /, column: ColumnName, date_format: str | None = None) -> Assessment:
    """The value is a date that exists, in ISO 8601 or in the given Spark pattern."""
    return _parses(rows, column, date_format, "date")


@row_function()
def is_valid_timestamp(rows: Rows, /, column: ColumnName, timestamp_format: str | None = None) -> Assessment:
    """The value is a timestamp that exists, in ISO 8601 or in the given Spark pattern."""
    return _parses(rows, column, timestamp_format, "timestamp")


@row_function()
def is_not_in_future(
    rows: Rows, /, column: ColumnName, offset: Span = 0, curr_timestamp: Limit | None = None
) -> Assessment:
    """The value is not after now plus `offset` seconds."""
    holds = compare(rows.column(column), "<=", _later(_clock(rows, curr_timestamp), offset))
    return rows.demand(holds, f"must not be {f'more than {offset}s ' if offset else ''}in the future")


@row_function()
def is_not_in_near_future(
    rows: Rows, /, column: ColumnName, offset: Span = 0, curr_timestamp: Limit | None = None
) -> Assessment:
    """The value is not strictly between now and now plus `offset` seconds."""
    term, now = rows.column(column), _clock(rows, curr_timestamp)
    holds = sql.any_of([compare(term, "<=", _later(now, 0)), compare(term, ">=", _later(now, offset))])
    return rows.demand(holds, f"must not be within the next {offset}s")


@row_function()
def is_data_fresh(
    rows: Rows, /, column: ColumnName, max_age_minutes: Natural, base_timestamp: Limit | None = None
) -> Assessment:
    """The value is at most that many minutes before now."""
    holds = compare(rows.column(column), ">=", _later(_clock(rows, base_timestamp), -60 * max_age_minutes))
    return rows.demand(holds, f"must be at most {values.counted(max_age_minutes, 'minute')} old")


def _older(rows: Rows, term: Term, than: Term, days: int, negate: bool, suffix: str) -> Assessment:
    gap = f"datediff(CAST({as_instant(than)} AS DATE), CAST({as_instant(term)} AS DATE))"
    holds = f"coalesce({gap} {'<' if negate else '>='} {days}, {term} IS NULL OR {than} IS NULL)"
    return rows.demand(holds, f"must be {'less than' if negate else 'at least'} {values.counted(days, 'day')} {suffix}")


@row_function()
def is_older_than_n_days(
    rows: Rows, /, column: ColumnName, days: Span, curr_date: Limit | None = None, negate: bool = False
) -> Assessment:
    """The value is at least that many calendar days before today, or with `negate` fewer."""
    return _older(rows, rows.column(column), Term(_clock(rows, curr_date), "timestamp"), days, negate, "old")


@row_function()
def is_older_than_col2_for_n_days(
    rows: Rows, /, column1: ColumnName, column2: ColumnName, days: Span = 0, negate: bool = False
) -> Assessment:
    """`column1` is at least that many calendar days before `column2`, or with `negate` fewer."""
    return _older(rows, rows.column(column1), rows.column(column2), days, negate, "apart, in that order")


@dataset_function()
def is_data_fresh_per_time_window(
    rows: Rows,
    /,
    column: ColumnName,
    window_minutes: Positive,
    min_records_per_window: Natural,
    lookback_windows: Positive | None = None,
    curr_timestamp: Limit | None = None,
) -> Assessment:
    """Each window that has rows has at least that many. Windows are counted from 1970 in UTC. With
    `lookback_windows`, only that stretch before now is judged, and a whole window in it with no rows fails too."""
    term, width = rows.column(column), window_minutes * 60 * 10**6

    def window_of(micros: str) -> str:
        return f"(({micros} - pmod({micros}, {width}L)) DIV {width}L)"

    window = Term(window_of(f"unix_micros(CAST({as_instant(term)} AS TIMESTAMP))"), "bigint")
    number = Term(f"max({window})", "bigint")
    judged, whole, expected = f"{number} IS NOT NULL", "false", Aggregate("0")
    if lookback_windows and min_records_per_window:
        now = f"unix_micros({_constant_clock(rows, curr_timestamp)})"
        current = Term(window_of(now), "bigint")
        first = Term(f"{current} - {lookback_windows}", "bigint")
        judged += f" AND NOT {outside(number, first, current)}"
        first_whole = f"{first} + IF(pmod({now}, {width}L) = 0, 0, 1)"
        whole, expected = (
            f"{number} >= {first_whole} AND {number} < {current}",
            Aggregate(f"{current} - ({first_whole})"),
        )
    thin = f"{judged} AND {rows.group_size} < {min_records_per_window}"
    too_thin, filled = rows.over_groups([window], thin), rows.over_groups([window], whole)
    unreadable = rows.within(f"{term} IS NOT NULL AND {window} IS NULL")
    offenders = Offenders(sql.any_of([rows.in_group_where([window], thin), unreadable]))

    def judge(measured: Measured) -> Verdict:
        broken, flagged = measured[too_thin] + measured[expected] - measured[filled], measured[offenders.count]
        found = f"{values.counted(broken, 'window')} with too few rows"
        return Verdict(pass_if(not broken and not flagged), found, Fraction(broken), flagged, broken)

    required = f"must have {values.counted(min_records_per_window)} in every {window_minutes} minutes"
    return Assessment(required, (too_thin, filled, expected), judge, offenders, is_about_columns=True)


def _constant_clock(rows: Rows, given: Limit | None) -> str:
    if given is None or values.instant(given):
        return _clock(rows, given)
    if term := rows.constant(given if values.is_column(given) else str(given)):
        return f"CAST({as_instant(term)} AS TIMESTAMP)"
    raise RuleError("curr_timestamp must be the same for every row: give a timestamp, or SQL text without columns")
