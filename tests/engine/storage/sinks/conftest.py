import pytest

from sparkdq_engine import run_suite
from tests.engine.frames import column, frame
from tests.engine.storage.sinks.orders import ORDERS, RULES


@pytest.fixture
def lake(spark, tmp_path):
    class Lake:
        def __truediv__(self, name):
            return str(tmp_path / name)

        def run(self, rows=ORDERS, *, suite=None, **keys):
            frame(spark, "id int, qty int, note string, day string", rows).createOrReplaceTempView("incoming")
            suite = {"input": {"table": "incoming"}, "on_failure": "warn", "rules": RULES, **(suite or {})}
            return run_suite(suite, spark, **keys)

        def read(self, name):
            return spark.read.parquet(self / name)

        def ids(self, name):
            return column(spark.read.schema("id int").parquet(self / name), "id")

        def names(self, name=""):
            return sorted(path.name for path in (tmp_path / name).iterdir() if not path.name.endswith(".crc"))

    yield Lake()
    spark.catalog.dropTempView("incoming")
