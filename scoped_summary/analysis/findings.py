"""What is wrong with a logdir."""

import collections
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.advice import Caution
from scoped_summary.analysis.checks import restarts, runs
from scoped_summary.reader import Problem
from scoped_summary.reader.logs import Logs, tree_of
from scoped_summary.reader.tree import Source


class MixedKinds(NamedTuple):
    """A tag of several kinds, with the runs that have each."""

    tag: str
    kinds: dict[str, list[str]]


class FailedOverlay(NamedTuple):
    """Tags that seem meant for one chart, with the runs that have each."""

    tags: dict[str, list[str]]


class Hidden(NamedTuple):
    """A series that leaves points out, because its steps go back."""

    run: str
    tag: str
    points: int


class Findings(NamedTuple):
    """All that `check` found. The last ones list runs, series, files and folders."""

    damage: list[Problem]
    mixed_kinds: list[MixedKinds]
    failed_overlays: list[FailedOverlay]
    changed_hparams: list[str]
    hidden: list[Hidden]
    passed_over: list[str]
    unreadable: list[str]


def check_logs(logs: Logs) -> Findings:
    """Looks for what would lose points, break TensorBoard or split a chart."""
    changed = [run for run in logs.runs if len(logs.hparam_sets(run)) > 1]
    mixed, apart = _mixed_kinds(logs), _failed_overlays(logs)
    hidden, unreadable = hidden_series(logs), runs.unlisted(tree_of(logs))
    return Findings(logs.problems, mixed, apart, changed, hidden, logs.passed_over, unreadable)


def hidden_series(logs: Logs) -> list[Hidden]:
    """Returns the series that leave points out."""
    listed = ((run, each) for run in logs.runs for each in logs.contents(run))
    return [Hidden(run, each.tag, each.hidden) for run, each in listed if each.hidden]


def about_hidden(logs: Logs, series: Iterable[Hidden]) -> Iterator[Caution]:
    """Yields the warning for hidden points, with the option that brings them back."""
    return restarts.about_hidden_points(tree_of(logs), (Source(run, tag) for run, tag, _ in series))


def _mixed_kinds(logs: Logs) -> list[MixedKinds]:
    """Finds tags of more than one kind, within a run or between runs."""
    places: dict[str, dict[str, list[str]]] = collections.defaultdict(dict)
    for name in logs.runs:
        for listing in logs.contents(name):
            places[listing.tag].setdefault(listing.kind, []).append(name)
    return [MixedKinds(tag, kinds) for tag, kinds in sorted(places.items()) if len(kinds) > 1]


def _failed_overlays(logs: Logs) -> list[FailedOverlay]:
    """Finds tags that seem to be one metric, spelled differently in different runs."""
    groups: dict[str, dict[str, set[str]]] = collections.defaultdict(dict)
    for name in logs.runs:
        own = {each for part in name.split("/") for each in names.spellings(part, names.sanitize)}
        for tag in logs.tags(name):
            groups[_meaning(tag, own)].setdefault(name, set()).add(tag)
    found = []
    for _, by_run in sorted(groups.items()):
        variants = set(map(frozenset, by_run.values()))
        if any(one.isdisjoint(other) for one in variants for other in variants):
            tags = collections.defaultdict(list)
            for name, spelled in by_run.items():
                for tag in sorted(spelled):
                    tags[tag].append(name)
            found.append(FailedOverlay(dict(tags)))
    return found


def _meaning(tag: str, run_parts: set[str]) -> str:
    """Strips what usually keeps a tag from overlaying: the run's name, counters, spelling."""
    *outer, last = names.spellings(tag, names.sanitize)[-1].split("/")
    kept = [part for part in outer if not {part, names.without_counters(part)} & run_parts]
    return names.without_counters("/".join((*kept, last))).casefold()
