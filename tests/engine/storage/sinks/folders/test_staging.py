"""Wherever publishing a folder fails, it ends with all the old rows or all the new ones."""

import itertools
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from urllib.parse import quote

import pytest

from sparkdq_engine.errors import StorageError
from sparkdq_engine.spark.session import Session
from sparkdq_engine.storage.sinks.base import digest
from tests.engine.storage.sinks.folders import runs
from tests.engine.storage.sinks.folders.runs import Disk, ObjectStore, destination, leftovers, publish, rows_in, staged
from tests.support import ROOT, clean_environment


@dataclass
class Case:
    #: The rows of another run, and of this run's earlier try.
    others: list
    earlier: list
    rows: list
    after: list
    sink: dict = field(default_factory=dict)

    @property
    def before(self):
        return sorted(self.others + self.earlier)

    def set_up(self, folder):
        for run_id, rows in (("other", self.others), ("run", self.earlier)):
            if rows:
                publish(Disk(folder), run_id, rows, mode="append", partition_by=self.sink.get("partition_by", ()))


APPEND, OVERWRITE, BY_DAY = {"mode": "append"}, {"mode": "overwrite"}, {"partition_by": ("day",)}
LONG = "day=" + "я" * 120
CASES = {
    "first write": Case([], [], ["n1", "n2"], ["n1", "n2"]),
    "retry with no mode": Case([], ["e1", "e2"], ["n1", "n2"], ["n1", "n2"]),
    "partitioned retry with no mode": Case([], ["day=a/e", "day=b/e"], ["day=b/n"], ["day=b/n"], BY_DAY),
    "append": Case(["o"], [], ["n1", "n2"], ["n1", "n2", "o"], APPEND),
    "retried append": Case(["o"], ["e1", "e2"], ["n1", "n2"], ["n1", "n2", "o"], APPEND),
    "partitioned retried append": Case(
        ["day=a/o"], ["day=a/e", "day=b/e"], ["day=a/n", "day=c/n"], ["day=a/n", "day=a/o", "day=c/n"], APPEND | BY_DAY
    ),
    "first overwrite": Case([], [], ["n1", "n2"], ["n1", "n2"], OVERWRITE),
    "overwrite": Case(["o1", "o2"], ["e"], ["n1", "n2"], ["n1", "n2"], OVERWRITE),
    "partitioned overwrite": Case(
        ["day=a/o1", "day=a/o2", "day=b/o", f"{LONG}/o"],
        ["day=b/e", "day=d/e"],
        ["day=a/n", "day=c/n", f"{LONG}/n"],
        ["day=a/n", "day=b/o", "day=c/n", f"{LONG}/n"],
        OVERWRITE | BY_DAY,
    ),
    "two levels, spelt in another case": Case(
        ["Day=a/h=1/o", "Day=a/h=2/o"],
        [],
        ["day=a/h=1/n", "day=b/h=1/n"],
        ["Day=a/h=2/o", "day=a/h=1/n", "day=b/h=1/n"],
        OVERWRITE | {"partition_by": ("day", "h")},
    ),
    "rejects": Case(
        ["day=a/o", "day=b/o", "day=x/o"],
        ["day=x/e"],
        ["day=a/n", "day=x/n"],
        ["day=a/n", "day=x/n", "day=x/o"],
        OVERWRITE | BY_DAY | {"role": "invalid", "replaced": ["day=a", "day=b"]},
    ),
}
each_store = pytest.mark.parametrize("store", [Disk, ObjectStore])


def on(store, *names):
    return [pytest.param(store, CASES[name], id=f"{store.__name__}: {name}") for name in names]


class Fault:
    """Fails one change. After a kill, no later change happens either."""

    def __init__(self, step, *, kills):
        self.step, self.kills, self.changes = step, kills, 0

    def __call__(self):
        self.changes += 1
        if self.changes == self.step or (self.kills and self.changes > self.step):
            raise OSError("injected")

    @property
    def came(self):
        return self.changes >= self.step


def attempt(store, folder, case, fault, *, undo=False):
    """Tells whether the run was told that its rows are published."""
    files, is_published = store(folder), False
    try:
        with staged(files, "run", case.rows, **case.sink) as (target, new):
            files.before_change = files.before_change if undo else fault
            target.publish(new)
            is_published, files.before_change = True, fault
            if undo:
                is_published = not target.staging.undo()
    except OSError:
        assert fault.came
    return is_published


def start_next_run(files, case):
    """Another run, in another mode, that is blocked and so publishes nothing."""
    mode = "append" if case.sink.get("mode") == "overwrite" else "overwrite"
    target = destination(files, "next", mode=mode, partition_by=case.sink.get("partition_by", ()))
    target.prepare()
    target.staging.close()


@pytest.mark.parametrize(
    ("store", "case"), on(Disk, *CASES) + on(ObjectStore, "retried append", "overwrite", "rejects")
)
@pytest.mark.parametrize("kills", [False, True], ids=["error", "kill"])
def test_a_failure_at_any_step_leaves_the_old_rows_or_the_new(tmp_path, store, case, kills):
    for step in itertools.count(1):
        folder, fault = tmp_path / str(step) / "table", Fault(step, kills=kills)
        case.set_up(folder)
        is_published = attempt(store, folder, case, fault)
        if kills:
            start_next_run(store(folder), case)
        assert rows_in(folder) == (case.after if is_published else case.before), step
        assert (folder / "_SUCCESS").exists() == bool(rows_in(folder)), step

        publish(store(folder), "run", case.rows, **case.sink)
        assert (rows_in(folder), leftovers(folder)) == (case.after, []), step
        if not fault.came:
            break
    assert step > 8


