"""A result as OpenLineage datasets and data-quality facets. Only the OpenLineage provider causes this to be loaded."""

from __future__ import annotations

import inspect
import os
import re
from typing import TYPE_CHECKING, Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

from airflow_provider_sparkdq.submission.jdbc import jdbc_options

if TYPE_CHECKING:
    from sparkdq_engine.results import RunResult, ValidationResult
    from sparkdq_engine.suite import Sink, Source, Suite

_SCHEMES = {"s3a": "s3", "s3n": "s3", "postgresql": "postgres", "sqlserver": "mssql"}
_JDBC_URL = re.compile(r"jdbc:(?P<scheme>\w+):.*?//(?:[^/;?]*@)?(?P<address>[^/;?]+)(?:/(?P<database>[^;?]+))?")
_URI = re.compile(r"(?P<scheme>[\w+.-]+)://(?:[^/@:]*:[^/@]*@)?(?P<authority>[^/]*)(?P<path>.*)")


def lineage(suite: Suite | None, result: RunResult) -> OperatorLineage[Any, Any]:
    facets: dict[str, Any] = {
        "dataQualityAssertions": assertions.DataQualityAssertionsDatasetFacet(
            assertions=[_assertion(each) for each in result.validation_results]
        ),
        "dataQualityMetrics": metrics.DataQualityMetricsInputDatasetFacet(columnMetrics={}, rowCount=result.row_count),
    }
    if suite is None:
        # The suite was read on the driver, so its input is not known here.
        return OperatorLineage(inputs=[InputDataset("sparkdq", result.pipeline_name, inputFacets=facets)])
    return OperatorLineage(
        inputs=[
            InputDataset(*dataset_name(suite.require_input()), inputFacets=facets),
            *(InputDataset(*dataset_name(reference)) for reference in suite.references.values()),
        ],
        outputs=[OutputDataset(*dataset_name(sink)) for role, sink in suite.sinks.items() if role in result.written],
    )


def dataset_name(place: Source | Sink) -> tuple[str, str]:
    """The namespace and name of a source or sink, by OpenLineage's naming conventions, without credentials."""
    url = place.option("url") or (jdbc_options(place.conn_id)["url"] if place.conn_id else "")
    if database := _JDBC_URL.match(url):
        table = place.table or "query"
        scheme = _SCHEMES.get(database["scheme"], database["scheme"])
        return f"{scheme}://{database['address']}", ".".join(filter(None, [database["database"], table]))
    if not place.path:
        return "spark_catalog", place.label
    uri = _URI.match(place.path)
    if uri is None or uri["scheme"] == "file":
        return "file", os.path.abspath(uri["path"] if uri else place.path)
    scheme = _SCHEMES.get(uri["scheme"], uri["scheme"])
    return f"{scheme}://{uri['authority']}", uri["path"].rstrip("/") if scheme == "hdfs" else uri["path"].strip("/")


def _assertion(result: ValidationResult) -> assertions.Assertion:
    passed = result.severity == "pass"
    values: dict[str, Any] = {
        "assertion": result.rule_type,
        "success": passed,
        "column": result.columns[0] if len(result.columns) == 1 else None,
        "name": result.check_name or result.code,
        "status": "error" if result.error else "pass" if passed else "fail",
        "severity": {"warn": "warn", "fail": "error"}.get(result.severity),
        "description": result.message,
        "expected": result.required or None,
        "actual": result.metric_text or str(result.failed_count),
    }
    # Older clients know only the first three.
    known = inspect.signature(assertions.Assertion).parameters
    return assertions.Assertion(**{name: value for name, value in values.items() if name in known})
