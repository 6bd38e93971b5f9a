"""Puts the guesses together: a study's likeliest question, and what else it could be."""

import collections
import statistics
from typing import Any, NamedTuple

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.guessing import doubts, patterns, readings, roots, scalars
from scoped_summary.analysis.guessing.clues import Clues, Tasks
from scoped_summary.analysis.guessing.readings import Reading
from scoped_summary.analysis.guessing.scalars import TASK_IN_TAG, Scalar
from scoped_summary.analysis.study.catalog import Catalog
from scoped_summary.analysis.study.roster import Member, Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.logs import read, tree_of

_PILOT_SHARE = 1 / 4
_MOST_PILOTS, _MOST_RUNS_SAMPLED, _EPISODES = 8, 50, 20
_REREADINGS = {
    "by_file": Reading(
        {"by_file": True},
        ["Each event file is a run, since the files of a folder go over the same steps."],
        [Remedy({"by_file": ...}, "", "If the earlier files are abandoned attempts, drop")],
    ),
    "raw": Reading({"raw": True, "merge": False}, ["Every point counts, since some share a step."]),
}


class Guess(NamedTuple):
    """The guessed arguments for a logdir, and the study that they give.

    Attributes:
        selection: The study under the guessed arguments, for the guessed scalar.
        question: The arguments of `compare`.
        scalars: The runs' scalars, the likeliest first.
        reading: What was guessed, and what else the logs could mean.
    """

    selection: Selection
    question: dict[str, Any]
    scalars: list[Scalar]
    reading: Reading


def guess(roster: Roster) -> Guess:
    """Guesses the arguments that a study was not given.

    Raises:
        NotFoundError: If no run has a scalar.
    """
    members = roster.overview
    found = scalars.likeliest(roster.catalog, members)
    if not found:
        raise NotFoundError("No run has a scalar, so there is nothing to compare.")
    if roster.layout.runs is None and (studies := roots.separate_studies(roster.catalog, members)):
        return _guess_for_largest(roster, studies)
    scalar = found[0]
    if roster.layout.is_grouped or TASK_IN_TAG not in scalar.tag:
        selection = Selection.of(roster, _with_known_field(scalar, members), scalar.split)
    else:  # Until a field names the task, any scalar stands for the one that holds it.
        selection = Selection(roster, None, scalar.split)
    if rereading := _rereading(selection):
        logs = read(**selection.tree.loader.arguments._asdict() | dict(rereading.arguments))
        again = guess(Roster(Catalog(tree_of(logs)), roster.layout))
        return again._replace(reading=rereading.plus(again.reading))
    reading = Reading({})
    if not roster.layout.is_grouped:
        selection, reading = _best_reading(selection, scalar)
        # A counter in the names stands for attempts, unless the curves show resumed parts.
        is_guessed = selection.layout.reruns != roster.layout.reruns
        if is_guessed and (unsettled := selection.changed({"reruns": None})) and unsettled.clashes:
            selection = unsettled
    for find_more in (_task_field, _reruns, _pilots):
        if (more := find_more(selection)) and (changed := selection.changed(more.arguments)):
            selection, reading = changed, reading.plus(more)
    question: dict[str, Any] = {
        "tag": selection.tag,
        "mode": scalar.mode or "max",
        "split": scalar.split,
    }
    if selection.tree.loader.arguments.raw and min(map(len, selection.curves.values())) > _EPISODES:
        question["window"] = _EPISODES
    return Guess(selection, question, found, reading.plus(_about_scalars(found)))


def _guess_for_largest(roster: Roster, studies: list[list[str]]) -> Guess:
    largest, second = ([f"{names.literal_glob(top)}/*" for top in tops] for tops in studies[:2])
    listed = labels.some((" + ".join(tops[:3]) + " + …" * (len(tops) > 3) for tops in studies), 8)
    note = f"There are {len(studies):,} studies that share no score or loss: {listed}."
    other = Remedy({"runs": second}, "", "For the second, start again with")
    found = guess(roster.changed({"runs": largest}))
    return found._replace(
        reading=Reading({}, [f"{note} This is the first."], [other]).plus(found.reading)
    )


def _with_known_field(scalar: Scalar, members: list[Member]) -> str:
    """Returns a scalar's tag as a template such as `reward_{env}`, or else one run's tag."""
    if TASK_IN_TAG not in scalar.tag:
        return scalar.tag
    for key in dict.fromkeys(key for member in members for key in member.fields):
        filled = {scalar.tag.replace(TASK_IN_TAG, str(m.fields.get(key))) for m in members}
        if scalar.own_tags <= filled:
            return scalar.tag.replace(TASK_IN_TAG, f"{{{key}}}")
    return min(scalar.own_tags)


def _rereading(selection: Selection) -> Reading | None:
    """Suggests `by_file` or `raw`, if most runs have hidden points that it would recover."""
    loader = selection.tree.loader
    if loader.arguments.raw or loader.arguments.by_file:
        return None
    curves = list(selection.curves.values())[:_MOST_RUNS_SAMPLED]
    votes: collections.Counter[str] = collections.Counter()
    for curve in curves:
        data, tag = loader.run(curve.sources[0].run), curve.sources[0].tag
        if hidden := data.hidden((tag, data.kinds[tag][0])):
            left = data.hidden_with_options(tag)
            shares_steps = len(data.files) == 1 and left["merge"] == hidden
            votes["by_file"] += not left["by_file"] and hidden >= len(curve)
            votes["raw"] += shares_steps and 10 * hidden > len(curve)
    return next((_REREADINGS[key] for key in votes if 2 * votes[key] > len(curves)), None)


