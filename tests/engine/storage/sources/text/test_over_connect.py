"""Over Spark Connect a plan is analysed anew for each query, and JSON types are guessed from the files."""

from decimal import Decimal

import pytest

from sparkdq_engine import SuiteError
from sparkdq_engine.spark.session import Session
from tests.engine.spark.test_connect import remote  # noqa: F401
from tests.engine.storage.sources.text.conftest import read_source

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("format", "content", "encoding"),
    [
        ("csv", 'n,note\n9007199254740993.5,"é\r\nb"\n', "UTF-8"),
        ("csv", 'n,note\n9007199254740993.5,"é\r\nb"\n', "UTF-16"),
        ("json", '{"n": 9007199254740993.5, "note": "é\\r\\nb"}\n', "UTF-8"),
        ("json", '[{"n": 9007199254740993.5,\n"note": "é\\r\\nb"}]', "UTF-8"),
    ],
    ids=["csv", "encoded", "json lines", "document"],
)
def test_values_and_folders_come_back(remote, tmp_path, format, content, encoding):  # noqa: F811
    (tmp_path / "store=007").mkdir()
    (tmp_path / "store=007" / "part").write_bytes(content.encode(encoding))
    found = read_source(remote, {"path": str(tmp_path), "format": format, "options": {"encoding": encoding}})
    assert found.whole == [(Decimal("9007199254740993.5"), "é\r\nb", "007")]


def test_an_encoding_that_needs_a_setting_names_it(remote, tmp_path):  # noqa: F811
    (tmp_path / "in.csv").write_bytes("name\né\n".encode("cp1252"))
    place = {"path": str(tmp_path / "in.csv"), "options": {"encoding": "cp1252"}}
    with pytest.raises(SuiteError, match="javaCharsets=true"):
        read_source(remote, place)
    with Session(remote).setting("spark.sql.legacy.javaCharsets", "true"):
        assert read_source(remote, place).whole == [("é",)]
