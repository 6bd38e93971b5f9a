"""What a request to the tab may say. It can name no file and hold no regular expression."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from scoped_summary import analysis
from scoped_summary.analysis import Answer, Question, UsageError, labels
from scoped_summary.cli.spelling import conditions
from scoped_summary.report.options import Options

_OF_STUDY = ("over", "across", "reruns", "axis", "runs", "exclude", "where")
_OF_PICTURE = ("smooth", "log", "band", "top")
_OF_SCREEN = ("answer", "hide", "open", "format")
_REPEATABLE = ("over", "runs", "exclude", "where", "show", "answer", "hide", "open")
_NAMES = ("tag", "split", "baseline", "axis")
_MOST_VALUES, _LONGEST_VALUE = 100, 1000
# What a control sends to switch off an argument that the saved study may have set.
_OFF = {"split": ".", "axis": "step", "baseline": "."}


class Query(NamedTuple):
    """A request's parameters.

    Attributes:
        given: The arguments of the study and the question.
        options: How to draw.
        answers: The `digest` of each answer to the study's questions.
        hidden: The candidates not to draw.
        opened: Those whose runs are drawn too.
    """

    given: dict[str, Any]
    options: Options
    answers: tuple[str, ...]
    hidden: frozenset[str]
    opened: frozenset[str]


def parse(parameters: Mapping[str, list[str]]) -> Query:
    """Returns what some parameters ask. An empty value counts as none.

    Raises:
        ValueError: If one is unknown, too large or malformed.
    """
    known = (*Question.argument_names(), *_OF_STUDY, *_OF_PICTURE, *_OF_SCREEN)
    texts: dict[str, Any] = {}
    for name, every in parameters.items():
        if name not in known:
            raise UsageError(
                f"There is no parameter {labels.quoted(name)}. The parameters are "
                f"{labels.joined(known)}. All else belongs in the saved study."
            )
        values = list(filter(None, every))
        most = _MOST_VALUES if name in _REPEATABLE else 1
        if len(values) > most or any(len(value) > _LONGEST_VALUE for value in values):
            raise UsageError(
                f"{name} takes at most {labels.counted(most, 'value')} of {_LONGEST_VALUE:,} "
                "characters."
            )
        if values:
            texts[name] = values if name in _REPEATABLE else values[0]

    screen = {name: texts.pop(name, ()) for name in _OF_SCREEN}
    picture = {name: texts.pop(name) for name in _OF_PICTURE if name in texts}
    # These are names, so "none" or "null" is no special word in them.
    given: dict[str, Any] = {name: texts.pop(name) for name in _NAMES if name in texts}
    given |= {name: None for name, word in _OFF.items() if given.get(name) == word}
    if "where" in texts:
        given["where"] = conditions(texts.pop("where"))
    if texts.get("over") == ["false"]:
        texts["over"] = "false"
    given |= analysis.from_texts(texts, Question, analysis.Layout)
    # A saved study may have what cannot go with these, and no control for it.
    if given.get("over") is False:
        given.setdefault("paired", False)
    if given.get("across") is False:
        given["scales"] = None
    return Query(
        given,
        Options.of(analysis.from_texts(picture, Options)),
        tuple(screen["answer"]),
        frozenset(screen["hide"]),
        frozenset(screen["open"]),
    )


def digest(answer: Answer) -> str:
    """Returns what stands for an answer in a URL, since its arguments may hold a pattern."""
    return hashlib.sha256(repr(answer.arguments).encode(errors="replace")).hexdigest()[:8]
