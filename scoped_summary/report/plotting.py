"""`plot`: one scalar, with a curve for each candidate."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from scoped_summary import errors, names
from scoped_summary.analysis import cautions, comparison, grouping, labels
from scoped_summary.analysis.question import Question, some
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.report import drawing
from scoped_summary.report.lines import Options, gaps, lines_of
from scoped_summary.values import arguments

_POINTS = 2000
_LONGEST_TITLE = 70


def plot(
    logs: Logs | Logdir,
    tag: str,
    *,
    split: str | None = None,
    over: str | Sequence[str] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    confidence: float = 0.95,
    mode: str | None = None,
    by: str = "last",
    at: int | str | None = None,
    window: int = 1,
    top: int | None = None,
    smooth: float = 0.0,
    log: bool = False,
    ylim: tuple[float, float] | None = None,
    time: bool = False,
) -> Any:
    """Returns a matplotlib figure with each candidate's curve: its runs' mean, within a band.

    A `SummaryWarning` tells of what cannot be shown.

    Args:
        logs: What `read` returned, or a logdir.
        tag: The scalar.
        split: As for `compare`.
        over: As for `compare`.
        ignore: As for `compare`.
        where: As for `compare`.
        confidence: That of the bands.
        mode: `"min"` or `"max"`, to list the candidates by rank and not by name.
        by: As for `compare`, with a `mode`.
        at: As for `compare`, with a `mode`.
        window: As for `compare`, with a `mode`.
        top: With a `mode`, how many to draw in colour. The others are faint.
        smooth: TensorBoard's smoothing weight, from 0 to below 1.
        log: Whether the values' axis is logarithmic.
        ylim: That axis's ends. By default it leaves out spikes and stray curves.
        time: Whether to draw against the time since each run's first point, and not the step.
    """
    grouped: dict[str, Any] = {"over": over, "ignore": ignore, "where": where}
    question = Question(tag, mode or "min", split, by, at, window, confidence=confidence, **grouped)
    options = Options(smooth, log, ylim, time)
    return figure(question.logs_from(logs), question, options, is_ranked=mode is not None, top=top)


def figure(
    logs: Logs, question: Question, options: Options, *, is_ranked: bool, top: int | None
) -> Any:
    """Does the work of `plot`."""
    if not is_ranked and (
        top is not None or (question.by, question.at, question.window) != ("last", None, 1)
    ):
        fix = "--min or --max" if question.from_command else 'mode="min" or "max"'
        raise ValueError(f"Choosing the best curves needs a direction. Add {fix}.")
    curves = grouping.chosen(logs.curves(question.tag, split=question.split), question)
    groups, notes = grouping.group(curves, question)
    candidates = {
        each.name: each.runs for each in sorted(groups, key=lambda g: names.natural_key(g.name))
    }
    notes += cautions.about_hidden(curves, question)
    best: list[float] = []
    if is_ranked:
        verdict = comparison.answer(logs, question)
        candidates = {each.name: candidates[each.name] for each in verdict.candidates} | candidates
        notes, best = list(verdict.cautions), [verdict.candidates[0].mean]
    lines = lines_of(candidates, curves, options, question.confidence)
    strong = lines[: None if top is None else arguments.to_count(top, "top")]

    with drawing.styled():
        axes = drawing.new_axes(6.5, 4.5)
        places = {line.name: place for place, line in enumerate(strong)}
        drawn = drawing.curves(axes, lines, places, options, points=_POINTS, keep=best)
        title = labels.clipped(
            names.printable(heading(question.tag, question.split)), _LONGEST_TITLE
        )
        axes.set_title(title, loc="left", parse_math=False)
        if any(line.band for line in strong):
            axes.set_title(
                f"means and {100 * question.confidence:g}% intervals", loc="right", size=8
            )
        drawing.legend(
            axes, strong, drawn, len(lines), "candidates" if question.is_grouped else "runs"
        )

    if left_out := {
        run: n for run, c in curves.items() if (n := int(gaps(c.values, options).sum()))
    }:
        why = "zero, negative or not finite" if options.log else "not finite"
        notes.append(
            f"{sum(left_out.values()):,} point(s) are {why}, and show as gaps in {some(left_out)}."
        )
    if drawn.beyond and not options.ylim:
        notes.append(
            f"{some(drawn.beyond)} end(s) off the scale. {question.option('ylim')} sets another."
        )
    for note in notes:
        errors.warn(note)
    return axes.figure


def heading(tag: str, split: str | None) -> str:
    """Returns what a chart of a scalar is called."""
    return tag if split is None else f"{tag} ({split})"
