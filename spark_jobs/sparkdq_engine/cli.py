"""The ``sparkdq`` command, and the flags of the job under spark-submit."""

from __future__ import annotations

import argparse
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Any

from sparkdq_engine.checks.values import counted
from sparkdq_engine.errors import SuiteError
from sparkdq_engine.job.outcomes import Exit, complain
from sparkdq_engine.job.session import prefer_compiled_pyspark
from sparkdq_engine.launch.request import STAGED_FILE, STAGED_FLAG, STAGED_PACKAGE, Request
from sparkdq_engine.options import RunOptions
from sparkdq_engine.suite import Overrides, load_suite

_STATUSES = "exit status: 0 the run may go on; 1 a crash or a missing input; 2 wrong suite or arguments; 3 blocked"


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("expected NAME=VALUE")
    return name, value


def _add_pairs(parser: argparse.ArgumentParser, flag: str, metavar: str, help: str) -> None:
    parser.add_argument(flag, type=_pair, action="append", default=[], metavar=metavar, help=f"{help}; may be repeated")


def _add_choice_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--select", metavar="NAME", help="which table's rules, in a file that holds several")
    _add_pairs(parser, "--var", "K=V", "a value for {{ K }}")


def _add_reading_flags(parser: argparse.ArgumentParser, *, own_spark: bool = True) -> None:
    parser.add_argument("--format", metavar="F", help="by default from the extension, or else parquet")
    _add_pairs(parser, "--option", "K=V", "an option for reading")
    parser.add_argument("--remote", metavar="URL", help="a Spark Connect server, such as sc://localhost:15002")
    if own_spark:
        _add_pairs(parser, "--conf", "K=V", "a Spark setting")


def _add_run_flags(parser: argparse.ArgumentParser, *, own_spark: bool) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a YAML or JSON file, at any URI that Spark can read")
    parser.add_argument("--input", metavar="PATH", help="replaces the input's path")
    _add_reading_flags(parser, own_spark=own_spark)
    _add_pairs(parser, "--reference", "NAME=PATH", "a reference data set")
    _add_choice_flags(parser)
    parser.add_argument("--now", metavar="ISO", help="the clock that rules use")
    parser.add_argument("--as-of", metavar="ISO", help="the run's place in the history; by default, now")
    parser.add_argument("--run-id", metavar="ID", help="a run with the same id replaces what this one writes")
    parser.add_argument("--on-failure", metavar="MODE", help="fail, warn or skip")
    for sink in ("report", "valid", "invalid"):
        parser.add_argument(f"--{sink}", metavar="PATH", help=f"replaces the {sink} sink's path")
    parser.add_argument("--result", metavar="FILE", help="write the result as JSON")
    parser.add_argument("--html", metavar="FILE", help="write the run report as one page")
    parser.add_argument("--plain", action="store_true", help="turn every fast method off, to check an answer")
    parser.set_defaults(command=_run)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sparkdq", description="A data-quality gate for Spark.", epilog=_STATUSES)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, help: str, function: object) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=help, description=help.capitalize() + ".", allow_abbrev=False)
        added.set_defaults(command=function)
        return added

    _add_run_flags(command("run", "validate an input on local Spark", _run), own_spark=True)

    lint = command("lint", "check suites, with no Spark and no data", _lint)
    lint.add_argument("suites", metavar="SUITE", nargs="+")
    _add_choice_flags(lint)

    profile = command("profile", "print an input's statistics and write a first suite", _profile)
    profile.add_argument("place", metavar="INPUT")
    profile.add_argument("-o", "--output", metavar="FILE", help="where the suite goes; by default, NAME.yml")
    profile.add_argument("--now", metavar="ISO", help="the clock for freshness")

    history = command("history", "chart a report's runs as one page", _history)
    history.add_argument("place", metavar="REPORT")
    history.add_argument("--html", metavar="FILE", required=True)
    for reading in (profile, history):
        reading.add_argument("--table", action="store_true", help="the name is a table's, and not a path")
        _add_reading_flags(reading)

    bundle = command("bundle", "write the job file and its zip, for a machine that has only Spark", _bundle)
    bundle.add_argument("folder", metavar="DIR")
    command("schema", "print the JSON Schema of suites, for editors", _schema)
    return parser


def _run(given: argparse.Namespace) -> Exit:
    overrides = Overrides(
        input=given.input,
        format=given.format,
        options=dict(given.option),
        references=dict(given.reference),
        report=given.report,
        valid=given.valid,
        invalid=given.invalid,
        on_failure=given.on_failure,
        select=given.select,
        variables=dict(given.var),
    )
    options = RunOptions(now=given.now, as_of=given.as_of, run_id=given.run_id, html=given.html, plain=given.plain)
    request = Request(given.suite, overrides, options, given.result, given.remote)
    return _start(request, dict(getattr(given, "conf", ())))


def _start(request: Request, conf: dict[str, str]) -> Exit:
    from sparkdq_engine.job.running import Job

    # Leaving by an exception lets the run remove what it has staged.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return Job(request, conf).run()


def _lint(given: argparse.Namespace) -> Exit:
    status = Exit.GO_ON
    for path in given.suites:
        try:
            suite = load_suite(path, Overrides(select=given.select, variables=dict(given.var)), lint=True)
        except SuiteError as error:
            print(*error.problems, sep="\n", file=sys.stderr)
            status = Exit.WRONG_SUITE
        else:
            print(
                f"{path}: ok, {'its rules are in a table' if suite.incomplete else counted(len(suite.rules), 'rule')}"
            )
    return status


def _place(given: argparse.Namespace) -> dict[str, Any]:
    place = {"table" if given.table else "path": given.place, "format": given.format, "options": dict(given.option)}
    return {key: value for key, value in place.items() if value}


def _profile(given: argparse.Namespace) -> Exit:
    from sparkdq_engine.job.tools import profile_input

    profile_input(_place(given), given.output, given.now, given.remote, dict(given.conf))
    return Exit.GO_ON


def _history(given: argparse.Namespace) -> Exit:
    from sparkdq_engine.job.tools import write_history

    write_history(_place(given), given.html, given.remote, dict(given.conf))
    return Exit.GO_ON


def _bundle(given: argparse.Namespace) -> Exit:
    from sparkdq_engine.launch.bundle import write_bundle

    bundle = write_bundle(given.folder)
    print(f"spark-submit --py-files {bundle.zip} {bundle.job} SUITE")
    return Exit.GO_ON


def _schema(_: argparse.Namespace) -> Exit:
    from sparkdq_engine.suite.json_schema import schema_text

    print(schema_text(), end="")
    return Exit.GO_ON


def _dispatch(given: argparse.Namespace) -> int:
    try:
        return int(given.command(given))
    except Exception as error:
        return complain(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def main(arguments: Sequence[str] | None = None) -> int:
    return _dispatch(_parser().parse_args(arguments))


def job_main(arguments: Sequence[str]) -> int:
    prefer_compiled_pyspark()
    if list(arguments) == [STAGED_FLAG]:
        return _start(Request.from_json((pkgutil.get_data(STAGED_PACKAGE, STAGED_FILE) or b"").decode()), {})
    parser = argparse.ArgumentParser(prog="sparkdq_job.py", epilog=_STATUSES, allow_abbrev=False)
    _add_run_flags(parser, own_spark=False)
    return _dispatch(parser.parse_args(arguments))
