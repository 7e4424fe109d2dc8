"""Tells a rule's own error from a crash, and words either without the cell values that Spark quotes.

Nothing of Spark's text is repeated unless one of the lists here allows it.
"""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from pyspark.errors import AnalysisException, ParseException

from sparkdq_engine.checks.sql import OWN_WORDS as OWN_WORDS
from sparkdq_engine.errors import DEBUG_VARIABLE, RuleError, SparkDQError, SuiteError, no_such_column
from sparkdq_engine.secrets import Secrets

_CRASH = re.compile(
    r"^\s*\[(FAILED_READ_FILE|CANNOT_READ_FILE|FAILED_JDBC|SPARK_JOB_CANCELLED|UNABLE_TO_ACQUIRE_MEMORY|TASK_WRITE_F)"
    r"|ExecutorLostFailure|FetchFailed|OutOfMemoryError|Job \d+ cancelled|SparkContext (was|has been) shut ?down"
    r"|stopped SparkContext|Python worker exited|No space left on device|StatusCode\.(UNAVAILABLE|CANCELLED)"
    r"|\b(java\.(io|net|nio\.file|sql)\.\w+Exception|\w+SQLException)\b",
)
#: Spark's name for an error, such as ``[DIVIDE_BY_ZERO]``. It starts the message, or follows the exception's class.
_CONDITION = re.compile(r"(?:\A\s*|(?:Exception|Error)[:)] )\[([A-Z][A-Z_0-9]+(?:\.[A-Z_0-9]+)?)\]")
#: Spark 3.5 gives ``raise_error`` no name, so it is known by where it was thrown.
_RAISE_ERROR = re.compile(
    r"lang\.RuntimeException: (?:(?!\n\tat ).)*\n\tat \S+\.(?:GeneratedClass|RaiseError)", re.DOTALL
)
_THROWN = re.compile(r"(?:^\(?|: )(?:[\w$]+\.)*([A-Z]\w*(?:Exception|Error))\b(?=[:)]? ?(.*))", re.MULTILINE)
_WRAPPERS = ("SparkException", "PythonException")
_OWN_MESSAGE = re.compile(rf"(?:\[USER_RAISED_EXCEPTION\]|RuntimeException[:)]) {OWN_WORDS}(.*?)(?: SQLSTATE|$)", re.M)
#: Errors about one value. They quote it, so only their name is shown.
_ABOUT_A_VALUE = re.compile(r"CAST_|USER_RAISED|DIVIDE_|ARITHMETIC_|NUMERIC_|INVALID_|CANNOT_PARSE|MALFORMED_|PYTHON_")
#: Exceptions that quote a row. What follows one may be that row's text, however much it looks like a stack trace.
_QUOTES_A_ROW = re.compile(
    r"BatchUpdate|SQL|Sql|BadRecord|NumberFormat|Parse|Parsing|IllegalArgument|PatternSyntax|^RuntimeException"
)
#: A few of Spark's analysis errors are also raised by a row, as when a cell is a bad LIKE pattern.
_RAISED_BY_A_ROW = re.compile(r"\A\s*\[INVALID_FORMAT|scheduler\.Task\.run|GeneratedClass|ConvertToLocalRelation")
_EXPLANATIONS = {
    "CAST_INVALID_INPUT": "a value cannot be cast; try_cast gives null instead",
    "USER_RAISED_EXCEPTION": "the expression raised an error",
    "DIVIDE_BY_ZERO": "a division by zero; try_divide gives null instead",
    "INVALID_FORMAT.ESC_AT_THE_END": "a LIKE pattern ends with its escape character",
    "INVALID_FORMAT.ESC_IN_THE_MIDDLE": "a LIKE pattern escapes a character other than % or _",
}
#: Analysis errors that go on to list the data's columns.
_UNKNOWN_COLUMN = re.compile(
    r"\[(UNRESOLVED_(?:COLUMN|FIELD|MAP_KEY|USING_COLUMN)\w*|FIELD_NOT_FOUND)|Cannot resolve column name|No such struct"
)
_QUOTED_NAME = re.compile(r"(?:`(?:[^`]|``)*`\.?)+")
#: Exceptions whose messages are about files, hosts and classes.
_QUOTABLE = re.compile(
    r"(\w*IO|FileNotFound|NoSuchFile|FileAlreadyExists|AccessDenied|AccessControl|Connect|UnknownHost|\w*Timeout"
    r"|OutOfMemory|ClassNotFound|NoClassDefFound|UnsupportedFileSystem|ExitCode)(Exception|Error)"
)
#: Phrases that may be quoted from any message. Their only free parts are the names of a database's objects.
_QUOTABLE_PHRASE = re.compile(
    r"""(?<=PSQLException:\ )(?:FATAL:\ .*|Connection\ to\ \S+\ refused)
      | (?<=ERROR:\ )(?:
            permission\ denied\ for\ \w+\ \w+
          | (?:relation|column)\ "[\w.]+"\ (?:of\ relation\ "\w+"\ )?does\ not\ exist
          | column\ "\w+"\ is\ of\ type\ [\w ]+
          | (?:duplicate\ key\ value|(?:null\ value\ in\ column|new\ row\ for\ relation|insert\ or\ update\ on\ table)
                \ "\w+"(?:\ of\ relation\ "\w+")?)\ violates\ [\w-]+(?:\ key)?\ constraint(?:\ "\w+")?
          | value\ too\ long\ for\ type\ [a-z ]+\(\d+\))
      | violates\ (?:unique|check|not-null|foreign\ key|exclusion)\ constraint
      | Duplicate\ entry | cannot\ be\ null | Data\ too\ long | Access\ denied | Login\ failed | \bORA-\d{5}
      | Violation\ of\ (?:PRIMARY|UNIQUE)\ KEY\ constraint | numeric\ field\ overflow | deadlock\ detected
      | is\ not\ a\ Parquet\ file | Malformed\ ORC\ file | ExecutorLostFailure | Job\ \d+\ cancelled
      | No\ space\ left\ on\ device""",
    re.VERBOSE,
)


