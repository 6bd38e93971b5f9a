"""Every scalar's band, for every candidate and split, ready to be logged as runs."""

import collections
from typing import NamedTuple

from scoped_summary.analysis import checks
from scoped_summary.analysis.advice import Caution
from scoped_summary.analysis.bands import Band, band_of
from scoped_summary.analysis.labels import some
from scoped_summary.analysis.requests import Request
from scoped_summary.analysis.study import fields, resolving
from scoped_summary.analysis.study.curves import end_together
from scoped_summary.analysis.study.table import Run, fold_count, full_name
from scoped_summary.errors import NotFoundError
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.logs import Logs, tree_of


class Aggregate(NamedTuple):
    """A candidate's mean curves, by split and tag. The split `""` is the runs' own folder."""

    name: str
    hparams: HParams
    bands: dict[str, dict[str, Band]]


def aggregate(logs: Logs, request: Request) -> tuple[list[Aggregate], list[Caution]]:
    """Returns each candidate's mean curve for every scalar, at every step, and the cautions."""
    tree, split = tree_of(logs), request.asked.get("split")
    table = resolving.resolve_whole_runs(tree, request.layout, split, is_strict=False)
    checks.refuse_clashes(table)
    groups = [own for runs in table.groups if (own := [run for run in runs if run.scalars()])]
    if not groups:
        raise NotFoundError("No run has a scalar. 'scoped-summary ls' lists their tags.")
    confidence = request.asking({"tag": request.asked.get("tag", "*")}).question().confidence
    sources = (run.source(tag, own_split) for run in table.runs for own_split, tag in run.scalars())
    cautions = [
        *checks.check_curves(table),
        *checks.about_hidden_points(tree, filter(None, sources)),
    ]
    if uneven := [full_name(runs) for runs in groups if _differ_in_length(runs)]:
        cause = (
            f"Runs differ in length in {some(uneven)}. Where one ends, the means are of fewer runs."
        )
        cautions.append(Caution("lengths", cause))
    for status in ("pruned", "failed"):
        if ended := [run.name for run in table.runs if run.status == status]:
            cautions.append(Caution(status, f"{some(ended)} ended as {status}.", ended))
    return [_aggregate(runs, confidence) for runs in groups], cautions


def dashboard_columns(
    aggregates: list[Aggregate], metrics: list[tuple[str, str]]
) -> Summary | None:
    """Returns the record that makes the HParams dashboard list means, and not intervals."""
    sets = [aggregate.hparams for aggregate in aggregates if aggregate.hparams]
    return Summary(value=[hparams.experiment(sets, metrics)]) if sets else None


def _aggregate(runs: list[Run], confidence: float) -> Aggregate:
    curves = collections.defaultdict(list)
    for run in runs:
        for split, tag in run.scalars():
            if curve := run.fetch(tag, split):
                curves[split, tag].append((curve.steps, curve.values))
    bands: dict[str, dict[str, Band]] = collections.defaultdict(dict)
    for (split, tag), own in sorted(curves.items()):
        bands[split][tag] = band_of(own, confidence, most_steps=None, folds=fold_count(runs))
    return Aggregate(full_name(runs), fields.shared([run.hparams for run in runs]), bands)


def _differ_in_length(runs: list[Run]) -> bool:
    curves = list(map(resolving.longest_curve, runs))
    if all(len(curve) == 1 for curve in curves):  # Final scores are averaged whatever their steps.
        return False
    return not end_together(curves)
