"""All that could make an answer mislead. A remedy is offered only where it deals with the cause."""

from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions import budgets, grouping, runs, spread
from scoped_summary.analysis.deciding.results import Results
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.reader.tree import Source


def about_curves(selection: Selection) -> Iterator[Caution]:
    """Yields the cautions that hold for any picture of a selection's curves."""
    yield from grouping.about_left_out(selection)
    yield from grouping.about_joining(selection)
    yield from runs.about_hidden(selection.tree, selection.sources)


def about_study(selection: Selection, question: Question) -> Iterator[Caution]:
    """Yields the cautions that hold for any comparison of those, whatever the values are."""
    yield from budgets.about_lengths(selection, question)
    yield from runs.about_missing(selection)
    yield from runs.about_splits(selection)
    yield from runs.about_endings(selection, question)
    yield from about_curves(selection)
    yield from runs.about_changed_hparams(selection)
    yield from runs.about_copies(selection)
    yield from grouping.about_tasks(selection)


def about_results(results: Results) -> Iterator[Caution]:
    """Yields all the cautions of a verdict."""
    yield from budgets.about_points(results)
    yield from about_study(results.selection, results.question)
    yield from spread.about_repeats(results)
    yield from spread.about_all_tasks(results)


def about_aggregates(
    selection: Selection, question: Question, sources: list[Source]
) -> Iterator[Caution]:
    """Yields the cautions for the mean curves of all scalars, whose runs may end at any step."""
    for caution in about_study(selection, question):
        if caution.kind == "lengths":
            cause = f"{caution.cause} From there on, the means are of fewer runs."
            can_apply = (r for r in caution.remedies if not r.arguments.keys() & {"at", "axis"})
            yield caution._replace(cause=cause, remedies=list(can_apply))
        elif caution.kind != "hidden":
            yield caution
    yield from runs.about_hidden(selection.tree, sources)
