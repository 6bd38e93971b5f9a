"""`resolve`: the first stage of a comparison, from logs and a layout to the run table."""

import collections
import contextlib
import posixpath
from collections.abc import Hashable, Sequence

from scoped_summary import names
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.labels import quoted, some
from scoped_summary.analysis.study import curves, fields, listing, naming, placing, templates
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.table import Run, RunTable, by_repeat
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.lookup import not_found
from scoped_summary.reader.tree import RunTree
from scoped_summary.values.caching import collector_paused


@collector_paused()
def resolve(tree: RunTree, layout: Layout, tag: str, split: str | None) -> RunTable:
    """Returns the table of the runs that have a scalar, each with its curve.

    Raises:
        KeyError: If no run has the scalar, the split or the axis.
        ValueError: If the layout does not fit the runs.
    """
    chosen = listing.chosen_folders(tree, layout, split)
    having = {
        run: folder
        for run, folder in chosen.items()
        if listing.counting_attempt(tree, layout, folder, tag).find(folder, tag)
    }
    is_template = not having and bool(chosen and templates.tag_fields(tag))
    if not (having or is_template):
        raise _explain_missing(tree, layout, tag, split)
    listed = listing.for_scalar(tree, layout, chosen if is_template else having, tag, split)
    placed = placing.place(_some(listed, tree), layout)
    runs = placing.admitted(placed, layout)
    sources = {run.name: source for run in runs if (source := run.source(tag))}
    if is_template:
        _check_tag_fields(tag, runs, layout)
        if not sources:
            raise _explain_missing(tree, layout, tag, split)
        having = {run.name: run.folder for run in placed if run.left_out or run.name in sources}
        runs = [run for run in runs if run.name in sources]
    else:
        tree.warn_if_shared(tag, sources.values())

    runs = in_order(runs)
    titles = _titles(runs, tree, layout)
    runs = [
        run._replace(candidate=titles[run.key], curve=RunCurve.load(run.tree, sources[run.name]))
        for run in runs
    ]
    runs = _on_axis(_settle_reruns(runs, layout), tree, layout, tag)
    # A failed attempt is no loss if its repeat was run again.
    filled = {run.slot for run in runs} if layout.reruns else set()
    lacking = [
        run._replace(left_out="scalar")
        for run in placing.place(listing.lacking(tree, layout, having), layout)
        if not run.left_out and run.slot not in filled
    ]
    return _table(tree, layout, tag, split, [*runs, *(r for r in placed if r.left_out), *lacking])


def resolve_whole_runs(
    tree: RunTree, layout: Layout, split: str | None = None, *, is_strict: bool = True
) -> RunTable:
    """Returns the table in which a row is a run with all its splits, and has no curve."""
    try:
        listed = listing.whole_runs(tree, layout, split, is_strict=is_strict)
        return arrange(in_order(_some(listed, tree)), tree, layout, split)
    except UsageError:
        # A split with an unusual name passes for a run, until a question names it.
        last_folders = collections.Counter(map(posixpath.basename, tree.owners(None)))
        for name, count in last_folders.most_common(1):
            if count > 1 and split is None:
                with contextlib.suppress(ValueError):
                    listed = listing.whole_runs(tree, layout, name)
                    runs = [run._replace(folders={name: run.folder}) for run in listed]
                    return arrange(in_order(_some(runs, tree)), tree, layout, None)
        raise


@collector_paused()
def arrange(listed: Sequence[Run], tree: RunTree, layout: Layout, split: str | None) -> RunTable:
    """Returns the table of whole runs that are listed in order already, under any layout."""
    placed = placing.place(listed, layout)
    runs = placing.admitted(placed, layout)
    titles = _titles(runs, tree, layout)
    runs = _settle_reruns([run._replace(candidate=titles[run.key]) for run in runs], layout)
    return _table(tree, layout, None, split, [*runs, *(run for run in placed if run.left_out)])


def longest_curve(run: Run) -> RunCurve:
    """Returns a row's curve or, if it has none, that of its scalar which goes furthest."""
    if run.curve:
        return run.curve
    fetched = filter(None, (run.fetch(tag, split) for split, tag in run.scalars()))
    return max(fetched, key=lambda curve: (curve.end, len(curve)), default=curves.EMPTY)


