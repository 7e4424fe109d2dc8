import pytest

from sparkdq_engine.spark.session import Session

NAME = "spark.sql.maxConcurrentOutputFileWriters"


@pytest.mark.compat
def test_settings_nest_and_overlap_and_the_last_to_end_puts_the_users_back(spark):
    first, second = Session(spark).setting(NAME, "1"), Session(spark).setting(NAME, "2")
    with Session(spark).setting(NAME, "3"):
        with Session(spark).setting(NAME, "4"):
            assert spark.conf.get(NAME) == "4"
        assert spark.conf.get(NAME) == "3"
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert spark.conf.get(NAME) == "2"
    second.__exit__(None, None, None)
    assert spark.conf.get(NAME, None) is None
