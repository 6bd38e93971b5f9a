"""Resolves a study for one scalar: its candidates, their runs' curves, and what was left out."""

import collections
import functools
from collections.abc import Iterator, Mapping
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.labels import quoted
from scoped_summary.analysis.study import curves, fields, grouping, templates
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.grouping import Group
from scoped_summary.analysis.study.roster import Member, Roster, fields_of
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.lookup import not_found
from scoped_summary.reader.tree import RunTree, Source, is_timestamped
from scoped_summary.values.caching import collector_paused


class Selection:
    """A study's runs that have one scalar, with their curves, grouped into candidates.

    Attributes:
        roster: The study's runs.
        tag: The scalar. Without one, each run's longest stands for it.
        split: The split that was asked for.
        curves: The curve of each run that counts.
        members: Those runs' places.
        groups: Each candidate on each task.
        attempts: The candidates as they were before `reruns` settled anything.
        clashes: The sets of runs that share a candidate, task and repeat, and are not settled.
        left_out: The runs that have the scalar but cannot count, by the reason.
        trials: Without a tag, each run's folders by split.
        cache: What has been worked out from it, by the function that did so.
    """

    @collector_paused()
    def __init__(self, roster: Roster, tag: str | None, split: str | None) -> None:
        self.roster, self.tag, self.split = roster, tag, split
        self.tree: RunTree = roster.catalog.tree
        self.layout: Layout = roster.layout
        self.left_out: dict[str, list[Member]] = collections.defaultdict(list)
        self.clashes: list[list[Member]] = []
        self.trials: dict[str, dict[str, str]] = {}
        self.cache: dict[object, Any] = {}
        self._parts: dict[str, list[Member]] = {}
        found, sources = self._find_longest() if tag is None else self._find(tag)
        admitted = self._admit(found)
        self.curves = {m.run.name: RunCurve.load(self.tree, sources[m.run.name]) for m in admitted}
        self.attempts = grouping.group(admitted, roster)
        self.groups = [group._replace(members=self._settled(group)) for group in self.attempts]
        if self.layout.axis:
            self._apply_axis(self.layout.axis)
        self.members = {m.run.name: m for group in self.groups for m in group.members}
        self.curves = {run: curve for run, curve in self.curves.items() if run in self.members}

    @classmethod
    def of(cls, roster: Roster, tag: str | None, split: str | None) -> "Selection":
        """Returns a selection, reusing the roster's last one if the tag and split are the same."""
        last = roster.last_selection
        if not (isinstance(last, cls) and (last.tag, last.split) == (tag, split)):
            last = roster.last_selection = cls(roster, tag, split)
        return last

    @property
    def sources(self) -> list[Source]:
        """Where the curves are stored."""
        return [source for curve in self.curves.values() for source in curve.sources]

    @functools.cached_property
    def title(self) -> str:
        """The tag to show, with fields such as `{env}` filled in if all runs agree on them."""
        stored = {source.tag for source in self.sources} if "{" in (self.tag or "") else set()
        return stored.pop() if len(stored) == 1 else self.tag or ""

    def changed(self, arguments: Mapping[str, Any]) -> "Selection | None":
        """Returns the selection under changed `Study` arguments, or `None` if they are invalid."""
        try:
            roster = self.roster.changed(arguments)
            return self if roster is self.roster else Selection(roster, self.tag, self.split)
        except (NotFoundError, UsageError):
            return None

    @functools.cached_property
    def tasks(self) -> dict[str | None, list[Group]]:
        """The candidates of each task, in natural order. Without `across` the task is `None`."""
        found = collections.defaultdict(list)
        for group in self.groups:
            found[group.task].append(group)
        return {
            task: found[task] for task in sorted(found, key=lambda t: names.natural_key(t or ""))
        }

    def curves_of(self, groups: list[Group]) -> dict[str, RunCurve]:
        """Returns the curves of some candidates' runs."""
        return {run: self.curves[run] for group in groups for run in group.runs}

    def fetch(self, member: Member, tag: str, split: str | None = None) -> RunCurve | None:
        """Returns another scalar of a run, against its steps.

        Args:
            member: The run.
            tag: The scalar, which may hold fields.
            split: Where to look: a split, `"."` for the run's own folder, or `None` for the folder
                that has the deciding scalar.
        """
        parts = []
        for part in self._parts.get(member.run.name, [member]):
            if source := self._source(part, self.folder_of(part, split), tag):
                parts.append(RunCurve.load(self.tree, source))
        return curves.joined(parts) if len(parts) > 1 else parts[0] if parts else None

    def scalars_of(self, member: Member) -> list[tuple[str, str]]:
        """Returns the split and tag of each of a run's scalars, in a selection without a tag."""
        parts = self._parts.get(member.run.name, [member])
        folders = (pair for part in parts for pair in self.trials[part.run.name].items())
        return list(
            {(split, tag): None for split, f in folders for tag in self.tree.scalar_tags(f)}
        )

    def folder_of(self, member: Member, split: str | None) -> str:
        """Returns a run's folder for a split, which `fetch` describes. It need not exist."""
        if split is None or split == ".":
            return member.run.folder if split is None else member.run.trial
        if self.trials:
            return self.trials[member.run.name].get(split, "")
        folder, file = self.tree.without_file(member.run.trial)
        return f"{folder}/{names.split_folder(split)}{file}".removeprefix("./")

    def on_axis(self, member: Member, curve: RunCurve, axis: str | None) -> RunCurve | None:
        """Returns a run's curve against time or another scalar, or `None` if it lacks that."""
        if axis is None or axis == "time":
            return curve.against_time() if axis else curve
        scalar = self.fetch(member, axis) or self.fetch(member, axis, ".")
        return scalar and curve.against(scalar)

    def missing(self) -> list[Member]:
        """Returns the runs that lack the scalar, except failed attempts that were run again."""
        catalog, roster = self.roster.catalog, self.roster
        accounted = set(self._having.values())
        if accounted.issuperset(catalog.owners(None)):
            return []
        having = catalog.plain_folders(self._having)
        accounted = {above for folder in accounted for above in names.lineage(folder)}
        accounted |= {catalog.divided(run, having)[0] for run in self._having}
        lacking: dict[str, dict[str, str]] = {}
        for folder in catalog.without_links(catalog.owners(None)):
            if folder in accounted:
                continue
            owner = names.parent_run(folder) if is_timestamped(folder) else folder
            trial, split = catalog.divided(owner, having)
            # What lies beneath a run is a part of it, except at the top.
            above = names.lineage(trial)[:-1]
            if trial in lacking or not (
                trial in accounted or any(name in self._having or name in lacking for name in above)
            ):
                lacking.setdefault(trial, {})[split] = folder
        filled = {m.slot for m in self.members.values() if self.layout.reruns}
        return [
            member
            for member in roster.trials(lacking)
            if not member.left_out and member.slot not in filled
        ]

    def _admit(self, members: list[Member]) -> list[Member]:
        for member in members:
            if member.left_out and member.left_out != "where":
                self.left_out[member.left_out].append(member)
        return self.roster.admitted(members)

    def _find(self, tag: str) -> tuple[list[Member], dict[str, Source]]:
        catalog, roster = self.roster.catalog, self.roster
        folders = roster.chosen(catalog.owners(self.split))
        sources = {
            name: s for name, folder in folders.items() if (s := self.tree.find(folder, tag))
        }
        if folders and not sources and templates.tag_fields(tag):
            sources = self._find_by_fields(tag, folders)
        if not sources:
            raise self._explain_missing(tag)
        if not templates.tag_fields(tag):
            self.tree.warn_if_shared(tag, sources.values())
        self._having = {name: folders[name] for name in sources}
        return list(self._members_of(self._having)), sources

    def _members_of(self, folders: dict[str, str]) -> Iterator[Member]:
        catalog = self.roster.catalog
        among = catalog.plain_folders(folders)
        for name, folder in folders.items():
            trial, split = (name, "") if self.split else catalog.divided(name, among)
            if not self.roster.is_excluded(name, trial, folder):
                yield self.roster.member(catalog.describe(name, folder, trial, split))

    def _find_by_fields(self, tag: str, folders: dict[str, str]) -> dict[str, Source]:
        members = list(self._members_of(folders))
        admitted = self._admit(members)
        for key in templates.tag_fields(tag):
            if not any(fields.find_key(key, member.fields) for member in admitted):
                raise NotFoundError(
                    f"There is no scalar {tag!r}, and no run has the field {key!r} to fill in. "
                    f"{fields_of(admitted)}"
                )
        found = ((m.run.name, self._source(m, m.run.folder, tag)) for m in admitted)
        return {name: source for name, source in found if source}

    def _source(self, member: Member, folder: str, tag: str) -> Source | None:
        if source := self.tree.find(folder, tag):
            return source
        own_tag = templates.filled(tag, member.fields) if "{" in tag else None
        return self.tree.find(folder, own_tag) if own_tag else None

    def _find_longest(self) -> tuple[list[Member], dict[str, Source]]:
        catalog, tree = self.roster.catalog, self.tree
        folders = {n: f for n, f in catalog.owners(self.split).items() if tree.scalar_tags(f)}
        if not folders:
            where = "" if self.split is None else f" in a split {self.split!r}"
            raise NotFoundError(
                f"No run has a scalar{where}. 'scoped-summary ls' lists their tags."
            )
        self.trials = (
            catalog.by_trial(folders, is_strict=False)
            if self.split is None
            else {name: {"": folder} for name, folder in folders.items()}
        )
        members, sources = self.roster.trials(self.trials), {}
        for member in members:
            own = self.trials[member.run.name].values()
            found = (source for folder in own for source in tree.scalars(folder))
            sources[member.run.name] = max(found, key=self._extent)
        self._having = {name: source.run for name, source in sources.items()}
        return members, sources

    def _extent(self, source: Source) -> tuple[float, int]:
        curve = RunCurve.load(self.tree, source)
        return curve.end, len(curve)

    def _explain_missing(self, tag: str) -> Exception:
        if self.layout.runs is not None:
            if not self.roster.trials() and not self.roster.chosen(self.tree.owners(self.split)):
                return self.roster.explain_none([])
            for name, folder in self.tree.owners(self.split).items():
                if self.tree.find(folder, tag):
                    return NotFoundError(
                        f"The chosen runs lack {tag!r}, but {quoted(name)} has it. Choose its "
                        "split, or more runs."
                    )
        return self.tree.explain_missing(tag, self.split)

    def _settled(self, group: Group) -> list[Member]:
        """Returns a candidate's runs, with one for each repeat if `reruns` says which."""
        if not (self.layout.over or self.layout.reruns):
            return group.members
        by_repeat = collections.defaultdict(list)
        for member in group.members:
            by_repeat[member.repeat].append(member)
        repeated = [attempts for attempts in by_repeat.values() if len(attempts) > 1]
        if not self.layout.reruns:
            self.clashes += repeated
            return group.members
        # Different splits are no attempts at one run.
        self.clashes += (own for own in repeated if len({m.run.split for m in own}) > 1)
        return [self._settle(attempts) for attempts in by_repeat.values()]

    def _settle(self, attempts: list[Member]) -> Member:
        attempts = sorted(attempts, key=lambda member: self.curves[member.run.name].wall_times[0])
        own = [self.curves[member.run.name] for member in attempts]
        if self.layout.reruns == "longest":
            longest = max(curve.end for curve in own)
            enough = longest - curves.NEGLIGIBLE_SHORTFALL * abs(longest)
            return [m for m, curve in zip(attempts, own, strict=True) if curve.end >= enough][-1]
        if self.layout.reruns == "join" and len(attempts) > 1:
            self._parts[attempts[-1].run.name] = attempts
            self.curves[attempts[-1].run.name] = curves.joined(own)
        return attempts[-1]

    def _apply_axis(self, axis: str) -> None:
        groups = []
        for group in self.groups:
            kept = []
            for member in group.members:
                if curve := self.on_axis(member, self.curves[member.run.name], axis):
                    self.curves[member.run.name] = curve
                    kept.append(member)
                else:
                    self.left_out["axis"].append(member)
            groups += [group._replace(members=kept)] if kept else []
        if not groups:
            folders = self.roster.catalog.owners(None)
            known = {tag for folder in folders for tag in self.tree.scalar_tags(folder)}
            known |= {"time", *self.tree.loader.parser.skipped_scalars}
            raise not_found(f"axis {axis!r} beside {self.tag!r}", axis, known - {axis})
        self.groups = groups
