"""The charts. No name from a log is read as mathematics or markup."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoped_summary.analysis import labels
from scoped_summary.analysis.verdict import Candidate
from scoped_summary.report import scale as scales
from scoped_summary.report.lines import Line, Options, thinned
from scoped_summary.report.scale import Scale

# Okabe and Ito's colours, which stay apart under colour blindness, without their pale yellow.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
FAINT = "#b4b4b4"

_DASHES = ("-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 2)), (0, (1, 3)), (0, (3, 3)))
_STYLE = {"text.usetex": False, "svg.fonttype": "none", "font.size": 9}
_LEGEND_ROWS, _LEGEND_ENTRIES = 25, 50
_LONGEST_LABEL = 48
_POINTS_OF_FAINT = 120
_TIME_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


class Drawn(NamedTuple):
    """A chart's scale, the artist of each line in colour, and the lines that end out of view."""

    scale: Scale
    artists: list[Any]
    beyond: list[str]


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Returns the context in which to make and save figures."""
    try:
        import matplotlib
    except ImportError as error:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from error
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        yield


def new_axes(width: float, height: float) -> Any:
    """Returns the axes of a new figure, which pyplot does not hold on to."""
    from matplotlib.figure import Figure

    axes = Figure(figsize=(width, height), layout="constrained").add_subplot()
    axes.grid(alpha=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def curves(
    axes: Any,
    lines: Sequence[Line],
    places: dict[str, int],
    options: Options,
    *,
    points: int,
    keep: Sequence[float] = (),
) -> Drawn:
    """Draws lines with their bands.

    Args:
        axes: Where.
        lines: What.
        places: The place among the colours of each line that has one. The others are faint.
        options: How.
        points: About how many points a line may have.
        keep: Values that must be in view.
    """
    strong = [line for line in lines if line.name in places]
    if options.ylim:
        scale = Scale(*options.ylim, options.log)
    else:
        samples = [np.concatenate([line.y, *_inner_band(line)]) for line in strong or lines]
        scale = scales.fitted(samples, log=options.log, keep=keep)
    if options.log:
        axes.set_yscale("log")
    _set_value_axis(axes.yaxis, scale)
    per = _set_progress_axis(axes, lines, options)
    for line in lines:
        if line.name not in places:
            kept = thinned(line.y, _POINTS_OF_FAINT)
            _line(
                axes, line.x[kept] / per, scale.placed(line.y[kept]), color=FAINT, alpha=0.5, lw=0.6
            )
            if line.diverged_at is not None:
                _mark_end(axes, line, scale, per, FAINT)
    artists = [_strong(axes, line, places[line.name], scale, per, points) for line in strong]
    beyond = [
        line.name for line in strong if scale.excludes(line.y[np.isfinite(line.y)][-1:]).any()
    ]
    return Drawn(scale, artists, beyond)


def legend(axes: Any, lines: Sequence[Line], drawn: Drawn, total: int, noun: str) -> None:
    """Names the lines in colour, beside the axes, and widens the figure to hold that."""
    shown = min(len(lines), _LEGEND_ENTRIES)
    box = axes.legend(
        drawn.artists[:shown],
        ["line"] * shown,  # Given directly, a label that starts with "_" may be dropped.
        title=f"first {shown} of {total:,} {noun}" if shown < total else None,
        ncols=math.ceil(shown / _LEGEND_ROWS),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=7 if shown > 12 else None,
        handlelength=3,
        labelspacing=0.4,
    )
    short = labels.shortened([line.name for line in lines[:shown]], _LONGEST_LABEL)
    for text, label, line in zip(box.get_texts(), short, lines, strict=False):
        text.set(text=label + remark(line, drawn), parse_math=False)
    figure = axes.figure
    figure.set_figwidth(figure.get_figwidth() + box.get_window_extent().width / figure.dpi)


def remark(line: Line, drawn: Drawn) -> str:
    """Returns what to add to a line's name, if anything."""
    if line.diverged_at is not None:
        return f" (NaN or infinite from step {line.diverged_at:,})"
    return " (off the scale)" if line.name in drawn.beyond else ""


def dots(axes: Any, candidates: Sequence[Candidate], colors: Sequence[str]) -> None:
    """Draws a row for each candidate: its runs as dots, and its mean within its interval."""
    samples = [np.array([*each.values, each.low, each.high]) for each in candidates]
    scale = scales.fitted(samples, keep=candidates[0].values)
    _set_value_axis(axes.xaxis, scale)
    short = labels.shortened([each.name for each in candidates], _LONGEST_LABEL)
    for row, (each, color, label) in enumerate(zip(candidates, colors, short, strict=True)):
        ends = scale.placed([each.low, each.high])
        axes.plot(ends, [row, row], color=color, alpha=0.25, lw=8, solid_capstyle="butt")
        axes.plot(scale.placed(each.mean), row, "|", color=color, markersize=11, mew=1.8)
        _dots(axes, np.array(each.values), np.full(len(each.values), row), scale, color, "<>")
        label += "" if math.isfinite(each.mean) else " (NaN or infinite)"
        axes.text(
            0.005, row - 0.3, label, transform=axes.get_yaxis_transform(), size=8, parse_math=False
        )
    axes.set(ylim=(len(candidates) - 0.6, -0.7), yticks=[])
    axes.spines["left"].set_visible(False)


