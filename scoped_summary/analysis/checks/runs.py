"""Checks of single runs: what they lack, how they ended, and whether they are copies."""

import collections
import math
import os
import posixpath
from collections.abc import Iterator

from scoped_summary import names, splits
from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.checks.answers import IF_DISQUALIFIED, IF_MEANT, leave_out
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.labels import counted, some
from scoped_summary.analysis.standings import BEST_FEW
from scoped_summary.analysis.study.table import Run, RunTable, names_of
from scoped_summary.reader.loader import run_matcher
from scoped_summary.reader.tree import RunTree


def unreadable_folders(table: RunTable) -> Iterator[Caution]:
    """Looks for folders that could not be listed, and might hold the best run."""
    layout = table.layout
    is_excluded = run_matcher(layout.exclude or [])
    folders = []
    for folder in unlisted(table.tree):
        spellings = (*names.lineage(folder), f"{folder}/")
        literal_starts = (glob.partition("*")[0].partition("?")[0] for glob in layout.runs or [""])
        may_be_chosen = any(s.startswith(folder) or folder.startswith(s) for s in literal_starts)
        if may_be_chosen and not any(map(is_excluded, spellings)):
            folders.append(folder)
    if folders:
        cause = f"{some(folders)} could not be read, and may hold the best run."
        globs = [*(layout.exclude or ()), *map(names.literal_glob, folders[:3])]
        remedy = Remedy({"exclude": globs}, "if that is no part of the study", "Mend that, or pass")
        yield Caution("unreadable", cause, (), [remedy], withholds=True)


def unlisted(tree: RunTree) -> list[str]:
    """Returns the folders that could not be listed, but for hidden ones and `lost+found`."""
    root = os.path.realpath(tree.loader.storage.locate(""))
    paths = (os.path.relpath(error.filename, root) for error in tree.loader.unlisted)
    folders = [path.replace(os.sep, "/") for path in paths]
    return [
        folder
        for folder in folders
        if not any(
            part == "lost+found" or (part.startswith(".") and part != "..")
            for part in folder.split("/")
        )
    ]


