"""What `study` takes and what it asks, as data, and how a change of layout is tried."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.study import resolving
from scoped_summary.analysis.study.table import RunTable

MOST_ANSWERS = 6


class Taken(NamedTuple):
    """Something that the logs say, its arguments, and the table under those if it is at hand."""

    reason: str
    arguments: dict[str, Any]
    table: RunTable | None = None


class Answer(NamedTuple):
    """One answer to a question, with the arguments that record it."""

    text: str
    arguments: dict[str, Any]


class Ask(NamedTuple):
    """A question that the logs leave open, with its answers, the likeliest first."""

    text: str
    answers: list[Answer]


def with_answer(given: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Adds an answer's arguments to those that were given before."""
    merged = dict(given)
    if "tag" in arguments:  # Another scalar has its own direction and split.
        for key in ("decline", "mode", *(["split"] if arguments["tag"] is None else [])):
            merged.pop(key, None)
    merged |= arguments
    return {key: value for key, value in merged.items() if (key, value) != ("tag", None)}


def tried(table: RunTable, changes: Mapping[str, Any]) -> RunTable | None:
    """Returns the table of the same whole runs under a changed layout, if that fits them."""
    try:
        layout = table.layout.changed(changes)
        if "runs" in changes:
            return resolving.resolve_whole_runs(table.tree, layout, table.split, is_strict=False)
        listed = (
            resolving.in_order([*table.runs, *table.left_out]) if table.left_out else table.runs
        )
        return resolving.arrange(listed, table.tree, layout, table.split)
    except UsageError:
        return None


def with_words(table: RunTable, field: str, words: list[str]) -> dict[str, list[str]]:
    """Returns the value of `words` with one more field."""
    return {**{key: list(each) for key, each in (table.layout.words or {}).items()}, field: words}


def free_field(table: RunTable, *wanted: str) -> str:
    """Returns the first of some names for a new field that no run has yet."""
    taken = {key.rpartition("/")[2].lower() for run in table.runs for key in run.fields}
    spare = (f"{wanted[0]}{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (*wanted, *spare) if name not in taken)
