"""Puts the guesses together: a study's likeliest question, and what else it could be."""

import collections
import dataclasses
import statistics
from typing import Any

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.guessing import doubts, patterns, scalars
from scoped_summary.analysis.guessing.readings import Names, Reading
from scoped_summary.analysis.guessing.scalars import TASK_IN_TAG, Scalar
from scoped_summary.analysis.study.catalog import Catalog
from scoped_summary.analysis.study.roster import Member, Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.logs import read, tree_of

_PILOT_SHARE = 1 / 4
_MOST_PILOTS, _MOST_RUNS_SAMPLED, _EPISODES = 8, 50, 20


@dataclasses.dataclass
class Guess:
    """What a logdir seems to be about.

    Attributes:
        selection: The study under the guessed arguments, for the guessed scalar.
        question: The arguments of `compare`.
        scalars: The runs' scalars, the likeliest first.
        notes: What was guessed, as sentences.
        others: What else the logs could mean.
    """

    selection: Selection
    question: dict[str, Any]
    scalars: list[Scalar]
    notes: list[str]
    others: list[Remedy]


def guess(roster: Roster) -> Guess:
    """Guesses the arguments that a study was not given.

    Raises:
        NotFoundError: If no run has a scalar.
    """
    members = roster.overview()
    found = scalars.likeliest(roster.catalog, members)
    if not found:
        raise NotFoundError("No run has a scalar, so there is nothing to compare.")
    if roster.layout.runs is None and (studies := _separate_studies(roster.catalog, members)):
        return _guess_for_largest(roster, studies)
    scalar = found[0]
    if TASK_IN_TAG in scalar.tag and roster.layout.is_grouped:
        scalar = scalar._replace(tag=_with_field(scalar, members))
    selection = _select(roster, scalar)
    if reread := _read_again(selection):
        again = guess(Roster(Catalog(tree_of(read(**reread.arguments))), roster.layout))
        again.notes.insert(0, reread.notes[0])
        return again
    reading = Reading({}, [], [])
    if not roster.layout.is_grouped:
        selection, reading = _best_reading(selection, scalar)
    result = Guess(selection, {}, found, list(reading.notes), list(reading.others))
    _settle_reruns(result)
    _exclude_pilots(result)
    _set_question(result, scalar)
    return result


def _select(roster: Roster, scalar: Scalar) -> Selection:
    """Until a field names the task, a tag that holds one is looked for in all its spellings."""
    if TASK_IN_TAG in scalar.tag and not roster.layout.is_grouped:
        return Selection(roster, None, scalar.split)
    return Selection.of(roster, scalar.tag, scalar.split)


def _with_field(scalar: Scalar, members: list[Member]) -> str:
    """Returns a tag with the field that fills it, or else one of the tags that it stands for."""
    for key in dict.fromkeys(key for member in members for key in member.fields):
        own = {scalar.tag.replace(TASK_IN_TAG, str(m.fields.get(key))) for m in members}
        if scalar.own_tags <= own:
            return scalar.tag.replace(TASK_IN_TAG, f"{{{key}}}")
    return min(scalar.own_tags)


def _best_reading(plain: Selection, scalar: Scalar) -> tuple[Selection, Reading]:
    """Tries readings until one joins runs without a doubt, and else takes the first that joins."""
    parts = {}
    for member in plain.members.values() if TASK_IN_TAG in scalar.tag else ():
        folder = plain.folder_of(member, None)
        for tag in scalar.own_tags.intersection(plain.tree.scalar_tags(folder)):
            parts[member.run.trial] = patterns.part_in_tag(member.run.trial, tag) or ""
    found, fallback = Names(plain, parts), None
    for reading in found.readings():
        across = reading.arguments.get("across")
        tag = scalar.tag.replace(TASK_IN_TAG, f"{{{across}}}") if across else scalar.tag
        tag = min(scalar.own_tags) if TASK_IN_TAG in scalar.tag and not across else tag
        try:
            selection = Selection.of(plain.roster.changed(reading.arguments), tag, scalar.split)
        except (NotFoundError, UsageError):
            continue
        if across and not doubts.has_rivals(selection):
            selection, reading = _without_tasks(selection, reading)
        arguments = reading.arguments
        is_last = not arguments.keys() - {"across"}
        is_joining = "over" in arguments or ("ignore" in arguments and "names" not in arguments)
        is_useful = doubts.has_repeats(selection) or selection.attempts != selection.groups
        if is_joining and not is_useful:
            continue
        if is_last or doubts.is_joined_well(selection):
            selection, reading = fallback if is_last and fallback else (selection, reading)
            break
        fallback = fallback or ((selection, reading) if "over" in arguments else None)
    else:
        selection, reading = fallback or (plain, Reading({}, [], []))
    tasks = [] if selection.layout.across else list(found.unmarked_tasks(selection))
    return selection, reading._replace(others=[*reading.others, *tasks])


def _without_tasks(selection: Selection, reading: Reading) -> tuple[Selection, Reading]:
    """Where no task has two candidates, the tasks are what is being compared."""
    rivals = selection.changed({"across": None})
    if rivals is None:
        return selection, reading
    arguments = {key: value for key, value in reading.arguments.items() if key != "across"}
    other = Remedy(
        {"across": selection.layout.across}, "", "If these are tasks and not rivals, add"
    )
    return rivals, Reading(arguments, reading.notes[:-1], [*reading.others, other])


def _settle_reruns(result: Guess) -> None:
    selection = result.selection
    if selection.clashes and not selection.layout.reruns:
        rule = doubts.rerun_rule(selection)
        result.selection = selection.changed({"reruns": rule}) or selection
        how = "Their parts are joined." if rule == "join" else "The longest attempt is taken."
        repeats = labels.counted(len(selection.clashes), "repeat")
        result.notes.append(f"There is more than one run for {repeats}. {how}")