def _is_sparks(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark", "py4j", "grpc"))


def _text(error: BaseException) -> str:
    # A wrapped exception keeps its causes in the stack trace, which str() leaves out.
    try:
        return f"{error}\n{getattr(error, '_stackTrace', None) or getattr(error, 'stackTrace', None) or ''}"
    except Exception:
        # Py4J asks the JVM for the text, and the JVM may be gone.
        return "SparkContext was shut down"


def _condition(text: str) -> str:
    if found := _CONDITION.search(text):
        return found[1]
    return "USER_RAISED_EXCEPTION" if _RAISE_ERROR.search(text) else ""


def _is_about_a_value(text: str) -> bool:
    return bool(_ABOUT_A_VALUE.match(_condition(text))) and "Python worker exited" not in text


def is_static(error: BaseException) -> bool:
    """Whether it came before any row was read."""
    if isinstance(error, AnalysisException | ParseException):
        return not _RAISED_BY_A_ROW.search(_text(error))
    return isinstance(error, RuleError)


def is_crash(error: BaseException) -> bool:
    if is_static(error) or _is_about_a_value(text := _text(error)):
        return False
    lost_contact = type(error).__name__ in ("Py4JNetworkError", "Py4JError", "RetriesExceeded")
    return lost_contact or isinstance(error, SparkDQError | OSError | MemoryError) or bool(_CRASH.search(text))


def describe(error: BaseException) -> str:
    """One line on what went wrong, with no cell in it."""
    if isinstance(error, SparkDQError):
        return str(error)
    if is_static(error):
        return _describe_analysis(str(error).strip())
    if _is_sparks(error):
        return _describe_execution(error)
    places = [f" at {PurePath(each.filename).name}:{each.lineno}" for each in traceback.extract_tb(error.__traceback__)]
    quotable = isinstance(error, OSError | ImportError | AttributeError | NameError)
    return "".join([type(error).__name__, *places[-1:], f": {error}" if quotable else ""])


def _describe_analysis(text: str) -> str:
    message = re.split(r"\n| SQLSTATE: |; line \d+ pos", text)[0].rstrip(";")
    if unknown := _UNKNOWN_COLUMN.match(message):
        names = [name.replace("`", "").rstrip(".") for name in _QUOTED_NAME.findall(message)]
        names = names if unknown[1] else re.findall(r'(?:name|field) ["`]?([^"` ]+)', message)[:1]
        return f"[{unknown[1] or 'UNRESOLVED_COLUMN'}] {no_such_column(names[0] if names else '', names[1:])}"
    # Spark spells out what a star or a struct stands for, which is the data's names again.
    return re.sub(r"(?i)\b(struct)(?:<.*>|\(.*\))", r"\1", message)[:500]


def _describe_execution(error: BaseException) -> str:
    text = _text(error)
    condition = _condition(text)
    about_a_value = _is_about_a_value(text)
    if (own := _OWN_MESSAGE.search(text)) and (condition == "USER_RAISED_EXCEPTION" or not about_a_value):
        return own[1]
    explanation = _EXPLANATIONS.get(condition, re.sub("[_.]", " ", condition).lower())
    words = [f"[{condition}] {explanation}"] if condition else []
    kind, message = _root_cause(text) or (type(error).__name__, "")
    if about_a_value:
        return ": ".join([*words, kind] if condition.startswith("PYTHON_") else words)
    if file := re.search(r"(?:error while reading file|\] Could not read footer for file:) (\S+?)\.?\s", text):
        words.append(file[1])
    if _QUOTABLE.fullmatch(kind):
        words.append(f"{kind}: {message[:300]}")
    elif kind == "PatternSyntaxException":
        # Java's own words come first, and then perhaps a part of the pattern, which may be a cell.
        words.append(f"{kind}: {re.split(r'[^A-Za-z0-9/ -]', message)[0].strip()}")
    elif kind in ("URISyntaxException", "IllegalArgumentException") and "Relative path in absolute URI" in text:
        words.append("Hadoop cannot open a file with a colon in its name; rename it, as with ts_nodash")
    elif kind == "StackOverflowError":
        words.append(f"{kind}: if a regex repeats a group, repeat it possessively, as in (a|b)*+")
    elif not condition or file:
        words.append(kind)
    if (phrase := _QUOTABLE_PHRASE.search(text)) and phrase[0] not in " ".join(words):
        words.append(phrase[0][:300] + ("; for another kind of file, set format" if "Parquet" in phrase[0] else ""))
    return ": ".join(words)


def _root_cause(text: str) -> tuple[str, str] | None:
    """The class and the first line of the innermost exception that can be trusted to be one."""
    thrown = [each for each in _THROWN.findall(text) if each[0] not in _WRAPPERS]
    if not thrown:
        return None
    # A driver wraps the network's errors in its own, and those quote no row.
    connecting = re.search(r"\.(connect|createConnectionFactory|openConnectionImpl)\(", text)
    quoting = (each for each in thrown if _QUOTES_A_ROW.search(each[0]) and not connecting)
    kind, message = next(quoting, thrown[-1])
    return kind, message


def crash_message(error: BaseException) -> str:
    return f"the run crashed: {describe(error)} (set {DEBUG_VARIABLE}=1 for the stack trace)"


@contextmanager
def without_values(secrets: Secrets) -> Iterator[None]:
    """Lets no exception out that quotes a cell or a secret, in its own text or in its causes.

    Spark's exceptions become ``SparkDQError``. Under ``SPARKDQ_DEBUG`` the causes are kept.
    """
    try:
        yield
    except Exception as error:
        safe = error
        if isinstance(error, SuiteError):
            safe = SuiteError(*map(secrets.hide, error.problems))
        elif isinstance(error, SparkDQError):
            error.args = (secrets.hide(str(error), keep_numbers=True),)
        elif _is_sparks(error):
            safe = SparkDQError(secrets.hide(crash_message(error), keep_numbers=True))
        try:
            raise safe
        finally:
            # "from None" would only keep the cause from being printed, and error trackers would still find it.
            if not os.environ.get(DEBUG_VARIABLE):
                safe.__cause__ = safe.__context__ = None
