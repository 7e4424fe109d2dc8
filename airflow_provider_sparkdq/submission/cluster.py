"""Where a job will run, settled before anything is submitted."""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowNotFoundException, BaseHook

log = logging.getLogger(__name__)

DEFAULT_CONN_ID = "spark_default"
_LOCAL_CONN_ID = "sparkdq_local"
_SPARK_CONN_TYPES = ("spark", "yarn", "k8s", "local", "mesos")


@dataclass(frozen=True)
class Cluster:
    conn_id: str
    #: The master's URL, less any port given apart.
    master: str
    #: True in cluster mode, where the driver shares neither disk nor environment with the Airflow worker.
    remote_driver: bool
    #: The command, when the connection names one.
    spark_binary: str | None

    @property
    def is_local(self) -> bool:
        return re.fullmatch(r"local(\[.*\])?", self.master) is not None


def find_cluster(conn_id: str | None, deploy_mode: str | None, conf: Mapping[str, Any]) -> Cluster:
    """Spark's own hook turns a missing or unreadable connection into ``--master yarn``; this refuses instead."""
    connection = BaseHook.get_connection(conn_id) if conn_id else _default_connection()
    kind, host, extra = connection.conn_type, connection.host or "", connection.extra_dejson
    if kind not in _SPARK_CONN_TYPES:
        raise AirflowFailException(
            f"conn_id={connection.conn_id!r} is a {kind} connection, but it must name a Spark master. If it comes "
            "from default_args, pass this task its own conn_id, or conn_id=None."
        )
    host_is_master = kind == "spark" and host and ("://" in host or not connection.port)
    cluster = Cluster(
        conn_id=connection.conn_id,
        master=host if host_is_master else f"{kind}://{host}",
        remote_driver=(deploy_mode or extra.get("deploy-mode") or conf.get("spark.submit.deployMode")) == "cluster",
        spark_binary=extra.get("spark-binary"),
    )
    if cluster.remote_driver and (cluster.is_local or cluster.master.startswith("spark://")):
        raise AirflowFailException(
            f"Spark cannot run a Python job in cluster mode on the master {cluster.master}. Use deploy_mode='client', "
            "or a conn_id for YARN or Kubernetes."
        )
    return cluster


def _default_connection() -> Any:
    try:
        return BaseHook.get_connection(DEFAULT_CONN_ID)
    except AirflowNotFoundException:
        log.info("No conn_id was given and %s is not defined, so Spark runs in local mode.", DEFAULT_CONN_ID)
    # The hook takes its master from a connection and from nowhere else.
    os.environ[f"AIRFLOW_CONN_{_LOCAL_CONN_ID.upper()}"] = json.dumps({"conn_type": "spark", "host": "local[*]"})
    return BaseHook.get_connection(_LOCAL_CONN_ID)