@pytest.mark.parametrize(
    ("store", "case"), on(Disk, "first write", "retried append", "overwrite", "rejects") + on(ObjectStore, "overwrite")
)
def test_a_kill_at_any_step_of_undoing_leaves_the_old_rows_or_the_new(tmp_path, store, case):
    for step in itertools.count(1):
        folder, fault = tmp_path / str(step) / "table", Fault(step, kills=True)
        case.set_up(folder)
        attempt(store, folder, case, fault, undo=True)
        start_next_run(store(folder), case)
        assert rows_in(folder) in (case.before, case.after), step
        if not fault.came:
            break
    assert (rows_in(folder), leftovers(folder)) == (case.before, [])


@each_store
@pytest.mark.parametrize("name", ["overwrite", "partitioned overwrite"])
def test_the_run_that_puts_the_old_rows_back_can_be_killed_too(tmp_path, store, name):
    case = CASES[name]
    for first in range(6, 20, 4):
        folder = tmp_path / str(first) / "table"
        case.set_up(folder)
        is_published = attempt(store, folder, case, Fault(first, kills=True))
        for second in range(1, 100):
            fault = Fault(second, kills=True)
            try:
                start_next_run(store(folder, fault), case)
                break
            except OSError:
                assert fault.came
        assert rows_in(folder) == (case.after if is_published else case.before), first


@pytest.mark.parametrize("name", ["overwrite", "partitioned overwrite", "partitioned retried append"])
def test_through_hadoops_client(spark, tmp_path, name):
    case, folder = CASES[name], tmp_path / "table"
    case.set_up(folder)
    with staged(Session(spark).files(str(folder)), "run", case.rows, **case.sink) as (target, new):
        target.publish(new)
        assert rows_in(folder) == case.after
        assert target.staging.undo()
    assert (rows_in(folder), leftovers(folder)) == (case.before, [])


def test_rows_that_a_later_run_replaced_are_not_undone(tmp_path):
    files = Disk(tmp_path / "table")
    publish(files, "first", ["old"], **OVERWRITE)
    with staged(files, "second", ["middle"], **OVERWRITE) as (target, new):
        target.publish(new)
        publish(files, "third", ["last"], **OVERWRITE)
        assert not target.staging.undo()
    assert rows_in(tmp_path / "table") == ["last"]


@pytest.mark.parametrize(("run_id", "sink"), [("run", APPEND), ("other", OVERWRITE)])
def test_a_run_whose_staged_files_were_removed_fails(tmp_path, run_id, sink):
    files = Disk(tmp_path / "table")
    with staged(files, "run", ["lost"], **APPEND) as (target, new):
        publish(files, run_id, ["kept"], **sink)
        with pytest.raises(StorageError, match="were removed"):
            target.publish(new)
    assert rows_in(tmp_path / "table") == ["kept"]


def test_publishing_one_partition_makes_no_more_calls_among_many(tmp_path):
    def calls(partitions):
        files, listed = Disk(tmp_path / str(partitions) / "table"), []
        publish(files, "first", [f"day={day}/old" for day in range(partitions)], **OVERWRITE, **BY_DAY)
        with staged(files, "run", ["day=0/new"], **OVERWRITE, **BY_DAY) as (target, new):
            files.names = lambda uri: listed.append(uri) or Disk.names(files, uri)
            target.publish(new)
            return len(listed)

    assert calls(2) == calls(50)


@pytest.mark.parametrize(("days_old", "stays"), [(6, True), (8, False)])
def test_another_machines_staging_is_removed_by_its_age_whatever_time_its_folder_has(tmp_path, days_old, stays):
    files = ObjectStore(tmp_path / "table")
    name = f".sparkdq-{digest('table')[:8]}-owner-0a-elsewhere-1-{int(time.time()) - days_old * 86_400}-inside"
    files.write(f"{files.uri}/{name}/intact", b"")
    publish(files, "run", ["new"], **APPEND)
    assert leftovers(tmp_path / "table") == [name] * stays


@pytest.mark.parametrize("partition", ["", "day=a%2Fb/h=1"])
def test_what_version_0_1_left_between_its_two_moves_is_put_back(tmp_path, partition):
    folder = tmp_path / "table"
    staging = (folder if partition else tmp_path) / f".sparkdq-{digest('table')[:8]}-{digest('run')}-0a1b2c3d-None-1"
    for path in (staging / "old" / f"_{quote(partition, safe='')}" / "old", staging / "new" / partition / "new"):
        path.parent.mkdir(parents=True)
        path.write_text(path.name)
    destination(Disk(folder), "run", mode="overwrite", partition_by=("day", "h") if partition else ()).prepare()
    assert (rows_in(folder), leftovers(folder)) == ([f"{partition}/old".lstrip("/")], [])


@pytest.mark.slow
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_real_signal_half_way(tmp_path, number, status):
    folder, old = tmp_path / "table", ["day=a/old", "day=b/old"]
    publish(Disk(folder), "first", old, **OVERWRITE, **BY_DAY)
    command = [sys.executable, runs.__file__, folder, str(int(number))]
    assert subprocess.run(command, env=clean_environment(PYTHONPATH=ROOT / "spark_jobs")).returncode == status
    if number == signal.SIGKILL:
        assert rows_in(folder) == ["day=a/new", "day=b/old"]
        destination(Disk(folder), "next", **APPEND, **BY_DAY).prepare()
    assert (rows_in(folder), leftovers(folder)) == (old, [])
