import pytest

from tests.engine.cases import CASES
from tests.engine.frames import configured


@pytest.mark.parametrize(
    "ansi", [pytest.param("true", marks=pytest.mark.slow), pytest.param("false", marks=pytest.mark.compat)]
)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(spark, case, ansi):
    with configured(spark, spark_sql_ansi_enabled=ansi):
        case.run(spark)
