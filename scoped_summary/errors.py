"""How the library reports trouble that should not stop training."""

import inspect
import warnings


class SummaryWarning(UserWarning):
    """Something was left out, renamed or delayed. The message says what, and the remedy."""


def warn(message: str) -> None:
    """Issues a `SummaryWarning` that points at the nearest caller outside this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").split(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, SummaryWarning, stacklevel=level)
