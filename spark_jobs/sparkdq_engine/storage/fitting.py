"""Fits values to a type without changing them: on reading with a schema, and on writing into existing columns.

``fit`` gives SQL for one value, however nested. The functions after it apply that to whole frames.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql.types import (
    ArrayType,
    CharType,
    DataType,
    LongType,
    MapType,
    NullType,
    StringType,
    StructField,
    StructType,
    TimestampType,
    VarcharType,
)

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.types import always_fits
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.spark.failures import OWN_WORDS
from sparkdq_engine.spark.frames import col, for_lambda, project
from sparkdq_engine.storage import json_numbers
from sparkdq_engine.storage.notation import Notation, local_time

_NO_MISFIT = "CAST(NULL AS STRING)"
_NESTED = (StructType, ArrayType, MapType)

#: A string that no JSON from outside ends with: two characters that Unicode keeps for a program's own use.
_END = "\ufdd0\ufdd1"


@dataclass(frozen=True)
class Fit:
    #: SQL for the value in the wanted type; null when it does not fit.
    value: str
    #: SQL that is null, or the reason why it does not fit. That names the field, and never quotes the value.
    misfit: str = _NO_MISFIT

    @property
    def can_fail(self) -> bool:
        return self.misfit != _NO_MISFIT

    def or_raise(self, problem: str) -> str:
        """The value, whose computing raises if it does not fit. ``problem`` is SQL for the message."""
        stop = f"raise_error(concat({sql.text(OWN_WORDS)}, {problem}))"
        return f"IF({self.misfit} IS NULL, {self.value}, {stop})" if self.can_fail else self.value


class Nanoseconds(DataType):
    """The actual type of a ``BIGINT`` that counts nanoseconds since 1970, as Spark reads such a Parquet timestamp."""

    def __init__(self, timestamp: DataType) -> None:
        #: The type of the same times in microseconds.
        self.timestamp = timestamp


def fit(value: str, actual: DataType, wanted: StructField, notation: Notation | None = None) -> Fit:
    """A value of the actual type as one of the wanted field. ``VARCHAR(n)`` and ``CHAR(n)`` come out as strings.

    :param value: SQL that is cheap to repeat, such as a column.
    :param notation: how text spells values: ``007`` then fits ``INT``, and blank text is null. Without one, text is
        itself the value, and must come back the same from the wanted type. Text for a nested type is always JSON.
    """
    fitted = _field(value, actual, wanted, notation)
    if isinstance(wanted.dataType, _NESTED) and fitted.can_fail:
        return replace(fitted, value=sql.only_if(f"{fitted.misfit} IS NULL", fitted.value))
    return fitted


def first_misfit(fits: Iterable[Fit]) -> str:
    """SQL for the first of their reasons, or null."""
    return _first(*(each.misfit for each in fits))


def null_of(kind: DataType) -> str:
    """A null of any type. A cast will not do, since Spark expands ``${...}`` in the names of its fields."""
    if isinstance(kind, MapType):
        return f"map_from_arrays({null_of(ArrayType(kind.keyType))}, {null_of(ArrayType(kind.valueType))})"
    if isinstance(kind, ArrayType):
        return sql.only_if("false", f"array({null_of(kind.elementType)})")
    if isinstance(kind, StructType):
        return sql.only_if("false", _named_struct(kind, [null_of(field.dataType) for field in kind]))
    return f"CAST(NULL AS {'string' if _term(kind).family == 'text' else kind.simpleString()})"


def field_named(struct: StructType, name: str) -> StructField | None:
    """The field of that name, or else of that name in another case."""
    if name in struct.names:
        return struct[name]
    return next((field for field in struct if field.name.lower() == name.lower()), None)


def in_order_of(frame: DataFrame, stored: list[str], label: str) -> DataFrame:
    """For what goes by position, such as ``insertInto`` and CSV."""
    if different := {name.lower() for name in stored} ^ {name.lower() for name in frame.columns}:
        raise SuiteError(f"{label} and the rows for it differ in the columns {shown(sorted(different))}")
    return frame.select(*map(col, stored))


def in_types_of(frame: DataFrame, stored: StructType, label: str) -> DataFrame:
    """The rows in the types of the stored columns of the same names. Computing a value that does not fit raises.

    Spark would round such a value into a table, and misread a folder whose files disagree on a type.
    """
    columns = {}
    for field in frame.schema:
        column = sql.column(field.name)
        wanted = field_named(stored, field.name)
        fitted = fit(column, field.dataType, wanted) if wanted else Fit(column)
        problem = sql.text(f"{label} cannot hold a new value unchanged: ")
        columns[field.name] = fitted.or_raise(f"concat({problem}, {fitted.misfit})")
    return project(frame, columns)


def _field(value: str, actual: DataType, wanted: StructField, notation: Notation | None, in_json: bool = False) -> Fit:
    """Below ``fit``, a field's name is its whole path, and a nested value may be computed only if it fits."""
    kind, is_text = wanted.dataType, _term(actual).family == "text"
    is_null = f"{value} IS NULL"
    if isinstance(actual, NullType):
        fitted = Fit(null_of(kind))
    elif isinstance(actual, Nanoseconds):
        return _from_nanoseconds(value, actual, wanted)
    elif isinstance(kind, _NESTED) and is_text:
        is_null = f"coalesce(trim({value}) IN ('', 'null'), true)"
        fitted = _from_json(value, is_null, wanted, notation or Notation())
    elif isinstance(kind, _NESTED) and type(actual) is type(kind):
        fitted = _nested(value, actual, wanted, notation)
    elif isinstance(kind, _NESTED) or not _converts(_term(actual), _term(kind)):
        problem = f"{wanted.name} is {_kind_name(actual)}, which does not fit {_kind_name(kind)}"
        fitted = Fit(null_of(kind), _reason(f"{value} IS NOT NULL", problem))
    elif is_text and notation:
        fitted = _from_text(value, wanted, notation, in_json)
        is_null = is_null if _term(kind).family == "text" else f"coalesce(trim({value}) = '', true)"
    else:
        fitted = _from_type(value, _term(actual), wanted)
    if isinstance(kind, VarcharType | CharType):
        is_short = f"char_length({fitted.value}) <= {kind.length}"
        too_long = _reason(f"NOT {is_short}", f"{wanted.name} is longer than {kind.simpleString()}")
        fitted = Fit(sql.only_if(is_short, fitted.value), _first(fitted.misfit, too_long))
    if wanted.nullable:
        return fitted
    return replace(fitted, misfit=_first(_reason(is_null, f"{wanted.name} is null, but is NOT NULL"), fitted.misfit))


