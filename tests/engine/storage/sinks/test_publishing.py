"""A failure while a run's sinks are published."""

import json
import os
import signal
import sys
from threading import Event

import pytest

from sparkdq_engine import SparkDQError
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from tests.engine.frames import column
from tests.engine.storage.sinks.folders.runs import Disk, staged
from tests.support import ROOT, clean_environment, running, wait_until

NEW = [[8, 1, "", "mon"], [9, 0, "", "mon"]]


@pytest.fixture
def failing_report(monkeypatch):
    def fail_with(error):
        publish = FolderWriter.publish

        def failing(writer):
            publish(writer)
            if writer.sink.role == "report":
                raise error

        monkeypatch.setattr(FolderWriter, "publish", failing)
        return pytest.raises((SparkDQError, type(error)))

    return fail_with


@pytest.mark.parametrize("error", [OSError("the disk is full"), SystemExit(143)], ids=["error", "SIGTERM"])
def test_a_failure_in_the_last_sink_undoes_the_others(lake, failing_report, error):
    sinks = {
        "invalid": {"path": lake / "invalid", "mode": "append"},
        "valid": {"path": lake / "valid", "mode": "overwrite"},
    }
    lake.run(**sinks)
    with failing_report(error):
        lake.run(NEW, **sinks, report=lake / "report")
    assert (lake.ids("valid"), lake.ids("invalid"), lake.names()) == ([1, 3], [2], ["invalid", "valid"])


def test_rejects_stay_once_a_table_has_the_valid_rows(spark, lake, failing_report, caplog):
    with failing_report(OSError("the disk is full")):
        lake.run(NEW, invalid=lake / "invalid", valid={"table": "kept_orders"}, report=lake / "report")
    assert (column(spark.table("kept_orders"), "id"), lake.ids("invalid"), lake.names()) == ([8], [9], ["invalid"])
    assert "stays: invalid, valid" in caplog.text


@pytest.mark.parametrize("page", ["file/page.html", "folder", "x" * 300, "link"], ids=lambda page: page[:10])
def test_a_page_that_cannot_be_written_is_found_before_publishing(lake, tmp_path, page):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "gone" / "page.html")
    with pytest.raises(SparkDQError, match="cannot be written"):
        lake.run(valid=lake / "valid", html=lake / page)
    assert lake.names() == ["file", "folder", "link"]


@pytest.mark.slow
def test_sigterm_to_the_job_and_its_jvm_while_it_publishes(spark, lake, tmp_path):
    """The job waits for a lock on its last sink, so the signal comes when the others are published."""
    spark.sql("SELECT 7 AS id, 1 AS qty, 'mon' AS day").write.parquet(lake / "in")
    valid = {"path": lake / "valid", "mode": "overwrite", "partition_by": "day"}
    lake.run(valid=valid)
    suite = {"input": lake / "in", "rules": [{"type": "row_count"}], "outputs": {"valid": valid}}
    (tmp_path / "suite.json").write_text(json.dumps(suite))
    command = [sys.executable, ROOT / "spark_jobs/sparkdq_job.py", lake / "suite.json", "--report", lake / "report"]
    old_files = lake.names("valid/day=mon")
    with (
        staged(Disk(tmp_path / "report"), "other", [], mode="append") as (other, _),
        other.staging.locked(Event()),
        running(command, tmp_path / "log", env=clean_environment()) as job,
    ):
        wait_until(lambda: "Waiting for another run" in (tmp_path / "log").read_text() or job.poll(), 300, "the job")
        assert lake.names("valid/day=mon") != old_files
        os.killpg(job.pid, signal.SIGTERM)
        assert job.wait(60) == 143
    assert (lake.ids("valid"), lake.names("valid")) == ([1, 3], ["_SUCCESS", "day=mon", "day=tue"])
