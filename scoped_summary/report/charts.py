"""Lays out the page's charts as plain data, which chart.html draws as SVG.

Horizontal places are percentages, so a chart stretches while its text keeps its size. Labels are
in a fixed-width font and are fitted to the narrowest chart, so they never overlap at any width.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from scoped_summary.analysis import labels
from scoped_summary.report.lines import Line, thinned
from scoped_summary.report.scale import Scale
from scoped_summary.report.styles import ENDINGS, Style
from scoped_summary.values.arrays import Array

# Curves are drawn in a square of this size, which is then stretched.
CANVAS = 1000

# One character's width, as a percentage of the narrowest chart's.
_CHARACTER = 100 * 6.7 / 290
_ROW_LABEL_WIDTH, _ROW_HEIGHT, _TOP, _BOTTOM = 41, 32, 10, 38
_POINTS, _POINTS_OF_RAW, _POINTS_OF_FAINT = 240, 160, 50
_LONGEST_HOVER = 100


class Dot(NamedTuple):
    """A run's value. `ending` is a key of `ENDINGS`, and a faint candidate has no `style`."""

    value: float
    title: str
    style: Style | None
    ending: str | None = None


class Row(NamedTuple):
    """A labelled row of dots, perhaps with a mean and its interval."""

    label: str
    dots: Sequence[Dot]
    mean: Dot | None = None
    interval: tuple[float, float] = (math.nan, math.nan)


class Mark(NamedTuple):
    """A dot as it is drawn. Its shape is `"dot"`, `"mean"`, an ending, or an arrow's direction."""

    x: float
    y: float
    shape: str
    css: str
    title: str


class Segment(NamedTuple):
    """A straight line."""

    x1: float
    y1: float
    x2: float
    y2: float
    css: str


class Label(NamedTuple):
    """A line of text. `anchor` is SVG's."""

    x: float
    y: float
    text: str
    anchor: str = "middle"


class Path(NamedTuple):
    """A curve or a band on the canvas."""

    commands: str
    css: str
    title: str


@dataclasses.dataclass
class Chart:
    """One figure. The marks lie between `left` and `right`, and `top` and `bottom`.

    Attributes:
        key: The candidates that its key names.
        unnamed: How many more it draws faintly.
        is_log: Whether its values' axis is logarithmic.
    """

    title: str
    height: float
    left: float = 3
    right: float = 97
    top: float = _TOP
    segments: list[Segment] = dataclasses.field(default_factory=list)
    labels: list[Label] = dataclasses.field(default_factory=list)
    paths: list[Path] = dataclasses.field(default_factory=list)
    marks: list[Mark] = dataclasses.field(default_factory=list)
    remarks: list[str] = dataclasses.field(default_factory=list)
    key: list[str] = dataclasses.field(default_factory=list)
    unnamed: int = 0
    is_log: bool = False

    @property
    def bottom(self) -> float:
        """Where the horizontal axis is."""
        return self.height - _BOTTOM

    def x(self, fraction: float) -> float:
        """Converts a fraction of the horizontal axis to a coordinate, clipped to the axis."""
        return round(self.left + min(max(float(fraction), 0), 1) * (self.right - self.left), 1)

    def y(self, fraction: float) -> float:
        """Converts a fraction of the vertical axis to a coordinate, clipped to the axis."""
        return round(self.bottom - min(max(float(fraction), 0), 1) * (self.bottom - self.top))


def css_of(style: Style | None) -> str:
    """Returns the classes that give a candidate its look."""
    return "faint" if style is None else f"c{style.color} d{style.dashes}"


def hover(name: str, value: float) -> str:
    """Returns what pointing at a value shows."""
    return f"{labels.clipped(labels.shown(name), _LONGEST_HOVER)}: {labels.number(value, 5)}"


def rows(
    title: str,
    content: Sequence[Row],
    scale: Scale,
    axis_label: str,
    sign: int,
    guides: Sequence[float] = (),
) -> Chart:
    """Lays out rows of dots over one axis. `guides` are values to mark, the first strongly."""
    chart = Chart(title, _ROW_HEIGHT * len(content) + _BOTTOM, top=0, is_log=scale.log)
    _horizontal_axis(chart, scale, axis_label)
    for index, guide in enumerate(guides):
        x = chart.x(scale.fraction(guide))
        chart.segments.append(Segment(x, 0, x, chart.bottom, "guide dashed" if index else "guide"))
    for number, row in enumerate(content):
        y = _ROW_HEIGHT * number + 22
        chart.labels.append(Label(0.5, y - 9, labels.clipped(row.label, _ROW_LABEL_WIDTH), "start"))
        chart.segments.append(Segment(0.5, y, chart.right, y, "grid"))
        if row.mean and math.isfinite(row.interval[0]):
            low, high = (chart.x(scale.fraction(end)) for end in row.interval)
            chart.segments.append(Segment(low, y, high, y, f"interval {css_of(row.mean.style)}"))
            for x, end, arrow in zip((low, high), row.interval, ("left", "right"), strict=True):
                if scale.excludes(end):
                    title_of_end = f"{row.label}: the interval goes on to {labels.number(end)}"
                    chart.marks.append(Mark(x, y, arrow, css_of(row.mean.style), title_of_end))
        for dot in (*row.dots[::-1], *filter(None, [row.mean])):
            fraction, shape = _placed(dot, scale, sign, ("left", "right"))
            if dot is not row.mean or shape == "dot" or not row.dots:
                shape = "mean" if dot is row.mean and shape == "dot" else shape
                chart.marks.append(Mark(chart.x(fraction), y, shape, css_of(dot.style), dot.title))
    return chart


