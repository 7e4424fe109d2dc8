import pytest
import yaml

from sparkdq_engine.profiling import Profile, profile, profile_text, suggest_suite
from tests.engine.profiling.tables import morning_after

NOW = morning_after(0)


@pytest.mark.compat
def test_each_columns_statistics(spark):
    frame = spark.range(0, 100, numPartitions=3).selectExpr(
        "id + 1 AS id",
        "CASE WHEN id = 0 THEN double('nan') WHEN id < 76 THEN 1.5D END AS price",
        "CASE WHEN id < 60 THEN 'open' WHEN id < 90 THEN 'a\\tb' ELSE '' END AS status",
        "if(id < 98, concat('u', id % 10 + 10, '@example.com'), 'none') AS email",
        "date_add(date'2026-12-01', int(id % 2)) AS day",
    )
    assert profile_text(profile(frame, NOW)).splitlines() == [
        "100 rows, 5 columns. Unique: id.",
        "",
        "column  type    nulls  distinct  values",
        "id      bigint     0%       100  1 to 100; mean 50.5, stddev 29.01",
        "price   double    24%        ~2  always 1.5; 1 NaN or infinite",
        "status  string     0%         3  open 60%, a\\tb 30%, (empty) 10%",
        "email   string     0%        11  u10@example.com 10%, u11@example.com 10%, u12@example.com 10%, "
        "u13@example.com 10%, and 7 more; 98% email",
        "day     date       0%        ~2  2026-12-01 to 2026-12-02",
    ]


def test_keys_are_exact_and_luck_makes_none(spark):
    frame = spark.range(2000).selectExpr(
        "greatest(id, 1) AS almost_id", "xxhash64(id) AS cents", "id AS ticket", "id * 1000 AS shop_id"
    )
    found = profile(frame, NOW)
    assert found.keys == [("ticket",), ("shop_id",)]
    suite = suggest_suite(found, "t", {"table": "t"})
    assert "\n    - {type: unique, columns: [ticket]}" in suite
    assert "\n    # - {type: unique, columns: [shop_id]}" in suite


def test_a_format_is_checked_beyond_the_rows_that_suggested_it(spark):
    frame = spark.range(0, 5000, numPartitions=1).selectExpr(
        "if(id < 4999, string(id), 'x') AS nearly", "if(id < 1500, string(id), 'x') AS at_first"
    )
    assert [(each.format, each.off_format) for each in profile(frame, NOW).columns] == [("integer", 1), (None, 0)]


def test_columns_that_share_a_name_are_measured_but_get_no_rules(spark):
    found = profile(spark.range(50).selectExpr("id AS a", "-id AS A", "id + 9007199254740993 AS b"), NOW)
    assert [each.lowest for each in found.columns] == ["0", "-49", "9007199254740993"]
    assert "column: a" not in suggest_suite(found, "t", {"table": "t"}).lower()


@pytest.mark.compat
def test_a_wide_table_gives_the_same_statistics_as_its_columns_apart(spark):
    shapes = ["id % 30 + {}", "if(id = 0, double('nan'), id + {})", "nullif(concat(id % 3, '@x{}.org'), '0@x0.org')"]
    columns = [f"{shape.format(n)} AS c{n}_{index}" for n in range(15) for index, shape in enumerate(shapes)]
    frame = spark.range(0, 60, numPartitions=1).selectExpr(*columns)
    wide = profile(frame, NOW).columns
    assert wide[:3] + wide[-3:] == profile(frame.select(*frame.columns[:3], *frame.columns[-3:]), NOW).columns
    assert {(each.present, each.distinct) for each in profile(frame.limit(0), NOW).columns} == {(0, 0)}


def test_a_table_without_columns(spark):
    assert profile_text(profile(spark.range(3).select(), NOW)).startswith("3 rows, 0 columns.")


def test_a_suite_holds_no_secret_option():
    options = {"password": "canary", "url": "jdbc:x://me:canary@db/x", "token": "{{ env.TOKEN }}", "user": "me"}
    suite = suggest_suite(Profile(NOW, 0, []), "t", {"table": "t", "options": options})
    assert yaml.safe_load(suite)["input"]["options"] == options | {
        "password": "{{ env.INPUT_PASSWORD }}",
        "url": "{{ env.INPUT_URL }}",
    }
