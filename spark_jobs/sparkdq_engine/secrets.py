"""Keeps secrets out of results and messages."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_SECRET_NAME = re.compile(r"password|passwd|pwd|secret|token|credential|key", re.IGNORECASE)
_IN_URL = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*(?=@)|(?:(?<=password=)|(?<=pwd=)|(?<=token=))[^&;\s]+", re.IGNORECASE)
#: A shorter value is replaced only where it stands alone, or "1" would garble every number.
_DISTINCTIVE_LENGTH = 6


@dataclass
class Secrets:
    _shown_as: dict[str, str] = field(default_factory=dict, repr=False)

    def add(self, value: str, shown_as: str = "***") -> None:
        if value.strip():
            self._shown_as.setdefault(value, shown_as)

    def add_options(self, options: dict[str, str]) -> None:
        for name, value in options.items():
            if _SECRET_NAME.search(name):
                self.add(value)
            for embedded in _IN_URL.findall(value):
                self.add(embedded)

    def hide(self, text: str) -> str:
        if self._shown_as:
            patterns = [
                re.escape(value) if len(value) >= _DISTINCTIVE_LENGTH else rf"(?<![^\W_]){re.escape(value)}(?![^\W_])"
                for value in sorted(self._shown_as, key=len, reverse=True)
            ]
            text = re.sub("|".join(patterns), lambda found: self._shown_as[found[0]], text)
        return _IN_URL.sub("***", text)
