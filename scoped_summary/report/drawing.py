"""Draws `plot`'s figure with matplotlib. No name from a log is read as mathematics or markup."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from scoped_summary.analysis import bad_argument, labels
from scoped_summary.report.lines import Line, progress_unit, thinned
from scoped_summary.report.scale import Scale
from scoped_summary.report.styles import COLORS, DASHES, FAINT, Style

_POINTS, _POINTS_OF_FAINT = 2000, 120
_LEGEND_ROWS, _LONGEST_LABEL, _MOST_ROWS_OF_DOTS = 25, 48, 30
_PANEL_INCHES, _LEAST_PANEL_WIDTH, _LEAST_PANEL_HEIGHT = (3.4, 2.6), 1.6, 1.25
# Below these, in inches, a panel's ticks and title crowd out its curves.
_LEGIBLE_WIDTH, _LEGIBLE_HEIGHT, _MARGINS_HEIGHT = 1.05, 0.95, 0.7
# About how many characters of a label fit into an inch, at the small font size.
_CHARACTERS_PER_INCH = 15
_GREY = "#555555"
_MARKERS = {"pruned": "s", "failed": "D", "diverged": "X"}
_REAL_TEXT: Any = {"text.usetex": False, "svg.fonttype": "none", "pdf.fonttype": 42}


class Panel(NamedTuple):
    """One task's lines, best first, with their scale and where they are compared."""

    title: str
    lines: list[Line]
    scale: Scale
    limit: float | None


class TextFigure(Figure):
    """A figure whose text stays text in a PDF or an SVG, whoever saves it."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """See matplotlib's."""
        with matplotlib.rc_context(_REAL_TEXT):
            super().savefig(*arguments, **options)


