"""The file in which one try's result comes back from the driver."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from airflow.providers.common.compat.sdk import AirflowException, AirflowFailException, BaseHook, ObjectStoragePath

from airflow_provider_sparkdq.submission.cluster import Cluster
from sparkdq_engine.errors import InputMissingError, SuiteError
from sparkdq_engine.results import FORMAT_VERSION, RunResult

log = logging.getLogger(__name__)

_AIRFLOW_SCHEMES = {"s3a": "s3", "s3n": "s3", "abfss": "abfs", "wasb": "abfs", "wasbs": "abfs"}


class ResultFile:
    """``result_path`` is the file itself when it ends in ``.json``, and otherwise a folder for a file a try."""

    def __init__(self, result_path: str | None, conn_id: str | None, cluster: Cluster, staging: Path) -> None:
        if cluster.remote_driver and "://" not in (result_path or ""):
            raise AirflowFailException(
                "In cluster mode the driver does not run on this worker, so result_path must be a URI on storage "
                "that both can reach, such as s3a://bucket/dq-results."
            )
        place = result_path or str(staging)
        if "://" not in place:
            place = str(Path(place).absolute())
        self.attempt = uuid4().hex
        self._kept = place.endswith(".json")
        #: As the driver is told it.
        self.uri = place if self._kept else f"{place.rstrip('/')}/{self.attempt}.json"
        self._path = _reachable(self.uri, conn_id) if "://" in place else Path(self.uri)

    def read(self) -> RunResult:
        """The verdict of this try. Raises ``SuiteError`` or ``InputMissingError`` if the job reported one instead."""
        try:
            delivered = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            raise AirflowException(f"spark-submit ended, but left no result at {self.uri}.") from None
        except ValueError:
            raise AirflowException(f"The result at {self.uri} is not whole.") from None
        if not isinstance(delivered, dict) or delivered.get("attempt") != self.attempt:
            raise AirflowException(
                f"The result at {self.uri} is not from this try. If several runs share result_path, make it a folder."
            )
        if delivered.get("format_version") != FORMAT_VERSION:
            raise AirflowException(f"The result at {self.uri} was written by another version of sparkdq_engine.")
        if delivered["status"] == "suite_error":
            raise SuiteError(delivered["message"])
        if delivered["status"] == "input_missing":
            raise InputMissingError(delivered["message"])
        return RunResult.from_dict(delivered)

    def close(self) -> None:
        if self._kept:
            return
        try:
            self._path.unlink(missing_ok=True)
        except Exception as error:
            log.warning("Could not delete %s: %s", self.uri, error)


def airflow_uri(uri: str) -> str:
    """A Hadoop URI as Airflow's object storage spells it."""
    scheme, rest = uri.split("://", 1)
    authority, slash, path = rest.partition("/")
    scheme = _AIRFLOW_SCHEMES.get(scheme, scheme)
    if scheme == "abfs":
        # Airflow would take the container in container@account for a connection's id.
        authority = authority.partition("@")[0]
    return f"{scheme}://{authority}{slash}{path}"


def _reachable(uri: str, conn_id: str | None) -> Any:
    """Find out now, not after the job has run, whether the result can be read back."""
    if urlsplit(uri).password:
        raise AirflowFailException("result_path holds a password. Put it in a connection and pass result_conn_id.")
    if conn_id:
        BaseHook.get_connection(conn_id)
    try:
        path = ObjectStoragePath(airflow_uri(uri), conn_id=conn_id)
        path.exists()
    except Exception as error:
        raise AirflowException(
            f"Airflow cannot read result_path {uri}: {error}. Check result_conn_id, and that the provider for this "
            "storage is installed."
        ) from error
    return path
