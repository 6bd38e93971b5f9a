"""Which runs belong to a study, and what each one's name and settings say of its place in it."""

import collections
import contextlib
import dataclasses
import functools
import posixpath
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Layout
from scoped_summary.analysis.labels import quoted, some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.catalog import Catalog, RunInfo
from scoped_summary.analysis.study.templates import NameTemplate
from scoped_summary.kinds.hparams import NULL, HParams
from scoped_summary.reader.loader import run_matcher
from scoped_summary.values.caching import collector_paused

Repeat = tuple[str | None, ...]

_MOST_FIELDS_LISTED = 20


@dataclasses.dataclass(slots=True)
class Member:
    """A run with its candidate, task and repeat.

    Attributes:
        run: The run.
        fields: All its fields.
        left_out: Why it is no part of the study: `"names"`, `"lacks"`, `"where"`, `"across"`.
        task: Its value of `across`.
        repeat: Its value of each name in `over`.
        rest_of_name: Its name without the parts that are ignored, the repeat and the task.
        decided_by: What makes its candidate: `"name"`, `"template"`, `"settings"` or `"alone"`.
        key: What that gives. The runs of one candidate share it.
        spelled_twice: A name in `over` that has two values in its name, if any.
    """

    run: RunInfo
    fields: HParams
    left_out: str | None = None
    task: str | None = None
    repeat: Repeat = ()
    rest_of_name: str = ""
    decided_by: str = "alone"
    key: Hashable = None
    spelled_twice: str | None = None

    @property
    def slot(self) -> Hashable:
        """The candidate, task and repeat. Runs that share all three are attempts at one run."""
        return self.key, self.task, self.repeat