def draw(
    panels: Sequence[Panel],
    styles: Mapping[str, Style],
    *,
    title: str,
    note: str,
    axis: str | None,
    size: tuple[float, float] | None,
) -> Figure:
    """Returns a figure, which pyplot does not hold on to.

    Args:
        panels: Its charts.
        styles: The candidates that are named. The others are faint.
        title: What the values are.
        note: What the bands are, if there are any.
        axis: The study's.
        size: In inches. Without it, the figure grows to hold its legend.
    """
    is_plain, font_size = size is None and len(panels) == 1, 8 if size else 9
    columns = min(len(panels), 3 if size is None else max(1, int(size[0] / _LEAST_PANEL_WIDTH)))
    if size:  # A short figure has room for narrower panels, and not for more rows.
        columns = max(columns, math.ceil(len(panels) / max(1, int(size[1] / _LEAST_PANEL_HEIGHT))))
    if size and len(panels) > 1:
        columns = min(columns, max(1, int(size[0] / _LEGIBLE_WIDTH)))
        _check_height(size, len(panels), columns)
    rows = math.ceil(len(panels) / columns)
    grid = max(_PANEL_INCHES[0] * columns, 6.5), _PANEL_INCHES[1] * rows + 1.2
    width, height = size or ((6.5, 4.5) if is_plain else grid)
    with matplotlib.rc_context({**_REAL_TEXT, "font.size": font_size}):
        figure = TextFigure(figsize=(width, height), layout="constrained")
        room = int(width / columns * _CHARACTERS_PER_INCH * 0.7)
        has_curves = any(len(c) > 1 for p in panels for line in p.lines for c in line.runs.values())
        for number, panel in enumerate(panels, start=1):
            axes = figure.add_subplot(rows, columns, number)
            axes.grid(alpha=0.3)
            axes.set_axisbelow(True)
            axes.spines[["top", "right"]].set_visible(False)
            axes.tick_params(labelsize=font_size - bool(size))
            heading = labels.clipped(labels.shown(panel.title or title), room)
            axes.set_title(heading, loc="left", parse_math=False, size=font_size + (not size))
            if has_curves:
                _curves(
                    axes,
                    panel,
                    styles,
                    axis,
                    ticks=max(
                        2 if width / columns < _LEAST_PANEL_WIDTH else 4, int(width / columns * 1.2)
                    ),
                )
            else:
                _dots(axes, panel, styles, min(room // 2, _LONGEST_LABEL))
        if panels[0].title:
            figure.suptitle(
                labels.clipped(labels.shown(title), room * columns),
                parse_math=False,
                size=font_size + 1,
            )
        if has_curves:
            _legend(figure, panels, styles, note, is_plain=is_plain)
    return figure


def _check_height(size: tuple[float, float], panels: int, columns: int) -> None:
    least = math.ceil(panels / columns) * _LEGIBLE_HEIGHT + _MARGINS_HEIGHT
    if size[1] < least - 1e-9:
        problem = (
            f"is too small for {panels} tasks. At a width of {size[0]:g} inches, the least height "
            f"is {least:.3g}"
        )
        raise bad_argument("size", problem)


def _curves(
    axes: Axes, panel: Panel, styles: Mapping[str, Style], axis: str | None, ticks: int
) -> None:
    scale = panel.scale
    _set_value_axis(axes, "y", scale)
    label, unit = progress_unit(axis, max(line.x.max() for line in panel.lines))
    axes.set_xlabel(labels.shown(label), parse_math=False)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=not axis))
    if max(abs(line.x).max() for line in panel.lines) / unit >= 10_000:
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    for line in (line for line in panel.lines if line.name not in styles):
        kept = thinned(line.y, _POINTS_OF_FAINT)
        _line(axes, line.x[kept] / unit, scale.placed(line.y[kept]), color=FAINT, alpha=0.5, lw=0.6)
        _mark_ends(axes, line, scale, unit, FAINT, size=4)
    for place, line in enumerate(line for line in panel.lines if line.name in styles):
        look = _look(styles[line.name]) | {"zorder": 3 - place * 1e-6}  # The first is on top.
        kept, color = thinned(line.y, _POINTS), COLORS[styles[line.name].color]
        if line.band:
            low, high = (scale.placed(end[kept]) for end in line.band)
            axes.fill_between(
                line.x[kept] / unit, low, high, color=color, alpha=0.15, lw=0, zorder=2
            )
        if line.unsmoothed is not None:
            rough = thinned(line.unsmoothed, _POINTS)
            axes.plot(
                line.x[rough] / unit,
                scale.placed(line.unsmoothed[rough]),
                color=color,
                alpha=0.15,
                lw=0.8,
            )
        _mark_ends(axes, line, scale, unit, color, size=7)
        for last in np.flatnonzero(np.isfinite(line.y))[-1:] if line.is_beyond(scale) else ():
            arrow = "^" if line.y[last] > scale.high else "v"
            _mark(axes, line.x[last] / unit, scale.placed(line.y[last], 0), arrow, color, size=8)
        _line(axes, line.x[kept] / unit, scale.placed(line.y[kept]), **look)
    if panel.limit is not None:
        axes.axvline(panel.limit / unit, color=_GREY, lw=0.8, linestyle=":")


def _dots(axes: Axes, panel: Panel, styles: Mapping[str, Style], label_width: int) -> None:
    """Draws a scalar that has one point in each run, with a row for each candidate."""
    lines, scale = panel.lines[:_MOST_ROWS_OF_DOTS], panel.scale
    _set_value_axis(axes, "x", scale)
    for row, line in enumerate(lines):
        color = COLORS[styles[line.name].color] if line.name in styles else FAINT
        endings = {end.run: end.ending for end in line.ends}
        for run, curve in line.runs.items():
            value = curve.values[0]
            marker = (
                "<"
                if value < scale.low
                else ">"
                if value > scale.high
                else _MARKERS.get(endings.get(run, ""), "o")
            )
            _mark(axes, scale.placed(value, 0), row, marker, color, size=6)
    short = labels.shortened([line.label for line in lines], label_width)
    texts = [
        label + line.remark(scale) * (len(line.runs) == 1)
        for label, line in zip(short, lines, strict=True)
    ]
    axes.set_yticks(range(len(lines)), texts, parse_math=False)
    axes.set_ylim(len(lines) - 0.5, -0.5)
    if len(lines) < len(panel.lines):
        axes.set_xlabel(f"the first {len(lines)} of {len(panel.lines):,}")


