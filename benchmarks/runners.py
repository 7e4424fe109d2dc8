"""One run of one side: in its warm session, or as a whole process."""

import json
import shutil

import yaml

from benchmarks.meter import Cost
from benchmarks.paths import OUTPUT
from benchmarks.processes import SPARKDQ, SUBMIT_JOB, Worker, run_to_end, worker_command
from benchmarks.rules import Answers
from benchmarks.sides import ENGINE, SUBMITTED_ENGINE, Side, sparkdq
from benchmarks.workloads import Workload

_ENGINE_COMMANDS = {ENGINE.name: (SPARKDQ, "run"), SUBMITTED_ENGINE.name: SUBMIT_JOB}


class WarmRunner:
    def __init__(self) -> None:
        self._workers: dict[str, Worker] = {}

    def run(self, side: Side, workload: Workload) -> tuple[Cost, Answers]:
        if side.name not in self._workers or not self._workers[side.name].alive:
            self._workers[side.name] = Worker(side.name)
        return self._workers[side.name].run(workload.name)

    def rest(self, side: Side) -> None:
        self._workers[side.name].release_memory()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


class ColdRunner:
    """Starts from an empty home, so that the engine's first run has to build its caches."""

    def __init__(self) -> None:
        self._folder = OUTPUT / "processes"
        self._home = self._folder / "home"
        shutil.rmtree(self._folder, ignore_errors=True)
        self._home.mkdir(parents=True)

    def run(self, side: Side, workload: Workload) -> tuple[Cost, Answers]:
        if side.name not in _ENGINE_COMMANDS:
            cost, reply = run_to_end(side.name, worker_command(side.name), workload.name, self._home)
            return cost, json.loads(reply)
        suite, result = self._folder / "suite.yml", self._folder / "result.json"
        suite.write_text(yaml.safe_dump(sparkdq.to_suite(workload)))
        result.unlink(missing_ok=True)
        cost, _ = run_to_end(side.name, (*_ENGINE_COMMANDS[side.name], suite, "--result", result), home=self._home)
        results = json.loads(result.read_text())["validation_results"]
        measured = {each["code"]: (each["failed_count"], each["metric_value"]) for each in results}
        return cost, sparkdq.to_answers(workload, measured)

    def rest(self, side: Side) -> None:
        """Nothing outlives a run."""
