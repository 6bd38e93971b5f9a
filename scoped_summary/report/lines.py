"""What a chart of curves shows, before anything is drawn."""

import dataclasses
from collections.abc import Iterable, Mapping

import numpy as np

from scoped_summary.analysis.bands import band_of
from scoped_summary.analysis.smoothing import smoothed
from scoped_summary.reader import Curve
from scoped_summary.values.arrays import Array


@dataclasses.dataclass(frozen=True)
class Options:
    """How to show curves. `plot` describes these."""

    smooth: float = 0.0
    log: bool = False
    ylim: tuple[float, float] | None = None
    time: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.smooth < 1:
            raise ValueError(f"--smooth must be at least 0 and below 1, but got {self.smooth}.")
        least = 0 if self.log else -np.inf
        if self.ylim is not None and not least < self.ylim[0] < self.ylim[1] < np.inf:
            raise ValueError(
                f"--ylim takes a low and a higher number{', above 0' * self.log}, but got "
                f"{self.ylim[0]:g} and {self.ylim[1]:g}."
            )


@dataclasses.dataclass(frozen=True, eq=False)
class Line:
    """One candidate's curve, in which NaN is a gap.

    Attributes:
        name: The candidate's.
        x: Steps, or seconds since each run's first point.
        y: Its run's values, or its runs' mean.
        band: The lower and upper ends of that mean's interval, if there are several runs.
        unsmoothed: A single run's values, if `y` is smoothed.
        diverged_at: The first step from which one of its runs is never finite again.
    """

    name: str
    x: Array
    y: Array
    band: tuple[Array, Array] | None = None
    unsmoothed: Array | None = None
    diverged_at: int | None = None


def lines_of(
    candidates: Mapping[str, Iterable[str]],
    curves: Mapping[str, Curve],
    options: Options,
    confidence: float,
) -> list[Line]:
    """Returns a line for each candidate, given as its runs, that has any of the curves."""
    owned = {name: [curves[r] for r in runs if r in curves] for name, runs in candidates.items()}
    return [_line(name, own, options, confidence) for name, own in owned.items() if own]


def gaps(values: Array, options: Options) -> Array:
    """Tells which values the axis has no place for."""
    found: Array = ~np.isfinite(values) | (options.log & (values <= 0))
    return found


def thinned(y: Array, points: int) -> Array:
    """Returns the places of about so many points: each stretch's extremes, and any gap in it."""
    if len(y) <= points:
        return np.arange(len(y))
    width = -(-2 * len(y) // points)
    rows = np.pad(y, (0, -len(y) % width), "edge").reshape(-1, width)
    is_gap = np.isnan(rows)
    picks = np.where(is_gap, np.inf, rows).argmin(1), np.where(is_gap, -np.inf, rows).argmax(1)
    places = np.array([*picks, np.where(is_gap.any(1), is_gap.argmax(1), picks[0])])
    return np.unique(
        np.r_[0, (places + width * np.arange(len(rows))).ravel(), len(y)].clip(0, len(y) - 1)
    )


def _line(name: str, curves: list[Curve], options: Options, confidence: float) -> Line:
    xs = [each.wall_times - each.wall_times[0] if options.time else each.steps for each in curves]
    ys = [np.where(np.isfinite(each.values), each.values, np.nan) for each in curves]
    smooth = [smoothed(each, options.smooth) for each in ys] if options.smooth else ys
    diverged_at = min(
        (_divergence(c) for c in curves if not np.isfinite(c.values[-1])), default=None
    )

    def shown(values: Array) -> Array:
        return np.where(gaps(values, options), np.nan, values)

    if len(curves) == 1:
        unsmoothed = shown(ys[0]) if options.smooth else None
        return Line(name, xs[0], shown(smooth[0]), None, unsmoothed, diverged_at)
    band = band_of(list(zip(xs, smooth, strict=True)), confidence)
    return Line(name, band.steps, shown(band.mean), (band.low, band.high), None, diverged_at)


def _divergence(curve: Curve) -> int:
    finite = np.flatnonzero(np.isfinite(curve.values))
    return int(curve.steps[finite[-1] + 1 if len(finite) else 0])