def _converts(actual: Term, wanted: Term) -> bool:
    """Whether one type can stand for values of the other. Spark would also take a number for a time."""
    pair = (actual, wanted)
    if any(each.base_type in ("struct", "array", "map") for each in pair) or wanted.type == "void":
        return False
    return (
        actual.base_type == wanted.base_type
        or actual.family == "text"
        or (wanted.family == "text" and actual.type != "variant")
        or all(each.is_number or each.family == "boolean" for each in pair)
        or all(each.is_instant for each in pair)
    )


def _from_type(value: str, actual: Term, wanted: StructField) -> Fit:
    """A stored value fits if it comes back the same from the wanted type."""
    target = _term(wanted.dataType)
    if actual.type == target.type or actual.family == target.family == "text":
        return Fit(value)
    if target.type == "variant":
        return _from_text(value, wanted, Notation(), in_json=False)
    type_name = "string" if target.family == "text" else target.type
    converted = f"try_cast({value} AS {type_name})"
    if always_fits(actual, target):
        return Fit(converted)
    returns = f"try_cast({converted} AS {'string' if actual.family == 'text' else actual.type}) <=> {value}"
    if actual.type == "bigint" and target.family == "float":
        # The largest is rounded up on the way there, and capped on the way back.
        returns += f" AND NOT {value} <=> {2**63 - 1}"
    problem = f"{wanted.name} has a {actual.type} value that does not fit {target.type}"
    return Fit(sql.only_if(returns, converted), _reason(f"NOT ({returns})", problem))


def _from_nanoseconds(value: str, actual: Nanoseconds, wanted: StructField) -> Fit:
    if _term(wanted.dataType).is_number:
        return _field(value, LongType(), wanted, None)
    micros = sql.only_if(f"{value} % 1000 = 0", f"{value} div 1000")
    moment = f"timestamp_micros({micros})" if actual.timestamp == TimestampType() else local_time(micros)
    fitted = _field(moment, actual.timestamp, wanted, None)
    remedy = "declare it as BIGINT in the schema, to read the nanoseconds since 1970"
    problem = f"{wanted.name} has nanoseconds, which a Spark timestamp cannot hold; {remedy}"
    return replace(fitted, misfit=_first(_reason(f"{value} % 1000 != 0", problem), fitted.misfit))


