"""Finds secrets in options and URLs, and keeps them out of results and messages."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

MASK = "***"

_SECRET_WORDS = "passw|passphrase|passcode|pwd|secret|token|credential"
_SECRET_NAME = re.compile(
    rf"{_SECRET_WORDS}|key|signature|authorization|(?<![a-z])(?:pass|pw|sig|sas|jwt|pat)(?![a-z])", re.IGNORECASE
)
#: Settings about a secret, and the keys of tables.
_HARMLESS_NAME = re.compile(
    r"(?:endpoint|type|encoding|provider|serializer|class|field|columns?)$"
    r"|(?:partition|record|primary|sort|dist|merge|date)[._-]?keys?$",
    re.IGNORECASE,
)
#: The password of ``//user:password@host``, which may hold ``/`` and ``@``; an HTTP token; Oracle's ``user/password@``.
_LOGIN = re.compile(
    r"""(?:(?<=//)|(?<=//\[)|(?<=\d,))(?P<user>[^\s/:;?,=\[(]*):(?!\d{1,5}[/;?,\]]|//)
            (?P<password>(?:(?![?&;][\w.]+=|,[^\s/:@,]+:[^\s/@]+@)\S){1,500})@
      | (?:(?<=http://)|(?<=https://))(?P<token>[^\s/:@]+)@
      | jdbc:oracle:\w+:[^\s/@]+/(?P<oracle>"[^"]*"|[^\s(]{1,500}(?=@)|[^@\n]{1,500})@""",
    re.IGNORECASE | re.VERBOSE,
)
_PROPERTY = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]+)(?: *= *|["'] *: *(?=["']))""")
_QUOTED = r"""\{(?:[^}]|\}\})*\}|"(?:[^"\\]|\\.|"")*"|'(?:[^'\\]|\\.|'')*'"""
#: What ends a property's value, by the character before its name. Drivers differ: ``?a=1&b=2``, ``;a=1;b=2``,
#: ``/A=1,B=2`` and ``(a=1)(b=2)``.
_VALUE_ENDS = {"?": "&", "&": "&", ";": ";", ":": ";", ",": r",|\)(?![^/,(\]])", "(": r",|\)(?![^/,()\]])", "/": ","}
#: A shorter value is replaced only where it stands alone, or "1" would garble every number.
_DISTINCTIVE_LENGTH = 6


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _spans(text: str, *, prose: bool) -> list[tuple[int, int]]:
    """Where the secrets are in a URL or a connection string. In ``prose``, a space ends one too."""
    spans = [login.span(login.lastgroup or 0) for login in _LOGIN.finditer(text)]
    for found in _PROPERTY.finditer(text):
        name, before = found["name"], text[: found.start()].rstrip(" ")[-1:]
        # Outside a URL's properties, customer_key=7 is a partition folder or a comparison.
        in_url = before in ("?", "&", ";", '"') or re.search(_SECRET_WORDS, name, re.IGNORECASE)
        in_folder = before == "/" and "jdbc:" not in text
        if not (is_secret_name(name) and in_url) or (in_folder and not re.search("(?i)passw|pwd", name)):
            continue
        end = _VALUE_ENDS.get(before, "[;&]") + (r"|\s" if prose else "")
        value = re.compile(rf"(?!\{{\{{ )(?:{_QUOTED})?(?:(?!{end}).)*").match(text, found.end())
        if value and value[0].strip().lower() not in ("", "true", "false"):
            spans.append(value.span())
    return sorted(spans)


def masked(text: str, *, prose: bool = False) -> str:
    """The text with ``***`` for each secret that its form gives away."""
    pieces, position = [], 0
    for start, end in _spans(text, prose=prose):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def secrets_in(options: Mapping[str, str]) -> set[str]:
    """The secrets in these options, as they are written and as a driver would decode them."""
    found = {value for name, value in options.items() if is_secret_name(name)}
    found |= {value[start:end] for value in options.values() for start, end in _spans(value, prose=False)}
    found |= {quoted[0][1:-1].replace("}}", "}") for value in found if (quoted := re.match(_QUOTED, value))}
    found |= {unquote(value) for value in found}
    return {value for value in found if value.strip().lower() not in ("", "true", "false")}


def without_credentials(uri: str) -> str:
    """The same place, less the login and the signed query that its URI may hold."""
    if "://" not in uri:
        return uri
    bare = re.sub(rf"(?<=://)(?:[^/]*:)?{re.escape(MASK)}@", "", masked(uri))
    place, _, query = bare.partition("?")
    return place if MASK in query else bare


@dataclass
class Secrets:
    """The values that one run must not show."""

    _shown_as: dict[str, str] = field(default_factory=dict, repr=False)
    #: Those known to be credentials. The others are environment variables, which may or may not be.
    _credentials: set[str] = field(default_factory=set, repr=False)

    def add(self, value: str, shown_as: str = MASK) -> None:
        if value.strip():
            self._shown_as.setdefault(value, shown_as)
            if shown_as == MASK:
                self._credentials.add(value)

    def add_options(self, options: Mapping[str, str]) -> None:
        for value in secrets_in(options):
            self.add(value)

    def add_variable(self, name: str, value: str, spellings: Iterable[str] = ()) -> None:
        """An environment variable, with the ``spellings`` that escaping gives its value."""
        for spelling in (value, *spellings):
            self.add(spelling, f"{{{{ env.{name} }}}}")
        self.add_options({name: value})

    def hide(self, text: str, *, keep_numbers: bool = False) -> str:
        """:param keep_numbers: for text with counts in it, which a variable's value may equal by chance."""
        values = [
            value
            for value in self._shown_as
            if value in self._credentials or not (keep_numbers and re.fullmatch(r"[-+\d.,%]+", value))
        ]
        return masked(self._replaced(text, values), prose=True)

    def openable(self, label: str) -> str:
        """A path or table as another task can open it. Only a variable that holds a credential stays unexpanded."""
        variables = [value for value in self._credentials if self._shown_as[value] != MASK]
        return self._replaced(without_credentials(str(label)), variables)

    def _replaced(self, text: str, values: Iterable[str]) -> str:
        patterns = [
            re.escape(value) if len(value) >= _DISTINCTIVE_LENGTH else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
            for value in sorted(values, key=len, reverse=True)
        ]
        if not patterns:
            return text
        # A placeholder is passed over whole, so that hiding twice changes nothing.
        pattern = "|".join([r"\{\{ env\.\w+ \}\}", *patterns])
        return re.sub(pattern, lambda found: self._shown_as.get(found[0], found[0]), text)
