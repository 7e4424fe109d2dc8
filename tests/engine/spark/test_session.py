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


@pytest.mark.compat
@pytest.mark.parametrize(
    "ddl", ["`${x}` VARCHAR(3) NOT NULL", "`${x}`: varchar(3) NOT NULL", "struct<`${x}`: varchar(3) NOT NULL>"]
)
def test_each_spelling_of_a_schema_keeps_its_names_and_constraints(spark, ddl):
    (field,) = Session(spark).parse_ddl(ddl)
    assert (field.name, field.dataType.simpleString(), field.nullable) == ("${x}", "varchar(3)", False)
