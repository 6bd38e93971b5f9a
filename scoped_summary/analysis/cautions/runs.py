"""Cautions about single runs: what they lack, how they ended, and what they hide."""

import collections
import math
import posixpath
from collections.abc import Iterable, Iterator

from scoped_summary import names
from scoped_summary.analysis.advice import Caution, Remedy
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.remedies import IF_DISQUALIFIED, IF_MEANT, leave_out
from scoped_summary.analysis.labels import counted, some
from scoped_summary.analysis.study import splits
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.reader.tree import RunTree, Source

_RECOVERIES = {
    "by_file": "to make each event file a run",
    "merge": "to keep a point for each step",
    "raw": "to keep every point",
}


def about_missing(selection: Selection) -> Iterator[Caution]:
    """Yields a caution for the runs that lack the scalar."""
    if selection.tag is not None and (members := selection.missing()):
        runs = [member.run.name for member in members]
        where = "" if selection.split is None else f" in {selection.split!r}"
        cause = f"{some(runs)} logged no {selection.tag!r}{where}, and so cannot be compared."
        yield Caution("missing", cause, runs, leave_out(selection, members, IF_MEANT))


def about_splits(selection: Selection) -> Iterator[Caution]:
    """Yields a caution if training values are ranked where held-out ones could be."""
    if selection.tag is None:
        return
    by_split = collections.defaultdict(list)
    for run, member in selection.members.items():
        by_split[selection.split or member.run.split].append(run)
    best = min(by_split, key=splits.preference)
    if len(by_split) > 1:
        runs = [own[0] for own in by_split.values()]
        cause = f"Different splits are ranked together, such as {some(runs)}."
        remedy = Remedy({"split": best}, "so that training values cannot win")
        yield Caution("splits", cause, runs, [remedy])
    elif (not best or splits.is_training(best)) and (other := _held_out(selection, selection.tag)):
        runs = by_split[best]
        cause = f"Training values of {some(runs)} are ranked, though {other!r} has the tag too."
        yield Caution("splits", cause, runs, [Remedy({"split": other}, "")])


def _held_out(selection: Selection, tag: str) -> str | None:
    """Finds a split of the runs that has a scalar and is not for training, even if not chosen."""
    by_trial, found = {member.run.trial: member for member in selection.members.values()}, set()
    for run in selection.tree.loader.listed:
        folder, file = selection.tree.without_file(run)
        member = by_trial.get((names.parent_run(folder) + file).removeprefix("./"))
        split = posixpath.basename(folder)
        if member and splits.is_held_out(split) and selection.fetch(member, tag, split):
            found.add(split)
    return min(found, key=splits.preference, default=None)


def about_endings(selection: Selection, question: Question) -> Iterator[Caution]:
    """Yields cautions for the runs that were pruned, failed, diverged or have not finished."""
    statuses = {run: member.run.status for run, member in selection.members.items()}
    diverged = [
        run for run, curve in selection.curves.items() if not math.isfinite(curve.values[-1])
    ]
    endings = {
        "pruned": ("ended as pruned", [run for run in statuses if statuses[run] == "pruned"]),
        "failed": ("ended as failed", [run for run in statuses if statuses[run] == "failed"]),
        "unfinished": ("did not finish, or not yet", unfinished(selection)),
        "diverged": ("diverged: the last value is not finite", diverged),
    }
    for kind, (ending, runs) in endings.items():
        # Under `at`, budgets are equal. What went wrong afterwards is still worth knowing.
        if runs and (question.at is None or kind in ("failed", "diverged")):
            lead = "Wait, or pass" if kind == "unfinished" else IF_DISQUALIFIED
            if kind == "diverged" and selection.layout.joins_runs and question.by == "last":
                ending += ". That rules out the candidate"
                lead = "To overlook that, pass"
            remedies = leave_out(selection, [selection.members[run] for run in runs], lead)
            remedies = [] if question.paired else remedies  # It would break the pairs.
            yield Caution(kind, f"{some(runs)} {ending}.", runs, remedies)


def unfinished(selection: Selection) -> list[str]:
    """Returns the runs that have no status, provided that some other run has one."""
    lacking = [run for run, member in selection.members.items() if member.run.status is None]
    return lacking if len(lacking) < len(selection.members) else []


def about_hidden(tree: RunTree, sources: Iterable[Source]) -> Iterator[Caution]:
    """Yields a caution for the points that some series leave out."""
    counts = {
        source: n
        for source in sources
        if (
            n := tree.loader.run(source.run).hidden(
                (source.tag, tree.loader.run(source.run).kinds[source.tag][0])
            )
        )
    }
    if not counts:
        return
    total, left = sum(counts.values()), collections.Counter({"by_file": 0, "merge": 0, "raw": 0})
    for source in counts:
        left.update(tree.loader.run(source.run).hidden_with_options(source.tag))
    remedies = []
    for option, purpose in _RECOVERIES.items():
        if left[option] < total and not getattr(tree.loader.arguments, option):
            amount = f"{total - left[option]:,} of them" if left[option] else "all"
            arguments = {option: True}
            if option == "raw" and tree.loader.arguments.merge:
                arguments["merge"] = False
            remedies.append(Remedy(arguments, f"{purpose}, which brings back {amount}"))
        # Raw points from several starts would make one curve that zigzags.
        if option == "merge" and remedies and not (left["by_file"] and left["merge"]):
            break
    runs = list(dict.fromkeys(source.run for source in counts))
    verb = "is" if total == 1 else "are"
    cause = (
        f"{counted(total, 'point')} of {some(runs)} {verb} hidden, because steps go back or repeat."
    )
    yield Caution("hidden", cause, runs, remedies)


def about_changed_hparams(selection: Selection) -> Iterator[Caution]:
    """Yields a caution for the runs that were started with different hyperparameters."""
    tree, members = selection.tree, selection.members.items()
    if runs := [run for run, member in members if tree.has_changed_hparams(member.run.folder)]:
        cause = (
            f"The hparams of {counted(len(runs), 'run')}, such as {runs[0]!r}, changed between "
            "starts. The latest are used. Give each setting its own scope."
        )
        yield Caution("changed hparams", cause, runs)


def about_copies(selection: Selection) -> Iterator[Caution]:
    """Yields a caution for runs whose curves vary, and yet are identical."""
    alike = collections.defaultdict(list)
    for run, curve in selection.curves.items():
        if len(curve) > 1:
            alike[selection.members[run].task, len(curve), curve.values[-2:].tobytes()].append(run)
    copies = collections.defaultdict(list)
    for key, runs in alike.items():
        for run in runs if len(runs) > 1 else ():
            if (curve := selection.curves[run]).values.min() < curve.values.max():
                copies[key, hash(curve.values.tobytes()), hash(curve.steps.tobytes())].append(run)
    if sets := [runs for runs in copies.values() if len(runs) > 1]:
        more = (
            f", and so have {counted(len(sets) - 1, 'more set')} of runs" if len(sets) > 1 else ""
        )
        cause = (
            f"{some(sets[0])} have identical curves{more}. They may be copies, or one seeded run "
            "that was started again, and then they are not independent."
        )
        later = [selection.members[run] for runs in sets for run in runs[1:]]
        remedies = leave_out(selection, later, "If the later ones are copies, pass")
        yield Caution("copies", cause, [run for runs in sets for run in runs], remedies)
