"""OpenLineage's names for sources and sinks. The events themselves are tested under a real scheduler."""

import pytest
from airflow.providers.openlineage.extractors.base import DefaultExtractor

from airflow_provider_sparkdq import ValidationOperator
from airflow_provider_sparkdq.signals.lineage import dataset_name
from sparkdq_engine.suite import Source
from tests.provider.dag_runs import NOT_NULL_QTY, run_dag, verdict


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (Source(path="/lake/orders/"), ("file", "/lake/orders")),
        (Source(path="file:///lake/orders"), ("file", "/lake/orders")),
        (Source(path="s3a://key:secret@lake/orders/"), ("s3://lake", "orders")),
        (Source(path="hdfs://namenode:8020/orders"), ("hdfs://namenode:8020", "/orders")),
        (Source(path="abfss://lake@account.dfs.example/orders"), ("abfss://lake@account.dfs.example", "orders")),
        (Source(table="sales.orders"), ("spark_catalog", "sales.orders")),
        (
            Source(table="public.orders", options={"URL": "jdbc:postgresql://me:secret@db:5432/shop?password=secret"}),
            ("postgres://db:5432", "shop.public.orders"),
        ),
        (
            Source(table="orders", options={"url": "jdbc:sqlserver://db:1433;password=se@cret"}),
            ("mssql://db:1433", "orders"),
        ),
        (
            Source(table="orders", options={"url": "jdbc:teradata://db/DATABASE=shop,PASSWORD=secret"}),
            ("teradata://db", "shop.orders"),
        ),
        (
            Source(table="orders", options={"url": "jdbc:db2://db:50000/shop:password=secret;"}),
            ("db2://db:50000", "shop.orders"),
        ),
        (
            Source(table="(SELECT 'secret') q", options={"url": "jdbc:mysql://(host=db,port=1,password=secret)/shop"}),
            ("mysql://db:1", "shop.query"),
        ),
        (Source(path="wasbs://box@account.example/orders?sig=secret"), ("wasbs://box@account.example", "orders")),
    ],
)
def test_names_follow_the_conventions_and_hold_no_credentials(source, expected):
    assert dataset_name(source) == expected


@pytest.mark.compat
@pytest.mark.parametrize(
    ("suite", "name"),
    [([NOT_NULL_QTY], "/in/orders.csv"), ("hdfs://lake/orders.yml", "orders")],
    ids=["local", "remote"],
)
def test_a_failed_task_still_has_its_facets(dag, scripted_spark, suite, name):
    scripted_spark.script(verdict("fail", status="blocked"))
    found = []

    def extract(context):
        found.append(DefaultExtractor(context["ti"].task).extract_on_failure(context["ti"]))

    ValidationOperator(task_id="check", suite=suite, input="/in/orders.csv", valid="/out", on_failure_callback=extract)
    run_dag(dag)
    (checked,) = found[0].inputs
    (assertion,) = checked.inputFacets["dataQualityAssertions"].assertions
    assert (checked.name, found[0].outputs) == (name, [])
    assert (assertion.assertion, assertion.column, assertion.success) == ("not_null", "qty", False)
    assert checked.inputFacets["dataQualityMetrics"].rowCount == 100


@pytest.mark.compat
def test_a_path_from_the_environment_is_named_as_the_driver_saw_it(dag, scripted_spark):
    scripted_spark.script(verdict("pass", written={"valid": "s3a://lake/clean"}))
    found = []

    def extract(context):
        found.append(context["ti"].task.get_openlineage_facets_on_complete(context["ti"]))

    suite = {"input": "{{ env.LAKE }}/raw", "rules": [NOT_NULL_QTY], "outputs": {"valid": "{{ env.LAKE }}/clean"}}
    environment = {"LAKE": "s3a://me:secret@lake"}
    ValidationOperator(task_id="check", suite=suite, env_vars=environment, on_success_callback=extract)
    run_dag(dag)
    names = [(each.namespace, each.name) for each in found[0].inputs + found[0].outputs]
    assert names == [("s3://lake", "raw"), ("s3://lake", "clean")]
