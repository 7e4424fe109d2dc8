"""Sources and sinks."""

import pytest

from sparkdq_engine.suite import Overrides, load_suite
from tests.engine.suite.loading import COUNT, problems


@pytest.mark.parametrize("day", ["", ".", "../other"])
def test_a_variable_cannot_turn_a_sink_into_another_folder(day):
    suite = {"rules": [COUNT], "output": {"path": "/lake/{{ ds }}", "mode": "overwrite"}}
    assert "another folder" in problems(suite, Overrides(variables={"ds": day}))[0]


def test_places_and_overrides():
    suite = {
        "input": {"path": "/in/{{ ds }}.csv.gz", "options": {"Sep": ";"}},
        "references": {"lake": {"format": "delta", "path": "silver.shops"}, "tabs": "/ref/a.tsv"},
        "rules": [COUNT],
        "outputs": {"valid": {"table": "t", "mode": "overwrite"}},
    }
    given = Overrides(
        valid="/v", report="/r.jsonl", options={"sep": "|"}, variables={"ds": "{{ x }}"}, on_failure="WARN"
    )
    loaded = load_suite(suite, given)
    assert (loaded.input.path, loaded.input.format, loaded.input.options) == ("/in/{{ x }}.csv.gz", "csv", {"sep": "|"})
    assert (loaded.references["lake"].table, loaded.references["tabs"].options) == ("silver.shops", {"sep": "\t"})
    assert [(sink.label, sink.format, sink.mode) for sink in loaded.sinks.values()] == [
        ("/v", "parquet", "overwrite"),
        ("/r.jsonl", "json", "append"),
    ]
    assert loaded.on_failure == "warn"
