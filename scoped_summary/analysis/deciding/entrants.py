"""A candidate's values before any test, and the statistics that the rule takes of them."""

import math
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.deciding.outcome import tested_part
from scoped_summary.analysis.study.table import Repeat
from scoped_summary.kinds.hparams import HParams
from scoped_summary.values.arrays import Array

# So many candidates with a single run make a search.
LEAST_TRIALS = 5

_FLOAT32_STEP = 2.0**-23


class Entrant(NamedTuple):
    """A candidate's runs and values. `Candidate` describes the attributes that it shares.

    Attributes:
        repeats: Each run's seed, fold or the like.
        folds: How many different folds its runs have.
        search_value: The value of `search_run` or, over all tasks, the scaled mean of those.
    """

    name: str
    runs: list[str]
    values: list[float]
    steps: list[int]
    repeats: list[Repeat]
    hparams: HParams
    settings: HParams
    shown_values: dict[str, list[float]]
    best: float = math.nan
    last: float = math.nan
    folds: int = 0
    search_run: str | None = None
    search_value: float | None = None

    @property
    def is_confirmed(self) -> bool:
        """Whether it was run again after a search."""
        return self.search_value is not None

    def tested(self) -> list[tuple[Repeat, float]]:
        """Returns the repeat and the value of each run that takes part in the test."""
        pairs = list(zip(self.repeats, self.values, strict=True))
        return tested_part(pairs, self.runs, self.search_run)

    def without(self, runs: Container[str | None]) -> "Entrant":
        """Returns the entrant without some of its runs, and without shown values."""
        kept = [place for place, run in enumerate(self.runs) if run not in runs]
        return self._replace(
            runs=[self.runs[place] for place in kept],
            values=[self.values[place] for place in kept],
            steps=[self.steps[place] for place in kept],
            repeats=[self.repeats[place] for place in kept],
            shown_values={},
        )


class Sample(NamedTuple):
    """An entrant with the statistics of its tested values.

    Attributes:
        entrant: The entrant.
        mean: The mean of them all, which is not finite if one of them that counts is not.
        finite: Those that are finite.
        finite_mean: Their mean, or under `statistic="iqm"` their interquartile mean.
        std: Their standard deviation, or Yuen's.
        size: How many of them the rule counts.
        tested: How many there are, finite or not.
    """

    entrant: Entrant
    mean: float
    finite: list[float]
    finite_mean: float
    std: float
    size: int
    tested: int

    @property
    def name(self) -> str:
        """The entrant's name."""
        return self.entrant.name

    @property
    def diverged(self) -> int:
        """How many of the tested values are not finite."""
        return self.tested - len(self.finite)

    def inflation(self, size: int | None = None) -> float:
        """Returns how much wider the error is for its folds, at its own size or another."""
        return float(rule.fold_inflation(size or self.size, self.entrant.folds))


def sample_of(entrant: Entrant, question: Question) -> Sample:
    """Returns an entrant's statistics."""
    values = [value for _, value in entrant.tested()] if entrant.search_run else entrant.values
    finite = list(filter(math.isfinite, values))
    trims = question.statistic == "iqm"
    diverged = len(values) - len(finite)
    if not diverged or (trims and diverged <= len(values) // 4):
        # Trimming drops a diverged run as it would drop the worst of any others.
        mean, std, size = rule.summarize(finite + [question.sign * math.inf] * diverged, trim=trims)
        return Sample(entrant, mean, finite, mean, std, size, len(values))
    finite_mean, std, size = (
        rule.summarize(finite, trim=trims) if finite else (math.nan, math.nan, 0)
    )
    return Sample(entrant, sum(values), finite, finite_mean, std, size, len(values))


def arrays_of(
    samples: Sequence[Sample], question: Question, sizes: Mapping[str, int] | None = None
) -> rule.Samples:
    """Returns some samples as the rule takes them, so that lower is better.

    Args:
        samples: Those with two finite values or more.
        question: What is asked.
        sizes: Other numbers of runs for some of them, to see what more runs would give.
    """
    counts = [(sizes or {}).get(sample.name, sample.size) for sample in samples]
    inflations = np.array(list(map(Sample.inflation, samples, counts)))
    means = question.sign * np.array([sample.finite_mean for sample in samples])
    stds = np.array([sample.std for sample in samples])
    table = _pairs(samples) if question.paired else None
    if table is not None:
        table = question.sign * table
        if any(sample.diverged for sample in samples):
            means = table.mean(axis=1)
            counts = [
                table.shape[1] * count // s.size for s, count in zip(samples, counts, strict=True)
            ]
        if (inflations > 1).any():
            table = means[:, None] + (table - means[:, None]) * inflations[:, None]
    if question.reach is None:
        means = _with_rounding_as_ties(means, stds)
    return rule.Samples(means, stds * inflations, np.array(counts, float), table)


def _pairs(samples: Sequence[Sample]) -> Array | None:
    """Returns a row for each sample, of the repeats that are finite in all, if two are."""
    rows = [dict(sample.entrant.tested()) for sample in samples]
    repeats = [
        repeat
        for repeat in rows[0]
        if all(math.isfinite(row.get(repeat, math.nan)) for row in rows)
    ]
    return (
        np.array([[row[repeat] for repeat in repeats] for row in rows])
        if len(repeats) > 1
        else None
    )


def _with_rounding_as_ties(means: Array, stds: Array) -> Array:
    """Makes means equal that differ by no more than storing them as float32 could cause."""
    order, tied = np.argsort(means, kind="stable"), means.copy()
    with np.errstate(over="ignore"):
        slack = _FLOAT32_STEP * (abs(means) + stds)[order]
        close = np.flatnonzero(np.diff(means[order]) <= slack[1:])
    for place in close.tolist():
        if means[order[place + 1]] - tied[order[place]] <= slack[place + 1]:
            tied[order[place + 1]] = tied[order[place]]
    return tied
