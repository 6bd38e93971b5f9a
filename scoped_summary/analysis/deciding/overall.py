"""The candidates over all tasks: each repeat's scaled values, averaged."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.deciding.entrants import Entrant
from scoped_summary.analysis.labels import some
from scoped_summary.analysis.study import fields

Scale = tuple[float, float]
Tasks = Mapping[str, Sequence[Entrant]]


class Combined(NamedTuple):
    """The candidates that have every task.

    Attributes:
        entrants: Those, with a value for each repeat.
        scales: The values of each task that count as 0 and 1.
    """

    entrants: list[Entrant]
    scales: dict[str, Scale]


def given_scales(scales: Mapping[str, Scale] | None, known: Sequence[str]) -> dict[str, Scale]:
    """Returns the user's scales by the tasks' own names, which must all be known."""
    given = {
        fields.as_text(t): (float(low), float(high)) for t, (low, high) in (scales or {}).items()
    }
    if unknown := sorted(given.keys() - set(known)):
        raise UsageError(
            f"A scale is given for {some(unknown)}, but there is no task of that name. "
            f"The tasks are {some(known, 12)}."
        )
    return given


def combine(tasks: Tasks, given: Mapping[str, Scale]) -> Combined:
    """Puts each task on its scale, which by default is the range of its runs, and averages."""
    scales = {task: given.get(task) or _range(entrants) for task, entrants in tasks.items()}
    by_name: dict[str, dict[str, Entrant]] = collections.defaultdict(dict)
    for task, entrants in tasks.items():
        for entrant in entrants:
            by_name[entrant.name][task] = entrant
    complete = [own for own in by_name.values() if len(own) == len(tasks)]
    return Combined([_averaged(own, scales) for own in complete], scales)


def _range(entrants: Sequence[Entrant]) -> Scale:
    finite = [value for entrant in entrants for value in entrant.values if math.isfinite(value)]
    return min(finite, default=0.0), max(finite, default=0.0)


def scaled(value: float, scale: Scale) -> float:
    """Returns a value on a scale whose ends count as 0 and 1."""
    low, high = scale
    if low == high:
        return 0.0 if math.isfinite(value) else value
    return (value / 2 - low / 2) / (high / 2 - low / 2)


def _scaled_search_value(tasks: dict[str, Entrant], scales: Mapping[str, Scale]) -> float | None:
    values = []
    for task, entrant in tasks.items():
        if entrant.search_value is None:
            return None
        values.append(scaled(entrant.search_value, scales[task]))
    return rule.summarize(values)[0]


def _averaged(tasks: dict[str, Entrant], scales: Mapping[str, Scale]) -> Entrant:
    """Matches a candidate's runs between tasks: by equal seed, and the rest in natural order."""
    search_value = _scaled_search_value(tasks, scales)
    tasks = {task: each.without([each.search_run]) for task, each in tasks.items()}
    entrants = list(tasks.values())
    everywhere = set.intersection(*(set(entrant.repeats) for entrant in entrants)) - {()}
    count = min(len(entrant.runs) for entrant in entrants)

    def matched(entrant: Entrant) -> list[int]:
        def order(index: int) -> tuple[bool, object]:
            repeat = entrant.repeats[index]
            return repeat not in everywhere, names.natural_key("/".join(map(str, repeat)))

        return sorted(range(len(entrant.runs)), key=order)[:count]

    chosen = {task: matched(entrant) for task, entrant in tasks.items()}
    repeats = [[(t, tasks[t], chosen[t][number]) for t in tasks] for number in range(count)]
    return Entrant(
        name=entrants[0].name,
        runs=[entrant.runs[index] for repeat in repeats for _, entrant, index in repeat],
        values=[
            rule.summarize([scaled(e.values[index], scales[task]) for task, e, index in repeat])[0]
            for repeat in repeats
        ],
        steps=[max(entrant.steps[index] for _, entrant, index in repeat) for repeat in repeats],
        repeats=[(str(number),) for number in range(count)],
        hparams=fields.shared([entrant.hparams for entrant in entrants]),
        settings=fields.shared([entrant.settings for entrant in entrants]),
        folds=min(entrant.folds for entrant in entrants),
        shown_values={},
        search_value=search_value,
    )
