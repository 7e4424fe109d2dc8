"""Runs that publish to one folder at once."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from sparkdq_engine import SuiteError
from sparkdq_engine.errors import StorageError
from sparkdq_engine.storage.sinks.base import digest
from sparkdq_engine.storage.sinks.folders import locking
from tests.engine.storage.sinks.folders.runs import Disk, ObjectStore, leftovers, publish, rows_in, staged

BY_DAY = {"partition_by": ("day",)}


def rows_of(run_id, sink):
    return [f"day={day}/{run_id}" if "partition_by" in sink else f"{run_id}{day}" for day in "12"]


def race(store, folder, seed, sink):
    """Three runs stage, and then publish together. Gives each one's refusal, or None."""
    all_staged = Barrier(3, timeout=60)

    def run(run_id):
        pauses = random.Random(f"{seed}{run_id}")
        files = store(folder, lambda: time.sleep(pauses.random() / 1000))
        with staged(files, run_id, rows_of(run_id, sink), **sink) as (target, new):
            all_staged.wait()
            try:
                target.publish(new)
            except SuiteError as refusal:
                return str(refusal)

    with ThreadPoolExecutor(3) as pool:
        refusals = dict(zip("abc", pool.map(run, "abc"), strict=True))
    assert leftovers(folder) == []
    return refusals


@pytest.fixture(params=[{}, BY_DAY], ids=["flat", "partitioned"])
def races(request, tmp_path):
    def run(**sink):
        sink |= request.param
        for seed, store in enumerate([Disk, ObjectStore] * 3):
            folder = tmp_path / str(seed) / "table"
            yield race(store, folder, seed, sink), rows_in(folder), {run: rows_of(run, sink) for run in "abc"}

    return run


def test_of_runs_that_overwrite_one_wins_whole(races):
    for refusals, found, written in races(mode="overwrite"):
        assert not any(refusals.values())
        assert found in written.values()


def test_runs_that_append_all_get_in(races):
    for _, found, written in races(mode="append"):
        assert found == sorted(row for rows in written.values() for row in rows)


@pytest.mark.parametrize(
    ("sink", "words"), [({}, "another run's data"), ({"mode": "overwrite", "siblings": "task"}, "another index")]
)
def test_with_no_mode_or_in_a_mapped_task_the_first_wins_and_the_others_are_refused(races, sink, words):
    for refusals, found, written in races(**sink):
        (winner,) = (run for run, refusal in refusals.items() if refusal is None)
        assert found == written[winner]
        assert all(words in refusal for refusal in refusals.values() if refusal)


def test_the_indexes_of_a_mapped_task_keep_each_others_rejects(tmp_path):
    files, sink = Disk(tmp_path / "table"), {"mode": "overwrite", "role": "invalid", "replaced": ["day=a"], **BY_DAY}
    publish(files, "yesterday", ["day=a/stale"], **sink)
    for index in "01":
        publish(files, index, [f"day=a/{index}"], siblings="task", **sink)
    assert rows_in(tmp_path / "table") == ["day=a/0", "day=a/1"]


def test_another_machines_lock_holds_while_it_is_renewed_and_then_expires(tmp_path, monkeypatch):
    files = ObjectStore(tmp_path / "table")
    lock = f"{files.uri}/.sparkdq-{digest('table')[:8]}-owner-0a-elsewhere-1-1-inside.lock"
    files.write(lock, b"")
    monkeypatch.setattr(locking, "LEASE_SECONDS", 0.01)
    with monkeypatch.context() as patch:
        patch.setattr(locking, "_LONGEST_WAIT_SECONDS", 0.1)
        patch.setattr(files, "modified", lambda _: time.monotonic())
        with pytest.raises(StorageError, match="another run is still publishing"):
            publish(files, "run", ["new"], mode="overwrite")
    publish(files, "run", ["new"], mode="overwrite")
    assert (rows_in(tmp_path / "table"), leftovers(tmp_path / "table")) == (["new"], [])


def test_a_lock_is_renewed_for_as_long_as_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "LEASE_SECONDS", 0.01)
    files, renewed = Disk(tmp_path / "table"), Event()
    with staged(files, "run", []) as (target, _), target.staging.locked(Event()):
        files.before_change = renewed.set
        assert renewed.wait(60)
