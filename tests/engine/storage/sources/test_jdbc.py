"""PostgreSQL's numbers arrive exactly, or not at all."""

from decimal import Decimal

import pytest

from sparkdq_engine import SparkDQError, run_suite
from tests.engine.storage.reading import read

pytestmark = [pytest.mark.slow, pytest.mark.compat]
JUST_OVER_1 = "1.0000000000000000000001"


@pytest.fixture
def query(postgres):
    login = {"url": postgres.url, "user": postgres.user, "password": postgres.password}
    return lambda columns, **options: {"options": login | {"query": f"SELECT {columns}"} | options}


@pytest.mark.parametrize(
    "value", [f"{JUST_OVER_1}::numeric", "'NaN'::numeric", "'NaN'::numeric(8,2)", f"ARRAY[{JUST_OVER_1}]::numeric[]"]
)
def test_a_number_that_spark_would_round_is_refused(spark, query, value, tmp_path):
    with pytest.raises(SparkDQError, match=r"n has a number that .* would round, or NaN; .*customSchema"):
        run_suite([{"type": "row_count"}], spark, input=query(f"{value} AS n"), valid=str(tmp_path / "valid"))


def test_a_rounded_number_passes_no_rule(spark, query):
    with pytest.raises(SparkDQError, match="customSchema"):
        run_suite([{"type": "range", "column": "n", "max": 1}], spark, input=query(f"{JUST_OVER_1}::numeric AS n"))


def test_the_remedies_work(spark, query):
    source = query(f"{JUST_OVER_1}::numeric AS n", customSchema="n DECIMAL(38,30)")
    result = run_suite([{"type": "range", "column": "n", "max": 1}], spark, input=source, on_failure="warn")
    assert result.validation_results[0].failed_count == 1
    source = query("'NaN'::numeric AS n, 1e-7::numeric AS \"a b\", NULL::numeric AS c", customSchema="n STRING")
    assert read(spark, **source)[1] == [("NaN", Decimal("1e-7"), None)]


def test_a_querys_schema_is_held_to(spark, query):
    assert read(spark, **query("1 AS n"), schema="n BIGINT") == ({"n": "bigint"}, [(1,)])
    with pytest.raises(SparkDQError, match="n is null"):
        run_suite([{"type": "row_count"}], spark, input=query("NULL::int AS n") | {"schema": "n INT NOT NULL"})
