"""Says which setting matters, from the candidates that differ in one setting alone."""

import collections
import math
import re
import statistics
from collections.abc import Hashable, Sequence
from typing import Any

from scoped_summary.analysis.deciding.outcome import Effect
from scoped_summary.analysis.study import fields
from scoped_summary.kinds.hparams import HParams

# A candidate's settings, and its value so that lower is better.
Trial = tuple[HParams, float]

_COUNTS_TRIALS = re.compile(r"(trial|run|exp|job)?[_-]?(id|idx|index|number|name)?|version", re.I)


def effects(tasks: Sequence[Sequence[Trial]]) -> dict[str, list[Effect]]:
    """Returns the effect of each setting's values, the setting with the greatest gap first."""
    trials = [
        (task, settings, value)
        for task, own in enumerate(tasks)
        for settings, value in own
        if math.isfinite(value)
    ]
    factors = _factors([settings for _, settings, _ in trials])
    if len(factors) < 2 or _is_random_search(list(factors.values())):
        return {}
    rows = list(zip(*factors.values(), strict=True))
    found = {}
    for place, name in enumerate(factors):
        sets: dict[Hashable, dict[Any, list[float]]] = collections.defaultdict(dict)
        for (task, _, value), row in zip(trials, rows, strict=True):
            sets[task, row[:place], row[place + 1 :]].setdefault(row[place], []).append(value)
        if measured := _measure([each for each in sets.values() if len(each) > 1]):
            found[name] = measured
    return dict(sorted(found.items(), key=lambda item: -item[1][-1].gap))


def _factors(settings: list[HParams]) -> dict[str, list[Any]]:
    """Returns each varying setting's values. Those that always change together count as one."""
    together: dict[tuple[int, ...], dict[str, list[Any]]] = collections.defaultdict(dict)
    for key in sorted(fields.differing_keys(settings)):
        column = [fields.typed(each[key]) if key in each else None for each in settings]
        numbers: dict[Any, int] = {}
        pattern = tuple(numbers.setdefault(value, len(numbers)) for value in column)
        if len(numbers) > 1 and not _COUNTS_TRIALS.fullmatch(key.rpartition("/")[2]):
            together[pattern][key] = column
    factors = {}
    for columns in together.values():
        first, *others = columns.values()
        joined = [", ".join(map(str, row)) for row in zip(first, *others, strict=True)]
        factors[", ".join(columns)] = joined if others else first
    return factors


def _is_random_search(columns: list[list[Any]]) -> bool:
    """Tells whether one setting differs in every trial, and another wherever it applies."""
    given = ([value for value in column if value is not None] for column in columns)
    drawn = [values for values in given if len(set(values)) == len(values) > 1]
    return len(drawn) > 1 and any(len(values) == len(columns[0]) for values in drawn)


def _measure(sets: list[dict[Any, list[float]]]) -> list[Effect]:
    gaps, wins = collections.defaultdict(list), collections.Counter[Any]()
    for results in sets:
        means = {value: statistics.fmean(own) for value, own in results.items()}
        best, worst = min(means.values()), max(means.values())
        for value, mean in means.items():
            gaps[value].append(mean - best)
            wins[value] += mean == best < worst
    measured = (
        Effect(value, statistics.fmean(own), wins[value], len(own)) for value, own in gaps.items()
    )
    return sorted(measured, key=lambda effect: (effect.gap, -effect.wins))
