"""What a chart of curves shows, before anything is drawn."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scoped_summary.analysis import Run, RunCurve, band_of, fold_count, labels, smoothing
from scoped_summary.report import scale as scales
from scoped_summary.report.options import Options
from scoped_summary.report.scale import Scale
from scoped_summary.report.styles import ending_of
from scoped_summary.values.arrays import Array

_TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class End(NamedTuple):
    """The last finite point of a run that did not end well, and its key in `ENDINGS`."""

    run: str
    ending: str
    x: float
    y: float


@dataclasses.dataclass(frozen=True, eq=False)
class Line:
    """One candidate's curve, in which NaN is a gap.

    Attributes:
        name: The candidate's.
        label: What it is called.
        runs: Its runs' curves.
        x: Places on the study's axis.
        y: Its run's values, or its runs' mean.
        band: The lower and upper ends of the band, if there are several runs.
        unsmoothed: What `y` would be, if it is smoothed.
        diverged_at: The first step from which one of its runs is never finite again.
        ends: Where its runs were pruned, failed or diverged.
    """

    name: str
    label: str
    runs: dict[str, RunCurve]
    x: Array
    y: Array
    band: tuple[Array, Array] | None
    unsmoothed: Array | None
    diverged_at: int | None
    ends: list[End]

    def is_beyond(self, scale: Scale) -> bool:
        """Tells whether the line's last finite value is outside a scale."""
        return bool(scale.excludes(self.y[np.isfinite(self.y)][-1:]).any())

    def is_out_of_view(self, scale: Scale) -> bool:
        """Tells whether the whole line is above or below a scale."""
        finite = self.y[np.isfinite(self.y)]
        return bool((finite < scale.low).all() or (finite > scale.high).all())

    def remark(self, scale: Scale) -> str:
        """Returns a suffix for the line's legend entry, such as " (pruned)", or `""`."""
        if self.diverged_at is not None:
            return f" (NaN or infinite from step {self.diverged_at:,})"
        if self.is_beyond(scale) or self.is_out_of_view(scale):
            return " (off the scale)"
        return f" ({self.ends[0].ending})" if self.ends and len(self.runs) == 1 else ""


def lines_of(
    candidates: Mapping[str, Sequence[Run]],
    curves: Mapping[str, RunCurve],
    options: Options,
    confidence: float,
    label_of: Callable[[str], str],
) -> list[Line]:
    """Returns a line for each candidate that has any of the curves."""
    lines = []
    for name, runs in candidates.items():
        if having := [run for run in runs if run.name in curves]:
            lines.append(_line(name, label_of(name), having, curves, options, confidence))
    return lines


def lines_of_runs(line: Line, runs: Sequence[Run], options: Options) -> list[Line]:
    """Returns a line for each of the runs that a candidate's line is the mean of."""
    having = (run for run in runs if run.name in line.runs)
    return [
        _line(line.name, labels.shown(run.name), [run], line.runs, options, 0) for run in having
    ]


def fitted_to(options: Options, curves: Mapping[str, RunCurve]) -> Options:
    """Returns options that smooth noisy curves, and drop a logarithmic axis that would be empty."""
    if options.smooth is None:
        weight = smoothing.usual_weight([curve.values for curve in curves.values()])
        options = dataclasses.replace(options, smooth=weight)
    if options.log and not any((curve.values > 0).any() for curve in curves.values()):
        return dataclasses.replace(options, log=False, ylim=None)
    return options


def scale_for(lines: Sequence[Line], options: Options, keep: Sequence[float]) -> Scale:
    """Returns a value axis that fits the lines, and includes the values in `keep`."""
    if options.ylim:
        return Scale(*options.ylim, options.log)
    samples = [np.concatenate([line.y, *_inner_band(line)]) for line in lines]
    return scales.fitted(samples, log=options.log, keep=keep)


def progress_unit(
    axis: str | None, longest: float, since: str = "each run's first point"
) -> tuple[str, int]:
    """Returns the horizontal axis's label, and the number to divide x values by."""
    if axis != "time":
        return axis or "step", 1
    unit = next((name for name, size in _TIME_UNITS.items() if longest >= 3 * size), "seconds")
    return f"{unit} since {since}", _TIME_UNITS[unit]


def gaps(values: Array, options: Options) -> Array:
    """Tells which values the axis has no place for."""
    found: Array = ~np.isfinite(values) | (options.log & (values <= 0))
    return found


def thinned(y: Array, points: int) -> Array:
    """Returns the indices of about `points` points, keeping each bucket's extremes and gaps."""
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


def _line(
    name: str,
    label: str,
    runs: list[Run],
    curves: Mapping[str, RunCurve],
    options: Options,
    confidence: float,
) -> Line:
    own = [curves[run.name] for run in runs]
    rough = [np.where(np.isfinite(curve.values), curve.values, np.nan) for curve in own]
    smooth = (
        [smoothing.smoothed(values, options.smooth) for values in rough]
        if options.smooth
        else rough
    )
    ends = []
    for run, curve, values in zip(runs, own, smooth, strict=True):
        ending = ending_of(run)
        if ending and (visible := np.flatnonzero(~gaps(values, options))).size:
            ends.append(
                End(run.name, ending, curve.positions.item(visible[-1]), values.item(visible[-1]))
            )

    def shown(values: Array) -> Array:
        return np.where(gaps(values, options), np.nan, values)

    positions = [curve.positions for curve in own]
    x, y, band, raw = positions[0], smooth[0], None, rough[0]
    if len(own) > 1:
        points = list(zip(positions, smooth, strict=True))
        means = band_of(points, confidence, options.band, folds=fold_count(runs))
        x, y, band = means.steps, means.mean, (means.low, means.high)
        if options.smooth:
            raw = band_of(list(zip(positions, rough, strict=True)), confidence, "range").mean
    diverged_at = min(
        (_divergence(curve) for curve in own if not np.isfinite(curve.values[-1])), default=None
    )
    by_run = {run.name: curve for run, curve in zip(runs, own, strict=True)}
    return Line(
        name,
        label,
        by_run,
        x,
        shown(y),
        band,
        shown(raw) if options.smooth else None,
        diverged_at,
        ends,
    )


def _divergence(curve: RunCurve) -> int:
    finite = np.flatnonzero(np.isfinite(curve.values))
    return int(curve.steps[finite[-1] + 1 if len(finite) else 0])


def _inner_band(line: Line) -> list[Array]:
    """Returns the line ± its median band width, so that a few wide steps set no scale."""
    widths = np.empty(0) if line.band is None else line.band[1] - line.y
    if not np.isfinite(widths).any():
        return []
    typical = np.median(widths[np.isfinite(widths)])
    return [line.y - typical, line.y + typical]
