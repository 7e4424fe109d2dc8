"""A failure while a run's sinks are published."""

import pytest

from sparkdq_engine import SparkDQError
from sparkdq_engine.storage.sinks.folders.writer import FolderWriter
from tests.engine.frames import column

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
