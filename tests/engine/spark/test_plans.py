import pytest

from sparkdq_engine.spark.plans import stability_by_description, stability_of
from sparkdq_engine.spark.session import Session
from sparkdq_engine.spark.stability import Stability

STABLE, COSTLY, LIVE, VOLATILE = Stability


@pytest.mark.compat
def test_what_is_not_known_to_stay_the_same_can_change(spark, tmp_path, capsys):
    spark.range(3).write.parquet(str(tmp_path / "delta"))
    spark.range(3).write.csv(str(tmp_path / "csv"))
    stored, unknown = (
        spark.read.parquet(str(tmp_path / "delta")),
        spark.createDataFrame(spark.sparkContext.parallelize([(1,)]), "id long"),
    )
    unknown.createOrReplaceTempView("unknown")
    wide = [f"id AS c{index}" for index in range(40)]
    expected = [
        (stored.where("id > 0").join(spark.range(2), "id").groupBy("id").count(), STABLE),
        (stored.unionAll(spark.read.csv(str(tmp_path / "csv"))), COSTLY),
        (unknown, VOLATILE),
        (unknown.join(stored, "id"), VOLATILE),
        (stored.where("id IN (SELECT id FROM unknown)"), VOLATILE),
        (stored.limit(1), VOLATILE),
        (stored.selectExpr(*wide, "rand()"), VOLATILE),
        (stored.selectExpr(*(f"max(id) AS c{index}" for index in range(40)), "first(id)"), VOLATILE),
    ]
    assert [stability_of(Session(spark), rows) for rows, _ in expected] == [stability for _, stability in expected]
    for rows, stability in expected:
        rows.explain(extended=True)
        assert stability_by_description(capsys.readouterr().out) is stability
    spark.catalog.dropTempView("unknown")


def test_a_plan_in_another_engines_words_can_change():
    assert stability_by_description("ProjectionExec: expr=[id]\n  DataSourceExec: parquet") is VOLATILE
