"""The statistics of a verdict: arrays in, arrays out. docs/method.md has the same formulas.

Throughout, lower is better, and every candidate has a finite mean and two runs or more. SciPy is
imported on first use, since that takes longer than a plain ranking.
"""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from scoped_summary.values.arrays import Array

# The tests between pairs are a safety net, so they get only a small share of the error.
_PAIR_SHARE, _BASELINE_PAIR_SHARE = 1 / 10, 1 / 30
_CELLS_AT_ONCE = 1 << 18


class Samples(NamedTuple):
    """The candidates' statistics, as arrays with one element for each candidate.

    Attributes:
        means: Their means.
        stds: Their sample standard deviations.
        sizes: Their numbers of runs.
        table: For paired tests, a row of values for each, with the repeats in one order.
    """

    means: Array
    stds: Array
    sizes: Array
    table: Array | None = None

    def take(self, chosen: Array | Sequence[int]) -> "Samples":
        """Returns some of the candidates, in the given order."""
        table = None if self.table is None else self.table[chosen]
        return Samples(self.means[chosen], self.stds[chosen], self.sizes[chosen], table)


class Ruling(NamedTuple):
    """The result of the tests, as arrays over candidates that are sorted best first.

    Attributes:
        is_out: Whether each is ruled out.
        leads: By how much each could beat the first, at the confidence.
        errors: The standard error of each one's difference from the first.
    """

    is_out: Array
    leads: Array
    errors: Array


class Differences(NamedTuple):
    """Each rival's mean less the baseline's, half the width of its interval, and its p value."""

    values: Array
    half_widths: Array
    p_values: Array


def summarize(values: Sequence[float], *, trim: bool = False) -> tuple[float, float, int]:
    """Returns a mean, a standard deviation (NaN for one value) and a size.

    Args:
        values: A candidate's. Equal ones give exactly that mean, and no spread.
        trim: Whether to drop a quarter at each end, and give Yuen's quantities.
    """
    ordered, cut = sorted(values), len(values) // 4 if trim else 0
    kept = ordered[cut : len(ordered) - cut]
    if not all(map(math.isfinite, kept)):
        return sum(values), math.nan, len(values)
    if kept[0] == kept[-1]:
        return kept[0], 0.0 if len(kept) > 1 else math.nan, len(kept)
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    mean = _mean(kept)
    center = _mean(winsorized) if cut else mean
    root_of_squares = math.hypot(*(value - center for value in winsorized))
    return mean, root_of_squares / math.sqrt(len(kept) - 1), len(kept)


def _mean(values: Sequence[float]) -> float:
    try:
        return math.fsum(values) / len(values)  # The sum is exact, so equal sums tie.
    except OverflowError:
        return statistics.mean(values)


def fisher(failures: int, size: int, other_failures: int, other_size: int) -> float:
    """Returns the p value of Fisher's exact test that the first of two samples fails more often."""
    total = failures + other_failures
    as_lopsided = range(failures, min(size, total) + 1)
    ways = sum(math.comb(size, own) * math.comb(other_size, total - own) for own in as_lopsided)
    return ways / math.comb(size + other_size, total)


def fold_inflation(sizes: Any, folds: int) -> Any:
    """Returns how much wider the error of a mean is over folds, which share their training data.

    That is Nadeau and Bengio's correction: s² (1/n + 1/(k - 1)) in place of s²/n.
    """
    return (1 + sizes / (folds - 1)) ** 0.5 if folds > 1 else 1.0


def half_widths(stds: Array, sizes: Array, confidence: float) -> Array:
    """Returns half the width of each mean's Student interval, which is NaN for a single value."""
    if not (sizes > 1).any():
        return np.full(len(sizes), math.nan)
    distinct, places = np.unique(sizes, return_inverse=True)
    quantiles = _quantile(np.where(distinct > 1, distinct - 1, math.nan), (1 - confidence) / 2)
    with np.errstate(over="ignore"):
        found: Array = quantiles[places] * stds / np.sqrt(sizes)
    return found


