"""Every scalar's band, for every candidate and split, ready to be logged as runs."""

import collections
from typing import NamedTuple

from scoped_summary.analysis import grouping, splits
from scoped_summary.analysis.bands import Band, band_of
from scoped_summary.analysis.question import Question
from scoped_summary.errors import NotFoundError
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs


class Aggregate(NamedTuple):
    """A candidate, with its bands by split and tag. Its own runs are the split `""`."""

    name: str
    hparams: HParams
    bands: dict[str, dict[str, Band]]


def aggregate(logs: Logs, question: Question) -> tuple[list[Aggregate], list[str]]:
    """Returns the candidates, which are the same for all tags, and cautions about them."""
    trials: dict[str, dict[tuple[str, str], Curve]] = collections.defaultdict(dict)
    scalars = [(r, t) for r in logs.runs for t, kind in logs.tags(r).items() if kind == "scalar"]
    runs = {run for run, _ in scalars}
    for tag in sorted({tag for _, tag in scalars}):
        try:
            curves = logs.curves(tag, split=question.split)
        except NotFoundError:
            continue
        for run, curve in curves.items():
            trial, split = splits.divided(run, runs)
            trials[trial][split, tag] = curve
    if not trials:
        where = "" if question.split is None else f" in a split {question.split!r}"
        raise NotFoundError(
            f"No run has a scalar{where}. 'scoped-summary ls' lists what they have."
        )

    described = grouping.chosen({name: own[min(own)] for name, own in trials.items()}, question)
    groups, notes = grouping.group(described, question)
    aggregates = []
    for group in groups:
        bands: dict[str, dict[str, Band]] = collections.defaultdict(dict)
        for split, tag in sorted({key for run in group.runs for key in trials[run]}):
            members = filter(None, (trials[run].get((split, tag)) for run in group.runs))
            pairs = [(each.steps, each.values) for each in members]
            bands[split][tag] = band_of(pairs, question.confidence)
        aggregates.append(Aggregate(group.name, group.hparams, bands))
    return aggregates, notes