def scatter(
    title: str,
    dots: Sequence[tuple[float | str, Dot]],
    across: Scale,
    up: Scale,
    axis_label: str,
    sign: int,
) -> Chart:
    """Lays out a scatter plot. Dots whose x is text get their own column, at the left."""
    chart = _with_value_axis(title, 210, up)
    places = {}
    for text in dict.fromkeys(place for place, _ in dots if isinstance(place, str)):
        width = (cell_len(text) + 1) * _CHARACTER
        places[text] = round(chart.left + width / 2, 1)
        chart.labels.append(Label(places[text], chart.bottom + 15, text))
        chart.left += width + _CHARACTER
    if places:
        border = round(chart.left - _CHARACTER / 2, 1)
        chart.segments.append(Segment(border, chart.top, border, chart.bottom, "guide dashed"))
    _horizontal_axis(chart, across, axis_label, free_from=chart.left if places else 0)
    for place, dot in dots[::-1]:  # The best are on top.
        fraction, shape = _placed(dot, up, sign, ("down", "up"))
        x = places[place] if isinstance(place, str) else chart.x(across.fraction(place))
        chart.marks.append(Mark(x, chart.y(fraction), shape, css_of(dot.style), dot.title))
    return chart


def curves(
    title: str,
    lines: Sequence[Line],
    of_runs: Sequence[Line],
    styles: Mapping[str, Style],
    scale: Scale,
    axis: tuple[str, int],
    limit: float | None = None,
    height: int = 210,
) -> Chart:
    """Lays out lines with their bands, over single runs' lines. `progress_unit` gives `axis`."""
    chart, (axis_label, unit) = _with_value_axis(title, height, scale), axis
    first, last = (
        min(line.x.min() for line in lines) / unit,
        max(line.x.max() for line in lines) / unit,
    )
    across = Scale(float(first), float(last if last > first else first + max(1, abs(first) / 9)))
    _horizontal_axis(chart, across, axis_label)

    def path_of(line: Line, values: Array, points: int, css: str) -> Path:
        kept = thinned(values, points)
        return Path(
            commands(across.fraction(line.x[kept] / unit), scale.fraction(values[kept])),
            f"curve {css}",
            _summary(line),
        )

    bands = [
        path_of(line, line.y, _POINTS_OF_RAW, f"run {css_of(styles.get(line.name))}")
        for line in of_runs
    ]
    for line in sorted(lines, key=lambda line: line.name not in styles)[::-1]:  # The best on top.
        css, is_named = css_of(styles.get(line.name)), line.name in styles
        kept = thinned(line.y, _POINTS if is_named else _POINTS_OF_FAINT)
        x, y = across.fraction(line.x[kept] / unit), scale.fraction(line.y[kept])
        summary = _summary(line)
        chart.paths.append(Path(commands(x, y), f"curve {css}", summary))
        if line.unsmoothed is not None and is_named:
            bands.append(path_of(line, line.unsmoothed, _POINTS_OF_RAW, f"raw {css}"))
        if line.band and is_named:
            low, high = (scale.fraction(end[kept]) for end in line.band)
            bands.append(Path(_band_commands(x, low, high), f"band {css}", summary))
        for end in line.ends:
            place = chart.x(across.fraction(end.x / unit)), chart.y(scale.fraction(end.y))
            ending = f"{labels.shown(end.run)}: {labels.number(end.y)}, {ENDINGS[end.ending]}"
            chart.marks.append(Mark(*place, end.ending, css, ending))
        if is_named and line.is_beyond(scale):
            final = np.flatnonzero(~np.isnan(y))[-1]
            arrow = "up" if y[final] > 1 else "down"
            chart.marks.append(Mark(chart.x(x[final]), chart.y(y[final]), arrow, css, summary))
    chart.paths[:0] = sorted(bands, key=lambda path: not path.css.startswith("band"))
    if limit is not None:
        place_of_limit = chart.x(across.fraction(limit / unit))
        chart.segments.append(
            Segment(place_of_limit, chart.top, place_of_limit, chart.bottom, "guide dashed")
        )
    return chart