def _from_text(text: str, wanted: StructField, notation: Notation, in_json: bool) -> Fit:
    target = _term(wanted.dataType)
    if target.family == "text":
        return Fit(json_numbers.unmarked(text) if in_json else text)
    if not in_json:
        value = notation.typed(text, target.type)
    elif target.is_number and (notation.decimal, notation.thousands) != (".", ""):
        as_number = Notation().typed(json_numbers.unmarked_number(text), target.type)
        value = f"IF({json_numbers.is_fraction(text)}, {as_number}, {notation.typed(text, target.type)})"
    else:
        plain = json_numbers.unmarked(text) if target.family == "other" else json_numbers.unmarked_number(text)
        value = _let(plain, replace(notation, base64=True).typed("it", target.type))
    options = {"date": "dateFormat", "timestamp": "timestampFormat"}.get(target.family)
    hint = "decimal and thousands" if target.is_number else options
    problem = f"{wanted.name} does not fit {target.type}"
    problem += f" (for another notation, set {hint} in the options)" if hint else ""
    return Fit(value, _reason(f"{value} IS NULL AND trim({text}) != ''", problem))


def _nested(value: str, actual: DataType, wanted: StructField, notation: Notation | None, in_json: bool = False) -> Fit:
    """A struct, array or map as another of its kind."""
    kind, name = wanted.dataType, wanted.name
    if isinstance(kind, ArrayType) and isinstance(actual, ArrayType):
        element = StructField(f"{name}[*]", kind.elementType, kind.containsNull)
        return _each(value, actual.elementType, _field("it", actual.elementType, element, notation, in_json))
    if isinstance(kind, MapType) and isinstance(actual, MapType):
        key = _field("it", actual.keyType, StructField(f"a key of {name}", kind.keyType), notation)
        item = StructField(f"{name}[*]", kind.valueType, kind.valueContainsNull)
        keys = _each(f"map_keys({value})", actual.keyType, key)
        items = _each(f"map_values({value})", actual.valueType, _field("it", actual.valueType, item, notation, in_json))
        if (keys.value, items.value) == (f"map_keys({value})", f"map_values({value})"):
            return Fit(value, _first(keys.misfit, items.misfit))
        is_lost = f"size(array_distinct(array_compact({keys.value}))) < size({value})"
        lost = _NO_MISFIT if key.value == "it" else _reason(is_lost, f"{name} has a key twice, or a blank one")
        return Fit(f"map_from_arrays({keys.value}, {items.value})", _first(keys.misfit, lost, items.misfit))
    assert isinstance(kind, StructType)
    assert isinstance(actual, StructType)
    sources = [field_named(actual, field.name) for field in kind]
    fields = [
        _field(sql.field(value, source.name), source.dataType, _inside(name, field), notation)
        if source
        else _field("NULL", NullType(), _inside(name, field), notation)
        for source, field in zip(sources, kind, strict=True)
    ]
    strays = [
        _reason(f"{sql.field(value, field.name)} IS NOT NULL", f"{name}.{field.name} is not in the type of {name}")
        for field in actual
        if field not in sources
    ]
    misfit = _first(*strays, *(each.misfit for each in fields))
    misfit = misfit if misfit == _NO_MISFIT else sql.only_if(f"{value} IS NOT NULL", misfit)
    values = [each.value for each in fields]
    if actual.names == kind.names and values == [sql.field(value, each) for each in kind.names]:
        return Fit(value, misfit)
    return Fit(sql.only_if(f"{value} IS NOT NULL", _named_struct(kind, values)), misfit)


