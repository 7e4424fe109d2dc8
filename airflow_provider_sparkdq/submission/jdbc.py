"""Turns Airflow connections into the JDBC options that the driver reads from its environment."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, BaseHook, mask_secret

from airflow_provider_sparkdq.submission.cluster import Cluster
from sparkdq_engine.databases import DIALECTS
from sparkdq_engine.secrets import secrets_in
from sparkdq_engine.suite import CONNECTIONS_VARIABLE

_BY_CONN_TYPE = {dialect.conn_type: dialect for dialect in DIALECTS if dialect.conn_type}


def connection_environment(conn_ids: Collection[str], cluster: Cluster) -> dict[str, str]:
    if not conn_ids:
        return {}
    if cluster.remote_driver:
        raise AirflowFailException(
            f"The suite uses conn_id {', '.join(sorted(conn_ids))}, but in cluster mode its secrets could reach the "
            "driver only on the command line. Use client mode, or give the driver the secret through the cluster "
            "and write {{ env.NAME }} in the options."
        )
    return {CONNECTIONS_VARIABLE: json.dumps({conn_id: jdbc_options(conn_id) for conn_id in conn_ids})}


def jdbc_options(conn_id: str) -> dict[str, str]:
    connection = BaseHook.get_connection(conn_id)
    # Extras are passed on, so that a setting such as sslmode is never dropped in silence.
    extra = {name: value for name, value in connection.extra_dejson.items() if name != "driver_path"}
    driver = extra.pop("driver_class", None)
    given = {**extra, "user": connection.login, "password": connection.password}
    if driver:
        given["driver"] = driver
    options = _location(connection)
    for name, value in given.items():
        if value not in (None, ""):
            options[name] = value if isinstance(value, str) else json.dumps(value)
    for secret in secrets_in(options):
        mask_secret(secret)
    return options


def _location(connection: Any) -> dict[str, str]:
    host = connection.host or ""
    if host.startswith("jdbc:"):
        return {"url": host}
    dialect = _BY_CONN_TYPE.get(connection.conn_type)
    if dialect is None or not host:
        raise AirflowFailException(
            f"The {connection.conn_type} connection {connection.conn_id!r} cannot be used for JDBC. It needs a host "
            f"and one of the types {', '.join(_BY_CONN_TYPE)}, or a whole jdbc: URL as its host."
        )
    database = connection.schema or ""
    if connection.conn_type == "oracle":
        database = connection.extra_dejson.get("service_name", database)
    return dialect.options(host, connection.port, database)
