"""The fast ways of counting keys give what plain Python gives."""

import pytest

from sparkdq_engine import validate
from sparkdq_engine.execution import keys
from tests.engine.frames import column


@pytest.mark.parametrize(
    ("key", "method"),
    [
        (["IF(id % 997 = 0, id + 1, id) - 1500"], "bitmap"),
        (["CAST(id DIV IF(id < 30, 3, 1) AS SMALLINT)"], "bitmap"),
        (["IF(id % 500 = 0, NULL, 9223372036854775807 - id)"], "bitmap"),
        (["-9223372036854775808 + id"], "bitmap"),
        (["xxhash64(IF(id % 1000 = 1, id - 1, id))"], "hash"),
        (["IF(id < 3, NULL, concat('k', IF(id = 9, 10, id)))"], "hash"),
        (["concat('k', id % 7)"], None),
        (["IF(id = 5, NULL, id DIV 4)", "CAST(IF(id < 8, 0, id % 4) AS TINYINT)"], "bitmap"),
        (["IF(id = 1, NULL, IF(id = 2, 'x', string(id)))", "IF(id = 1, 'x', NULL)"], "hash"),
        (["id DIV 2"], None),
        (["IF(id IN (11, 12), 10, id)"], "bitmap"),
        (["IF(id IN (11, 75), id - 1, id)"], "bitmap"),
        (["IF(id IN (11, 12, 13), 10, id)"], "bitmap"),
        (["string(IF(id IN (7, 9), id - 1, id))", "IF(id = 9, 1D, 0D)", "IF(id = 7, -0.0D, 0D)"], "hash"),
        (["string(IF(id = 7, 6, id))", "'a'", "'b'", "'c'", "id < 7"], "hash"),
        (["'a'", "'b'", "'c'", "'d'", "string(IF(id = 7, 6, id))"], "hash"),
    ],
)
def test_faster_key_methods_give_the_plain_answer(spark, monkeypatch, fast_methods, key, method):
    monkeypatch.setattr(keys, "LEAST_DISTINCT_SHARE", 0.99)
    monkeypatch.setattr(keys, "MOST_SUSPECTS", 5)
    names = [f"k{index}" for index in range(len(key))]
    rows = spark.range(3000, numPartitions=3).selectExpr("id", *map("{} AS {}".format, key, names))
    groups = {}
    for row in rows.collect():
        groups.setdefault(row[1:], []).append(row.id)
    repeated = sorted(id for ids in groups.values() if len(ids) > 1 for id in ids)
    rules = [{"type": "unique", "columns": names}, {"type": "distinct_count", "columns": names, "must_be": "> 0"}]
    with validate(rows, rules) as run:
        unique, distinct = run.validation_results
        assert (unique.failed_count, distinct.metric_value) == (len(repeated), len(groups))
        assert sorted(column(run.invalid, "id")) == repeated
    assert fast_methods == {method} - {None}
