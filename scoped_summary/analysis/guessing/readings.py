"""Proposes ways to read a study's names and settings, the likeliest first."""

import collections
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import Remedy
from scoped_summary.analysis.guessing import patterns
from scoped_summary.analysis.guessing.clues import Clues, Tasks, examples, texts
from scoped_summary.analysis.guessing.templating import ANYTHING
from scoped_summary.analysis.study.selection import Selection

ALL_OF_NAME = ".+"

_MOST_CANDIDATES_SAMPLED = 1000
# A bare number with more digits is hardly a depth or a width.
_MOST_DIGITS_OF_SETTING = 3


class Reading(NamedTuple):
    """One interpretation of a logdir: `Study` arguments, their explanation, and alternatives."""

    arguments: Mapping[str, Any]
    notes: Sequence[str] = ()
    others: Sequence[Remedy] = ()

    def plus(self, other: "Reading") -> "Reading":
        """Merges two guesses at what the folders mean. Where they differ, `other` wins."""
        notes, others = [*self.notes, *other.notes], [*self.others, *other.others]
        return Reading({**self.arguments, **other.arguments}, notes, others)


def readings(
    clues: Clues, parts_in_tags: Mapping[str, str]
) -> Iterator[tuple[Reading, Tasks | None]]:
    """Yields interpretations with their tasks, likeliest first. The last groups nothing.

    Args:
        clues: The runs' names and settings.
        parts_in_tags: For each run whose tag holds a part of its name, that part.
    """
    cleaned, cleaning = _cleaned(clues)
    tasks = cleaned.tasks(parts_in_tags)
    known_tasks = None if tasks and tasks.needs_template else tasks
    plain = _by_labels(cleaned, cleaning)
    if plain and tasks is known_tasks:
        yield plain, tasks
    if by_template := _by_template(cleaned, tasks):
        yield by_template.plus(cleaning), tasks
    if plain and tasks is not known_tasks:
        yield plain, None
    if clues.repeat_settings:
        yield (
            _by_settings(clues).plus(
                Reading({"ignore": ALL_OF_NAME}, ["The names tell nothing more."])
            ),
            known_tasks,
        )
    if clues.ignore:
        others = [
            Remedy({"reruns": "latest"}, "", "If they are attempts at one run, add"),
            Remedy({"ignore": ...}, "", "If they are different candidates, drop"),
        ]
        note = "Runs whose names differ only in a time or a long number are repeats."
        yield Reading({"ignore": clues.ignore}, [note], others), known_tasks
    yield _without_repeats(clues), known_tasks


def keeping_apart(selection: Selection) -> dict[str, Any] | None:
    """Returns arguments that group runs by name, ignoring any date and trailing number."""
    clues, layout = Clues(selection), selection.layout
    marks = clues.labelled(layout.over) or {ANYTHING: patterns.counter_spans(clues.names)}
    if layout.across:
        marks[layout.across] = clues.spans_of_field(layout.across)
    if not (template := clues.template(marks, layout.over)):
        return None
    return {"names": template} | ({"ignore": clues.ignore} if clues.ignore != layout.ignore else {})


def unmarked_tasks(selection: Selection) -> Iterator[Remedy]:
    """Suggests `across` for words in the names that every candidate is combined with."""
    layout = selection.layout
    by_place: dict[int, dict[frozenset[str], set[str]]] = collections.defaultdict(dict)
    for group in selection.groups[:_MOST_CANDIDATES_SAMPLED] if layout.joins_runs else ():
        words = re.split("/|__" if re.search("/|__", group.name) else "_", group.name)
        for place, word in enumerate(words):
            rest = frozenset(other.partition("_")[0] for other in words if other != word)
            by_place[place].setdefault(rest, set()).add(word)
    for values, *others in (by_rest.values() for by_rest in by_place.values()):
        if len(values) < 2 or not others or any(own != values for own in others):
            continue
        clues = Clues(selection, layout.ignore if isinstance(layout.ignore, str) else None)
        marks = clues.labelled(layout.over) or {"seed": clues.bare_repeats if layout.over else {}}
        marks["task"] = {}
        for value in sorted(values):
            marks["task"] |= patterns.spans_of(dict.fromkeys(clues.names, value))
        if marks["task"] and (template := clues.template(marks, layout.over)):
            lead = f"If {labels.some(sorted(values))} are tasks and not rivals, use"
            yield Remedy({"names": template, "across": "task"}, "", lead)


def _cleaned(clues: Clues) -> tuple[Clues, Reading]:
    """Strips dates and attempt numbers from the names, and returns the arguments that do so."""
    reading = Reading({})
    if clues.ignore:
        reading = Reading({"ignore": clues.ignore}, ["Dates and job numbers tell nothing."])
    if counters := clues.attempt_counters():
        clues, others = clues.without_counters(counters), []
        if len(texts(counters)) > 1:
            lead = f"If the last numbers ({examples(counters)}) tell candidates apart, drop"
            others.append(Remedy({"ignore": ..., "reruns": ...}, "", lead))
        note = "The number that ends each name counts attempts, or the parts of a resumed run."
        reading = reading.plus(
            Reading({"ignore": clues.ignore, "reruns": "longest"}, [note], others)
        )
    return clues, reading


def _by_labels(clues: Clues, cleaning: Reading) -> Reading | None:
    """Groups runs by a number that their names or settings label as a seed."""
    if words := list(clues.labelled_repeats):
        return _by_names(words).plus(cleaning)
    return _by_settings(clues) if clues.repeat_settings else None


def _by_names(words: list[str]) -> Reading:
    note = f"Runs whose names differ only in {' and '.join(words)} are repeats."
    return Reading({"over": words}, [note])


def _by_settings(clues: Clues) -> Reading:
    note = f"Runs whose settings differ only in {' and '.join(clues.repeat_settings)} are repeats."
    return Reading({"over": clues.repeat_settings}, [note])


def _by_template(clues: Clues, tasks: Tasks | None) -> Reading | None:
    """Captures the repeat and the task from the names, and makes candidates of the rest."""
    if marks := dict(clues.labelled_repeats):
        reading = _by_names(list(marks))
    elif (bare := clues.bare_repeats) and clues.are_recorded_seeds(bare):
        marks, others = {"seed": bare}, []
        if max(map(len, texts(bare))) <= _MOST_DIGITS_OF_SETTING and not clues.repeat_settings:
            lead = f"If those numbers ({examples(bare)}) tell candidates apart, drop"
            others.append(Remedy({"names": ..., "over": ...}, "", lead))
        note = f"The bare number in the names ({examples(bare)}) is the seed."
        reading = Reading({"over": ["seed"]}, [note], others)
    elif clues.repeat_settings:
        marks = {ANYTHING: clues.bare_repeats or patterns.counter_spans(clues.names)}
        reading = Reading({"over": clues.repeat_settings}, ["The names tell candidates apart."])
    elif tasks and tasks.needs_template:
        reading = Reading({})
    else:
        return None
    marks |= {tasks.field: tasks.spans} if tasks else {}
    template = clues.template(marks, reading.arguments.get("over", ()))
    return Reading({"names": template}).plus(reading) if template else None


def _without_repeats(clues: Clues) -> Reading:
    others = []
    for spans in clues.shared_numbers[:1]:
        if template := clues.template({"seed": spans}, ["seed"]):
            ignore = {"ignore": clues.ignore} if clues.ignore else {}
            lead = f"If the numbers in the names ({examples(spans)}) are seeds, add"
            others.append(Remedy({"names": template, "over": ["seed"], **ignore}, "", lead))
    return Reading({}, ["Nothing marks repeats, so each run is a candidate."], others)
