"""How the library reports trouble that should not stop training."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any


class SummaryWarning(UserWarning):
    """Something was left out, renamed or delayed. The message says what, and the remedy."""


class NotFoundError(KeyError):
    """There is no such run or tag. The message suggests near matches."""

    def __str__(self) -> str:
        return str(self.args[0])


def warn(message: str) -> None:
    """Issues a `SummaryWarning` that points at the nearest caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SummaryWarning, stacklevel=level)


def damage_message(problems: Sequence[Any]) -> str:
    """Sums up a reader's `Problem`s in a sentence."""
    skipped = sum(problem.skipped for problem in problems)
    places = "1 place" if len(problems) == 1 else f"{len(problems):,} places"
    return f"Skipped {skipped:,} damaged bytes in {places}, starting in {problems[0].file}."
