"""XML is typed as strictly as CSV."""

from decimal import Decimal

import pytest

from sparkdq_engine import SparkDQError, run_suite
from tests.engine.storage.reading import read, write


@pytest.fixture
def xml(tmp_path):
    def xml(*records, **options):
        write(tmp_path / "in.xml", f"<all>{''.join(f'<row>{each}</row>' for each in records)}</all>")
        return {"path": str(tmp_path / "in.xml"), "options": {"rowTag": "row", **options}}

    return xml


@pytest.mark.parametrize(
    ("record", "schema", "words"),
    [
        ("<qty>many</qty>", "qty INT", "qty does not fit int"),
        ("<qty>1.005</qty>", "qty DECIMAL(8,2)", "qty does not fit decimal"),
        ("<qty>1</qty><qty>2</qty>", "qty INT", "qty is array"),
        ("<box><a>1</a><b>2</b></box>", "box STRUCT<a: INT>", "box.b is not in the type"),
        ("<box>loose</box>", "box STRUCT<a: INT>", "box._VALUE is not in the type"),
    ],
)
def test_a_misfit_stops_the_run_even_if_no_rule_reads_it(spark, xml, record, schema, words):
    with pytest.raises(SparkDQError, match=words):
        run_suite([{"type": "row_count"}], spark, input=xml("<qty>1</qty>", record) | {"schema": schema})


def test_elements_take_their_declared_shapes_and_others_are_kept(spark, xml):
    source = xml("<price>1.5</price><tag>1</tag><box/><more>007</more>")
    rows = read(spark, **source, schema="price DECIMAL(8,2), tag ARRAY<INT>, gone DATE, box STRUCT<a: INT>")[1]
    assert [(*row[:3], row[4]) for row in rows] == [(Decimal("1.5"), [1], None, "007")]


def test_without_a_schema_only_what_loses_nothing_is_typed(spark, xml):
    types, rows = read(spark, **xml("<n>1</n><v>1.1</v><z>01</z>", "<n>2</n><v>1.10</v><z>1</z>"))
    assert (types["n"], rows) == ("bigint", [(1, "1.1", "01"), (2, "1.10", "1")])


def test_the_permissive_mode_gives_nulls(spark, xml):
    assert read(spark, **xml("<qty>many</qty>", mode="PERMISSIVE"), schema="qty INT")[1] == [(None,)]


def test_a_broken_record_stops_the_run(spark, xml):
    with pytest.raises(SparkDQError):
        run_suite([{"type": "row_count"}], spark, input=xml("<a>1</a>", "<a>2</b>") | {"schema": "a INT"})