def commands(x: Array, y: Array) -> str:
    """Returns an SVG path through fractions of the axes. NaN is a gap."""
    pieces = ("M" + " ".join(_points(x[s], y[s])) + "h0" for s in _stretches(~np.isnan(y)))
    return "".join(pieces)


def _band_commands(x: Array, low: Array, high: Array) -> str:
    outlines = (
        _points(np.r_[x[s], x[s][::-1]], np.r_[low[s], high[s][::-1]])
        for s in _stretches(~np.isnan(low) & ~np.isnan(high))
    )
    return "".join(f"M{' '.join(outline)}Z" for outline in outlines)


def _stretches(is_shown: Array) -> list[slice]:
    borders = np.flatnonzero(np.diff(np.r_[False, is_shown, False])).tolist()
    return list(map(slice, borders[::2], borders[1::2]))


def _points(x: Array, y: Array) -> list[str]:
    across, down = np.rint(CANVAS * x), np.rint(CANVAS * (1 - y.clip(-9, 9)))
    return [
        f"{a},{b}"
        for a, b in zip(across.astype(int).tolist(), down.astype(int).tolist(), strict=True)
    ]


def _summary(line: Line) -> str:
    name = line.label if len(line.runs) > 1 else labels.shown(next(iter(line.runs)))
    mean = f", the mean of {len(line.runs):,} runs" if len(line.runs) > 1 else ""
    last = [labels.number(value) for value in line.y[np.isfinite(line.y)][-1:].tolist()]
    return f"{name}: ends at {last[0]}{mean}" if last else name


def _placed(dot: Dot, scale: Scale, sign: int, arrows: tuple[str, str]) -> tuple[float, str]:
    """Returns a dot's fraction of an axis, and its shape. NaN goes to the bad end."""
    if not math.isfinite(dot.value):
        return float(sign > 0), "diverged"
    fraction = float(scale.fraction(dot.value))
    return fraction, dot.ending or (
        arrows[0] if fraction < 0 else arrows[1] if fraction > 1 else "dot"
    )


def _with_value_axis(title: str, height: int, scale: Scale) -> Chart:
    chart, ticks = Chart(title, height, is_log=scale.log), _ticks(scale, 5)
    chart.left = round((max(map(len, ticks.values()), default=0) + 1.5) * _CHARACTER, 1)
    for value, text in ticks.items():
        y = chart.y(scale.fraction(value))
        chart.segments.append(Segment(chart.left, y, chart.right, y, "grid"))
        chart.labels.append(Label(round(chart.left - _CHARACTER, 1), y + 4, text, "end"))
    return chart


def _horizontal_axis(chart: Chart, scale: Scale, label: str, free_from: float = 0) -> None:
    """Adds as many ticks as have room for their labels."""
    for most in range(6, 0, -1):
        ticks = [
            (chart.x(scale.fraction(value)), text) for value, text in _ticks(scale, most).items()
        ]
        halves = [(len(text) + 1) * _CHARACTER / 2 for _, text in ticks]
        # A label at either end moves inwards, to stay on the chart.
        centers = [
            min(max(x, free_from + half), 100 - half)
            for (x, _), half in zip(ticks, halves, strict=True)
        ]
        gaps = zip(itertools.pairwise(centers), itertools.pairwise(halves), strict=True)
        if all(right - left >= sum(widths) for (left, right), widths in gaps):
            break
    else:
        ticks, centers = ticks[:1], centers[:1]
    for (x, text), center in zip(ticks, centers, strict=True):
        chart.segments.append(Segment(x, chart.top, x, chart.bottom + 3, "grid"))
        chart.labels.append(Label(round(center, 1), chart.bottom + 15, text))
    chart.labels.append(
        Label(50, chart.bottom + 32, labels.clipped(labels.shown(label), _ROW_LABEL_WIDTH))
    )


def _ticks(scale: Scale, most: int) -> dict[float, str]:
    """Returns at most about so many round values within a scale, and their labels."""
    from matplotlib import ticker

    low, high = scale.limits
    if scale.log and high > 10 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        values = [
            float(f"{digit}e{power}")
            for power in powers
            for digit in ((1, 3) if high < 300 * low else (1,))
        ]
        values = [value for value in values if low <= value <= high]
        values = values[:: math.ceil(len(values) / most)]
    else:
        locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], min_n_ticks=2)
        values = [float(v) * scale.unit for v in locator.tick_values(low, high) if low <= v <= high]
    digits = labels.digits_for(values, least=6, most=15)
    return {value: _compact(value, digits, max(map(abs, values))) for value in values}


def _compact(value: float, digits: int, greatest: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value and 1e4 <= greatest < 1e12 and abs(value) >= size:
            return labels.number(value / size, digits) + suffix
    return labels.number(
        value if abs(value) > greatest * 1e-12 or value > 0 else 0, digits
    ).replace("e-0", "e-")
