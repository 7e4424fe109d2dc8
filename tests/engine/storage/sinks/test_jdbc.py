"""PostgreSQL as source and sink."""

import json

import pytest

from sparkdq_engine import InputMissingError, SparkDQError, SuiteError, run_suite
from tests.engine.frames import column

pytestmark = pytest.mark.slow

RULES = {"on_failure": "warn", "rules": [{"type": "range", "column": "qty", "min": 1}]}


@pytest.fixture
def table(postgres, monkeypatch):
    options = {"url": postgres.url, "user": postgres.user, "password": postgres.password}
    monkeypatch.setenv("SPARKDQ_CONNECTIONS", json.dumps({"db": options}))
    return lambda name, **keys: {"conn_id": "db", "table": name, **keys}


def test_a_source_that_changes_is_read_once(spark, postgres, table, tmp_path):
    postgres.sql("CREATE SEQUENCE reads")
    postgres.sql(
        "CREATE VIEW shifting AS SELECT id, (random() * 2)::int AS qty, nextval('reads') AS n FROM generate_series(1, 500) id"
    )
    rules = [
        *RULES["rules"],
        {"type": "unique", "column": "id"},
        {"type": "sql", "query": "SELECT count(*) > 0 FROM _validation_df"},
    ]
    sinks = {name: str(tmp_path / name) for name in ("valid", "invalid")}
    result = run_suite(RULES | {"rules": rules}, spark, input=table("shifting"), **sinks)
    valid, invalid = (spark.read.parquet(path) for path in sinks.values())
    assert sorted(column(valid, "id") + column(invalid, "id")) == list(range(1, 501))
    assert invalid.count() == invalid.where("qty = 0").count() == result.invalid_rows
    assert postgres.sql("SELECT last_value FROM reads") == "500"


@pytest.mark.compat
def test_sinks_commit_whole_or_not_at_all(spark, postgres, table):
    postgres.sql(
        "CREATE TABLE incoming (id int, qty int, day text); INSERT INTO incoming VALUES (1, 1, 'mon'), (2, 0, 'mon')"
    )
    postgres.sql(
        "CREATE TABLE clean (day text, id int PRIMARY KEY, qty int); INSERT INTO clean VALUES ('mon', 8, 1), ('sun', 9, 1)"
    )

    def run(**sinks):
        run_suite(RULES, spark, input=table("incoming"), **sinks)
        return postgres.sql("SELECT string_agg(id::text, ',' ORDER BY id) FROM clean")

    with pytest.raises(SuiteError, match="append or overwrite"):
        run(valid=table("clean"))
    with pytest.raises(SuiteError, match="overlaps the input"):
        run(valid=table("public.incoming", mode="overwrite"))
    assert (
        run(valid=table("clean", mode="overwrite", partition_by="day"), invalid=table("bad"), report=table("report"))
        == "1,9"
    )
    assert postgres.sql("SELECT id, _errors::json -> 0 ->> 'code' FROM bad") == "2|range(qty,1,*)"
    assert postgres.sql("SELECT severity, columns FROM report") == 'fail|["qty"]'
    postgres.sql("INSERT INTO incoming VALUES (3, 1, 'tue'), (3, 1, 'tue')")
    for mode in ("overwrite", "append"):
        with pytest.raises(Exception, match="duplicate key"):
            run(valid=table("clean", mode=mode))
        assert run() == "1,9"
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'sparkdq%'") == "0"


def test_a_missing_table_and_a_missing_driver(spark, table):
    with pytest.raises(InputMissingError, match="nowhere"):
        run_suite(RULES, spark, input=table("nowhere"))
    with pytest.raises(SparkDQError, match=r"JDBC driver com\.mysql.*--jars"):
        run_suite(RULES, spark, input={"table": "t", "options": {"url": "jdbc:mysql://127.0.0.1/none"}})


def test_a_rejected_row_deletes_nothing(lake, postgres, table):
    sink = table("quarantine", mode="overwrite", partition_by="day")

    def run(run_id, *rows):
        lake.run(rows, invalid=sink, run_id=run_id)
        return postgres.sql("SELECT string_agg(id::text, ',' ORDER BY id) FROM quarantine")

    assert run("mon", [1, 1, "", "mon"], [2, 0, "", "mon"], [3, 0, "", None]) == "2,3"
    for _ in range(2):
        assert run("tue", [4, 1, "", "tue"], [5, 0, "", "tue"], [3, 0, "", None], [6, 0, "", "mon"]) == "2,3,3,5,6"
    assert run("mended", [5, 1, "", "tue"]) == "2,3,3,6"
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'sparkdq%'") == "0"