def _legend(
    figure: Figure,
    panels: Sequence[Panel],
    styles: Mapping[str, Style],
    note: str,
    *,
    is_plain: bool,
) -> None:
    """Adds the legend: beside a single default-size chart, or else below the charts."""
    room = int(figure.get_figwidth() * _CHARACTERS_PER_INCH)
    entries = _entries(
        panels, styles, _LONGEST_LABEL if is_plain else min(room - 8, _LONGEST_LABEL)
    )
    unnamed = {line.name for panel in panels for line in panel.lines} - styles.keys()
    faint = f"{len(unnamed):,} more are faint" if unnamed else ""
    # Given directly, a label that starts with "_" may be dropped.
    placeholders = [handle for handle, _ in entries], ["line"] * len(entries)
    look: dict[str, Any] = {"frameon": False, "handlelength": 2.6, "labelspacing": 0.3}
    look["title_fontsize"] = 7
    if is_plain:
        look |= {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "title": faint or None}
        look |= {
            "ncols": math.ceil(len(entries) / _LEGEND_ROWS),
            "fontsize": 7 if len(entries) > 14 else 9,
        }
        figure.axes[0].set_title(note, loc="right", size=8)
        box = figure.axes[0].legend(*placeholders, **look)
    else:
        longest = max(len(text) for _, text in entries)
        look |= {
            "loc": "outside lower center",
            "title": "; ".join(filter(None, (note, faint))) or None,
        }
        look |= {"ncols": max(1, room // (longest + 5)), "fontsize": 7}
        box = figure.legend(*placeholders, columnspacing=1, **look)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)
    if is_plain:
        figure.set_figwidth(figure.get_figwidth() + box.get_window_extent().width / figure.dpi)


def _entries(
    panels: Sequence[Panel], styles: Mapping[str, Style], width: int
) -> list[tuple[Line2D, str]]:
    """Returns the legend's entries: the named candidates, then a key to any marks."""
    drawn = [(line, panel.scale) for panel in panels for line in panel.lines]
    remarks = {line.name: line.remark(scale) if len(panels) == 1 else "" for line, scale in drawn}
    label_of = {line.name: line.label for line, _ in drawn}
    named = [name for name in styles if name in remarks]
    entries = [
        (Line2D([], [], **_look(styles[name])), label + remarks[name])
        for name, label in zip(
            named, labels.shortened([label_of[name] for name in named], width), strict=True
        )
    ]
    unexplained = (line for line, _ in drawn if not (line.name in styles and remarks[line.name]))
    for ending in sorted({end.ending for line in unexplained for end in line.ends}):
        entries.append((Line2D([], [], color=_GREY, marker=_MARKERS[ending], lw=0, ms=5), ending))
    if limits := {panel.limit for panel in panels if panel.limit is not None}:
        label = f"compared at {labels.span(list(limits))}"
        entries.append((Line2D([], [], color=_GREY, lw=0.8, linestyle=":"), label))
    return entries


def _look(style: Style) -> dict[str, Any]:
    dashes = DASHES[style.dashes]
    return {"color": COLORS[style.color], "linestyle": (0, dashes) if dashes else "-", "lw": 1.4}


def _mark_ends(axes: Axes, line: Line, scale: Scale, unit: int, color: str, size: int) -> None:
    for end in line.ends:
        _mark(axes, end.x / unit, scale.placed(end.y, 0), _MARKERS[end.ending], color, size)


def _mark(axes: Axes, x: float, y: float, marker: str, color: str, size: int) -> None:
    axes.plot(
        x,
        y,
        marker,
        color=color,
        ms=size,
        mec="white",
        mew=0.5,
        zorder=2.5 if color == FAINT else 4,
        clip_on=False,
    )


def _line(axes: Axes, x: Any, y: Any, **look: Any) -> None:
    is_shown = np.pad(np.isfinite(y), 1)
    is_alone = is_shown[1:-1] & ~is_shown[:-2] & ~is_shown[2:]  # Such a point makes no line.
    marks = {"marker": "o", "markevery": is_alone.tolist(), "ms": 3} if is_alone.any() else {}
    axes.plot(x, y, **marks, **look)


def _set_value_axis(axes: Axes, name: str, scale: Scale) -> None:
    axes.set(**{f"{name}scale": "log" if scale.log else "linear", f"{name}lim": scale.limits})
    if scale.log:
        axes.set(**{f"{name}label": "logarithmic"})
    elif scale.unit != 1:
        axes.set(**{f"{name}label": f"in units of {scale.unit:g}"})
