"""What spark-submit is started with: the command, its settings and its environment."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from airflow_provider_sparkdq.submission.cluster import Cluster
from airflow_provider_sparkdq.submission.workspace import Workspace
from sparkdq_engine.launch.local import local_spark
from sparkdq_engine.suite import Suite

_PROPERTY = re.compile(r"^\s*(spark\.[^\s=:]+)[ \t=:]*(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Launch:
    cluster: Cluster
    workspace: Workspace
    #: None leaves the choice to Spark's hook.
    spark_binary: str | None
    conf: Mapping[str, str]
    #: Added to the environment of spark-submit, and never put on its command line.
    environment: Mapping[str, str]


@contextmanager
def with_defaults(launch: Launch, suite: Suite | None, properties_file: str | None) -> Iterator[Launch]:
    """Add the settings that suit the master. Those that the user made always win."""
    in_file = dict(_PROPERTY.findall(Path(properties_file).read_text("latin-1"))) if properties_file else {}

    def under_own_conf(defaults: Mapping[str, str]) -> dict[str, str]:
        # A --conf would win over the file, and would put the file's secrets on the command line.
        return {name: value for name, value in defaults.items() if name not in in_file or name in launch.conf}

    if launch.cluster.is_local and (launch.spark_binary or launch.cluster.spark_binary) in (None, "spark-submit"):
        with local_spark(suite, {**in_file, **launch.conf}) as local:
            yield replace(
                launch,
                spark_binary=local.spark_submit,
                conf=under_own_conf(local.conf),
                environment={**local.env, **launch.environment},
            )
    elif launch.cluster.remote_driver and launch.cluster.master.startswith("yarn"):
        # Retries are Airflow's; YARN's own would multiply them.
        yield replace(launch, conf=under_own_conf({"spark.yarn.maxAppAttempts": "1", **launch.conf}))
    else:
        yield launch
