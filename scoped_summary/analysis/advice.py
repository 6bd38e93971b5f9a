"""Cautions and errors as data. Python and the command each spell the remedies their own way."""

import json
import numbers
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

# Arguments by name. The value `...` stands for one that the user must choose.
Arguments = Mapping[str, object]
Spelling = Callable[[Arguments], str]

READ_ONLY = ("merge", "raw", "by_file")
STUDY_ONLY = ("runs", "exclude", "names", "rename", "across", "reruns", "axis", "scales", "words")


class Remedy(NamedTuple):
    """Suggested arguments, worded as `lead`, then the arguments, then `purpose`."""

    arguments: Arguments
    purpose: str
    lead: str = "Pass"


class Caution(NamedTuple):
    """A warning about something that could make a comparison misleading.

    Attributes:
        kind: A short name for the cause.
        cause: What was found, in whole sentences.
        runs: The runs that it is about.
        remedies: The arguments that deal with it, the likeliest first.
        withholds: Whether no winner may be named until it is dealt with.
    """

    kind: str
    cause: str
    runs: Sequence[str] = ()
    remedies: Sequence[Remedy] = ()
    withholds: bool = False

    def worded(self, spell: Spelling) -> str:
        """Returns the cause and the remedies as text."""
        sentences = [self.cause]
        for index, remedy in enumerate(self.remedies):
            lead = "Or pass" if index and remedy.lead == "Pass" else remedy.lead
            words = filter(None, (lead, spell(remedy.arguments), remedy.purpose))
            sentences.append(" ".join(words) + ".")
        return " ".join(filter(None, sentences))


class UsageError(ValueError):
    """A question that cannot be answered as it was asked.

    Attributes:
        caution: The cause and the remedies, for the command to word.
    """

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        self.caution = Caution("error", cause, (), remedies)
        super().__init__(self.caution.worded(in_python))


def bad_argument(name: str, problem: str) -> UsageError:
    """Returns an error that starts with an argument's name, as in "at= takes a step"."""
    return UsageError("", Remedy({name: ...}, problem, lead=""))


def in_python(arguments: Arguments) -> str:
    """Formats arguments as Python keywords, noting any that go to `Study` or `read`."""
    if any(name in READ_ONLY for name in arguments):
        return f"{keywords(arguments)} in read()"
    return keywords(arguments) + (" in Study()" if set(arguments) & set(STUDY_ONLY) else "")


def keywords(arguments: Arguments) -> str:
    """Formats arguments as `name=value`, joined by commas."""
    return ", ".join(f"{name}={literal(value)}" for name, value in arguments.items())


def literal(value: object) -> str:
    """Formats a value as Python code."""
    if value is ...:
        return ""
    if isinstance(value, os.PathLike):
        return literal(os.fspath(value))
    if isinstance(pattern := getattr(value, "pattern", None), str) and (
        not isinstance(value, re.Pattern) or value == re.compile(pattern)
    ):
        return literal(pattern)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):  # NumPy's repr names it.
        return repr(int(value) if isinstance(value, numbers.Integral) else float(value))
    if isinstance(value, str):
        is_pattern = "\\" in value and not re.search(r'"|\\$', value) and value.isprintable()
        return f'r"{value}"' if is_pattern else json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple) and not callable(value):
        return f"[{', '.join(map(literal, value))}]"
    return getattr(value, "__name__", None) or repr(value)
