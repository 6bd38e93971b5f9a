"""Proposes ways to read a study's names and settings, the likeliest first."""

import collections
import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy
from scoped_summary.analysis.guessing import doubts, patterns
from scoped_summary.analysis.guessing.templating import ANYTHING, template_for
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.fields import Span
from scoped_summary.analysis.study.roster import Member
from scoped_summary.analysis.study.selection import Selection

ALL_OF_NAME = ".+"


class Reading(NamedTuple):
    """Arguments for a `Study`, what they take the logs to mean, and what else they could mean."""

    arguments: dict[str, Any]
    notes: list[str]
    others: list[Remedy]


class _Tasks(NamedTuple):
    """What seems to name the task: a field, or else a place in the names."""

    field: str
    spans: dict[str, Span]
    is_known_field: bool
    reason: str


class Names:
    """What the names and settings of a selection's runs suggest.

    Args:
        selection: The runs, without any grouping.
        parts: For each run whose tag holds a part of its name, that part.
    """

    def __init__(self, selection: Selection, parts: dict[str, str] | None = None) -> None:
        self._selection = selection
        self._members = [member for group in selection.attempts for member in group.members]
        self._parts = parts or {}
        load = selection.tree.loader.run
        self._starts = {
            m.run.trial: load(m.run.folder).last_time()
            if m.run.folder in selection.tree.loader.listed
            else 0
            for m in self._members
        }
        self._noise = patterns.noise(self._starts)
        self._ignore_parts([self._noise])
        self._taken = {key for member in self._members for key in member.fields}

    def readings(self) -> Iterator[Reading]:
        """Yields readings. The last makes each run a candidate."""
        words = patterns.repeat_labels(self._names)
        if not words and self._selection.tree.loader.arguments.by_file and not self._seed_keys:
            words = ["file"]
        seeds = {word: patterns.labelled_spans(self._names, word) for word in words}
        seeds = {w: s for w, s in seeds.items() if len(self._texts(s)) > 1} or seeds
        others: list[Remedy] = []
        bare = {} if seeds else self._bare_seeds(others)
        notes = ["Dates and job numbers in the names tell nothing."] if self._noise else []
        counted = self._ignore_counter(next(iter(seeds.values()), bare), others)
        if counted:
            notes.append("The number that ends each name counts attempts. The longest is taken.")
            seeds = {word: patterns.labelled_spans(self._names, word) for word in seeds}
            bare = bare and self._bare_seeds([])
        base = {"ignore": self._ignore, "reruns": "longest" if counted else None}
        tasks = self._tasks()
        across = {"across": tasks.field} if tasks else {}
        about_tasks = [tasks.reason] if tasks else []

        def reading(arguments: dict[str, Any], *said: str) -> Reading:
            given = {key: value for key, value in (arguments | across).items() if value}
            return Reading(given, [*said, *about_tasks], others)

        by_name = f"Runs whose names differ only in {' and '.join(seeds)} are repeats."
        by_settings = (
            f"Runs whose settings differ only in {' and '.join(self._seed_keys)} are repeats."
        )
        if not tasks or tasks.is_known_field:
            if seeds:
                yield reading(base | {"over": list(seeds)}, by_name, *notes)
            elif self._seed_keys:
                yield reading({"over": self._seed_keys}, by_settings)
        marks = dict(seeds or ({"seed": bare} if bare else {}))
        over = list(marks) or self._seed_keys
        if not marks and over:
            marks[ANYTHING] = patterns.counter_spans(self._names)
        marks = {field: spans for field, spans in marks.items() if spans}
        if tasks and tasks.spans:
            marks[tasks.field] = tasks.spans
        if (marks or over) and (template := template_for(self._names, marks, over, self._taken)):
            said = [by_name] if seeds else ["The names' parts tell candidates apart."] * bool(over)
            if bare:
                said = [f"The bare number in the names ({self._examples(bare)}) is the seed."]
            yield reading(base | {"names": template, "over": over}, *said, *notes)
        if tasks and not tasks.is_known_field:
            across, about_tasks = {}, []
            if seeds:
                yield reading(base | {"over": list(seeds)}, by_name, *notes)
        if self._seed_keys:
            arguments = {"ignore": ALL_OF_NAME, "over": self._seed_keys}
            yield reading(arguments, by_settings, "The names tell nothing more.")
        if self._noise:
            others = [
                *others,
                Remedy({"reruns": "latest"}, "", lead="If they are attempts at one run, add"),
                Remedy({"ignore": ...}, "", lead="If they are different candidates, drop"),
            ]
            said = "Runs whose names differ only in a time or a long number are repeats."
            yield reading({"ignore": self._noise}, said)
            others = others[:-2]
        yield reading({}, "Nothing marks repeats, so each run is a candidate.")

    def keeping_apart(self) -> dict[str, Any] | None:
        """Returns arguments that make candidates of the names, less any time and last number."""
        layout = self._selection.layout
        marks = {word: patterns.labelled_spans(self._names, word) for word in layout.over}
        marks = {word: spans for word, spans in marks.items() if spans}
        if not marks and (counters := patterns.counter_spans(self._names)):
            marks[ANYTHING] = counters
        if tasks := layout.across and self._spans_of_field(layout.across):
            marks[layout.across or ""] = tasks
        template = template_for(self._names, marks, layout.over, self._taken)
        ignore = {"ignore": self._ignore} if self._ignore != layout.ignore else {}
        return {"names": template, **ignore} if template else None

    def unmarked_tasks(self, selection: Selection) -> Iterator[Remedy]:
        """Yields the reading in which a word that all candidates share in turn names the task."""
        grid: dict[int, dict[tuple[str, ...], set[str]]] = collections.defaultdict(dict)
        for group in selection.groups[:1000]:
            words = (
                re.split("/|__", group.name)
                if re.search("/|__", group.name)
                else group.name.split("_")
            )
            for index, word in enumerate(words if len(words) > 1 else ()):
                others = dict.fromkeys(w.partition("_")[0] for w in words if w != word)
                grid[index].setdefault(tuple(others), set()).add(word)
        for by_rest in grid.values():
            values, *rest = by_rest.values()
            if rest and len(values) > 1 and all(own == values for own in rest):
                found = ((n, patterns.span_of(v, n)) for n in self._names for v in sorted(values))
                marks = {
                    word: patterns.labelled_spans(self._names, word)
                    for word in selection.layout.over
                }
                marks = {word: spans for word, spans in marks.items() if spans}
                if selection.layout.over and not marks:
                    marks["seed"] = self._bare_seeds([])
                marks["task"] = {name: span for name, span in found if span}
                if template := template_for(self._names, marks, selection.layout.over, self._taken):
                    lead = f"If {labels.some(sorted(values))} are tasks and not rivals, use"
                    yield Remedy({"names": template, "across": "task"}, "", lead)

    def _ignore_parts(self, parts: list[str | None]) -> None:
        self._ignore = "|".join(filter(None, parts)) or None
        pattern = re.compile(self._ignore) if self._ignore else None
        self._by_name: dict[str, list[Member]] = collections.defaultdict(list)
        for member in self._members:
            self._by_name[fields.without_matches(member.run.trial, pattern)].append(member)
        self._names = list(self._by_name)

    @functools.cached_property
    def _seed_keys(self) -> list[str]:
        keys = {key for member in self._members for key in member.run.settings}
        sets = [member.run.settings for member in self._members]
        return [
            key
            for key in sorted(filter(patterns.is_repeat_field, keys))
            if 2 * len(values := [own[key] for own in sets if key in own]) > len(sets)
            and len(set(map(fields.canonical, values))) > 1
        ]

    def _texts(self, spans: dict[str, Span]) -> set[str]:
        return {name[slice(*span)] for name, span in spans.items()}

    def _examples(self, spans: dict[str, Span]) -> str:
        texts = sorted(self._texts(spans), key=lambda text: (len(text), text))
        return ", ".join(labels.shown(text) for text in texts[:3]) + ", …" * (len(texts) > 3)

    def _settings_agree(self, spans: dict[str, Span]) -> bool:
        """Tells whether runs that differ only in a number have equal settings, but for a seed."""
        for names in patterns.by_rest(spans).values():
            sets = [member.run.settings for name in names for member in self._by_name[name]]
            if not all(
                map(patterns.is_repeat_field, fields.differing_keys(list(filter(None, sets))))
            ):
                return False
        return True

    def _bare_seeds(self, others: list[Remedy]) -> dict[str, Span]:
        """Finds a number with the same three or more values under every candidate."""
        found, doubtful = [], []
        for spans in patterns.number_positions(self._names):
            values = patterns.shared_values(spans)
            if len(values) > 1 and self._settings_agree(spans) and not self._are_rounds(spans):
                is_likely = len(values) > 2 and len(patterns.by_rest(spans)) > 1
                (found if is_likely else doubtful).append(
                    (not patterns.is_consecutive(values), spans)
                )
        if found:
            spans = min(found, key=lambda pair: pair[0])[1]
            if max(map(len, self._texts(spans))) < 4 and not self._seed_keys:
                lead = f"If those numbers ({self._examples(spans)}) tell candidates apart, drop"
                others.append(Remedy({"names": ..., "over": ...}, "", lead))
            return spans
        for _, spans in doubtful[:1] if not self._seed_keys else ():
            if template := template_for(self._names, {"seed": spans}, ["seed"], self._taken):
                lead = f"If the numbers in the names ({self._examples(spans)}) are seeds, add"
                ignore = {"ignore": self._ignore} if self._ignore else {}
                others.append(Remedy({"names": template, "over": ["seed"], **ignore}, "", lead))
        return {}

    def _ignore_counter(self, seeds: dict[str, Span], others: list[Remedy]) -> bool:
        """Beside a seed, a last number counts attempts, unless the settings differ."""
        counters = patterns.counter_spans(self._names) if seeds else {}
        if not (patterns.counts_attempts(counters, seeds) and self._settings_agree(counters)):
            return False
        if len(self._texts(counters)) > 1:
            lead = f"If the last numbers ({self._examples(counters)}) tell candidates apart, drop"
            others.append(Remedy({"ignore": ..., "reruns": ...}, "", lead))
        counter = (
            r"_\d+$" if all(name[s[0] - 1] == "_" for name, s in counters.items()) else r"[_/]\d+$"
        )
        if self._noise and any(
            not re.search(counter, m.run.trial) for n in counters for m in self._by_name[n]
        ):
            counter = counter.replace("$", rf"(?=[\W_]*(?:{self._noise})$)|{counter}")
        self._ignore_parts([self._noise, counter])
        return True

    def _tasks(self) -> _Tasks | None:
        for key in doubts.task_fields(self._members):
            return _Tasks(
                key, self._spans_of_field(key), True, f"The field {key!r} names the task."
            )
        parts = (
            (name, patterns.span_of(self._parts.get(members[0].run.trial, "\0"), name))
            for name, members in self._by_name.items()
        )
        if in_tags := {name: span for name, span in parts if span}:
            field = "env" if patterns.versioned_spans(list(self._texts(in_tags))) else "task"
            reason = f"The part of each name that its tag has too ({self._examples(in_tags)}) is the task."
            return _Tasks(field, in_tags, False, reason)
        if spans := patterns.versioned_spans(self._names):
            return _Tasks("env", spans, False, f"The names' {self._examples(spans)} are tasks.")
        for spans in patterns.number_positions(self._names):
            if self._are_rounds(spans):
                reason = (
                    "A number in the names is the round, since each one's steps follow the last's."
                )
                return _Tasks("round", spans, False, reason)
        return None

    def _spans_of_field(self, key: str) -> dict[str, Span]:
        values = ((name, members[0].fields.get(key)) for name, members in self._by_name.items())
        spans = ((name, value and patterns.span_of(str(value), name)) for name, value in values)
        return {name: span for name, span in spans if isinstance(span, tuple)}

    def _are_rounds(self, spans: dict[str, Span]) -> bool:
        """Tells whether runs start together if they share a number, and later if theirs is greater."""
        starts = collections.defaultdict(list)
        for name, span in spans.items():
            curves = (self._selection.curves.get(m.run.name) for m in self._by_name[name])
            starts[int(name[slice(*span)])] += (curve.start for curve in curves if curve)
        rounds = [own for _, own in sorted(starts.items()) if own]
        return (
            len(rounds) > 1
            and max(map(len, rounds)) > 1
            and all(max(own) < min(later) for own, later in zip(rounds, rounds[1:], strict=False))
        )
