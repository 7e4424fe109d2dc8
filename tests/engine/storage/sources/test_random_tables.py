"""Random tables that pyarrow wrote come back value for value in ``valid`` or ``invalid``, or are refused by name."""

import random
from datetime import date, datetime, timezone
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pyarrow.dataset as pa_dataset
import pytest

from sparkdq_engine import SparkDQError, run_suite
from tests.engine.storage.reading import write

NAMES = [
    "${env:HOME}",
    "a.b",
    "back`tick",
    "it",
    "it's",
    'say "so"',
    "two\nlines",
    "a b,c",
    "Ünï",
    "x\\y",
    "<a:b>",
    "1",
]
FOLDERS = [["007", "7"], ["1", "-2", None], ["1.1", "1.10"], ["Zürich", "a/b c+d", "50%"], ["2026-01-31", "2026-1-31"]]
MOMENTS = [datetime(2026, 3, 29, 2, 30, 0, 123456), datetime(1999, 12, 31)]
#: Types that files may choose among for one column, each with values that it holds.
FAMILIES = [
    [(pa.int8(), [-128, 7]), (pa.int16(), [300]), (pa.int64(), [2**63 - 1, -(2**63)])],
    [(pa.int32(), [2**31 - 1]), (pa.float32(), [0.5, float("inf")]), (pa.float64(), [0.1, 1e300])],
    [(pa.int16(), [-7]), (pa.decimal128(5, 2), [Decimal("-1.10")]), (pa.decimal128(30, 9), [Decimal("1e-9")])],
    [(pa.string(), ["007", "", " a\n", "${x}", "\0é"]), (pa.large_string(), ["null"])],
    [(pa.timestamp("us"), MOMENTS), (pa.timestamp("ns"), MOMENTS)],
    [(pa.bool_(), [True, False])],
    [(pa.date32(), [date(2026, 1, 31), date(1900, 1, 1)])],
    [(pa.binary(), [b"\xff\x00", b""])],
]


def shape(chance, depth=0):
    kind = chance.choice(["plain"] * (2 + 3 * depth) + ["list", "struct", "map"] * (depth < 2))
    if kind == "struct":
        return kind, {name: shape(chance, depth + 1) for name in chance.sample(NAMES, 2)}
    return kind, chance.choice(FAMILIES) if kind == "plain" else shape(chance, depth + 1)


def in_one_file(chance, shape):
    """A type of that shape, and a maker of its values."""
    kind, inner = shape
    if kind == "plain":
        type, values = chance.choice(inner)
        return type, lambda: chance.choice([*values, None])
    if kind == "struct":
        fields = {name: in_one_file(chance, inner[name]) for name in chance.sample(list(inner), len(inner))}
        type = pa.struct({name: type for name, (type, _) in fields.items()})
        return type, lambda: chance.choice([None, *[{name: make() for name, (_, make) in fields.items()}] * 3])
    type, make = in_one_file(chance, inner)
    if kind == "list":
        return pa.list_(type), lambda: chance.choice([None, [], [make()], [make(), make()]])
    return pa.map_(pa.string(), type), lambda: chance.choice([None, [], [(key, make()) for key in NAMES[:2]]])


def plain(value):
    """ORC's timestamps come back in the session's zone, which is UTC."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.astimezone(timezone.utc).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


def write_table(chance, folder, format):
    """Gives the rows by their ids, the partition column, and the column that no type can hold, if any."""
    shapes = {name: shape(chance) for name in chance.sample(NAMES, 5)}
    partition = chance.choice([None, next(name for name in NAMES[::-1] if name not in shapes), "store"])
    texts, rows = chance.choice(FOLDERS), {}
    spoilt = chance.choice([None] * 5 + ["clash"])
    for number in range(3):
        ids = list(range(len(rows), len(rows) + 4))
        arrays = {"id": pa.array(ids, chance.choice([pa.int16(), pa.int64()]))}
        for name in chance.sample(list(shapes), len(shapes) - (number > 0)):
            type, make = in_one_file(chance, shapes[name])
            is_void = number and format == "parquet" and chance.random() < 0.15
            arrays[name] = pa.nulls(4) if is_void else pa.array([make() for _ in ids], type)
        if spoilt:
            arrays[spoilt] = pa.array(["007"] * 4 if number else [7] * 4)
        text = texts[number % len(texts)]
        place = f"{quote(partition, '')}={quote(text or '__HIVE_DEFAULT_PARTITION__', '')}" if partition else ""
        write(file := folder / place / f"{number}.{format}", **arrays)
        # What the file holds counts, as Arrow's ORC writer can misplace the values of a struct in a struct.
        for row in pa_dataset.dataset(str(file), format=format).to_table().to_pylist():
            rows[row["id"]] = dict.fromkeys(shapes) | row | ({partition: text} if partition else {})
    return rows, partition, spoilt


def has_backtick(folder):
    import pyarrow.orc

    return any("`" in str(pyarrow.orc.ORCFile(file).schema) for file in folder.rglob("*.orc"))


@pytest.mark.parametrize("format", ["parquet", "orc"])
@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 6))])
def test_a_random_table_comes_back_whole(spark, tmp_path, format, seed):
    import pyarrow.parquet as pq

    rows, partition, spoilt = write_table(random.Random(f"{format} {seed}"), tmp_path / "in", format)
    suite = {"on_failure": "warn", "rules": [{"type": "range", "column": "id", "max": 8}]}
    places = {"input": {"path": str(tmp_path / "in"), "format": format}}
    places |= {side: str(tmp_path / side) for side in ("valid", "invalid")}
    # Spark's ORC reader cannot take a backtick in a name.
    if spoilt or (format == "orc" and has_backtick(tmp_path / "in")):
        with pytest.raises(SparkDQError, match=f"holds {spoilt} as|the name back`tick"):
            run_suite(suite, spark, **places)
        return
    run_suite(suite, spark, **places)
    found = [
        {name: value for name, value in row.items() if name not in ("_errors", "_warnings")}
        for side in ("valid", "invalid")
        for row in sorted(pq.read_table(tmp_path / side).to_pylist(), key=lambda row: row["id"])
    ]
    for row in found:
        if partition and row[partition] is not None:
            row[partition] = str(row[partition])
    assert plain(found) == plain(list(rows.values()))
