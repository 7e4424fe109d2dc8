"""Tells a rule's own error from a crash, and words either without the cell values that Spark quotes."""

from __future__ import annotations

import re
import traceback
from pathlib import PurePath

from pyspark.errors import AnalysisException, ParseException

from sparkdq_engine.errors import RuleError, SparkDQError

#: Starts the text of an error that the engine makes Spark raise, which holds no values.
OWN_WORDS = "sparkdq: "

_CRASH = re.compile(
    r"^\s*\[(FAILED_READ_FILE|CANNOT_READ_FILE|FAILED_JDBC|SPARK_JOB_CANCELLED|UNABLE_TO_ACQUIRE_MEMORY|TASK_WRITE_F)"
    r"|ExecutorLostFailure|FetchFailed|OutOfMemoryError|Job \d+ cancelled|SparkContext (was|has been) shut ?down"
    r"|stopped SparkContext|Python worker exited|No space left on device|StatusCode\.(UNAVAILABLE|CANCELLED)"
    r"|\b(java\.(io|net|nio\.file|sql)\.\w+Exception|\w+SQLException)\b",
)
_CONDITION = re.compile(r"(?:^|: )\[([A-Z][A-Z_0-9]+(?:\.[A-Z_0-9]+)?)\]", re.MULTILINE)
_THROWN = re.compile(r"(?:^|: )(?:[\w$]+\.)*([A-Z]\w*(?:Exception|Error))\b(?=:? ?(.*))", re.MULTILINE)
#: Errors about one value. They quote it, and so nothing past their name is read, let alone shown.
_ABOUT_A_VALUE = re.compile(r"CAST_|USER_RAISED|DIVIDE_|ARITHMETIC_|NUMERIC_|INVALID_|CANNOT_PARSE|MALFORMED_|PYTHON_")
_CAUSES = {
    "CAST_INVALID_INPUT": "a value cannot be cast; try_cast gives null instead",
    "USER_RAISED_EXCEPTION": "the expression raised an error",
    "DIVIDE_BY_ZERO": "a division by zero; try_divide gives null instead",
}
#: Their messages are about files, hosts and patterns, never about cells.
_SAFE_TO_QUOTE = re.compile(
    r"PatternSyntax|IOExc|FileNotFound|FileAlready|AccessDenied|AccessControl|Connect|UnknownHost|Timeout|OutOfMemory"
    r"|ClassNotFound|NoClassDef|UnsupportedFileSystem|ExitCode"
)
_HARMLESS = re.compile(
    r"(FATAL: .*|Connection to \S+ refused|permission denied.*|(relation|column) \S+ .*does not exist"
    r"|violates [\w -]+ constraint|value too long for type.*|is not a Parquet file|ExecutorLostFailure"
    r"|Job \d+ cancelled|No space left on device|Malformed ORC file)"
)


def _text(error: BaseException) -> str:
    # A wrapped exception keeps its causes in the stack trace, which str() leaves out.
    return f"{error}\n{getattr(error, '_stackTrace', None) or getattr(error, 'stackTrace', None) or ''}"


def _is_about_a_value(text: str) -> bool:
    condition = _CONDITION.search(text)
    return bool(condition and _ABOUT_A_VALUE.match(condition[1])) and "Python worker exited" not in text


def is_static(error: BaseException) -> bool:
    """Whether it came before any row was read."""
    return isinstance(error, RuleError | AnalysisException | ParseException)


def is_crash(error: BaseException) -> bool:
    if is_static(error) or _is_about_a_value(_text(error)):
        return False
    lost_contact = type(error).__name__ in ("Py4JNetworkError", "Py4JError", "RetriesExceeded")
    return lost_contact or isinstance(error, SparkDQError | OSError | MemoryError) or bool(_CRASH.search(_text(error)))


def describe(error: BaseException) -> str:
    if isinstance(error, SparkDQError):
        return str(error)
    if is_static(error):
        first = next(iter(str(error).strip().splitlines()), "")
        return re.split(r" SQLSTATE: |; line \d+ pos", first)[0].rstrip(";")[:500]
    if not type(error).__module__.startswith(("pyspark", "py4j")):
        frame = traceback.extract_tb(error.__traceback__)[-1]
        harmless = isinstance(error, OSError | ImportError | AttributeError | NameError)
        return f"{type(error).__name__} at {PurePath(frame.filename).name}:{frame.lineno}" + f": {error}" * harmless
    return _describe_sparks(error)


def _describe_sparks(error: BaseException) -> str:
    text, words = _text(error), []
    if own := re.search(f"{OWN_WORDS}(.*?)(?: SQLSTATE|$)", text, re.MULTILINE):
        return own[1]
    if condition := _CONDITION.search(text):
        name = condition[1]
        words.append(f"[{name}] {_CAUSES.get(name, re.sub('[_.]', ' ', name).lower())}")
    if file := re.search(r"while reading file (\S+?)\.?\s", text):
        words.append(file[1])
    thrown = [each for each in _THROWN.findall(text) if each[0] not in ("SparkException", "PythonException")]
    kind, message = thrown[-1] if thrown else (type(error).__name__, "")
    if _is_about_a_value(text):
        return ": ".join([*words, kind] if "PYTHON_" in words[0] else words)
    if _SAFE_TO_QUOTE.search(kind):
        words.append(f"{kind}: {message[:300]}")
    elif not condition or file:
        words.append(kind)
    if (harmless := _HARMLESS.search(text)) and harmless[1] not in " ".join(words):
        words.append(harmless[1][:300] + "; for another kind of file, set format" * ("Parquet" in harmless[1]))
    return ": ".join(words)
