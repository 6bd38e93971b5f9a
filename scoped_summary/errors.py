"""How the library reports trouble that should not stop training."""

import importlib
import sys
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any, NamedTuple

# Code that stands between the user's and ours.
_NOT_THE_USER = (__package__, "tensorflow", "keras", "tf_keras", "tf_slim", "contextlib")


class SummaryWarning(UserWarning):
    """Something was left out, renamed or delayed. The message says what, and the remedy."""


class NotFoundError(KeyError):
    """There is no such run or tag. The message suggests near matches."""

    def __str__(self) -> str:
        return str(self.args[0])


class Line(NamedTuple):
    """A place in the user's code."""

    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


def user_line() -> Line:
    """Returns the nearest line of the user's own code that led to this call."""
    return _line_of(_user_frame())


def warn(message: str, line: Line | None = None) -> None:
    """Issues a `SummaryWarning` that points at a line, by default the user's nearest."""
    frame = _user_frame()
    seen = frame.f_globals.setdefault("__warningregistry__", {})
    module = frame.f_globals.get("__name__", "<unknown>")
    warnings.warn_explicit(message, SummaryWarning, *(line or _line_of(frame)), module, seen)


def import_optional(module: str, needed_by: str) -> Any:
    """Imports a package of one of the extras, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{needed_by} needs {module}: pip install {module}") from error


def damage_message(problems: Sequence[Any]) -> str:
    """Returns a sentence with the total damage in a reader's `Problem`s."""
    skipped = sum(problem.skipped for problem in problems)
    places = "1 place" if len(problems) == 1 else f"{len(problems):,} places"
    return f"Skipped {skipped:,} damaged bytes in {places}, starting in {problems[0].file}."


def _user_frame() -> FrameType:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USER:
        frame = frame.f_back
    return frame


def _line_of(frame: FrameType) -> Line:
    line = Line(frame.f_code.co_filename, frame.f_lineno)
    # AutoGraph runs a rewritten copy, whose caller holds the map back to the source.
    caller = frame.f_back if "__autograph_generated_file" in line.file else None
    while caller:
        if caller.f_code.co_name == "converted_call":
            source_map = getattr(caller.f_locals.get("converted_f"), "ag_source_map", {})
            if origin := source_map.get(line):
                return Line(origin.loc.filename, origin.loc.lineno)
        caller = caller.f_back
    return line
