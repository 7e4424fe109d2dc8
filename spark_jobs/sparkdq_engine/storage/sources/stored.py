"""Brings stored columns to the types that a source declares, and files that differ to types that hold them all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql.types import (
    ArrayType,
    DataType,
    DecimalType,
    DoubleType,
    MapType,
    NullType,
    StructField,
    StructType,
)

from sparkdq_engine.checks import sql
from sparkdq_engine.checks.limits import shown
from sparkdq_engine.checks.sql import Term
from sparkdq_engine.checks.types import always_fits
from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.frames import project
from sparkdq_engine.storage.fitting import Fit, Nanoseconds, field_named, first_misfit, fit, null_of
from sparkdq_engine.storage.leaves import leaves, with_each_leaf, with_leaves
from sparkdq_engine.storage.notation import Notation


@dataclass(frozen=True)
class Part:
    """Rows that are stored with one schema."""

    frame: DataFrame
    #: The frame's own, but that it tells nanoseconds from numbers.
    schema: StructType
    #: The source, or one of these files.
    label: str
    #: For the columns whose text only spells their values, such as a folder's name.
    notations: Mapping[str, Notation] = field(default_factory=dict)


def united(parts: Sequence[Part], declared: StructType | None, label: str) -> DataFrame:
    """The declared columns and then the others, by name. A value that would change stops the run now, since later
    it would show only in a column that some rule or sink reads."""
    declared = declared or StructType()
    stored = [part.schema for part in parts]
    # Spark would read them as nulls, which pass most rules.
    if missing := list(_missing(declared, stored)):
        raise StorageError(f"{label} lacks {shown(missing)}, which the schema has")
    if len(parts) == 1 and not declared and parts[0].schema == parts[0].frame.schema:
        return parts[0].frame
    others = [name for name in _names(stored) if not field_named(declared, name)]
    wanted = [*declared, *(StructField(name, _common_type(name, parts)) for name in others)]
    return reduce(DataFrame.union, [_fitted(part, wanted) for part in parts])


def _fitted(part: Part, wanted: Sequence[StructField]) -> DataFrame:
    def fit_of(target: StructField) -> Fit:
        if found := field_named(part.schema, target.name):
            return fit(sql.column(found.name), found.dataType, target, part.notations.get(found.name))
        return Fit(null_of(target.dataType)) if target.nullable else fit("NULL", NullType(), target)

    fits = {target.name: fit_of(target) for target in wanted}
    if any(each.can_fail for each in fits.values()):
        misfit = part.frame.selectExpr(f"min({first_misfit(fits.values())})").collect()[0][0]
        if misfit:
            raise StorageError(f"{part.label} cannot be read unchanged: {misfit}")
    return project(part.frame, {name: each.value for name, each in fits.items()})


def _names(structs: Sequence[StructType]) -> list[str]:
    """Each in its first spelling. Only within one struct do names that differ in case stay apart."""
    names: list[str] = []
    for struct in structs:
        known = set(map(str.lower, names))
        names += [name for name in struct.names if name.lower() not in known]
    return names


def _missing(declared: DataType, stored: Sequence[DataType], path: str = "") -> Iterator[str]:
    """The declared fields that are stored nowhere."""
    if isinstance(declared, ArrayType):
        yield from _missing(declared.elementType, [x.elementType for x in stored if isinstance(x, ArrayType)], path)
    elif isinstance(declared, MapType):
        yield from _missing(declared.valueType, [x.valueType for x in stored if isinstance(x, MapType)], path)
    elif isinstance(declared, StructType) and (structs := [x for x in stored if isinstance(x, StructType)]):
        for wanted in declared:
            found = [each.dataType for struct in structs if (each := field_named(struct, wanted.name))]
            yield from _missing(wanted.dataType, found, f"{path}{wanted.name}.") if found else [path + wanted.name]


def _common_type(name: str, parts: Sequence[Part]) -> DataType:
    found = [(part, each) for part in parts if (each := field_named(part.schema, name))]
    types = [with_each_leaf(each.dataType, _in_microseconds) for _, each in found]
    if all(kind == types[0] for kind in types):
        return types[0]
    # A writer that saw only nulls had to guess their type.
    common: DataType = NullType()
    for (part, stored), kind in zip(found, types, strict=True):
        joined = wider(common, _without_null_leaves(part.frame, stored.name, kind))
        if joined is None:
            problem = f"holds {name} as {kind.simpleString()}, and other files as {common.simpleString()}"
            raise StorageError(f"{part.label} {problem}; give it a type in the schema, or read the files apart")
        common = joined
    return reduce(_filled, types, common)


def _in_microseconds(kind: DataType) -> DataType:
    return kind.timestamp if isinstance(kind, Nanoseconds) else kind


def _without_null_leaves(frame: DataFrame, name: str, kind: DataType) -> DataType:
    """The type, with void for each leaf that holds no value."""
    value, found = sql.column(name), list(leaves(kind, sql.column(name)))
    tests = [f"{value} IS NOT NULL", *(leaf.any(f"{leaf.value} IS NOT NULL") for leaf in found)]
    has_any, *have_values = frame.selectExpr(*(f"bool_or({test})" for test in tests)).collect()[0]
    types = (leaf.type if has else NullType() for leaf, has in zip(found, have_values, strict=True))
    return with_leaves(kind, types) if has_any else NullType()


def wider(left: DataType, right: DataType) -> DataType | None:
    """The type for the values of both, if there is one. Not every integer fits a double, so values must be checked."""
    if left == right or NullType() in (left, right):
        return right if left == NullType() else left
    if isinstance(left, ArrayType) and isinstance(right, ArrayType):
        element = wider(left.elementType, right.elementType)
        return None if element is None else ArrayType(element)
    if isinstance(left, MapType) and isinstance(right, MapType):
        key, value = wider(left.keyType, right.keyType), wider(left.valueType, right.valueType)
        return None if key is None or value is None else MapType(key, value)
    if isinstance(left, StructType) and isinstance(right, StructType):
        types = {name: wider(_type_in(left, name), _type_in(right, name)) for name in _names([left, right])}
        fields = [StructField(name, kind) for name, kind in types.items() if kind is not None]
        return StructType(fields) if len(fields) == len(types) else None
    first, second = Term("", left.simpleString()), Term("", right.simpleString())
    if always_fits(first, second) or (first.family, second.family) == ("date", "timestamp"):
        return right
    if always_fits(second, first) or (first.family, second.family) == ("timestamp", "date"):
        return left
    if first.family == second.family == "exact":
        scale = max(first.digits[1], second.digits[1])
        return DecimalType(min(38, scale + max(each.digits[0] - each.digits[1] for each in (first, second))), scale)
    return DoubleType() if first.is_number and second.is_number else None


def _filled(kind: DataType, stored: DataType) -> DataType:
    """The type, with the stored one wherever it is void or lacks a field."""
    if isinstance(kind, ArrayType) and isinstance(stored, ArrayType):
        return ArrayType(_filled(kind.elementType, stored.elementType))
    if isinstance(kind, MapType) and isinstance(stored, MapType):
        return MapType(_filled(kind.keyType, stored.keyType), _filled(kind.valueType, stored.valueType))
    if isinstance(kind, StructType) and isinstance(stored, StructType):
        names = _names([kind, stored])
        return StructType([StructField(name, _filled(_type_in(kind, name), _type_in(stored, name))) for name in names])
    return stored if kind == NullType() else kind


def _type_in(struct: StructType, name: str) -> DataType:
    found = field_named(struct, name)
    return found.dataType if found else NullType()
