"""Cautions about which runs were taken, and how they were joined."""

import re
from collections.abc import Iterator

from scoped_summary.analysis.advice import Caution, Remedy, UsageError
from scoped_summary.analysis.cautions.remedies import IF_MEANT, if_it_helps, leave_out
from scoped_summary.analysis.guessing import doubts, patterns, readings
from scoped_summary.analysis.guessing.clues import Clues
from scoped_summary.analysis.guessing.readings import ALL_OF_NAME
from scoped_summary.analysis.labels import counted, joined, some
from scoped_summary.analysis.study import fields, splits
from scoped_summary.analysis.study.roster import Member
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.study.templates import NameTemplate

_WITHIN_EACH = "To compare within each task, pass"


def about_left_out(selection: Selection) -> Iterator[Caution]:
    """Yields a warning for each reason why runs that have the scalar were excluded."""
    layout = selection.layout
    for reason, members in selection.left_out.items():
        lacking = [
            k for k in layout.where or () if not all(fields.find_key(k, m.fields) for m in members)
        ]
        why = {
            "names": f"the template {layout.names!r} does not fit",
            "lacks": f"there is no field {some(lacking)} to choose by",
            "across": f"there is no {layout.across!r} to name the task",
            "axis": f"there is no {layout.axis!r} to measure by",
        }[reason]
        cause = f"Left out {some(_names(members))}, where {why}."
        yield Caution(reason, cause, _names(members), leave_out(selection, members, IF_MEANT))


def about_globs(selection: Selection) -> Iterator[Caution]:
    """Yields a warning if a glob in `runs` or `exclude` matches no run."""
    for argument in ("runs", "exclude"):
        globs = getattr(selection.layout, argument) or []
        if not (idle := selection.roster.unmatched(globs, selection.split)):
            continue
        cause = f"No run's whole name matches {some(idle)}, so that has no effect."
        below = {glob: f"{glob.rstrip('/')}/*" for glob in idle}
        remedy = Remedy({argument: [below.get(g, g) for g in globs]}, "for the runs below it")
        helps = not selection.roster.unmatched(list(below.values()), selection.split)
        yield Caution(f"unmatched {argument}", cause, (), [remedy] if helps else [])


def about_joining(selection: Selection) -> Iterator[Caution]:
    """Yields warnings that runs may have been grouped into candidates wrongly."""
    layout = selection.layout
    alone = [member for member in selection.members.values() if member.decided_by == "alone"]
    if layout.over and alone:
        yield Caution(
            "no repeat",
            f"There is no {' or '.join(layout.over)} in {some(_names(alone))}, so each is a "
            "candidate of its own.",
            _names(alone),
            leave_out(selection, alone),
        )
    if unlike := doubts.unlike_names(selection):
        yield Caution(
            "unlike names",
            f"The runs {some(_names(unlike))} are joined for their equal settings, but their names "
            "differ.",
            _names(unlike),
            _keeping_apart(selection) + _ignoring_names(selection, unlike),
        )
    if layout.over and (unique := doubts.settings_of_single_runs(selection)):
        over = {"over": [*layout.over, *unique]}
        lead = "If that does not matter, pass"
        if remedies := if_it_helps(selection, over, doubts.has_repeats, lead):
            cause = f"Every run has its own {some(unique)}, so none are joined."
            yield Caution("own settings", cause, list(selection.members), remedies)
    if varying := doubts.unlike_settings(selection):
        keys = sorted(set().union(*varying.values()))
        joined_over = {"over": [*layout.over, *keys]} if len(keys) <= 3 else None
        by_settings = {"ignore": ALL_OF_NAME} if layout.over and not layout.names else None
        yield Caution(
            "unlike settings",
            f"The runs of {some(varying)} differ in {some(keys)}.",
            [run for group in selection.groups if group.name in varying for run in group.runs],
            if_it_helps(
                selection, joined_over, _has_like_settings, "If those are repeats too, pass"
            )
            + if_it_helps(selection, by_settings, _is_sound, "To go by the settings alone, pass"),
        )