def against(
    axes: Any, settings: Sequence[Any], values: Sequence[float], colors: Sequence[str]
) -> None:
    """Draws a dot for each run's result, over its value of one hyperparameter."""
    results = np.array(values, float)
    scale = scales.fitted(list(results[:, None]), keep=results[:1].tolist())
    _set_value_axis(axes.yaxis, scale)
    is_numeric = all(type(each) in (int, float) and abs(each) < 1e100 for each in settings)
    if is_numeric:
        places = np.array(settings, float)
        low, middle, high = np.quantile(places, [0, 0.5, 1])
        if low > 0 and high >= 30 * low and middle <= high / 4:  # It was searched by ratios.
            axes.set_xscale("log")
        if len(distinct := np.unique(places)) <= 6:
            axes.set_xticks(distinct, [labels.short_value(each) for each in distinct.tolist()])
            axes.minorticks_off()
    else:
        spelled = list(map(str, settings))
        order = {text: place for place, text in enumerate(dict.fromkeys(spelled))}
        places, is_crowded = np.array([order[each] for each in spelled]), len(order) > 3
        turned = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axes.set_xticks(
            range(len(order)), labels.shortened(list(order), 14), parse_math=False, **turned
        )
        axes.set_xlim(-0.5, len(order) - 0.5)
    for color in reversed(dict.fromkeys(colors)):
        is_chosen = np.array(colors) == color
        _dots(axes, results[is_chosen], places[is_chosen], scale, color, "v^")


def _inner_band(line: Line) -> list[Any]:
    """The wide intervals of a last two runs would set the scale, so a typical width stands in."""
    widths = (
        [] if line.band is None else (line.band[1] - line.y)[np.isfinite(line.band[1] - line.y)]
    )
    return [line.y - np.median(widths), line.y + np.median(widths)] if len(widths) else []


def _strong(axes: Any, line: Line, place: int, scale: Scale, per: float, points: int) -> Any:
    color, dashes = COLORS[place % len(COLORS)], _DASHES[place // len(COLORS) % len(_DASHES)]
    style = {"color": color, "zorder": 3 - place * 1e-6}  # The first is on top.
    kept = thinned(line.y, points)
    x, y = line.x[kept] / per, line.y[kept]
    if line.band:
        ends = (scale.placed(each[kept]) for each in line.band)
        axes.fill_between(x, *ends, color=color, alpha=0.15, lw=0, zorder=2)
    if line.unsmoothed is not None:
        rough = thinned(line.unsmoothed, points)
        axes.plot(
            line.x[rough] / per, scale.placed(line.unsmoothed[rough]), alpha=0.15, lw=0.8, **style
        )
    _mark_end(axes, line, scale, per, color)
    return _line(axes, x, scale.placed(y), linestyle=dashes, lw=1.4, **style)


def _mark_end(axes: Any, line: Line, scale: Scale, per: float, color: str) -> None:
    """Puts a cross where a line diverged, or an arrow where it ends off the scale."""
    for last in np.flatnonzero(np.isfinite(line.y))[-1:]:
        x, y = line.x[last] / per, line.y[last]
        arrow = "^" if y > scale.high else "v" if y < scale.low else None
        if marker := "X" if line.diverged_at is not None else arrow:
            style = {"color": color, "ms": 10, "mec": "white", "zorder": 4, "clip_on": False}
            axes.plot(x, scale.placed(y, 0), marker, **style)


def _line(axes: Any, x: Any, y: Any, **style: Any) -> Any:
    is_shown = np.pad(np.isfinite(y), 1)
    is_alone = is_shown[1:-1] & ~is_shown[:-2] & ~is_shown[2:]  # Such a point makes no line.
    marks = {"marker": "o", "markevery": is_alone.tolist(), "ms": 3} if is_alone.any() else {}
    return axes.plot(x, y, **marks, **style)[0]


def _dots(axes: Any, values: Any, places: Any, scale: Scale, color: str, arrows: str) -> None:
    """Draws values along the axis that `arrows` point on. One beyond its ends is an arrow there."""
    sides = np.select([values < scale.low, values > scale.high], list(arrows), "o")
    for marker in np.unique(sides):
        pair = scale.placed(values[sides == marker], 0), places[sides == marker]
        pair = pair if arrows == "<>" else pair[::-1]
        axes.plot(*pair, marker, color=color, ms=4, mew=0, alpha=0.8, clip_on=False)


def _set_value_axis(axis: Any, scale: Scale) -> None:
    axis.axes.set(**{f"{axis.axis_name}lim": scale.limits})
    if scale.unit != 1:
        axis.set_label_text(f"in units of {scale.unit:g}")


def _set_progress_axis(axes: Any, lines: Sequence[Line], options: Options) -> float:
    """Labels the axis of steps or time, and returns how many of `Line.x` make one of it."""
    from matplotlib import ticker

    if not options.time:
        axes.set_xlabel("step")
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        return 1
    longest = max(line.x.max() for line in lines)
    unit = next((name for name, size in _TIME_UNITS.items() if longest >= 3 * size), "seconds")
    axes.set_xlabel(f"{unit} since each run's first point")
    return _TIME_UNITS[unit]
