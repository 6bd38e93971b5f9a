"""What a study's names and settings suggest about its repeats, attempts and tasks."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scoped_summary.analysis import labels
from scoped_summary.analysis.guessing import doubts, patterns
from scoped_summary.analysis.guessing.patterns import Spans
from scoped_summary.analysis.guessing.templating import template_for
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Member
from scoped_summary.analysis.study.selection import Selection


class Tasks(NamedTuple):
    """A guess at which field or part of the names is the task.

    Attributes:
        field: What to pass as `across`.
        spans: Where the names have it, if they do.
        needs_template: Whether the runs lack that field until a template captures it.
        reason: Why it was taken for the task, as a sentence.
    """

    field: str
    spans: Spans
    needs_template: bool
    reason: str


class Clues:
    """Finds seeds, counters and tasks in runs' names, after removing what `ignore` matches.

    Args:
        selection: The runs.
        ignore: By default, a pattern for the dates and job numbers in their names.
    """

    def __init__(self, selection: Selection, ignore: str | None = None) -> None:
        self.selection = selection
        self._members = [member for group in selection.attempts for member in group.members]
        self.ignore = ignore or patterns.noise(self._start_times())
        pattern = re.compile(self.ignore) if self.ignore else None
        self._by_name: dict[str, list[Member]] = collections.defaultdict(list)
        for member in self._members:
            self._by_name[fields.without_matches(member.run.trial, pattern)].append(member)
        self.names = list(self._by_name)

    def template(self, marks: Mapping[str, Spans], over: Sequence[str]) -> str | None:
        """Returns a `names` template that captures the given parts of the names, if one fits."""
        taken = {key for member in self._members for key in member.fields}
        return template_for(self.names, {k: v for k, v in marks.items() if v}, over, taken)

    def labelled(self, words: Iterable[str]) -> dict[str, Spans]:
        """Returns where the names have a number after each word, as in `seed_3`."""
        found = ((word, patterns.labelled_spans(self.names, word)) for word in words)
        return {word: spans for word, spans in found if spans}

    @functools.cached_property
    def labelled_repeats(self) -> dict[str, Spans]:
        """Where the names have a labelled seed or fold. Labels whose numbers vary come first."""
        words = patterns.repeat_labels(self.names)
        if not (words or self.repeat_settings) and self.selection.tree.loader.arguments.by_file:
            words = ["file"]
        found = self.labelled(words)
        return {word: spans for word, spans in found.items() if len(texts(spans)) > 1} or found

    @functools.cached_property
    def repeat_settings(self) -> list[str]:
        """The settings that are named like seeds, that most runs have, and that vary."""
        sets, found = [member.run.settings for member in self._members], []
        for key in sorted(filter(patterns.is_repeat_field, set().union(*sets))):
            values = [fields.canonical(own[key]) for own in sets if key in own]
            if 2 * len(values) > len(sets) and len(set(values)) > 1:
                found.append(key)
        return found

    @functools.cached_property
    def bare_repeats(self) -> Spans:
        """Where the names have an unlabelled number that looks like a seed."""
        likely = (
            spans
            for spans in self.shared_numbers
            if len(patterns.shared_values(spans)) > 2
            and len(patterns.by_rest(spans)) > 1
            and not patterns.is_labelled_setting(spans)
        )
        return {} if self.labelled_repeats else next(likely, {})

    @functools.cached_property
    def shared_numbers(self) -> list[Spans]:
        """The unlabelled numbers that could be seeds, with sequences from 0 or 1 first."""
        found = [
            spans
            for spans in patterns.number_positions(self.names)
            if len(patterns.shared_values(spans)) > 1
            and self._settings_agree(spans)
            and not self._are_rounds(spans)
        ]
        return sorted(found, key=lambda s: not patterns.is_consecutive(patterns.shared_values(s)))

    def are_recorded_seeds(self, spans: Spans) -> bool:
        """Tells whether numbers in the names match the seeds that the runs recorded, if any."""
        return all(
            any(
                fields.is_equal(m.run.settings.get(k), name[slice(*span)])
                for k in self.repeat_settings
            )
            for name, span in spans.items()
            for m in self._by_name[name]
            if m.run.settings.keys() & self.repeat_settings
        )

    def attempt_counters(self) -> Spans:
        """Returns the last numbers, if they stand beside a seed and the settings are equal."""
        repeats = list(self.labelled_repeats.values()) or [self.bare_repeats]
        counters = patterns.counter_spans(self.names) if any(repeats) else {}
        if all(patterns.counts_attempts(counters, spans) for spans in repeats):
            return counters if self._settings_agree(counters) else {}
        return {}

    def without_counters(self, counters: Spans) -> "Clues":
        """Returns the clues that are left once the last numbers are ignored too."""
        is_underscore = all(name[start - 1] == "_" for name, (start, _) in counters.items())
        number = r"_\d+" if is_underscore else r"[_/]\d+"
        runs = (member.run.trial for name in counters for member in self._by_name[name])
        is_last = all(re.search(f"{number}$", run) for run in runs)
        pattern = f"{number}$" if is_last else rf"{number}(?=[\W_]*(?:{self.ignore})?$)"
        return Clues(self.selection, "|".join(filter(None, (self.ignore, pattern))))

    def tasks(self, parts_in_tags: Mapping[str, str]) -> Tasks | None:
        """Guesses the task from a field's name, a tag, a suffix such as `-v1`, or a round."""
        for key in doubts.task_fields(self._members):
            return Tasks(key, self.spans_of_field(key), False, f"The field {key!r} names the task.")
        own_parts = {
            name: parts_in_tags.get(own[0].run.trial) for name, own in self._by_name.items()
        }
        if spans := patterns.spans_of(own_parts):
            field = "env" if patterns.versioned_spans(list(texts(spans))) else "task"
            reason = f"The part of a name that its tag has too ({examples(spans)}) is the task."
            return Tasks(field, spans, True, reason)
        if spans := patterns.versioned_spans(self.names):
            return Tasks("env", spans, True, f"{examples(spans)} in the names are tasks.")
        if len({curve.start for curve in self.selection.curves.values()}) > 1:
            for spans in filter(self._are_rounds, patterns.number_positions(self.names)):
                reason = "A number in the names is the round: its steps follow the last round's."
                return Tasks("round", spans, True, reason)
        return None

    def spans_of_field(self, key: str) -> Spans:
        """Returns where the names spell their own value of a field."""
        values = {name: members[0].fields.get(key) for name, members in self._by_name.items()}
        return patterns.spans_of({name: str(v) for name, v in values.items() if v is not None})

    def _start_times(self) -> dict[str, float]:
        curves = self.selection.curves
        return {
            member.run.trial: curves[member.run.name].wall_times.item(0)
            if member.run.name in curves
            else 0
            for member in self._members
        }

    def _settings_agree(self, spans: Spans) -> bool:
        """Tells whether runs that differ only in a number have equal settings, but for a seed."""
        for names in patterns.by_rest(spans).values():
            sets = [member.run.settings for name in names for member in self._by_name[name]]
            differing = fields.differing_keys([own for own in sets if own])
            if not all(map(patterns.is_repeat_field, differing)):
                return False
        return True

    def _are_rounds(self, spans: Spans) -> bool:
        """Tells whether a number counts sets of runs that each begin where the last set ended."""
        by_number, curves = collections.defaultdict(list), self.selection.curves
        for name, span in spans.items():
            for member in self._by_name[name]:
                if member.run.name in curves:
                    by_number[int(name[slice(*span)])].append(curves[member.run.name])
        rounds = [own for _, own in sorted(by_number.items())]
        if not 1 < len(rounds) < sum(map(len, rounds)):
            return False
        return patterns.is_consecutive(frozenset(by_number)) and all(
            max(curve.start for curve in earlier) < (start := min(curve.start for curve in later))
            and min(curve.end for curve in earlier) <= start
            for earlier, later in itertools.pairwise(rounds)
        )


def texts(spans: Spans) -> set[str]:
    """Returns the distinct substrings that the spans cover."""
    return {name[slice(*span)] for name, span in spans.items()}


def examples(spans: Spans) -> str:
    """Lists the first few substrings that the spans cover, for a message."""
    ordered = sorted(texts(spans), key=lambda text: (len(text), text))
    return ", ".join(map(labels.shown, ordered[:3])) + ", …" * (len(ordered) > 3)
