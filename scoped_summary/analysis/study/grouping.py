"""Joins a study's runs into candidates, and names those."""

import collections
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.labels import some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Member, Roster
from scoped_summary.kinds.hparams import HParams


class Group(NamedTuple):
    """A candidate's runs on one task, in natural order."""

    name: str
    task: str | None
    members: list[Member]

    @property
    def runs(self) -> list[str]:
        """The names of the runs."""
        return [member.run.name for member in self.members]

    @property
    def full_name(self) -> str:
        """The candidate's name, after its task if there is one."""
        return self.name if self.task is None else f"{self.task}/{self.name}"


def group(members: list[Member], roster: Roster) -> list[Group]:
    """Returns each candidate on each task."""
    ordered = sorted(members, key=lambda member: names.natural_key(member.run.name))
    titles = _titles(ordered, roster)
    if roster.layout.rename:
        titles = _renamed(titles, roster)
    found = collections.defaultdict(list)
    for member in ordered:
        found[titles[member.key], member.task].append(member)
    return [Group(name, task, own) for (name, task), own in found.items()]


def shared(sets: Sequence[HParams]) -> HParams:
    """Returns the items that are equal in all the mappings."""
    first, *others = sets
    for other in others:
        first = {
            key: value
            for key, value in first.items()
            if key in other and fields.canonical(other[key]) == fields.canonical(value)
        }
    return dict(first)


def _titles(members: list[Member], roster: Roster) -> dict[Hashable, str]:
    """Returns a name for each `Member.key`."""
    firsts: dict[Hashable, Member] = {}
    for member in members:
        firsts.setdefault(member.key, member)
    if not roster.layout.joins_runs:
        counts = collections.Counter((member.task, member.rest_of_name) for member in members)
        return {
            key: m.rest_of_name if counts[m.task, m.rest_of_name] == 1 else m.run.name
            for key, m in firsts.items()
        }
    layout, by_kind = roster.layout, collections.defaultdict(list)
    for member in firsts.values():
        by_kind[member.decided_by].append(member)
    captured = roster.template.fields if roster.template else []
    parts = [key for key in captured if key not in (*layout.over, layout.across)]
    wanted = {
        **{member.key: member.run.name for member in by_kind["alone"]},
        **{member.key: str(member.key) for member in by_kind["name"]},
        **_titles_from_template(by_kind["template"], parts),
        **_titles_from_settings(by_kind["settings"]),
    }
    claims = names.Claims()
    return {key: claims.claim(number, wanted[key])[0] for number, key in enumerate(firsts)}


def _titles_from_template(members: list[Member], parts: list[str]) -> dict[Hashable, str]:
    rows = [{**{key: m.fields[key] for key in parts}, "": m.run.split} for m in members]
    telling = set(fields.differing_keys(rows)) if len(rows) > 1 else set(parts)
    return {
        member.key: "/".join(str(value) for key, value in row.items() if value and key in telling)
        or "/".join(str(row[key]) for key in parts if row[key])
        or "."
        for member, row in zip(members, rows, strict=True)
    }


def _titles_from_settings(members: list[Member]) -> dict[Hashable, str]:
    rows: list[HParams] = [dict(m.key) for m in members if isinstance(m.key, frozenset)]
    telling = sorted(fields.differing_keys(rows))
    return {
        member.key: ", ".join(f"{key}={row[key]}" for key in telling if key in row)
        or member.run.name
        for member, row in zip(members, rows, strict=True)
    }


def _renamed(titles: dict[Hashable, str], roster: Roster) -> dict[Hashable, str]:
    """Applies `rename`, matching each candidate's name here or in the unfiltered study."""
    rename = roster.layout.rename or {}
    everyone = _titles([member for member in roster.trials() if not member.left_out], roster)
    known = {*titles.values(), *everyone.values()}
    if unknown := rename.keys() - known - set(map(names.as_typed, known)):
        raise UsageError(
            f"There is no candidate {some(sorted(unknown, key=str))} to rename. The candidates are "
            f"{some(titles.values(), 12)}."
        )

    def new_name(key: Hashable) -> str:
        spellings = (titles[key], names.as_typed(titles[key]), everyone.get(key, ""))
        return next((rename[old] for old in spellings if old in rename), titles[key])

    return {key: new_name(key) for key in titles}