@np.errstate(all="ignore")
def stepwise(samples: Samples, alpha: float) -> Ruling:
    """Applies the default rule's tests: each rival against the leader, and then pairs."""
    count, gaps = len(samples.means), samples.means - samples.means[0]
    errors, freedom = _errors_from_first(samples)
    p_values = _tail(gaps, errors, freedom)
    # The level is shared among those that stay in, the leader included, and not among all.
    levels = alpha / np.arange(2, count + 1)
    staying = count - np.sort(p_values).searchsorted(levels)
    level = next(iter(levels[staying <= np.arange(1, count)]), alpha / count)
    is_out = p_values < level
    is_out |= _beaten(samples, ~is_out, _PAIR_SHARE * alpha / (count - 1), is_guarded=True)
    leads = _quantile(freedom, level) * errors - gaps
    leads[0] = 0
    return Ruling(is_out, leads, errors)


@np.errstate(all="ignore")
def with_ideal(
    ruling: Ruling, samples: Samples, distances: Sequence[Array], alpha: float
) -> Ruling:
    """Rules out candidates that are clearly farther than the leader from the ideal value.

    Args:
        ruling: What `stepwise` returned.
        samples: What it was given.
        distances: For each candidate, how far each of its runs is from that value.
        alpha: The chance of error.
    """
    means, stds, sizes, _ = samples
    firsts = np.r_[0, np.cumsum(sizes[:-1])].astype(int)
    geometric_means = np.exp(np.add.reduceat(np.log(np.concatenate(distances)), firsts) / sizes)
    lows = geometric_means * (alpha / len(means)) ** (1 / sizes)  # By Markov's inequality.
    up = distances[0].mean() + _quantile(sizes[0] - 1, alpha / 2) * stds[0] / math.sqrt(sizes[0])
    # With a run at the best possible value, the bound is 0 and shows nothing.
    is_far = (lows >= up) & (lows > 0) & (means > means[0])
    leads = np.fmin(ruling.leads, up - lows)
    leads[0] = 0
    return Ruling(ruling.is_out | is_far, leads, ruling.errors)


@np.errstate(all="ignore")
def welch(samples: Samples, level: float) -> Ruling:
    """Rules out each candidate that another beats in a one-sided Welch or paired test."""
    everyone = np.arange(len(samples.means))
    is_out = _beaten(samples, np.ones(len(everyone), bool), level, is_guarded=False)
    errors, _ = _pair_errors(samples, everyone[:1], everyone, is_guarded=False)
    return Ruling(is_out, np.full(len(everyone), math.nan), errors[0])


@np.errstate(all="ignore")
def against_baseline(samples: Samples, alpha: float, *, is_plain: bool) -> Differences:
    """Compares the first candidate with the others, which are sorted best first.

    Args:
        samples: The baseline and its rivals.
        alpha: The chance that any of the two-sided intervals misses.
        is_plain: Whether to use each pair's own Welch or paired test, and nothing else.
    """
    rivals = np.arange(1, len(samples.means))
    gaps, sides = samples.means[1:] - samples.means[0], 2 * len(rivals)

    def tested(errors: Array, freedom: Array, share: float) -> tuple[Array, Array]:
        widths = np.where(errors == 0, 0, _quantile(freedom, share * alpha / sides) * errors)
        return widths, np.minimum(_tail(abs(gaps), errors, freedom) * sides / share, 1)

    errors, freedom = _pair_errors(samples, np.zeros(1, int), rivals, is_guarded=not is_plain)
    if is_plain:
        return Differences(gaps, *tested(errors[0], freedom[0], 1))
    own = tested(errors[0], freedom[0], _BASELINE_PAIR_SHARE)
    errors_of_all, freedom_of_all = _errors_from_first(samples)
    pooled = tested(errors_of_all[1:], freedom_of_all[1:], 1)
    return Differences(gaps, *np.where(errors[0] == 0, pooled, np.fmin(own, pooled)))


