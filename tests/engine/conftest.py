import pytest

from sparkdq_engine.checks import predicates
from sparkdq_engine.execution import keys
from sparkdq_engine.storage.publishing import Sinks


@pytest.fixture
def fast_methods(monkeypatch):
    """Lowers the thresholds so that a few rows reach every fast method, and gathers the names of those that ran."""
    ran = set()

    def watch(owner, name, method_of):
        original = getattr(owner, name)

        def watched(*arguments, **keywords):
            outcome = original(*arguments, **keywords)
            ran.update(filter(None, [method_of(outcome)]))
            return outcome

        monkeypatch.setattr(owner, name, watched)

    monkeypatch.setattr(keys, "MANY_ROWS", 1)
    monkeypatch.setattr(keys, "LEAST_DISTINCT_SHARE", 0)
    watch(keys.KeyCounter, "count", lambda counts: counts.suspects and counts.suspects.method)
    watch(Sinks, "write_early", lambda _: "early write")
    watch(predicates, "contains", lambda _: "listed classes")
    return ran
