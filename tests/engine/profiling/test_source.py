"""The suite of a text file passes on that file, and on the next day's, whose types would be inferred otherwise."""

import csv
import json

import pytest
import yaml

from sparkdq_engine import run_suite
from sparkdq_engine.profiling import Profile, suggest_suite
from sparkdq_engine.profiling.source import profile_source
from sparkdq_engine.spark.session import Session
from sparkdq_engine.suite import load_suite
from tests.engine.profiling.tables import morning_after

NOW = morning_after(0)


def profiled(spark, data):
    place = {"path": str(data)}
    with Session(spark) as session:
        found = profile_source(load_suite({"input": place, "rules": [{"type": "row_count"}]}).input, session, NOW)
    suite = data.with_name("suite.yml")
    suite.write_text(suggest_suite(found.profile, "sample", found.declarations.added_to(place)))
    return found, suite


def passes(spark, suite):
    return {each.severity for each in run_suite(str(suite), spark, now=NOW).validation_results} == {"pass"}


@pytest.mark.compat
def test_a_csv_with_na_then_a_cleaner_one(spark, tmp_path):
    data = tmp_path / "in.csv"

    def write(is_clean):
        with data.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["mass", "price ${usd}", "ratio", "zip", "version", "sex", "{{ ds }}"])
            for index in range(60):
                is_missing, version = not is_clean and index == 7, ["1.1", "1.10"][index % 2]
                ratio, code = (index / 16, 10_000 + index) if is_clean else (index / 4, f"{index:05}")
                mass, sex = ("NA", "NA") if is_missing else (3_000 + index % 9, "fm"[index % 2])
                rows.writerow([mass, f"{index}.50", ratio, code, version, sex, index])

    write(is_clean=False)
    found, suite = profiled(spark, data)
    assert yaml.safe_load(suite.read_text())["input"] == {
        "path": str(data),
        "options": {"nullValue": "NA"},
        "schema": "mass BIGINT, `price ${usd}` DECIMAL(18,2), ratio DOUBLE, zip STRING, version STRING, sex STRING",
    }
    assert (len(found.profile.columns), found.declarations.texts_with_nulls) == (7, ["sex"])
    assert passes(spark, suite)
    write(is_clean=True)
    assert passes(spark, suite)


def test_na_among_texts_alone_is_a_value(spark, tmp_path):
    (tmp_path / "in.csv").write_text("country,n\nNA,1\nZA,2\nonly one\n")
    found, _ = profiled(spark, tmp_path / "in.csv")
    assert (found.declarations.null_value, found.malformed_lines) == (None, 1)
    assert found.profile.columns[0].value_counts == {"NA": 1, "ZA": 1}


def test_json_fractions_may_be_whole_the_next_day(spark, tmp_path):
    data = tmp_path / "in.json"
    data.write_text(json.dumps([{"price": index / 2, "${x}": {"${y}": index % 3}} for index in range(40)]))
    _, suite = profiled(spark, data)
    data.write_text(json.dumps([{"price": index // 2, "${x}": {"${y}": index % 3}} for index in range(40)]))
    assert passes(spark, suite)


@pytest.mark.parametrize(
    "place",
    [
        {"path": "s3a://key:canary@bucket/orders"},
        {"table": "orders", "options": {"url": "jdbc:postgresql://db/{{ name }}?password=canary"}},
    ],
)
def test_no_secret_is_written(place):
    assert "canary" not in suggest_suite(Profile(NOW, 0, []), "orders", place)
