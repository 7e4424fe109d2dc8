"""Whether reading a frame twice gives the same rows."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum


class Stability(Enum):
    """What reading a frame again gives."""

    STABLE = "the same rows, cheaply"
    COSTLY = "the same rows, for the price of parsing all of them"
    LIVE = "the same rows, unless another job commits to the table meanwhile"
    VOLATILE = "perhaps other rows"


def least_stable(sources: Collection[Stability]) -> Stability:
    if Stability.LIVE in sources and Stability.COSTLY in sources:
        return Stability.VOLATILE  # Each needs a cache in a case where the other does not.
    return max(sources, key=list(Stability).index, default=Stability.STABLE)
