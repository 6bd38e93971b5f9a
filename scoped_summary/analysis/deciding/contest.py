"""Applies the rule to some candidates: who is ruled out, and how far ahead the rest could be."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import bounds, rule
from scoped_summary.analysis.deciding.entrants import Sample, arrays_of

# The test of divergence is a safety net, so it gets this share of the error.
DIVERGENCE_SHARE = 1 / 5


class Rival(NamedTuple):
    """A repeated candidate that is not ruled out, against the leader.

    Attributes:
        sample: Its values.
        gap: How far its mean is behind.
        lead: By how much it could still be ahead, at the confidence.
        error: The standard error of the gap.
    """

    sample: Sample
    gap: float
    lead: float
    error: float


class Contest(NamedTuple):
    """The result of the tests.

    Attributes:
        repeated: The candidates that were tested, best first.
        out: The names of those that are ruled out, by the rule or for diverging.
        rivals: The tested ones that are not, but for the leader.
        lacks_spread: Whether a test had no noise to go by.
        assumed_ideal: The bound that was assumed, if it changed the result.
        helpful_ideal: A bound that was not assumed, and would rule more out.
    """

    repeated: list[Sample]
    out: set[str]
    rivals: list[Rival]
    lacks_spread: bool = False
    assumed_ideal: float | None = None
    helpful_ideal: float | None = None


def error_to_spend(question: Question) -> float:
    """Returns the chance of error that one look at the runs may have."""
    return (1 - question.confidence) / question.looks


def hold(samples: Sequence[Sample], question: Question) -> Contest:
    """Tests candidates that are listed best first, with any that diverged last."""
    ideal = bounds.ideal_of(samples, question)
    leader = next((sample for sample in samples if sample.size > 1), None)
    level = DIVERGENCE_SHARE * error_to_spend(question)
    out = {sample.name for sample in samples if fails_too_often(sample, leader, level)}
    repeated = [sample for sample in samples if sample.size > 1 and sample.name not in out]
    if len(repeated) < 2:
        return Contest(repeated, out, [])
    arrays = arrays_of(repeated, question)
    order = np.argsort(arrays.means, kind="stable").tolist()
    repeated, arrays = [repeated[place] for place in order], arrays.take(order)

    alpha, assumed, helpful = error_to_spend(question), None, None
    is_welch = question.method == "welch"
    ruling = (
        rule.welch(arrays, alpha / (len(samples) - 1)) if is_welch else rule.stepwise(arrays, alpha)
    )
    # Markov's inequality is about plain means of independent runs.
    are_independent = all(each.inflation() == 1 for each in repeated)
    may_use_bound = not is_welch and question.statistic == "mean" and are_independent
    if may_use_bound and ideal is not None:
        bounded = _with_ideal(ruling, arrays, repeated, ideal, alpha)
        if (bounded.is_out != ruling.is_out).any() or _regret(bounded) != _regret(ruling):
            assumed = ideal
        ruling = bounded
    elif may_use_bound and question.ideal == "auto" and not callable(question.by):
        helpful = _helpful_ideal(ruling, arrays, repeated, question)
    out |= {sample.name for sample, is_out in zip(repeated, ruling.is_out, strict=True) if is_out}
    rivals = [rival for rival in _rivals(repeated, arrays, ruling) if rival.sample.name not in out]
    return Contest(repeated, out, rivals, bool((ruling.errors[1:] == 0).any()), assumed, helpful)


def rivals_after(contest: Contest, question: Question, more: Mapping[str, int]) -> list[Rival]:
    """Returns the same rivals after more runs and one more look, if the means and spreads stay."""
    sizes = {
        each.name: each.size * (each.tested + more.get(each.name, 0)) // each.tested
        for each in contest.repeated
    }
    arrays = arrays_of(contest.repeated, question, sizes)
    ruling = rule.stepwise(arrays, error_to_spend(question) / 2)
    return [
        rival
        for rival in _rivals(contest.repeated, arrays, ruling)
        if rival.sample.name not in contest.out
    ]


def fails_too_often(sample: Sample, reference: Sample | None, level: float) -> bool:
    """Tells whether a candidate always diverges, or more often than another by Fisher's test."""
    if not sample.diverged:
        return False
    if not sample.finite:
        return sample.tested > 1
    if reference is None or reference is sample:
        return False
    return rule.fisher(sample.diverged, sample.tested, reference.diverged, reference.tested) < level


def _rivals(repeated: list[Sample], arrays: rule.Samples, ruling: rule.Ruling) -> list[Rival]:
    with np.errstate(over="ignore"):
        columns = arrays.means - arrays.means[0], ruling.leads, ruling.errors
    return list(map(Rival, repeated, *(column.tolist() for column in columns)))[1:]


def _with_ideal(
    ruling: rule.Ruling, arrays: rule.Samples, repeated: list[Sample], ideal: float, alpha: float
) -> rule.Ruling:
    distances = [abs(np.array(sample.finite) - ideal) for sample in repeated]
    sizes = np.array([len(each) for each in distances], float)
    return rule.with_ideal(ruling, arrays._replace(sizes=sizes), distances, alpha)


def _helpful_ideal(
    ruling: rule.Ruling, arrays: rule.Samples, repeated: list[Sample], question: Question
) -> float | None:
    ideal = bounds.possible_ideal(repeated, question)
    if ideal is None or ruling.is_out[1:].all():
        return None
    bounded = _with_ideal(ruling, arrays, repeated, ideal, error_to_spend(question))
    return ideal if bounded.is_out.sum() > ruling.is_out.sum() else None


def _regret(ruling: rule.Ruling) -> float:
    regret = float(ruling.leads[~ruling.is_out].max(initial=0))
    return regret if math.isfinite(regret) else math.inf
