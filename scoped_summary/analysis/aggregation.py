"""Every scalar's band, for every candidate and split, ready to be logged as runs."""

import collections
from typing import NamedTuple

from scoped_summary.analysis.bands import Band, band_of
from scoped_summary.analysis.study import grouping
from scoped_summary.analysis.study.grouping import Group
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.tree import Source


class Aggregate(NamedTuple):
    """A candidate's mean curves, by split and tag. The split `""` is the runs' own folder."""

    name: str
    hparams: HParams
    bands: dict[str, dict[str, Band]]
    sources: list[Source]


def aggregate(selection: Selection, confidence: float) -> list[Aggregate]:
    """Returns each candidate's mean curve for every scalar, at every step."""
    return [_aggregate(selection, group, confidence) for group in selection.groups]


def dashboard_columns(
    aggregates: list[Aggregate], metrics: list[tuple[str, str]]
) -> Summary | None:
    """Returns the record that makes the HParams dashboard list means, and not intervals."""
    sets = [aggregate.hparams for aggregate in aggregates if aggregate.hparams]
    return Summary(value=[hparams.experiment(sets, metrics)]) if sets else None


def _aggregate(selection: Selection, group: Group, confidence: float) -> Aggregate:
    curves = collections.defaultdict(list)
    for member in group.members:
        for split, tag in selection.scalars_of(member):
            if curve := selection.fetch(member, tag, split):
                curves[split, tag].append(curve)
    bands: dict[str, dict[str, Band]] = collections.defaultdict(dict)
    for (split, tag), own in sorted(curves.items()):
        pairs = [(curve.steps, curve.values) for curve in own]
        bands[split][tag] = band_of(pairs, confidence, most_steps=None)
    shared = grouping.shared([member.run.hparams for member in group.members])
    sources = [source for own in curves.values() for curve in own for source in curve.sources]
    return Aggregate(group.full_name, shared, bands, sources)
