"""The charts of curves that the page and the tab share: the deciding scalar, and the others."""

import collections
from collections.abc import Collection, Mapping, Sequence

from scoped_summary import names
from scoped_summary.analysis import Run, RunCurve, labels
from scoped_summary.report import charts, lines
from scoped_summary.report import scale as scales
from scoped_summary.report.charts import Chart, Dot, Row
from scoped_summary.report.omissions import Omissions
from scoped_summary.report.options import Options
from scoped_summary.report.styles import ENDINGS, USUALLY_NAMED, Style, ending_of, styles_for
from scoped_summary.report.subject import Subject

_MOST_CURVES, _MOST_CURVES_OF_OTHERS, _MOST_ROWS, _MOST_DOTS_IN_ROW = 200, 30, 15, 100
_MOST_TASKS, _NAMED_TRIALS = 12, 5
_TALL, _SHORT = 300, 210


class CurveCharts:
    """Makes the charts of one subject's curves, in which a candidate keeps its style.

    Args:
        subject: The runs.
        options: How to draw them.
        omissions: Where to tell of what there is no room for.
        hidden: The candidates not to draw.
        opened: Those whose runs are drawn too.

    Attributes:
        styles: The look of the candidates that are named. The others are faint.
    """

    def __init__(
        self,
        subject: Subject,
        options: Options,
        omissions: Omissions,
        hidden: Collection[str] = (),
        opened: Collection[str] = (),
    ) -> None:
        self._subject, self._options, self._omissions = subject, options, omissions
        self._hidden, self._opened = hidden, opened
        table = subject.table
        is_search = (
            not (table.layout.across or table.has_repeats) and len(subject.order) > USUALLY_NAMED
        )
        most = _NAMED_TRIALS if is_search else USUALLY_NAMED
        self.styles: dict[str, Style] = styles_for(subject.order, min(options.top or most, most))

    def deciding(self) -> list[Chart]:
        """Returns a chart of the deciding scalar for each task whose runs have curves."""
        subject, made = self._subject, []
        tasks = self._omissions.first(
            list(subject.table.tasks), _MOST_TASKS, "The curves' part", "tasks"
        )
        for task in tasks:
            runs = [run for own in subject.table.tasks[task].values() for run in own]
            curves = {run.name: run.curve for run in runs}
            title = subject.title if task is None else f"{task}: {subject.title}"
            verdict = subject.verdict_on(task)
            if all(len(curve) == 1 for curve in curves.values()):
                made += [] if verdict else [self._dots(title, task, curves)]
                continue
            limit = verdict.limit if verdict else None
            most, height = (
                (_MOST_CURVES, _TALL) if task is None else (_MOST_CURVES_OF_OTHERS, _SHORT)
            )
            chart = self._curves(
                title, task, curves, self._options, most, height, subject.must_show(task), limit
            )
            if limit is not None:
                word = "at" if subject.question.by == "last" else "up to"
                where = labels.position(limit, subject.table.layout.axis)
                chart.remarks.append(f"The runs are compared {word} the dashed line, {where}.")
            made.append(chart)
        return made

    def others(self, most: int) -> list[Chart]:
        """Returns the runs' other scalars, the commonest first, with a chart for each task."""
        runs_of = {task: self._leading_runs(task) for task in self._subject.table.tasks}
        counts = collections.Counter(
            (tag, split, task)
            for task, runs in runs_of.items()
            for run in runs
            for split, tag in run.scalars()
            if run.source(tag, split) != run.curve.sources[-1]
        )
        in_splits = {tag for tag, split, _ in counts if split} | {self._subject.question.tag}
        titles = {}
        for tag, split, task in counts:
            note = split or ("outside any split: usually training" if tag in in_splits else "")
            titles[tag, split, task] = (
                f"{f'{task}: ' if task else ''}{tag}{f' ({note})' if note else ''}"
            )
        ordered = sorted(
            counts, key=lambda key: (-counts[key], names.natural_key(key[0]), titles[key])
        )
        if omitted := ordered[most:]:
            self._omissions.add(
                f"There is no chart of {labels.some(titles[key] for key in omitted)}."
            )
        if ordered:
            self._omissions.first(
                self._subject.order, _MOST_CURVES_OF_OTHERS, "Each other scalar", "candidates"
            )
        made = (self._other(titles[key], *key, runs_of[key[2]]) for key in ordered[:most])
        return [chart for chart in made if chart]

    def _leading_runs(self, task: str | None) -> list[Run]:
        best = list(self._subject.candidates(task).values())[:_MOST_CURVES_OF_OTHERS]
        return [run.with_all_splits() for runs in best for run in runs]

    def _other(
        self, title: str, tag: str, split: str, task: str | None, runs: list[Run]
    ) -> Chart | None:
        curves = {}
        for run in runs:
            curve = run.fetch(tag, split)
            if curve and len(curve) > 1:
                curve = run.on_axis(curve, self._subject.table.layout.axis)
            if curve:
                curves[run.name] = curve
        if not curves:
            return None
        if all(len(curve) == 1 for curve in curves.values()):
            return self._dots(title, task, curves)
        options = Options(smooth=self._options.smooth, band=self._options.band)
        return self._curves(title, task, curves, options, _MOST_CURVES_OF_OTHERS, _SHORT)

    def _dots(self, title: str, task: str | None, curves: Mapping[str, RunCurve]) -> Chart:
        """Charts a scalar that has one value in each run."""
        rows = []
        for name, runs in self._subject.candidates(task).items():
            style = self.styles.get(name)
            dots = [
                run_dot(run, curves[run.name].values.item(0), style)
                for run in runs
                if run.name in curves
            ]
            if dots:
                rows.append(Row(self._subject.short_name(name), dots[:_MOST_DOTS_IN_ROW]))
        rows = self._omissions.first(
            rows, _MOST_ROWS, f"The chart of {labels.quoted(title)}", "candidates"
        )
        scale = scales.spanning([dot.value for row in rows for dot in row.dots])
        return charts.rows(title, rows, scale, "one value for each run", 1)

    def _curves(
        self,
        title: str,
        task: str | None,
        curves: Mapping[str, RunCurve],
        asked: Options,
        most: int,
        height: int,
        keep: Sequence[float] = (),
        limit: float | None = None,
    ) -> Chart:
        subject, options = self._subject, lines.fitted_to(asked, curves)
        having = [
            item
            for item in subject.candidates(task).items()
            if any(run.name in curves for run in item[1])
        ]
        candidates = dict(self._omissions.first(having, most, "The chart of curves", "candidates"))
        # With every candidate hidden, there would be nothing to set the axes by.
        visible = {
            name: runs for name, runs in candidates.items() if name not in self._hidden
        } or candidates
        drawn = lines.lines_of(
            visible, curves, options, subject.question.confidence, subject.short_name
        )
        of_runs = [
            each
            for line in drawn
            if line.name in self._opened and len(line.runs) > 1
            for each in lines.lines_of_runs(line, visible[line.name], options)
        ]
        # Without a verdict, the named ones are merely the first by name.
        named = [line for line in drawn if line.name in self.styles or not subject.verdict]
        scale = lines.scale_for(named + of_runs or drawn, options, () if self._hidden else keep)
        axis = lines.progress_unit(subject.table.layout.axis, max(line.x.max() for line in drawn))
        chart = charts.curves(title, drawn, of_runs, self.styles, scale, axis, limit, height)
        chart.key = [name for name in candidates if name in self.styles]
        chart.unnamed = len(candidates) - len(chart.key)
        chart.remarks += _remarks(drawn, scale, curves, asked, options)
        return chart


def run_dot(run: Run, value: float, style: Style | None) -> Dot:
    """Returns the dot for one of a run's values."""
    ending = ending_of(run)
    title = charts.hover(run.name, value) + (f", {ENDINGS[ending]}" if ending else "")
    return Dot(value, title, style, ending)


def _remarks(
    drawn: list[lines.Line],
    scale: scales.Scale,
    curves: Mapping[str, RunCurve],
    asked: Options,
    options: Options,
) -> list[str]:
    remarks = []
    if options.smooth:
        remarks.append(f"Smoothed with a weight of {options.smooth:g}, over the faint raw curves.")
    if unseen := [line.label for line in drawn if line.is_out_of_view(scale)]:
        remarks.append(f"Wholly off the scale: {labels.some(unseen)}.")
    if asked.log != options.log:
        remarks.append("No value is above 0, so the axis is linear and not logarithmic.")
    elif options.log and (
        count := sum(int((curve.values <= 0).sum()) for curve in curves.values())
    ):
        remarks.append(
            f"The logarithmic axis has no place for {labels.counted(count, 'point')} at or below 0."
        )
    return remarks
