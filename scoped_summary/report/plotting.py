"""`plot`: one scalar, with a curve for each candidate."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from scoped_summary import analysis, errors
from scoped_summary.analysis import (
    BandKind,
    By,
    Caution,
    Mode,
    Remedy,
    RunCurve,
    Statistic,
    Study,
    UsageError,
    in_python,
    labels,
)
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.report import lines
from scoped_summary.report.options import RANKING_ARGUMENTS, Options
from scoped_summary.report.styles import COLORS, styles_for
from scoped_summary.report.subject import Subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scoped_summary.report.drawing import Panel

_MOST_PANELS, _WIDE_INCHES = 60, 5


@analysis.tells_given
def plot(
    logs: Study | Logs | Logdir,
    tag: str | None = None,
    *,
    split: str | None = None,
    over: str | Sequence[str] | Literal[False] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    mode: Mode | None = None,
    by: By = "last",
    at: float | str | None = None,
    since: float | None = None,
    window: int = 1,
    reach: float | None = None,
    statistic: Statistic = "mean",
    top: int | None = None,
    smooth: float | None = None,
    log: bool = False,
    ylim: tuple[float, float] | None = None,
    time: bool = False,
    band: BandKind = "interval",
    size: tuple[float, float] | None = None,
) -> "Figure":
    """Returns a matplotlib figure with each candidate's curve: its runs' mean, within a band.

    There is a panel for each task. Saved as a PDF or an SVG, its text stays text. A
    `SummaryWarning` names what cannot be shown.

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar. By default, the saved study's.
        split: As for `compare`.
        over: As for `compare`.
        ignore: As for `compare`.
        where: As for `compare`.
        confidence: That of the intervals.
        mode: `"min"` or `"max"`, to list the candidates by rank and not by name.
        by: As for `compare`, with a `mode`.
        at: As for `compare`, with a `mode`.
        since: As for `compare`, with a `mode`.
        window: As for `compare`, with a `mode`.
        reach: As for `compare`, with a `mode`.
        statistic: As for `compare`, with a `mode`. The curves stay means.
        top: With a `mode`, how many to name and draw in colour, up to 50. The others are faint.
            By default 14 are named, or 7 in a figure under 5 inches wide.
        smooth: TensorBoard's smoothing weight, from 0 to below 1. By default, only noisy
            curves are smoothed. The figure says so, and shows the raw curves faintly.
        log: Whether the values' axis is logarithmic.
        ylim: That axis's ends. By default it leaves out spikes and stray curves.
        time: Whether the axis is `"time"`, as in `Study`.
        band: As for `bands`. The figure says which it is.
        size: The width and height in inches, legend included, such as `(3.3, 2.6)` for a column.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     for seed in range(3):
        ...         writer.run(f"net/seed={seed}").series("loss", [2, 1 + seed / 9], [0, 1])
        >>> figure = ss.report.plot("runs", "loss", over="seed", band="std", size=(3.3, 2.4))
        >>> figure.savefig("loss.pdf")
    """
    given = analysis.given_arguments()
    options = Options.of(given)
    opened, request = analysis.open_request(logs, given)
    drawn, cautions = figure(
        Subject.of(opened, request.with_axis("time") if time else request), options
    )
    for caution in cautions:
        errors.warn(caution.worded(in_python))
    return drawn


def figure(subject: Subject, asked: Options) -> tuple["Figure", list[Caution]]:
    """Returns the figure for `plot`, and its warnings."""
    from scoped_summary.report import drawing

    table, question = subject.table, subject.question
    if question.mode is None and (asked.top or question.given().keys() & set(RANKING_ARGUMENTS)):
        remedies = Remedy({"mode": "min"}, "if lower is better"), Remedy({"mode": "max"}, "")
        raise UsageError("Choosing the best curves needs a direction.", *remedies)
    curves = {run.name: run.curve for run in table.runs}
    options, panels = lines.fitted_to(asked, curves), []
    is_small = options.size is not None and options.size[0] < _WIDE_INCHES
    styles = styles_for(subject.order, options.top or (len(COLORS) if is_small else None))
    for task in list(table.tasks)[:_MOST_PANELS]:
        drawn = lines.lines_of(
            subject.candidates(task), curves, options, question.confidence, subject.short_name
        )
        named = [line for line in drawn if line.name in styles]
        scale = lines.scale_for(named or drawn, options, subject.must_show(task))
        verdict = subject.verdict_on(task)
        panels.append(drawing.Panel(task or "", drawn, scale, verdict.limit if verdict else None))
    notes = []
    if any(line.band for panel in panels for line in panel.lines if line.name in styles):
        notes.append(options.band_label(question.confidence))
    if options.smooth:
        notes.append(f"smoothed by {options.smooth:g}")
    result = drawing.draw(
        panels,
        styles,
        title=subject.title,
        note="; ".join(notes),
        axis=table.layout.axis,
        size=options.size,
    )
    cautions = subject.cautions()
    if asked.log != options.log:
        cautions.append(
            Caution("log", "No value is above 0, so the axis is linear and not logarithmic.")
        )
    if left_out := len(table.tasks) - len(panels):
        cause = (
            f"A figure has at most {_MOST_PANELS} panels, so it omits "
            f"{labels.counted(left_out, 'task')}."
        )
        cautions.append(Caution("panels", cause, (), [Remedy({"where": ...}, "to choose some")]))
    return result, [*cautions, *_about_view(curves, panels, set(styles), options)]


def _about_view(
    curves: Mapping[str, RunCurve], panels: Sequence["Panel"], named: set[str], options: Options
) -> Iterator[Caution]:
    counts = {run: int(lines.gaps(c.values, options).sum()) for run, c in curves.items()}
    if runs := [run for run, count in counts.items() if count]:
        why = "zero, negative or not finite" if options.log else "not finite"
        yield Caution(
            "gaps",
            f"{sum(counts.values()):,} point(s) are {why}, and show as gaps in "
            f"{labels.some(runs)}.",
            runs,
        )
    beyond = [
        line.label
        for panel in panels
        for line in panel.lines
        if line.is_beyond(panel.scale)
        and (line.is_out_of_view(panel.scale) or (line.name in named and not options.ylim))
    ]
    if beyond:
        cause = (
            f"{labels.some(dict.fromkeys(beyond))} end{'s' * (len(set(beyond)) == 1)} off the "
            "scale."
        )
        yield Caution("scale", cause, (), [Remedy({"ylim": ...}, "with the ends of another")])