class Roster:
    """Applies a `Layout` to the runs of a `Catalog`.

    Attributes:
        last_selection: A cache for `Selection.of`.
    """

    def __init__(self, catalog: Catalog, layout: Layout) -> None:
        self.catalog, self.layout = catalog, layout
        self.template = NameTemplate(layout.names, layout.over) if layout.names else None
        self.last_selection: object = None
        self._is_chosen = run_matcher(layout.runs)
        self._is_excluded = run_matcher(layout.exclude or [])
        self._asked = [*layout.over, *(layout.where or ()), *filter(None, [layout.across])]
        self._members: dict[int, Member] = {}

    def changed(self, arguments: Mapping[str, Any]) -> "Roster":
        """Returns the roster that other arguments would give."""
        layout = dataclasses.replace(self.layout, **arguments)
        return self if layout == self.layout else Roster(self.catalog, layout)

    def chosen(self, folders: dict[str, str]) -> dict[str, str]:
        """Returns the folders that the `runs` globs match, without duplicate links."""
        if self.layout.runs is not None:
            plain = self.catalog.tree.without_file
            folders = {
                name: folder
                for name, folder in folders.items()
                if any(map(self._is_chosen, (name, folder, plain(name)[0])))
            }
        return self.catalog.without_links(folders)

    def is_excluded(self, *spellings: str) -> bool:
        """Tells whether `exclude` matches a run under one of its names."""
        return bool(self.layout.exclude) and any(map(self._is_excluded, spellings))

    def unmatched(self, globs: list[str], split: str | None) -> list[str]:
        """Returns the globs that match no run, under any of its names."""
        if not globs:
            return []
        folders = self.catalog.owners(split)
        spellings = {*folders, *folders.values(), *self.catalog.by_trial(folders, is_strict=False)}
        spellings |= {*self.catalog.trials, *self.catalog.plain_folders(folders)}
        matched = set(filter(run_matcher(globs), spellings))
        return [g for g in globs if g not in matched and not any(map(run_matcher(g), matched))]

    @collector_paused()
    def trials(self, by_trial: dict[str, dict[str, str]] | None = None) -> list[Member]:
        """Returns every chosen run, with its splits, whether or not it has any given scalar."""
        by_trial = self.catalog.trials if by_trial is None else by_trial
        chosen = self.chosen({trial: folders[min(folders)] for trial, folders in by_trial.items()})
        return [
            self.member(self.catalog.describe_trial(trial, by_trial[trial]))
            for trial in chosen
            if not self.is_excluded(trial)
        ]

    @functools.cached_property
    def overview(self) -> list[Member]:
        """The study's runs, when no tag or split has been chosen yet."""
        try:
            return self.admitted(self.trials())
        except UsageError:
            # A split with an unusual name passes for a run, until a question names it.
            last_folders = collections.Counter(map(posixpath.basename, self.catalog.owners(None)))
            for split, count in last_folders.most_common(1):
                with contextlib.suppress(ValueError):
                    owners = self.catalog.owners(split).items() if count > 1 else ()
                    return self.admitted(self.trials({run: {split: f} for run, f in owners}))
            raise

    def member(self, run: RunInfo) -> Member:
        """Returns a run's place."""
        if id(run) not in self._members:  # The catalog keeps each run alive.
            self._members[id(run)] = self._read(run)
        return self._members[id(run)]

    def admitted(self, members: list[Member]) -> list[Member]:
        """Returns the members that pass the filters, and raises if none do."""
        kept = [member for member in members if not member.left_out]
        if not kept:
            raise self.explain_none(members)
        for member in kept:
            if member.spelled_twice:
                raise UsageError(
                    f"The run {quoted(member.run.name)} has {member.spelled_twice!r} twice.",
                    Remedy({"ignore": ...}, "with a pattern for one of them"),
                )
        for index, key in enumerate(self.layout.over):
            if all(member.repeat[index] is None for member in kept):
                raise UsageError(
                    f"No run has {key!r} in its name or its settings. {fields_of(kept)}",
                    Remedy(
                        {"names": f"{{method}}_{{{key}}}"},
                        "or the like",
                        lead="If the names hold a bare number, pass",
                    ),
                    Remedy({"ignore": ...}, "with a pattern for that number"),
                )
        return kept

    def _read(self, run: RunInfo) -> Member:
        layout, captured = self.layout, None
        name = fields.without_matches(run.trial if self.template else run.name, layout.ignored)
        asked = [key for key in self._asked if key not in run.recorded]
        named = fields.in_name(name, asked)
        in_name: HParams = {f.key: f.value for f in (*fields.in_name(run.name, asked), *named)}
        member = Member(run, fields.overridden(in_name, run.recorded), rest_of_name=name)
        if self.template:
            if (captured := self.template.match(name)) is None:
                member.left_out = "names"
                return member
            member.fields |= captured
        if run.status:
            member.fields.setdefault("status", run.status)
        self._place(member, named, captured)
        member.left_out = self._judge_where(member)
        if layout.across and member.task is None:
            member.left_out = member.left_out or "across"
        return member

    def _place(
        self, member: Member, named: list[fields.NamedField], captured: dict[str, str] | None
    ) -> None:
        """Finds a run's repeat and task, and then its candidate from what is left."""
        layout, name = self.layout, member.rest_of_name
        values: list[str | None] = []
        spans: list[fields.Span] = []
        used, needs_settings = set(), False
        for key in (*layout.over, *filter(None, [layout.across])):
            spelled = list(fields.numbered(key).finditer(name))
            own = [field for field in named if field.key == key]
            field = fields.find_key(key, member.fields)
            used |= {field, fields.find_key(key, member.run.recorded)}
            value = None if field is None or member.fields[field] == NULL else member.fields[field]
            if captured and key in captured:
                value = captured[key] or None
            elif key == layout.across and own:
                spans += (field.span for field in own)
            elif spelled:
                numbers = {fields.canonical(found[1] or found[2]) for found in spelled}
                member.spelled_twice = key if len(numbers) > 1 else member.spelled_twice
                member.fields.setdefault(key, value := numbers.pop())
                spans += (found.span() for found in spelled)
            elif field in member.run.recorded:
                needs_settings = True
            else:
                spans += (field.span for field in own)
            values.append(None if value is None else fields.as_text(value))
        member.task = values.pop() if layout.across else None
        member.repeat = tuple(values)
        member.rest_of_name = fields.without(name, spans) if spans else name
        parts = tuple(
            fields.canonical(value) for key, value in (captured or {}).items() if key not in used
        )
        if not layout.joins_runs or (layout.over and not any(v is not None for v in values)):
            member.key = (member.run.name, None)
        elif parts:
            member.decided_by, member.key = "template", (*parts, member.run.split)
        elif layout.over and (needs_settings or self.template):
            settings = member.run.settings.items()
            others = ((key, fields.canonical(value)) for key, value in settings if key not in used)
            member.decided_by, member.key = "settings", frozenset(others)
        else:
            member.decided_by, member.key = "name", "." if self.template else member.rest_of_name

    def _judge_where(self, member: Member) -> str | None:
        results = [_fits(member, key, wanted) for key, wanted in (self.layout.where or {}).items()]
        return "where" if False in results else "lacks" if None in results else None

    def explain_none(self, members: list[Member]) -> UsageError:
        """Returns the error that says why every run was excluded."""
        if not members:
            listed = self.catalog.trials or self.catalog.tree.loader.listed
            known = f"The logdir's runs are {some(listed)}." if listed else "The logdir has none."
            return UsageError(f"No run is left after choosing and excluding runs. {known}")
        matched = [member for member in members if member.left_out != "names"]
        if not matched:
            return UsageError(
                f"No run's name fits the template {self.layout.names!r}. A field cannot match '/', "
                f"but '*' can. The names are {some(m.rest_of_name for m in members)}."
            )
        for key, wanted in (self.layout.where or {}).items():
            seen = [m.fields[found] for m in matched if (found := fields.find_key(key, m.fields))]
            if not seen:
                return UsageError(f"No run has the field {key!r}. {fields_of(matched)}")
            if not any(_fits(member, key, wanted) for member in matched):
                asked = (
                    f"a {key} that passes the test" if callable(wanted) else f"{key} = {wanted!r}"
                )
                return UsageError(f"No run has {asked}. They have {some(dict.fromkeys(seen))}.")
        if any(member.left_out == "across" for member in matched):
            return UsageError(f"No run has the field {self.layout.across!r}. {fields_of(matched)}")
        return UsageError(
            f"No run passes the filters on {some(self.layout.where or ())} all at once. Drop one."
        )


def _fits(member: Member, key: str, wanted: Any) -> bool | None:
    """Tells whether a run's field is as wanted, or returns `None` if it has no such field."""
    if (found := fields.find_key(key, member.fields)) is None:
        return None
    value = member.fields[found]
    if not callable(wanted):
        return fields.is_equal(value, wanted)
    try:
        return bool(wanted(fields.typed(value)))
    except TypeError as error:
        raise UsageError(
            f"The test for {key!r} cannot take {fields.typed(value)!r}, which the run "
            f"{quoted(member.run.name)} has: {error}."
        ) from error


def fields_of(members: Iterable[Member]) -> str:
    """Returns a sentence that lists the runs' fields, for an error message."""
    keys = sorted({key for member in members for key in member.fields})
    return f"They have {some(keys, _MOST_FIELDS_LISTED)}." if keys else "They have no fields."