def _errors_from_first(samples: Samples) -> tuple[Array, Array]:
    """Returns the standard error and degrees of freedom of each gap to the first candidate."""
    _, stds, sizes, table = samples
    if table is not None:
        stds = (table - table[0]).std(axis=1, ddof=1)
    # In units of the least spread, no square is rounded to 0.
    unit = min(stds[stds > 0], default=1)
    variances, freedom = (stds / unit) ** 2, sizes - 1
    if table is not None:
        mean_so_far = np.cumsum(variances) / np.maximum(np.arange(len(sizes)), 1)
        return unit * np.sqrt(np.maximum(variances, mean_so_far) / sizes), freedom
    # From third place on, no candidate is taken to be steadier than those above it.
    pooled = np.cumsum(freedom * variances) / np.cumsum(freedom)
    pooled[:2] = 0
    squares = np.maximum(variances[0], pooled) / sizes[0] + np.maximum(variances, pooled) / sizes
    of_means = variances / sizes
    total_freedom = np.cumsum(of_means) ** 2 / np.cumsum(of_means**2 / freedom)
    total_freedom[~np.isfinite(total_freedom)] = 1
    total_freedom[1] = min(total_freedom[1], 2 * freedom[:2].min())
    return unit * np.sqrt(squares), total_freedom


def _pair_errors(
    samples: Samples, rows: Array, columns: Array, *, is_guarded: bool
) -> tuple[Array, Array]:
    """Returns Welch's, or the paired test's, standard error and degrees of freedom for pairs."""
    _, stds, sizes, table = samples
    if table is not None:
        spreads = (table[columns] - table[rows, None]).std(axis=2, ddof=1)
        return spreads / math.sqrt(sizes[0]), np.full(spreads.shape, sizes[0] - 1)
    of_means, freedom = stds / np.sqrt(sizes), sizes - 1
    one, other = of_means[rows, None], of_means[columns]
    errors = np.hypot(one, other)
    shares = (one / errors) ** 4 / freedom[rows, None] + (other / errors) ** 4 / freedom[columns]
    most = 2 * np.minimum(freedom[rows, None], freedom[columns]) if is_guarded else math.inf
    return errors, np.minimum(1 / shares, most)


def _beaten(samples: Samples, is_in: Array, level: float, *, is_guarded: bool) -> Array:
    """Tells which remaining candidates lose a one-sided test against any other."""
    from scipy import special

    means, is_beaten = samples.means, np.zeros(len(is_in), bool)
    least_t = -special.ndtri(level)  # Nothing below it passes, whatever its degrees of freedom.
    cells = len(means) * (1 if samples.table is None else samples.table.shape[1])
    for first in range(0, len(means), block := max(1, _CELLS_AT_ONCE // cells)):
        rows = np.arange(first, min(first + block, len(means)))
        columns = first + np.flatnonzero((is_in & ~is_beaten)[first:])
        errors, freedom = _pair_errors(samples, rows, columns, is_guarded=is_guarded)
        gaps = means[columns] - means[rows, None]
        near = (gaps > least_t * errors) & ((errors > 0) | (not is_guarded))
        loses = _tail(gaps[near], errors[near], freedom[near]) < level
        is_beaten[columns[np.nonzero(near)[1][loses]]] = True
    return is_beaten


def _tail(gaps: Array, errors: Array, freedom: Array) -> Array:
    """Returns one-sided p values: 1 where the gap is 0, and 0 where only the error is."""
    from scipy import special

    tails = np.where(errors == 0, 0, special.stdtr(freedom, -gaps / errors))
    return np.where((gaps == 0) | np.isnan(tails), 1, tails)


def _quantile(freedom: Array, tail: float) -> Array:
    """Returns the value of Student's t whose upper tail has a given probability."""
    from scipy import special

    found: Array = -special.stdtrit(freedom, tail)
    return found
