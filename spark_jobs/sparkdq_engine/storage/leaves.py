"""The plain values inside a nested type, in the order in which Parquet stores them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from sparkdq_engine.checks import sql
from sparkdq_engine.spark.frames import for_lambda


@dataclass(frozen=True)
class Leaf:
    type: DataType
    #: SQL for one of its values, inside the lambdas of ``arrays``.
    value: str
    #: SQL for the arrays that lead to it, outermost first. Each one's element is called ``it``.
    arrays: tuple[str, ...] = ()

    def any(self, condition: str) -> str:
        """Whether a condition on ``value`` holds for any of a row's values."""
        for array in reversed(self.arrays):
            condition = f"exists({array}, it -> {condition})"
        return condition

    @property
    def count(self) -> str:
        """How many of a row's values are not null."""
        count = f"IF({self.value} IS NULL, 0, 1)"
        for array in reversed(self.arrays):
            count = f"coalesce(aggregate({array}, 0, (n, it) -> n + {count}), 0)"
        return count


def leaves(kind: DataType, value: str, arrays: tuple[str, ...] = ()) -> Iterator[Leaf]:
    if isinstance(kind, StructType):
        for field in kind:
            yield from leaves(field.dataType, sql.field(value, field.name), arrays)
    elif isinstance(kind, ArrayType):
        yield from leaves(kind.elementType, "it", (*arrays, for_lambda(value, kind.elementType)))
    elif isinstance(kind, MapType):
        yield from leaves(kind.keyType, "it", (*arrays, for_lambda(f"map_keys({value})", kind.keyType)))
        yield from leaves(kind.valueType, "it", (*arrays, for_lambda(f"map_values({value})", kind.valueType)))
    else:
        yield Leaf(kind, value, arrays)


def with_leaves(kind: DataType, types: Iterable[DataType]) -> DataType:
    """The type with other leaves, given in order, and with nulls allowed everywhere."""
    types = iter(types)
    if isinstance(kind, StructType):
        return StructType([StructField(field.name, with_leaves(field.dataType, types)) for field in kind])
    if isinstance(kind, ArrayType):
        return ArrayType(with_leaves(kind.elementType, types))
    if isinstance(kind, MapType):
        return MapType(with_leaves(kind.keyType, types), with_leaves(kind.valueType, types))
    return next(types)


def with_each_leaf(kind: DataType, change: Callable[[DataType], DataType]) -> DataType:
    return with_leaves(kind, (change(leaf.type) for leaf in leaves(kind, "")))
