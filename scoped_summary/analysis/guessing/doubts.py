"""Signs that a study's runs were joined wrongly. They decide between guesses, and give cautions."""

import collections
from collections.abc import Iterator

from scoped_summary.analysis.guessing import patterns
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Member
from scoped_summary.analysis.study.selection import Selection


def unlike_names(selection: Selection) -> list[Member]:
    """Returns example runs that were grouped by equal settings, though their names differ."""
    if unlike_names not in selection.cache:
        selection.cache[unlike_names] = _find_unlike_names(selection)
    return list(selection.cache[unlike_names])


def _find_unlike_names(selection: Selection) -> list[Member]:
    joined: dict[object, dict[str, Member]] = collections.defaultdict(dict)
    for group in () if selection.roster.template else selection.attempts:
        for member in group.members:
            if member.decided_by == "settings":
                name = member.rest_of_name.removesuffix(f"/{member.run.split}")
                joined[member.key, member.task][name] = member
    found: list[Member] = []
    for members in (own for own in joined.values() if len(own) > 1):
        repeats = {name: member.repeat for name, member in members.items()}
        first_by_stem: dict[str, Member] = {}
        for name, stem in patterns.stems(repeats, len(selection.curves)).items():
            first_by_stem.setdefault(stem, members[name])
        if len(first_by_stem) > 1:
            found += first_by_stem.values()
    return found


def unlike_settings(selection: Selection) -> dict[str, set[str]]:
    """Returns the candidates whose runs differ in more than their repeat, and in which settings."""
    layout = selection.layout
    found: dict[str, set[str]] = collections.defaultdict(set)
    for group in selection.groups:
        if group.members[0].decided_by == "settings" and not layout.rename:
            continue
        sets = [member.run.settings for member in group.members]
        if any(own != sets[0] for own in sets):
            expected = {fields.find_key(key, own) for own in sets for key in layout.over}
            if keys := set(fields.differing_keys(sets)) - expected:
                found[group.name] |= keys
    return found


def settings_of_single_runs(selection: Selection) -> list[str]:
    """Returns up to three settings that differ in every run, and so prevent any grouping."""
    members = list(selection.members.values())
    if len(selection.groups) < len(members) or len({m.repeat for m in members}) in (
        1,
        len(members),
    ):
        return []
    sets = [member.run.settings for member in members]
    keys = [key for key in sets[0] if len({own.get(key) for own in sets}) == len(sets)]
    return keys if len(keys) <= 3 else []


def task_fields(members: list[Member]) -> Iterator[str]:
    """Yields the fields that are named like tasks, and differ between runs."""
    keys = {key for member in members for key in member.fields}
    for key in sorted(filter(patterns.is_task_field, keys)):
        if len({fields.canonical(m.fields[key]) for m in members if key in m.fields}) > 1:
            yield key


def has_repeats(selection: Selection) -> bool:
    """Tells whether most runs share their candidate with another repeat."""
    counts = [
        len({member.repeat for member in group.members} if selection.layout.over else group.members)
        for group in selection.groups
    ]
    return 2 * sum(count for count in counts if count > 1) >= sum(counts)


def has_rivals(selection: Selection) -> bool:
    """Tells whether some task has two candidates or more."""
    return any(len(groups) > 1 for groups in selection.tasks.values())


def rerun_rule(selection: Selection) -> str:
    """Returns `"join"` if duplicate runs seem to resume one another, or else `"longest"`."""
    resumed = 0
    for attempts in selection.clashes:
        curves = sorted(
            (selection.curves[m.run.name] for m in attempts), key=lambda c: c.wall_times[0]
        )
        first, last = curves[0], curves[-1]
        # Another attempt may start logging a little later, so a resume must skip several points.
        resumed += len(first) > 1 and len(last) > 1 and last.start > first.positions[1]
    return "join" if 2 * resumed >= len(selection.clashes) else "longest"


def is_joined_well(selection: Selection) -> bool:
    """Tells whether nothing speaks against a grouping."""
    is_alone = (member.decided_by == "alone" for member in selection.members.values())
    return not (
        unlike_names(selection)
        or unlike_settings(selection)
        or (selection.layout.over and 2 * sum(is_alone) > len(selection.members))
    )