def _exclude_pilots(result: Guess) -> None:
    """A pilot is far shorter than its candidate's other runs, and has a seed that rivals lack."""
    selection, pilots = result.selection, []
    for groups in selection.tasks.values() if selection.layout.over else ():
        users = collections.Counter(member.repeat for group in groups for member in group.members)
        for group in groups if len(groups) > 1 else ():
            lone = [m for m in group.members if users[m.repeat] == 1]
            if lone and len(group.members) > 1:
                usual = statistics.median_high(selection.curves[run].end for run in group.runs)
                pilots += [
                    m for m in lone if selection.curves[m.run.name].end < _PILOT_SHARE * usual
                ]
    slots = {(member.key, member.task, member.repeat) for member in pilots}
    everyone = (member for group in selection.attempts for member in group.members)
    runs = [m.run.trial for m in everyone if (m.key, m.task, m.repeat) in slots]
    if 0 < len(runs) <= _MOST_PILOTS:
        result.selection = (
            selection.changed({"exclude": [*(selection.layout.exclude or ()), *runs]}) or selection
        )
        result.notes.append(
            f"{labels.some(runs)} is excluded as a pilot: it is far shorter than its candidate's "
            "other runs, and no rival has its seed."
        )


def _set_question(result: Guess, scalar: Scalar) -> None:
    selection = result.selection
    result.question = {"tag": selection.tag, "mode": scalar.mode or "max", "split": scalar.split}
    if selection.tree.loader.arguments.raw and min(map(len, selection.curves.values())) > _EPISODES:
        result.question["window"] = _EPISODES
    if scalar.mode is None:
        result.notes.append(f"Nothing says which way is better for {labels.quoted(scalar.tag)}.")
        result.others.append(Remedy({"mode": "min"}, "", "If lower is better, use"))
    equals = [own for own in result.scalars[1:] if own.merit == scalar.merit]
    if equals:
        spelled = labels.some(
            own.tag if own.split is None else f"{own.tag} ({own.split})" for own in equals
        )
        result.others.append(Remedy({}, "", f"The scalar could as well be {spelled}"))


def _read_again(selection: Selection) -> Reading | None:
    """Returns other arguments for `read`, if most runs hide points that those bring back."""
    loader = selection.tree.loader
    if loader.arguments.raw or loader.arguments.by_file:
        return None
    curves = list(selection.curves.values())[:_MOST_RUNS_SAMPLED]
    votes: collections.Counter[str] = collections.Counter()
    for curve in curves:
        data, tag = loader.run(curve.sources[0].run), curve.sources[0].tag
        if hidden := data.hidden(tag):
            left = data.hidden_with_options(tag)
            votes["by_file"] += not left["by_file"] and hidden >= len(curve)
            votes["raw"] += (
                len(data.files) == 1 and left["merge"] == hidden and 10 * hidden > len(curve)
            )
    notes = {
        "by_file": "Each event file is a run, since the files of a folder go over the same steps.",
        "raw": "Every point counts, since several share a step.",
    }
    for option, count in votes.most_common(1):
        if 2 * count > len(curves):
            arguments = loader.arguments._asdict() | {option: True, "merge": False}
            return Reading(arguments, [notes[option]], [])
    return None


def _separate_studies(catalog: Catalog, members: list[Member]) -> list[list[str]]:
    """Returns the top folders of each study, the largest first, if there are several studies.

    Folders belong together if they share a scalar whose words give a direction.
    """
    by_top = collections.defaultdict(list)
    for member in members:
        by_top[member.run.trial.partition("/")[0]].append(member)
    by_top = {top: own for top, own in by_top.items() if len(own) > 1}
    if len(by_top) < 2 or 2 * sum(map(len, by_top.values())) < len(members):
        return []
    studies: list[tuple[set[str], list[str]]] = []
    for top, own in by_top.items():
        tags = _directed_tags(catalog, own[0]) | _directed_tags(catalog, own[-1])
        linked = [study for study in studies if study[0] & tags]
        if len(linked) == 1:
            linked[0][0].update(tags)
            linked[0][1].append(top)
        elif tags:
            studies = [study for study in studies if study not in linked]
            studies.append(
                (tags.union(*(t for t, _ in linked)), [*(f for _, o in linked for f in o), top])
            )
    sizes = [(-sum(len(by_top[top]) for top in tops), tops) for _, tops in studies]
    return [tops for _, tops in sorted(sizes)] if len(studies) > 1 else []


def _directed_tags(catalog: Catalog, member: Member) -> set[str]:
    """Returns a run's scores and losses, also without any part of its name."""
    found = set()
    for split, folder in catalog.trials.get(member.run.trial, {}).items():
        for tag in catalog.tree.scalar_tags(folder):
            if scalars.direction(f"{split} {tag}"):
                part = patterns.part_in_tag(member.run.trial, tag)
                found |= {tag, tag.replace(part or TASK_IN_TAG, TASK_IN_TAG)}
    return found


def _guess_for_largest(roster: Roster, studies: list[list[str]]) -> Guess:
    globs = [[f"{names.literal_glob(top)}/*" for top in tops] for tops in studies]
    result = guess(roster.changed({"runs": globs[0]}))
    listed = labels.some([" + ".join(tops[:3]) + " + …" * (len(tops) > 3) for tops in studies], 8)
    result.notes.insert(
        0,
        f"This logdir holds {len(studies):,} studies that share no score or loss: {listed}. This is the largest.",
    )
    result.others.insert(0, Remedy({"runs": globs[1]}, "", "For the next study, start again with"))
    return result
