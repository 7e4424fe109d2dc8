"""A result as OpenLineage datasets and data-quality facets. Only the OpenLineage provider causes this to be loaded."""

from __future__ import annotations

import inspect
import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset, OutputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

from airflow_provider_sparkdq.submission.jdbc import jdbc_options
from sparkdq_engine.checks.values import Pending
from sparkdq_engine.databases import address_of, dialect_of
from sparkdq_engine.secrets import without_credentials

if TYPE_CHECKING:
    from sparkdq_engine.results import RunResult, ValidationResult
    from sparkdq_engine.suite import Suite
    from sparkdq_engine.suite.model import Place

_SCHEMES = {"s3a": "s3", "s3n": "s3"}
_URI = re.compile(r"(?P<scheme>[\w+.-]+)://(?P<authority>[^/]*)(?P<path>.*)")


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
    source, *references = (
        dataset_name(_labelled(place, suite.secrets.openable(place.label)) if _is_known(place) else place)
        for place in (suite.require_input(), *suite.references.values())
    )
    sinks = (_labelled(sink, result.written[role]) for role, sink in suite.sinks.items() if role in result.written)
    return OperatorLineage(
        inputs=[InputDataset(*source, inputFacets=facets), *(InputDataset(*name) for name in references)],
        outputs=[OutputDataset(*dataset_name(sink)) for sink in sinks],
    )


def _is_known(place: Place) -> bool:
    """In cluster mode, only the driver knows what ``{{ env.NAME }}`` stands for."""
    return not isinstance(place.label, Pending)


def _labelled(place: Place, label: str) -> Place:
    return replace(place, path=label) if place.path else replace(place, table=label) if place.table else place


def dataset_name(place: Place) -> tuple[str, str]:
    """The namespace and name of a source or sink, by OpenLineage's naming conventions, without credentials."""
    if place.format == "jdbc" or place.conn_id or place.option("url"):
        options = (jdbc_options(place.conn_id) if place.conn_id else {}) | place.options
        dialect, address = dialect_of(place.option("url") or options.get("url", "")), address_of(options)
        authority = ":".join(filter(None, [address.host, address.port]))
        # In place of a table there may be a subquery, and its text may hold anything.
        table = place.table if place.table and not place.table.lstrip().startswith("(") else "query"
        return f"{dialect.conn_type or dialect.name}://{authority}", ".".join(filter(None, [address.database, table]))
    if not place.path:
        return "spark_catalog", place.label
    path = without_credentials(place.path)
    if not _is_known(place):
        return "sparkdq", path
    uri = _URI.match(path)
    if uri is None or uri["scheme"] == "file":
        return "file", os.path.abspath(uri["path"] if uri else path)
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
