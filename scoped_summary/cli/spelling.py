"""Spells arguments as the flags that give them, and reads the conditions of `--where`."""

import dataclasses
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scoped_summary.analysis import (
    OPERATORS,
    Arguments,
    Condition,
    Layout,
    Question,
    bad_argument,
    canonical,
)
from scoped_summary.report.options import Options

DECLARED = {
    field.name: field
    for owner in (Layout, Question, Options)
    for field in dataclasses.fields(owner)
    if field.init
}
# The flags that set an argument to False.
DENIALS = {"over": "--no-repeats", "across": "--one-task", "saved": "--no-saved"}
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(OPERATORS)}|==?)\s*(.*)", re.S)


def flag_of(name: str) -> str:
    """Returns the flag for an argument."""
    own = DECLARED[name].metadata.get("flag") if name in DECLARED else None
    return own or f"--{name.replace('_', '-')}"


def as_flags(arguments: Arguments) -> str:
    """Formats arguments as flags that can be pasted into a shell."""
    dropped = " ".join(flag_of(name) for name, value in arguments.items() if _is_off(name, value))
    spelled = for_shell([word for name, value in arguments.items() for word in _words(name, value)])
    if not dropped:
        return spelled
    return f"{spelled} without {dropped}" if spelled else f"no {dropped}"


def command_words(command: str, logdir: str, arguments: Arguments) -> list[str]:
    """Returns the words of a command line, after the program's name. `tag` is a positional."""
    positionals = [logdir, *filter(None, [str(arguments.get("tag") or "")])]
    flags = [
        word for name, value in arguments.items() if name != "tag" for word in _words(name, value)
    ]
    if any(word.startswith("-") for word in positionals):
        return [command, *flags, "--", *positionals]
    return [command, *positionals, *flags]


def command_line(words: Sequence[str]) -> str:
    """Returns a whole command that can be pasted into a shell."""
    return for_shell(["scoped-summary", *words])


def for_shell(words: Sequence[str], system: str = os.name) -> str:
    """Quotes words for this system's shell."""
    if system != "nt":
        return shlex.join(words)
    # Both cmd and PowerShell take double quotes, and act on more characters than a space.
    is_plain = re.compile(r"[\w./\\:=+-]+").fullmatch
    quoted = (word if is_plain(word) else subprocess.list2cmdline([f" {word}"]) for word in words)
    return " ".join(re.sub(r'^" ', '"', word) for word in quoted)


def conditions(spelled: Iterable[str]) -> dict[str, Any]:
    """Returns the `where` that texts such as `lr<0.1` spell."""
    found: dict[str, list[tuple[str, str]]] = {}
    for text in dict.fromkeys(spelled):
        if not (parts := _CONDITION.fullmatch(text)):
            raise bad_argument(
                "where", f"takes KEY=VALUE, or <, <=, >, >= or != for the =, but got {text!r}"
            )
        key, sign, value = parts.groups()
        if sign[0] in "<>" and isinstance(canonical(value), str):
            raise bad_argument("where", f"needs a number after {sign}, but got {text!r}")
        found.setdefault(key, []).append((sign, value))
    for key, tests in found.items():
        if len(tests) > 1 and any(sign[0] == "=" for sign, _ in tests):
            raise bad_argument(
                "where", f"takes one KEY=VALUE for each key, but got more for {key!r}"
            )
    return {
        key: tests[0][1] if tests[0][0][0] == "=" else Condition(tests)
        for key, tests in found.items()
    }


def _is_off(name: str, value: object) -> bool:
    if value is False:
        return name not in DENIALS
    return value in ([], ()) or (value is None and name != "ideal")


def _words(name: str, value: Any) -> Iterator[str]:
    flag = flag_of(name)
    if _is_off(name, value):
        return
    if value is False:
        yield DENIALS[name]
    elif value is ... or value is True:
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
        several = value if isinstance(value, list | tuple) else [getattr(value, "pattern", value)]
        items = list(map(str, several))
        # argparse would take such a value for a flag.
        if any(re.match(r"-[^\d.]", item) for item in items):
            yield from (f"{flag}={item}" for item in items)
        else:
            yield from (flag, *items)
