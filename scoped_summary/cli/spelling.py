"""Spells arguments as the flags that give them."""

import dataclasses
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from scoped_summary.analysis.advice import Arguments
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.analysis.study.fields import Condition
from scoped_summary.report.options import Options

DECLARED = {
    field.name: field
    for owner in (Layout, Question, Options)
    for field in dataclasses.fields(owner)
}


def flag_of(name: str) -> str:
    """Returns the flag for an argument."""
    own = DECLARED[name].metadata.get("flag") if name in DECLARED else None
    return own or f"--{name.replace('_', '-')}"


def as_flags(arguments: Arguments) -> str:
    """Formats arguments as flags that can be pasted into a shell."""
    dropped = [flag_of(name) for name, value in arguments.items() if _is_off(name, value)]
    words = (word for name, value in arguments.items() for word in _words(name, value))
    spelled = " ".join(map(shlex.quote, words))
    if not dropped:
        return spelled
    return f"{spelled} without {' '.join(dropped)}" if spelled else f"no {' '.join(dropped)}"


def _is_off(name: str, value: object) -> bool:
    return value is False or value == [] or (value is None and name != "ideal")


def _words(name: str, value: Any) -> Iterator[str]:
    flag = flag_of(name)
    if _is_off(name, value):
        return
    if value is ... or value is True:
        yield flag
    elif name in DECLARED and "switches" in DECLARED[name].metadata:
        yield f"--{value}"
    elif name == "where":
        yield flag
        for key, wanted in value.items():
            tests = wanted.comparisons if isinstance(wanted, Condition) else [("=", wanted)]
            yield from (f"{key}{sign}{bound}" for sign, bound in tests)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from (flag, key, *map(str, [item] if isinstance(item, str) else item))
    else:
        items = list(map(str, value if isinstance(value, list | tuple) else [value]))
        # argparse would take such a value for a flag.
        if any(re.match(r"-[^\d.]", item) for item in items):
            yield from (f"{flag}={item}" for item in items)
        else:
            yield from (flag, *items)