def about_tasks(selection: Selection) -> Iterator[Caution]:
    """Yields a caution if rivals seem to have been given different tasks."""
    layout, members = selection.layout, list(selection.members.values())
    if layout.across:
        return
    over = {fields.find_key(key, member.fields) for member in members[:1] for key in layout.over}
    for key in doubts.task_fields(members):
        tasks = some(dict.fromkeys(m.fields[key] for m in members if key in m.fields))
        cause = f"The runs differ in {key!r} ({tasks}), so the easiest task may decide the answer."
        arguments: dict[str, object] = {"across": key}
        if key in over:
            arguments["over"] = [k for k in layout.over if fields.find_key(k, [key]) is None]
        remedies = if_it_helps(selection, arguments, _has_tasks, _WITHIN_EACH)
        yield Caution("tasks", cause, list(selection.members), remedies)
        return
    spans = patterns.versioned_spans([member.run.name for member in members])
    tasks_in_names = dict.fromkeys(name[slice(*span)] for name, span in spans.items())
    if len({task.rpartition("-v")[0] for task in tasks_in_names}) > 1:
        cause = f"The names hold {some(tasks_in_names)}, which look like different tasks."
        if remedies := across_tasks(selection):
            yield Caution("tasks", cause, list(spans), remedies)


def across_tasks(selection: Selection) -> list[Remedy]:
    """Returns the remedy that compares within the tasks or rounds that the names suggest."""
    given = selection.layout.given()
    for reading, tasks in readings.readings(Clues(selection), {}):
        if tasks:
            wanted = {**reading.arguments, "across": tasks.field}
            changed = selection.roster.changed(wanted).layout.given()
            arguments = {
                key: value for key, value in wanted.items() if changed[key] != given.get(key)
            }
            if found := if_it_helps(selection, arguments, _has_tasks, _WITHIN_EACH):
                return found
    return []


def check_repeats(selection: Selection) -> None:
    """Raises if two runs have the same candidate, task and repeat."""
    if not selection.clashes:
        return
    first, layout = selection.clashes[0], selection.layout
    same = [f"{key} {v}" for key, v in zip(layout.over, first[0].repeat, strict=True) if v]
    cause = f"The runs {some(_names(first))} are one candidate"
    cause += f" with the same {joined(same)}." if same else "."
    if len(selection.clashes) > 1:
        total, count = sum(map(len, selection.clashes)), len(selection.clashes)
        cause += f" In all, {counted(total, 'run')} share {counted(count, 'repeat')}."
    if len(found := {member.run.split for member in first}) > 1:
        split = min(found, key=splits.preference)
        raise UsageError(cause, Remedy({"split": split}, "to choose one of their splits"))
    remedies = _keeping_apart(selection) if doubts.unlike_names(selection) else []
    for key in () if layout.across else doubts.task_fields(first):
        remedies += if_it_helps(selection, {"across": key}, _has_tasks, _WITHIN_EACH)
    rule = doubts.rerun_rule(selection)
    lead = f"If they are {'parts of' if rule == 'join' else 'attempts at'} one run, pass"
    remedies += if_it_helps(selection, {"reruns": rule}, lambda changed: not changed.clashes, lead)
    raise UsageError(cause, *remedies)


def _keeping_apart(selection: Selection) -> list[Remedy]:
    """Suggests a `names` template that separates differently named runs."""
    if not (arguments := readings.keeping_apart(selection)):
        return []
    lead = "To keep them apart, pass"
    if found := if_it_helps(selection, arguments, _is_sound, lead):
        return found
    parts = NameTemplate(arguments["names"]).fields
    if len(parts) == 1 and not selection.layout.across:
        within = "To compare the settings under each name, pass"
        if found := if_it_helps(selection, arguments | {"across": parts[0]}, _has_tasks, within):
            return found
    return if_it_helps(
        selection, arguments | {"reruns": doubts.rerun_rule(selection)}, _is_sound, lead
    )


def _ignoring_names(selection: Selection, unlike: list[Member]) -> list[Remedy]:
    def joins_the_same(changed: Selection) -> bool:
        return len(changed.groups) == len(selection.groups) and not doubts.unlike_names(changed)

    lead = "If the names mean nothing, pass"
    exact = "|".join(re.escape(member.rest_of_name) for member in unlike[:6])
    remedies = (
        if_it_helps(selection, {"ignore": p}, joins_the_same, lead) for p in (ALL_OF_NAME, exact)
    )
    return next(filter(None, remedies), [])


def _is_sound(selection: Selection) -> bool:
    return not selection.clashes and doubts.is_joined_well(selection)


def _has_like_settings(selection: Selection) -> bool:
    return not selection.clashes and not doubts.unlike_settings(selection)


def _has_tasks(selection: Selection) -> bool:
    return not selection.clashes and doubts.has_rivals(selection)


def _names(members: list[Member]) -> list[str]:
    return [member.run.name for member in members]
