import pytest

from tests.engine.cases import CASES
from tests.engine.frames import configured

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.mark.compat
@each_case
def test_on_a_frame(spark, case):
    with configured(spark, spark_sql_ansi_enabled="false"):
        case.run(spark)


@pytest.mark.slow
@pytest.mark.parametrize("plain", [False, True], ids=["fast", "plain"])
@each_case
def test_from_files(spark, tmp_path, fast_methods, case, plain):
    with configured(spark, spark_sql_ansi_enabled="true"):
        results = case.run_from_files(spark, tmp_path, plain).validation_results
    if plain:
        assert not fast_methods
        return
    kinds = {each.rule_type for each in results if each.rows_in_scope}
    assert "early write" in fast_methods or any(each.error for each in results)
    # A map is no part of a key's hash.
    assert fast_methods & {"bitmap", "hash"} or not kinds & {"unique", "is_unique"} or "map<" in case.schema
    assert "listed classes" in fast_methods or not kinds & {"regex", "regex_match"}