def _best_reading(plain: Selection, scalar: Scalar) -> tuple[Selection, Reading]:
    """Returns the first interpretation that groups runs with no warning, or else the first."""
    doubtful = None
    for proposed, tasks in readings.readings(Clues(plain), _parts_in_tags(plain, scalar)):
        if not (tried := _try_reading(plain, scalar, proposed, tasks)):
            continue
        selection, reading = tried
        layout = selection.layout
        if not layout.joins_runs:
            break
        is_for_repeats = layout.over or not layout.names
        if (
            is_for_repeats
            and not doubts.has_repeats(selection)
            and selection.attempts == selection.groups
        ):
            continue
        if doubts.is_joined_well(selection):
            doubtful = None
            break
        doubtful = doubtful or (tried if layout.over else None)
    selection, reading = doubtful or (selection, reading)
    unmarked = [] if selection.layout.across else list(readings.unmarked_tasks(selection))
    return selection, reading.plus(Reading({}, [], unmarked))


def _parts_in_tags(plain: Selection, scalar: Scalar) -> dict[str, str]:
    parts = {}
    for member in plain.members.values() if TASK_IN_TAG in scalar.tag else ():
        for tag in scalar.own_tags.intersection(plain.tree.scalar_tags(member.run.folder)):
            parts[member.run.trial] = patterns.part_in_tag(member.run.trial, tag) or ""
    return parts


def _try_reading(
    plain: Selection, scalar: Scalar, reading: Reading, tasks: Tasks | None
) -> tuple[Selection, Reading] | None:
    tag = scalar.tag
    if TASK_IN_TAG in tag:
        tag = tag.replace(TASK_IN_TAG, f"{{{tasks.field}}}") if tasks else min(scalar.own_tags)
    across = {"across": tasks.field} if tasks else {}
    try:
        selection = Selection.of(
            plain.roster.changed({**reading.arguments, **across}), tag, scalar.split
        )
    except (NotFoundError, UsageError):
        return None
    # Where no task has two candidates, the tasks are what is being compared.
    if (
        tasks
        and not doubts.has_rivals(selection)
        and (rivals := selection.changed({"across": None}))
    ):
        other = Remedy(across, "", "If the candidates are tasks and not rivals, add")
        return rivals, reading.plus(Reading({}, [], [other]))
    return selection, reading.plus(Reading(across, [tasks.reason] if tasks else []))


def _task_field(selection: Selection) -> Reading | None:
    """Suggests `across` for a field that names the task, where the user gave the grouping."""
    members = [] if selection.layout.across else list(selection.members.values())
    for key in doubts.task_fields(members):
        if (changed := selection.changed({"across": key})) and doubts.has_rivals(changed):
            return Reading({"across": key}, [f"The field {key!r} names the task."])
    return None


def _reruns(selection: Selection) -> Reading | None:
    if selection.layout.reruns or not selection.clashes:
        return None
    rule, repeats = doubts.rerun_rule(selection), labels.counted(len(selection.clashes), "repeat")
    how = "Their parts are joined." if rule == "join" else "The longest attempt is taken."
    return Reading({"reruns": rule}, [f"There is more than one run for {repeats}. {how}"])


def _pilots(selection: Selection) -> Reading | None:
    """Suggests excluding pilot runs: very short ones, with a seed that no rival used."""
    slots, curves = set(), selection.curves
    for groups in selection.tasks.values():
        users = collections.Counter(member.repeat for group in groups for member in group.members)
        for group in groups if len(groups) > 1 else ():
            for member in (member for member in group.members if users[member.repeat] == 1):
                usual = statistics.median_high(curves[run].end for run in group.runs)
                if curves[member.run.name].end < _PILOT_SHARE * usual:
                    slots.add(member.slot)
    runs = [m.run.trial for group in selection.attempts for m in group.members if m.slot in slots]
    if not 0 < len(runs) <= _MOST_PILOTS:
        return None
    note = (
        f"{labels.some(runs)} is excluded as a pilot: it is far shorter than its candidate's other "
        "runs, and no rival has its seed."
    )
    exclude = [*(selection.layout.exclude or ()), *map(names.literal_glob, runs)]
    return Reading({"exclude": exclude}, [note])


def _about_scalars(found: list[Scalar]) -> Reading:
    first, notes, others = found[0], [], []
    if first.mode is None:
        notes.append(f"Nothing says which way is better for {labels.quoted(first.tag)}.")
        others.append(Remedy({"mode": "min"}, "", "If lower is better, use"))
    if equals := [scalar.heading for scalar in found[1:] if scalar.merit == first.merit]:
        others.append(Remedy({}, "", f"The scalar could as well be {labels.some(equals)}"))
    return Reading({}, notes, others)
