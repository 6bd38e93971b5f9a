"""Lists the runs that a layout chooses, with all that the logs say of each."""

from collections.abc import Mapping

from scoped_summary import names
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.study import folders as foldering
from scoped_summary.analysis.study import settings
from scoped_summary.analysis.study.curves import NEGLIGIBLE_SHORTFALL
from scoped_summary.analysis.study.folders import Divider
from scoped_summary.analysis.study.table import Run
from scoped_summary.reader.loader import run_matcher
from scoped_summary.reader.tree import RunTree, is_timestamped

_NO_FOLDERS: Mapping[str, str] = {}


def chosen_folders(tree: RunTree, layout: Layout, split: str | None) -> dict[str, str]:
    """Returns the folder of each run that `runs` matches, or of its split, by the run's name."""
    return _chosen(tree, layout, _owners(tree, split))


def for_scalar(
    tree: RunTree, layout: Layout, folders: dict[str, str], tag: str, split: str | None
) -> list[Run]:
    """Returns a row for each of the folders that have a scalar, unless it is excluded."""
    is_excluded, divider, runs = run_matcher(layout.exclude or []), Divider(tree, folders), []
    for name, folder in folders.items():
        trial, own_split = (name, "") if split else divider.divide(name)
        if not (layout.exclude and any(map(is_excluded, (name, trial, folder)))):
            attempt = counting_attempt(tree, layout, folder, tag)
            runs.append(_describe(attempt, name, trial, own_split, folder, _NO_FOLDERS))
    return _without_idle_settings(runs)


def whole_runs(
    tree: RunTree, layout: Layout, split: str | None = None, *, is_strict: bool = True
) -> list[Run]:
    """Returns a row for each run with all its splits, or with one split as its own folder."""
    owners = _owners(tree, split)
    if split is not None:
        return _rows(tree, layout, {run: {"": folder} for run, folder in owners.items()})
    among = owners if is_strict else [folder for folder in owners if tree.scalar_tags(folder)]
    runs = Divider(tree, among, is_strict=is_strict).by_run(owners)
    above = {folder for run in runs for folder in names.lineage(run)[1:]}
    # A folder that only describes the runs beneath it is no run.
    for run in above & runs.keys():
        if not any(map(tree.scalar_tags, runs[run].values())):
            del runs[run]
    return _rows(tree, layout, runs)


def lacking(tree: RunTree, layout: Layout, having: dict[str, str]) -> list[Run]:
    """Returns a row for each run that has no folder among those that have a scalar."""
    owners = _owners(tree, None)
    if len(having) == len(owners):
        return []
    divider = Divider(tree, having)
    accounted = {above for folder in having.values() for above in names.lineage(folder)}
    accounted |= {divider.divide(run)[0] for run in having}
    runs: dict[str, dict[str, str]] = {}
    for folder in foldering.without_links(tree, owners):
        if folder in accounted:
            continue
        trial, split = divider.divide(
            names.parent_run(folder) if is_timestamped(folder) else folder
        )
        # What lies beneath a run is a part of it, except at the top.
        is_part = any(above in having or above in runs for above in names.lineage(trial)[:-1])
        if trial in runs or not (trial in accounted or is_part):
            runs.setdefault(trial, {})[split] = folder
    return _rows(tree, layout, runs)


def counting_attempt(tree: RunTree, layout: Layout, folder: str, tag: str) -> RunTree:
    """Returns the logs as of the attempt in a folder that counts."""
    if layout.reruns != "longest" or folder not in tree.loader.listed:
        return tree
    ends = {}
    for back in range(tree.run(folder).attempt_count):
        if source := tree.earlier(back).find(folder, tag):
            ends[back] = tree.earlier(back).run(source.run).series(source.tag).steps[-1]
    # Of those that are about as long as the longest, the latest.
    enough = (1 - NEGLIGIBLE_SHORTFALL) * max(ends.values(), default=0)
    return tree.earlier(next((back for back, end in ends.items() if end >= enough), 0))


def unmatched(tree: RunTree, globs: list[str], split: str | None) -> list[str]:
    """Returns the globs that match no run, under any of its names."""
    owners = tree.owners(split)
    spellings = {*owners, *owners.values(), *(tree.without_file(run)[0] for run in owners)}
    spellings |= Divider(tree, owners).by_run(owners).keys()
    spellings |= Divider(tree, tree.owners(None), is_strict=True).by_run(tree.owners(None)).keys()
    matched = set(filter(run_matcher(globs), spellings))
    return [glob for glob in globs if not any(map(run_matcher(glob), matched))]


def _owners(tree: RunTree, split: str | None) -> dict[str, str]:
    """Returns what `tree.owners` does, without the means that `aggregate` wrote among the runs."""
    owners, means = tree.owners(split), tree.loader.side_files.folders_of_means - {"."}
    if not means:
        return owners
    return {run: each for run, each in owners.items() if means.isdisjoint(names.lineage(each))}


def _chosen(tree: RunTree, layout: Layout, folders: dict[str, str]) -> dict[str, str]:
    if layout.runs is not None:
        is_chosen = run_matcher(layout.runs)
        folders = {
            run: folder
            for run, folder in folders.items()
            if any(map(is_chosen, (run, folder, tree.without_file(run)[0])))
        }
    return foldering.without_links(tree, folders)


def _rows(tree: RunTree, layout: Layout, runs: Mapping[str, dict[str, str]]) -> list[Run]:
    is_excluded, rows = run_matcher(layout.exclude or []), []
    for trial in _chosen(tree, layout, {run: each[min(each)] for run, each in runs.items()}):
        if is_excluded(trial):
            continue
        # A run's settings may lie in one of its splits.
        in_order = [folder for _, folder in sorted(runs[trial].items())]
        folder = next(filter(tree.own_hparams, in_order), in_order[0])
        rows.append(_describe(tree, trial, trial, "", folder, runs[trial]))
    return _without_idle_settings(rows)


def _describe(
    tree: RunTree, name: str, trial: str, split: str, folder: str, folders: Mapping[str, str]
) -> Run:
    hparams, recorded = settings.recorded(tree, folder)
    telling = settings.telling(recorded, tree, trial)
    status = tree.inherited_status(name, folder)
    return Run(name, trial, split, folder, folders, hparams, recorded, telling, status, tree)


def _without_idle_settings(runs: list[Run]) -> list[Run]:
    idle = settings.idle_keys([(run.recorded, run.settings) for run in runs])
    if not idle:
        return runs
    return [
        run._replace(settings={key: each for key, each in run.settings.items() if key not in idle})
        for run in runs
    ]