def _from_json(text: str, is_null: str, wanted: StructField, notation: Notation) -> Fit:
    """Parses one level, into strings. What they hold is fitted as text in turn, so nothing is left to Spark's parser,
    which rounds, wraps and drops values to make them fit."""
    kind, name = wanted.dataType, wanted.name
    level = ArrayType(StringType()) if isinstance(kind, ArrayType) else MapType(StringType(), StringType())
    if isinstance(kind, StructType):
        inner = _object_as_struct(kind, name, notation)
    else:
        inner = _nested("it", level, wanted, notation, in_json=True)
    if isinstance(kind, MapType):
        twice = _reason("size(array_distinct(map_keys(it))) < size(it)", f"{name} has a key twice")
        inner = replace(inner, misfit=_first(twice, inner.misfit))
    parsed = _parsed(text, level)
    problem = sql.text(f"{name} is not a JSON {'array' if isinstance(kind, ArrayType) else 'object'}")
    misfit = _let(parsed, f"IF(it IS NULL, {problem}, {inner.misfit})")
    return Fit(_let(parsed, sql.only_if("it IS NOT NULL", inner.value)), sql.only_if(f"NOT {is_null}", misfit))


def _object_as_struct(kind: StructType, name: str, notation: Notation) -> Fit:
    """Fits ``it``, a JSON object as a map of strings. Keys match in any case, unless two fields differ only so."""
    fold = "lower" if len({each.lower() for each in kind.names}) == len(kind) else ""
    keys = [f"{fold}({sql.text(each)})" for each in kind.names]
    fields = [
        _field(f"try_element_at(it, {key})", StringType(), _inside(name, field), notation, in_json=True)
        for key, field in zip(keys, kind, strict=True)
    ]
    is_twice = f"size(array_distinct(transform(map_keys(it), k -> {fold}(k)))) < size(it)"
    is_stray = f"v IS NOT NULL AND NOT array_contains(array({', '.join(keys) or 'string(NULL)'}), {fold}(k))"
    stray = f"left(get(map_keys(map_filter(it, (k, v) -> {is_stray})), 0), 100)"
    folded = f"transform_keys(it, (k, v) -> {fold}(k))"
    misfit = _first(
        f"concat({sql.text(name + '.')}, {stray}, {sql.text(f' is not in the type of {name}')})",
        _let(folded, first_misfit(fields)),
    )
    value = _let(folded, _named_struct(kind, [each.value for each in fields]))
    return Fit(value, f"IF({is_twice}, {sql.text(f'{name} has a key twice')}, {misfit})")


def _parsed(text: str, level: DataType) -> str:
    """JSON text as an array or map of strings; null unless it is just that."""
    marked = json_numbers.marked(text)
    # The parser ignores whatever follows a value, so a known one must be found right after it.
    is_array = isinstance(level, ArrayType)
    end, last = (f'["{_END}"]', "get(it.v, 1)") if is_array else (f'{{"":"{_END}"}}', "map_values(get(it.v, 1))")
    document = f"""concat('{{"v":[', {marked}, {sql.text(f",{end}]}}")})"""
    options = "map('mode', 'PERMISSIVE', 'columnNameOfCorruptRecord', 'broken')"
    is_whole = f"it.broken IS NULL AND get({last}, 0) = {sql.text(_END)}"
    parsed = f"from_json({document}, 'v array<{level.simpleString()}>, broken string', {options})"
    return _let(parsed, sql.only_if(is_whole, "get(it.v, 0)"))


def _let(value: str, body: str) -> str:
    """The body, in which ``it`` is the value, computed once."""
    return f"transform(array({value}), it -> {body})[0]"


def _each(array: str, kind: DataType, element: Fit) -> Fit:
    """Fits every element of that type, given the fit of one called ``it``."""
    elements = for_lambda(array, kind)
    value = array if element.value == "it" else f"transform({elements}, it -> {element.value})"
    if not element.can_fail:
        return Fit(value)
    return Fit(value, f"array_min(transform({elements}, it -> {element.misfit}))")


def _reason(condition: str, problem: str) -> str:
    return sql.only_if(condition, sql.text(problem))


def _first(*misfits: str) -> str:
    possible = [each for each in misfits if each != _NO_MISFIT] or [_NO_MISFIT]
    return possible[0] if len(possible) == 1 else f"coalesce({', '.join(possible)})"


def _named_struct(kind: StructType, values: Sequence[str]) -> str:
    pairs = (f"{sql.text(name)}, {value}" for name, value in zip(kind.names, values, strict=True))
    return f"named_struct({', '.join(pairs)})"


def _inside(parent: str, field: StructField) -> StructField:
    return StructField(f"{parent}.{field.name}", field.dataType, field.nullable)


def _term(kind: DataType) -> Term:
    return Term("", kind.simpleString())


def _kind_name(kind: DataType) -> str:
    return kind.typeName() if isinstance(kind, _NESTED) else kind.simpleString()