def _table(
    tree: RunTree, layout: Layout, tag: str | None, split: str | None, runs: list[Run]
) -> RunTable:
    counted = tuple(run for run in runs if not run.left_out)
    return RunTable(tree, layout, tag, split, counted, tuple(run for run in runs if run.left_out))


def _some(runs: list[Run], tree: RunTree) -> list[Run]:
    if runs:
        return runs
    everything = [run.name for run in listing.whole_runs(tree, Layout())] or tree.loader.listed
    known = f"The logdir's runs are {some(everything)}." if everything else "The logdir has none."
    raise UsageError(f"No run is left after choosing and excluding runs. {known}")


def in_order(runs: list[Run]) -> list[Run]:
    """Sorts runs by name, with numbers by their values."""
    return sorted(runs, key=lambda run: names.natural_key(run.name))


def _titles(runs: list[Run], tree: RunTree, layout: Layout) -> dict[Hashable, str]:
    titles = naming.titles(runs, layout)
    if not layout.rename:
        return titles
    everyone = placing.place(listing.whole_runs(tree, layout), layout)
    unfiltered = naming.titles([run for run in everyone if not run.left_out], layout)
    return naming.renamed(titles, layout.rename, unfiltered)


def _settle_reruns(runs: list[Run], layout: Layout) -> list[Run]:
    """Marks the runs that another of the same candidate, task and repeat stands in for."""
    if not layout.reruns:
        return runs
    settled = {run.name: run for run in runs}
    for reruns in by_repeat(runs):
        # Different splits are no attempts at one run. The comparison refuses them.
        if len(reruns) == 1 or len({run.split for run in reruns}) > 1:
            continue
        for run in reruns:
            settled[run.name] = run._replace(left_out="rerun")
        counting = _counting_rerun(reruns, layout.reruns)
        settled[counting.name] = counting
    return list(settled.values())


def _counting_rerun(reruns: list[Run], rule: str) -> Run:
    own = {run.name: longest_curve(run) for run in reruns}
    logged = [run for run in reruns if own[run.name]]
    if not logged:
        return reruns[-1]
    logged.sort(key=lambda run: own[run.name].wall_times[0])
    if rule == "longest":
        longest = max(own[run.name].end for run in logged)
        enough = longest - curves.NEGLIGIBLE_SHORTFALL * abs(longest)
        return [run for run in logged if own[run.name].end >= enough][-1]
    *earlier, latest = logged
    if rule == "join":
        whole = curves.joined([run.curve for run in logged]) if latest.curve else curves.EMPTY
        return latest._replace(curve=whole, earlier_parts=tuple(earlier))
    return latest


def _on_axis(runs: list[Run], tree: RunTree, layout: Layout, tag: str) -> list[Run]:
    if not layout.axis:
        return runs
    moved = []
    for run in runs:
        curve = run.on_axis(run.curve, layout.axis)
        moved.append(
            run._replace(curve=curve) if curve else run._replace(left_out=run.left_out or "axis")
        )
    if all(run.left_out for run in moved):
        known = {each for folder in tree.owners(None) for each in tree.scalar_tags(folder)}
        known |= {"time", *tree.loader.parser.skipped_scalars}
        raise not_found(f"axis {layout.axis!r} beside {tag!r}", layout.axis, known - {layout.axis})
    return moved


def _check_tag_fields(tag: str, runs: list[Run], layout: Layout) -> None:
    for key in templates.tag_fields(tag):
        if not any(fields.find_key(key, run.fields) for run in runs):
            raise NotFoundError(
                f"There is no scalar {tag!r}, and no run has the field {key!r} to fill in. "
                f"{placing.describe_fields(runs, layout, key)}"
            )


def _explain_missing(tree: RunTree, layout: Layout, tag: str, split: str | None) -> Exception:
    if layout.runs is not None:
        if not listing.chosen_folders(tree, layout, split):
            _some(listing.whole_runs(tree, layout), tree)
        for run, folder in tree.owners(split).items():
            if tree.find(folder, tag):
                return NotFoundError(
                    f"The chosen runs lack {tag!r}, but {quoted(run)} has it. Choose its split, or "
                    "more runs."
                )
    return tree.explain_missing(tag, split)
