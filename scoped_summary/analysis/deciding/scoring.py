"""`score`: the second stage of a comparison, from the run table to each candidate's values."""

import math
from typing import NamedTuple

from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import searches, values
from scoped_summary.analysis.deciding.entrants import Entrant
from scoped_summary.analysis.deciding.values import Point
from scoped_summary.analysis.labels import position
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.table import Run, RunTable, fold_count, names_of
from scoped_summary.errors import NotFoundError
from scoped_summary.reader import ranking


class Scores(NamedTuple):
    """The values on one task, or in the whole study if it has no tasks.

    Attributes:
        task: Its name.
        runs: All its runs.
        limit: The position that `at` stands for here.
        points: The deciding point of each run that has one.
        entrants: The candidates that have such runs.
        sparsest: The candidate at whose steps the others were taken, if it logged far less often.
        shown_later: For each shown tag, the runs that logged it only after their deciding step.
        shown_lacking: For each shown tag, the runs that never logged it.
    """

    task: str | None
    runs: list[Run]
    limit: float | None
    points: dict[str, Point]
    entrants: list[Entrant]
    sparsest: str | None
    shown_later: dict[str, list[str]]
    shown_lacking: dict[str, list[str]]


def score(table: RunTable, question: Question) -> list[Scores]:
    """Returns the values on each task.

    Raises:
        KeyError: If no run has a tag that is to be shown.
        ValueError: If no run has a point within the budget.
    """
    shown = {tag: _split_to_show(table, tag, question) for tag in question.show}
    scored = [score_task(table, task, question, shown) for task in table.tasks]
    if not any(scores.entrants for scores in scored):
        raise _explain_no_points(table, question)
    return scored


def span_text(since: float | None, limit: float | None, axis: str | None) -> str:
    """Formats the range that is compared, such as "from step 5 up to step 90"."""
    ends = (("from", since), ("up to", limit))
    return " ".join(f"{word} {position(end, axis)}" for word, end in ends if end is not None)


def score_task(
    table: RunTable,
    task: str | None,
    question: Question,
    shown: dict[str, str | None] | None = None,
) -> Scores:
    """Returns the values on one task. `shown` gives the split of each tag that is to be shown."""
    candidates = table.tasks[task]
    runs = [run for group in candidates.values() for run in group]
    curves = {run.name: run.curve for run in runs}
    limit = values.limit_of(curves, question)
    sparsest, alike = values.at_one_rate(candidates, question, limit)
    points = values.points_of(curves | alike, question, limit)
    scored = {name: [run for run in own if run.name in points] for name, own in candidates.items()}
    scored = {name: own for name, own in scored.items() if own}
    search_runs = searches.search_runs(scored, table)
    entrants = [
        _entrant(own, points, table, question, limit, search_runs.get(name))
        for name, own in scored.items()
    ]
    scores = Scores(task, runs, limit, points, entrants, sparsest, {}, {})
    for tag, split in (shown or {}).items():
        _add_shown(scores, table, tag, split)
    return scores


def _entrant(
    runs: list[Run],
    points: dict[str, Point],
    table: RunTable,
    question: Question,
    limit: float | None,
    search_run: str | None,
) -> Entrant:
    best = last = math.nan
    if len(runs) == 1 and question.reach is None:
        curve = runs[0].curve.up_to(limit)
        best = ranking.deciding_point(curve.steps, curve.values, question.sign, "best")[0]
        last = curve.values.item(-1)
    return Entrant(
        name=runs[0].candidate,
        runs=names_of(runs),
        values=[points[run.name].value for run in runs],
        steps=[points[run.name].step for run in runs],
        repeats=[run.repeat for run in runs],
        hparams=fields.shared([run.hparams for run in runs]),
        settings=fields.shared([run.variables for run in runs]),
        shown_values={},
        best=best,
        last=last,
        folds=fold_count(run for run in runs if run.name != search_run),
        search_run=search_run,
        search_value=points[search_run].value if search_run else None,
    )


def _split_to_show(table: RunTable, tag: str, question: Question) -> str | None:
    """Returns where a shown tag is. By default: the deciding folder, or else the run's own."""
    for split in (None, ".") if question.show_split is None else (question.show_split,):
        if any(part.source(tag, split) for run in table.runs for part in (run, *run.earlier_parts)):
            return split
    tree, split = table.tree, question.show_split or question.split
    everywhere = tree.owners(None).values()
    if not any(tree.find(folder, tag) for folder in everywhere):
        raise tree.explain_missing(tag, None)
    where = f" in {split!r}" if split else ""
    raise NotFoundError(f"The compared runs have no {tag!r} to show{where}. Choose another split.")


def _add_shown(scores: Scores, table: RunTable, tag: str, split: str | None) -> None:
    for entrant in scores.entrants:
        entrant.shown_values[tag] = []
        for run, step in zip(entrant.runs, entrant.steps, strict=True):
            curve = table.by_name[run].fetch(tag, split)
            value, is_later = values.shown_at(curve, step)
            entrant.shown_values[tag].append(value)
            if curve is None:
                scores.shown_lacking.setdefault(tag, []).append(run)
            elif is_later:
                scores.shown_later.setdefault(tag, []).append(run)


def _explain_no_points(table: RunTable, question: Question) -> UsageError:
    curves = {run.name: run.curve for run in table.runs}
    span = span_text(question.since, values.limit_of(curves, question), table.layout.axis)
    longest = max(curve.end for curve in curves.values())
    earliest = min(curve.start for curve in curves.values())
    return UsageError(
        f"No run has {question.tag!r} {span}, and lasts that long. The longest ends at "
        f"{longest:,}, and the earliest starts at {earliest:,}.",
        Remedy({"at" if question.since is None else "since": ...}, "with a value between those"),
    )