def missing(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that lack the scalar. `endings` tells of those that failed."""
    table = comparison.table
    if runs := [run for run in table.left_out_for("scalar") if run.status != "failed"]:
        where = "" if table.split is None else f" in {table.split!r}"
        cause = f"{some(names_of(runs))} logged no {table.tag!r}{where}, and so cannot be compared."
        yield Caution("missing", cause, names_of(runs), leave_out(table, runs, IF_MEANT))


def mixed_splits(comparison: Comparison) -> Iterator[Caution]:
    """Looks for training values that are ranked where held-out ones could be."""
    table, by_split = comparison.table, collections.defaultdict(list)
    for run in table.runs:
        by_split[table.split or run.split].append(run.name)
    best = min(by_split, key=splits.preference)
    if len(by_split) > 1:
        examples = [runs[0] for runs in by_split.values()]
        cause = f"Different splits are ranked together, such as {some(examples)}."
        remedy = Remedy({"split": best}, "so that training values cannot win")
        yield Caution("splits", cause, examples, [remedy])
    elif (not best or splits.is_training(best)) and (
        other := _held_out(table, comparison.question.tag)
    ):
        cause = (
            f"Training values of {some(by_split[best])} are ranked, though {other!r} has the tag "
            "too."
        )
        yield Caution("splits", cause, by_split[best], [Remedy({"split": other}, "")])


def endings(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that were pruned, failed, diverged or have not finished."""
    table, question = comparison.table, comparison.question
    # Under `at`, budgets are equal. What went wrong afterwards is still worth knowing.
    if question.at is None:
        pruned = [run for run in table.runs if run.status == "pruned"]
        yield from _ending(comparison, "pruned", "ended as pruned", pruned, IF_DISQUALIFIED)
        open_runs = [table.by_name[run] for run in unfinished(table)]
        yield from _ending(
            comparison, "unfinished", "did not finish, or not yet", open_runs, "Wait, or pass"
        )
    failed = [run for run in (*table.runs, *table.left_out_for("scalar")) if run.status == "failed"]
    yield from _ending(comparison, "failed", "ended as failed", failed, IF_DISQUALIFIED)

    values = {
        run: point.value for scores in comparison.scores for run, point in scores.points.items()
    }
    runs = [run for run in table.runs if not math.isfinite(values.get(run.name, 0))]
    if _concern_the_best(comparison, runs):
        cause = f"{some(names_of(runs))} diverged: the value that is compared is not finite."
        yield Caution("diverged", cause, names_of(runs))
    later = [
        run
        for run in table.runs
        if math.isfinite(values.get(run.name, math.nan)) and not math.isfinite(run.curve.values[-1])
    ]
    ending = "diverged later, after the point that is compared"
    yield from _ending(comparison, "diverged", ending, later, IF_DISQUALIFIED)


def unfinished(table: RunTable) -> list[str]:
    """Returns the runs that have no status, provided that some other run has one."""
    lacking = [run.name for run in table.runs if run.status is None]
    return lacking if len(lacking) < len(table.runs) else []


def changed_hparams(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs that went on with other hyperparameters. A new attempt may have its own."""
    runs = [
        run
        for run in comparison.table.runs
        if run.hparams and run.tree.has_changed_hparams(run.folder)
    ]
    if runs:
        cause = (
            f"The hparams of {counted(len(runs), 'run')}, such as {runs[0].name!r}, changed "
            "between starts. The latest are used. Give each setting its own scope."
        )
        yield Caution("changed hparams", cause, names_of(runs))


def copies(comparison: Comparison) -> Iterator[Caution]:
    """Looks for runs whose curves vary, and yet are identical."""
    table, alike = comparison.table, collections.defaultdict(list)
    for run in table.runs:
        if len(run.curve) > 1:
            alike[run.task, len(run.curve), run.curve.values[-2:].tobytes()].append(run)
    identical = collections.defaultdict(list)
    for key, runs in alike.items():
        if len(runs) == 1:
            continue
        for run in runs:
            if run.curve.values.min() < run.curve.values.max():
                identical[
                    key, hash(run.curve.values.tobytes()), hash(run.curve.steps.tobytes())
                ].append(run)
    if sets := [runs for runs in identical.values() if len(runs) > 1]:
        more = (
            f", and so have {counted(len(sets) - 1, 'more set')} of runs" if len(sets) > 1 else ""
        )
        cause = (
            f"{some(names_of(sets[0]))} have identical curves{more}. They may be copies, or one "
            "seeded run that was started again, and then they are not independent."
        )
        later = [run for runs in sets for run in runs[1:]]
        remedies = leave_out(table, later, "If the later ones are copies, pass")
        yield Caution("copies", cause, [run.name for runs in sets for run in runs], remedies)


def _ending(
    comparison: Comparison, kind: str, ending: str, runs: list[Run], lead: str
) -> Iterator[Caution]:
    if not _concern_the_best(comparison, runs):
        return
    table, remedies = comparison.table, []
    if not comparison.question.paired:  # Leaving runs out would break the pairs.
        remedies = leave_out(table, runs, lead)
    is_done = [run.status == "done" for run in table.runs]
    if remedies and remedies[0].arguments["exclude"] is ... and any(is_done) and kind != "diverged":
        where = {**(table.layout.where or {}), "status": "done"}
        remedies = [Remedy({"where": where}, "to compare only finished runs", lead)]
    yield Caution(kind, f"{some(names_of(runs))} {ending}.", names_of(runs), remedies)


def _concern_the_best(comparison: Comparison, runs: list[Run]) -> bool:
    """Tells whether any of some runs is more than a search's poor trial, or has no value at all."""
    verdicts = (verdict for _, verdict in comparison.by_task())
    poor = {
        each.runs[0]
        for own in verdicts
        for each in own.candidates[BEST_FEW:]
        if len(each.runs) == 1
    }
    return any(run.name not in poor for run in runs)


def _held_out(table: RunTable, tag: str) -> str | None:
    """Finds a split of the runs that has a scalar and is not for training, even if not chosen."""
    by_trial, found = {run.trial: run for run in table.runs}, set()
    for listed in table.tree.loader.listed:
        folder, file = table.tree.without_file(listed)
        run = by_trial.get((names.parent_run(folder) + file).removeprefix("./"))
        split = posixpath.basename(folder)
        if run and split not in found and splits.is_held_out(split) and run.source(tag, split):
            found.add(split)
    return min(found, key=splits.preference, default=None)
