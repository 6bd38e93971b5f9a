"""`plot`: one scalar, with a curve for each candidate."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from scoped_summary import errors, names
from scoped_summary.analysis import cautions, comparison, standings, studies
from scoped_summary.analysis.advice import Caution, Remedy, UsageError, in_python
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.outcome import basis_of
from scoped_summary.analysis.labels import counted, some
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.study.grouping import Group
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader import Series
from scoped_summary.reader.logs import Logs
from scoped_summary.report import lines
from scoped_summary.report.options import RANKING_ARGUMENTS, Options
from scoped_summary.report.styles import COLORS, styles_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from scoped_summary.report.drawing import Panel

_MOST_PANELS, _WIDE_INCHES = 60, 5


def plot(
    logs: Study | Logs | Logdir,
    tag: str,
    *,
    split: str | None = None,
    over: str | Sequence[str] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    mode: str | None = None,
    by: str | Callable[[Series], float] = "last",
    at: float | str | None = None,
    since: float | None = None,
    window: int = 1,
    reach: float | None = None,
    statistic: str = "mean",
    top: int | None = None,
    smooth: float = 0.0,
    log: bool = False,
    ylim: tuple[float, float] | None = None,
    time: bool = False,
    band: str = "interval",
    size: tuple[float, float] | None = None,
) -> "Figure":
    """Returns a matplotlib figure with each candidate's curve: its runs' mean, within a band.

    There is a panel for each task. Saved as a PDF or an SVG, its text stays text. A
    `SummaryWarning` names what cannot be shown.

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar.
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
        smooth: TensorBoard's smoothing weight, from 0 to below 1.
        log: Whether the values' axis is logarithmic.
        ylim: That axis's ends. By default it leaves out spikes and stray curves.
        time: Whether the axis is `"time"`, as in `Study`, except that `at` stays a step.
        band: As for `bands`. The figure says which it is.
        size: The width and height in inches, legend included, such as `(3.3, 2.6)` for a column.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     for seed in range(3):
        ...         writer.run(f"net/seed={seed}").series("loss", [2, 1 + seed / 9], [0, 1])
        >>> figure = ss.report.plot("runs", "loss", over="seed", band="std", size=(3.3, 2.4))
        >>> figure.savefig("loss.pdf")
    """
    given = dict(locals())
    question, options = Question.of(given), Options.of(given)
    roster = options.applied_to(studies.open_study(logs, given, question), question)
    drawn, found = figure(studies.select(roster, question), question, options)
    for caution in found:
        errors.warn(caution.worded(in_python))
    return drawn


def figure(
    selection: Selection, question: Question, options: Options
) -> tuple["Figure", list[Caution]]:
    """Returns the figure for `plot`, and its warnings."""
    errors.import_optional("matplotlib", "A plot")
    from scoped_summary.report import drawing

    if question.mode is None and (options.top or question.given().keys() & set(RANKING_ARGUMENTS)):
        remedies = Remedy({"mode": "min"}, "if lower is better"), Remedy({"mode": "max"}, "")
        raise UsageError("Choosing the best curves needs a direction.", *remedies)
    verdict = comparison.answer(selection, question) if question.mode else None
    found = list(basis_of(verdict).cautions if verdict else cautions.about_curves(selection))
    compared, selection = selection, options.drawn(selection)
    asked, options = options, lines.without_log_if_empty(options, selection.curves)
    order, panels = ranked_names(selection, verdict), []
    is_small = options.size is not None and options.size[0] < _WIDE_INCHES
    styles = styles_for(order, options.top or (len(COLORS) if is_small else None))
    for task, groups in list(selection.tasks.items())[:_MOST_PANELS]:
        own = verdict and verdict.tasks.get(task or "", verdict)
        drawn = lines.lines_of(
            selection, in_order(groups, order), selection.curves, options, question.confidence
        )
        named = [line for line in drawn if line.name in styles]
        scale = lines.scale_for(named or drawn, options, best_values(own, question))
        limit = basis_of(own).limit if own and selection is compared else None
        panels.append(drawing.Panel(task or "", drawn, scale, limit))
    has_bands = any(line.band for panel in panels for line in panel.lines if line.name in styles)
    result = drawing.draw(
        panels,
        styles,
        title=heading(selection.title, question.split, selection.layout.across),
        note=options.band_label(question.confidence) * has_bands,
        axis=selection.layout.axis,
        size=options.size,
    )
    if asked.log != options.log:
        found.append(
            Caution("log", "No value is above 0, so the axis is linear and not logarithmic.")
        )
    return result, [*found, *_about_view(selection, panels, set(styles), options)]


def ranked_names(selection: Selection, verdict: Verdict | None) -> list[str]:
    """Returns all candidates, best first if there is a verdict, and else by name."""
    ranked = standings.all_names(verdict) if verdict else []
    by_name = sorted((group.name for group in selection.groups), key=names.natural_key)
    return list(dict.fromkeys([*ranked, *by_name]))


def in_order(groups: Sequence[Group], order: Sequence[str]) -> list[Group]:
    """Sorts one task's candidates."""
    by_name = {group.name: group for group in groups}
    return [by_name[name] for name in order if name in by_name]


def best_values(verdict: Verdict | None, question: Question) -> list[float]:
    """Returns what a chart of the deciding curves must keep in view."""
    if question.reach is not None:
        return [question.reach]
    is_of_tag = verdict is not None and not verdict.tasks and not callable(question.by)
    return [candidate.mean for candidate in verdict.candidates[:1]] if verdict and is_of_tag else []


def heading(tag: str, split: str | None, across: str | None = None) -> str:
    """Returns a chart's title: the tag without its task field, and then any split."""
    if across and (bare := tag.replace(f"{{{across}}}", "").strip("_-/ ")):
        tag = bare if bare != tag.strip("_-/ ") else tag
    return tag if split is None else f"{tag} ({split})"


def _about_view(
    selection: Selection, panels: Sequence["Panel"], named: set[str], options: Options
) -> Iterator[Caution]:
    counts = {run: int(lines.gaps(c.values, options).sum()) for run, c in selection.curves.items()}
    if runs := [run for run, count in counts.items() if count]:
        why = "zero, negative or not finite" if options.log else "not finite"
        yield Caution(
            "gaps",
            f"{sum(counts.values()):,} point(s) are {why}, and show as gaps in {some(runs)}.",
            runs,
        )
    beyond = [
        line.name
        for panel in panels
        for line in panel.lines
        if line.is_beyond(panel.scale)
        and (line.is_out_of_view(panel.scale) or (line.name in named and not options.ylim))
    ]
    if beyond:
        cause = f"{some(dict.fromkeys(beyond))} end{'s' * (len(set(beyond)) == 1)} off the scale."
        yield Caution("scale", cause, (), [Remedy({"ylim": ...}, "with the ends of another")])
    if left_out := len(selection.tasks) - len(panels):
        yield Caution(
            "panels",
            f"A figure has at most {_MOST_PANELS} panels, so it omits {counted(left_out, 'task')}.",
            (),
            [Remedy({"where": ...}, "to choose some")],
        )
