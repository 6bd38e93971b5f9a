"""`survey`: takes what the logs say of a study, and finds the first thing that they do not."""

import collections
import posixpath
from collections.abc import Callable, Collection
from typing import NamedTuple

from scoped_summary import names, splits
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.asking import repeat_questions, repeats, scalars, tasks
from scoped_summary.analysis.asking.findings import Ask, Taken, tried
from scoped_summary.analysis.asking.scalars import Scalar
from scoped_summary.analysis.requests import Request
from scoped_summary.analysis.study import resolving
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.logs import Logs, tree_of
from scoped_summary.reader.lookup import not_found
from scoped_summary.values.caching import collector_paused


class Survey(NamedTuple):
    """What is known of a study.

    Attributes:
        table: Its whole runs, under all that is known.
        request: What was given, with all that the logs say besides.
        taken: What the logs say.
        scalars: Their scalars, the likeliest to decide first.
        ask: The first open question, if there is one.
    """

    table: RunTable
    request: Request
    taken: list[Taken]
    scalars: list[Scalar]
    ask: Ask | None


def _splits_side_by_side(table: RunTable) -> Taken | None:
    """Takes the held-out ones of runs such as `net_train` and `net_valid`."""
    words = collections.defaultdict(set)
    for run in table.runs:
        if split := splits.parse(posixpath.basename(run.name)):
            words[names.parent_run(run.name), split.qualifiers].add(split.word)
    pairs = [own for own in words.values() if len(own) > 1 and not own.isdisjoint(splits.TRAINING)]
    if table.layout.runs or 2 * sum(map(len, pairs)) <= len(table.runs):
        return None
    best = min(set().union(*pairs), key=splits.preference)
    spelled = next(
        run.name[at : at + len(best)]
        for run in table.runs
        if (at := run.name.lower().rfind(best)) >= 0
    )
    return Taken(
        f"The runs come in splits, and only those with {spelled!r} count.",
        {"runs": [f"*{spelled}*"]},
    )


# Each works on the table that those before it gave.
_EVIDENCE: tuple[Callable[[RunTable], Taken | None], ...] = (
    _splits_side_by_side,
    repeats.labelled,
    tasks.evident_task,
    repeats.distinct_names,
    repeats.noise,
    repeats.reruns,
    tasks.in_settings_alone,
)


@collector_paused()
def survey(
    logs: Logs,
    request: Request,
    declined: Collection[str] = (),
    *,
    takes_layout_as_given: bool = False,
) -> Survey:
    """Returns what the logs say under a request, and what is still to be asked.

    Args:
        logs: The logs, with all their tags.
        request: What the user has said so far.
        declined: The titles of the scalars that the user has passed over.
        takes_layout_as_given: Whether to find and ask nothing about repeats and tasks.

    Raises:
        KeyError: If no run has a scalar, or the one that was named.
        ValueError: If the request's layout does not fit the runs.
    """
    given, split = request.layout, request.asked.get("split")
    table = resolving.resolve_whole_runs(tree_of(logs), given, split, is_strict=False)
    taken = []
    for find in () if takes_layout_as_given else _EVIDENCE:
        if (found := find(table)) and (other := found.table or tried(table, found.arguments)):
            table = other
            taken.append(found._replace(table=None))
    request = request._replace(layout=table.layout)

    known = [scalar._replace(split=split or scalar.split) for scalar in scalars.ranked(table)]
    if not known:
        raise NotFoundError("No run has a scalar. 'scoped-summary ls' lists their tags.")
    tag, mode = request.asked.get("tag"), request.asked.get("mode")
    choices = known if tag is None else _named(known, table, tag)
    chosen = None if declined else choices[0] if tag else scalars.evident(known, len(table.runs))
    if chosen and (mode := mode or chosen.mode):
        request = request._replace(asked=request.asked | chosen.arguments(mode))
        if tag is None:
            direction = "Lower" if mode == "min" else "Higher"
            taken.append(
                Taken(
                    f"The scalar {chosen.title} decides. {direction} is better.",
                    chosen.arguments(mode),
                )
            )

    main = choices[0]._replace(split=None) if split else choices[0]
    ask = None if takes_layout_as_given else _about_layout(table, given, main)
    if not (ask or (chosen and mode)):
        ask = scalars.about_scalar(choices, declined, has_tag=tag is not None)
    return Survey(table, request, taken, known, ask)


def _about_layout(table: RunTable, given: Layout, main: Scalar) -> Ask | None:
    is_over_given = bool(given.over) or given.has_no_repeats
    ask = repeat_questions.about_reruns(table, is_over_given=is_over_given)
    if not is_over_given:
        ask = (
            ask
            or repeat_questions.about_files(table)
            or repeat_questions.about_workers(table)
            or repeat_questions.about_repeats(table)
        )
    return ask or tasks.about_tasks(table, main.curve)


def _named(known: list[Scalar], table: RunTable, tag: str) -> list[Scalar]:
    """Returns the scalars that a tag stands for, in each split that has it."""
    if exact := [scalar for scalar in known if scalar.tag == tag]:
        return exact
    for split in dict.fromkeys(scalar.split for scalar in known):
        if any(run.source(tag, "" if table.split else split or "") for run in table.runs):
            return [Scalar(tag, split, 1, 0, 0)]
    raise not_found(f"scalar {tag!r}", tag, {scalar.tag for scalar in known})
