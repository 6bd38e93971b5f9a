"""Chooses the charts that fit a verdict, within limits that keep the page small."""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from scoped_summary import names
from scoped_summary.analysis import labels, standings
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.outcome import Candidate, basis_of, has_repeats
from scoped_summary.analysis.labels import counted, some
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.report import charts, lines, plotting
from scoped_summary.report import scale as scales
from scoped_summary.report.charts import Chart, Dot, Row
from scoped_summary.report.options import Options
from scoped_summary.report.styles import ENDINGS, USUALLY_NAMED, ending_of, styles_for

_Item = TypeVar("_Item")

_MOST_ROWS, _MOST_DOTS_IN_ROW = 15, 100
_MOST_CURVES, _MOST_CURVES_OF_OTHERS = 200, 30
_MOST_SCALARS = _MOST_SETTINGS = _MOST_CATEGORIES = 12
_MOST_DOTS, _FEW_VALUES, _LONGEST_HOVER = 1000, 6, 100
_NAMED_TRIALS = 5


class Evidence:
    """Makes one verdict's charts, in which a candidate keeps its style.

    Attributes:
        order: All candidates' names, best first.
        styles: The look of those that are named.
        left_out: A sentence for each thing that there was no room for.
    """

    def __init__(
        self, selection: Selection, question: Question, verdict: Verdict, options: Options
    ) -> None:
        self._selection, self._question, self._verdict, self._options = (
            options.drawn(selection),
            question,
            verdict,
            options,
        )
        self._is_drawn_as_compared = self._selection is selection
        self.order = plotting.ranked_names(selection, verdict)
        is_search = (
            not verdict.tasks and not has_repeats(verdict) and len(self.order) > USUALLY_NAMED
        )
        self.styles = styles_for(
            self.order,
            min(options.top or USUALLY_NAMED, _NAMED_TRIALS if is_search else USUALLY_NAMED),
        )
        self.left_out: list[str] = []

    def first(self, items: Sequence[_Item], most: int, where: str, noun: str) -> list[_Item]:
        """Returns the first `most` items, and adds a note to `left_out` if there are more."""
        if len(items) > most:
            self.left_out.append(f"{where} has the first {most:,} of {len(items):,} {noun}.")
        return list(items[:most])

    def measure(self, verdict: Verdict) -> str:
        """Returns what a verdict's values are, with their split."""
        measure = basis_of(verdict).measure or verdict.tag
        return (
            measure
            if verdict.tasks
            else plotting.heading(measure, self._question.split, self._selection.layout.across)
        )

    def values(self, verdict: Verdict, title: str | None = None) -> Chart:
        """Returns each candidate's runs as dots, with its mean and interval."""
        shown = self.first(
            verdict.candidates, self._options.top or _MOST_ROWS, "The chart of runs", "candidates"
        )
        rows = [self._row(candidate) for candidate in shown]
        contenders = [c for c in shown if c.could_be_best and len(c.values) > 1] or shown[:1]
        baseline = (c.mean for c in shown if c.name == basis_of(verdict).baseline)
        keep = [*(c.mean for c in contenders), *shown[0].values, *baseline]
        keep += [end for c in contenders[:2] for end in (c.low, c.high) if len(c.values) > 2]
        values = [value for candidate in shown for value in candidate.values]
        scale = self._result_scale(values, keep, is_of_tag=not verdict.tasks)
        return charts.rows(
            title or self.measure(verdict), rows, scale, self._direction(), self._question.sign
        )

    def differences(self, verdict: Verdict) -> Chart:
        """Returns the differences from the baseline, about lines at zero and the margin."""
        basis, rows = basis_of(verdict), []
        shown = self.first(
            list(verdict.differences.items()),
            self._options.top or _MOST_ROWS,
            "The chart of differences",
            "candidates",
        )
        for name, (value, low, high, _, outcome) in shown:
            interval = (
                f" ({labels.number(low)} to {labels.number(high)})" if math.isfinite(low) else ""
            )
            dot = Dot(
                value, f"{self._hover(name, value)}{interval}, {outcome}", self.styles.get(name)
            )
            rows.append(Row(name, (), dot, (low, high)))
        guides = [0, *([-basis.margin, basis.margin] if basis.margin else ())]
        ends = [np.array([d.value, d.low, d.high]) for _, d in shown]
        scale = scales.fitted(ends, keep=[*guides, *ends[0]])
        title = f"Difference from the baseline in {self.measure(verdict)}"
        return charts.rows(title, rows, scale, self._direction(), self._question.sign, guides)

    def deciding_curves(self, task: str | None, verdict: Verdict) -> Chart | None:
        """Returns the curves of the scalar that decided, unless each has one point."""
        selection, question = self._selection, self._question
        curves = selection.curves_of(selection.tasks[task])
        if all(len(curve) == 1 for curve in curves.values()):
            return None
        most = _MOST_CURVES if task is None else _MOST_CURVES_OF_OTHERS
        title = plotting.heading(selection.title, question.split, selection.layout.across)
        keep = plotting.best_values(verdict, question)
        limit = basis_of(verdict).limit if self._is_drawn_as_compared else None
        chart = self._curves(
            title, task, curves, self._options, most, keep, limit, 300 if task is None else 210
        )
        if limit is not None:
            axis, word = selection.layout.axis, "at" if question.by == "last" else "up to"
            chart.remarks.append(
                f"The runs are compared {word} the dashed line, {labels.position(limit, axis)}."
            )
        return chart

    def best_so_far(self) -> Chart:
        """Returns a search's trials by when they ended, with the best result up to then."""
        curves, sign = self._selection.curves, self._question.sign
        start = min(curve.wall_times[0] for curve in curves.values())
        trials = [
            (float(curves[c.runs[0]].wall_times[-1] - start), self._dots(c)[0])
            for c in self._verdict.candidates
        ]
        label, unit = lines.progress_unit(
            "time", max(time for time, _ in trials), "the search began"
        )
        trials = [(time / unit, dot) for time, dot in trials]
        across = scales.spanning([0, *(time for time, _ in trials)])
        up = self._result_scale([dot.value for _, dot in trials])
        shown = self.first(trials, _MOST_DOTS, "The chart of the best so far", "trials")
        chart = charts.scatter(
            f"Best {self.measure(self._verdict)} so far", shown, across, up, label, sign
        )
        times, values = np.array(sorted((time, dot.value) for time, dot in trials)).T
        best = sign * np.fmin.accumulate(sign * np.where(np.isfinite(values), values, np.nan))
        changes = np.flatnonzero(np.r_[True, best[1:] != best[:-1]] & np.isfinite(best))
        x, y = (
            np.r_[times[changes].repeat(2)[1:], times[-1:][: len(changes)]],
            best[changes].repeat(2),
        )
        chart.paths.append(
            charts.Path(
                charts.commands(across.fraction(x), up.fraction(y)),
                "curve record",
                "the best so far",
            )
        )
        return chart

    def settings(self) -> list[Chart]:
        """Returns the runs' results against each setting that the candidates differ in."""
        members, candidates = self._selection.members, self._verdict.candidates
        settings = [standings.settings_of(self._selection, c) for c in candidates]
        keys = fields.differing_keys(settings)
        if omitted := keys[_MOST_SETTINGS:]:
            self.left_out.append(f"There is no chart against {some(omitted)}.")
        runs = (
            [pair for c in candidates for pair in zip(c.runs, self._dots(c), strict=True)]
            if keys
            else []
        )
        if len(runs) > _MOST_DOTS:  # The best alone would hide where the bad settings are.
            self.left_out.append(
                f"Each setting's chart has {_MOST_DOTS:,} of {len(runs):,} runs, good and bad."
            )
            runs = [runs[index] for index in np.linspace(0, len(runs) - 1, _MOST_DOTS).astype(int)]
        return [
            self._against(key, [(members[run].fields.get(key), dot) for run, dot in runs])
            for key in keys[:_MOST_SETTINGS]
        ]

    def other_scalars(self) -> list[Chart]:
        """Returns the runs' other scalars, the commonest first."""
        counts = collections.Counter(self._scalars())
        in_splits = {tag for tag, split in counts if split != "."} | {self._question.tag}
        titles = {}
        for tag, split in counts:
            own_folder = "outside any split: usually training" if tag in in_splits else None
            titles[tag, split] = plotting.heading(tag, own_folder if split == "." else split)
        found = sorted(counts, key=lambda key: (-counts[key], names.natural_key(titles[key])))
        if omitted := found[_MOST_SCALARS:]:
            self.left_out.append(f"There is no chart of {some(titles[key] for key in omitted)}.")
        if found:
            self.first(self.order, _MOST_CURVES_OF_OTHERS, "Each other scalar", "candidates")
        made = (self._other_scalar(titles[key], *key) for key in found[:_MOST_SCALARS])
        return [chart for chart in made if chart]

    def _scalars(self) -> Iterator[tuple[str, str]]:
        """Yields the tag and split of the best runs' scalars, but for the deciding one."""
        selection = self._selection
        for group in plotting.in_order(selection.groups, self.order[:_MOST_CURVES_OF_OTHERS]):
            for member in group.members:
                deciding = selection.curves[member.run.name].sources[-1].tag, member.run.folder
                folders = {
                    folder: split
                    for split, folder in selection.roster.catalog.trials.get(
                        member.run.trial, {}
                    ).items()
                }
                folders[member.run.folder] = self._question.split or member.run.split
                for folder, split in folders.items():
                    yield from (
                        (tag, split or ".")
                        for tag in selection.tree.scalar_tags(folder)
                        if (tag, folder) != deciding
                    )

    def _other_scalar(self, title: str, tag: str, split: str) -> Chart | None:
        selection, curves = self._selection, {}
        groups = plotting.in_order(selection.groups, self.order[:_MOST_CURVES_OF_OTHERS])
        for member in (member for group in groups for member in group.members):
            curve = selection.fetch(member, tag, split)
            if curve and (
                curve := curve
                if len(curve) == 1
                else selection.on_axis(member, curve, selection.layout.axis)
            ):
                curves[member.run.name] = curve
        if not curves:
            return None
        if any(len(curve) > 1 for curve in curves.values()):
            options = Options(smooth=self._options.smooth, band=self._options.band)
            return self._curves(title, None, curves, options, None)
        rows = [
            Row(
                group.name,
                [
                    self._dot(group.name, run, curves[run].values.item(0))
                    for run in group.runs
                    if run in curves
                ][:_MOST_DOTS_IN_ROW],
            )
            for group in groups
        ]
        rows = self.first(
            [row for row in rows if row.dots],
            _MOST_ROWS,
            f"The chart of {labels.quoted(title)}",
            "candidates",
        )
        scale = scales.spanning([dot.value for row in rows for dot in row.dots])
        return charts.rows(title, rows, scale, "one value for each run", 1)

    def _curves(
        self,
        title: str,
        task: str | None,
        curves: dict[str, RunCurve],
        options: Options,
        most: int | None,
        keep: Sequence[float] = (),
        limit: float | None = None,
        height: int = 210,
    ) -> Chart:
        selection = self._selection
        groups = plotting.in_order(selection.tasks[task], self.order)
        groups = self.first(groups, most, "The chart of curves", "candidates") if most else groups
        asked, options = options, lines.without_log_if_empty(options, curves)
        drawn = lines.lines_of(selection, groups, curves, options, self._question.confidence)
        scale = lines.scale_for(
            [line for line in drawn if line.name in self.styles] or drawn, options, keep
        )
        axis = lines.progress_unit(selection.layout.axis, max(line.x.max() for line in drawn))
        chart = charts.curves(title, drawn, self.styles, scale, axis, limit, height)
        if unseen := [line.name for line in drawn if line.is_out_of_view(scale)]:
            chart.remarks.append(f"Wholly off the scale: {some(labels.shortened(unseen, 40))}.")
        if asked.log != options.log:
            chart.remarks.append("No value is above 0, so the axis is linear and not logarithmic.")
        elif options.log and (count := sum(int((c.values <= 0).sum()) for c in curves.values())):
            chart.remarks.append(
                f"The logarithmic axis has no place for {counted(count, 'point')} at or below 0."
            )
        return chart

    def _against(self, key: str, dots: list[tuple[fields.Value | None, Dot]]) -> Chart:
        """Charts results against one setting: a row for each of few values, or else a scatter."""
        pairs = [(fields.canonical(value), dot) for value, dot in dots if value is not None]
        seen = list(dict.fromkeys(value for value, _ in pairs))
        numbers = [value for value in seen if not isinstance(value, str) and abs(value) < 1e100]
        up, sign = self._result_scale([dot.value for _, dot in dots]), self._question.sign
        if len(numbers) > _FEW_VALUES and 2 * len(numbers) > len(seen):
            is_log = scales.is_searched_by_ratios(numbers)
            on_axis = {number for number in numbers if number > 0 or not is_log}
            texts = [str(value) for value in seen if value not in on_axis]
            slots = {
                text: labels.shown(text) if len(texts) <= 2 and len(text) <= 5 else "other"
                for text in texts
            }
            placed = [
                (value if value in on_axis else slots[str(value)], dot) for value, dot in pairs
            ]
            chart = charts.scatter(
                key,
                placed,
                scales.spanning(sorted(on_axis), log=is_log),
                up,
                key + " (log scale)" * is_log,
                sign,
            )
        else:
            shown = sorted(
                seen[:_MOST_CATEGORIES], key=lambda value: (isinstance(value, str), value)
            )
            rows = [
                Row(label, [dot for own, dot in pairs if own == value])
                for label, value in zip(labels.settings(shown), shown, strict=True)
            ]
            chart = charts.rows(key, rows, up, self.measure(self._verdict), sign)
            if len(shown) < len(seen):
                chart.remarks.append(f"The best {len(shown)} of its {len(seen):,} values.")
        if len(pairs) < len(dots):
            chart.remarks.append(f"It is not set in {counted(len(dots) - len(pairs), 'run')}.")
        return chart

    def _result_scale(
        self, values: Sequence[float], keep: Sequence[float] = (), *, is_of_tag: bool = True
    ) -> scales.Scale:
        options, is_of_tag = self._options, is_of_tag and self._question.reach is None
        is_log = is_of_tag and options.log and any(value > 0 for value in values)
        if options.ylim and is_of_tag:
            return scales.Scale(*options.ylim, options.log)
        return scales.for_results(values, self._question.sign, log=is_log, keep=keep)

    def _row(self, candidate: Candidate) -> Row:
        dots = self.first(
            self._dots(candidate),
            _MOST_DOTS_IN_ROW,
            f"The row of {labels.quoted(candidate.name)}",
            "runs",
        )
        if len(dots) == 1:
            return Row(candidate.name, dots)
        mean = Dot(
            candidate.mean,
            f"{self._hover(candidate.name, candidate.mean)}, the mean",
            self.styles.get(candidate.name),
        )
        return Row(candidate.name, dots, mean, (candidate.low, candidate.high))

    def _dots(self, candidate: Candidate) -> list[Dot]:
        name, style = candidate.name, self.styles.get(candidate.name)
        if len(candidate.runs) != len(
            candidate.values
        ):  # Over all tasks, a repeat has a run in each.
            return [
                Dot(v, self._hover(f"{name}, repeat {n}", v), style)
                for n, v in enumerate(candidate.values, start=1)
            ]
        return [
            self._dot(name, *pair) for pair in zip(candidate.runs, candidate.values, strict=True)
        ]

    def _dot(self, name: str, run: str, value: float) -> Dot:
        ending = ending_of(self._selection, run)
        title = self._hover(run, value) + (f", {ENDINGS[ending]}" if ending else "")
        return Dot(value, title, self.styles.get(name), ending)

    def _hover(self, name: str, value: float) -> str:
        return f"{labels.clipped(labels.shown(name), _LONGEST_HOVER)}: {labels.number(value, 5)}"

    def _direction(self) -> str:
        return "← lower is better" if self._question.sign > 0 else "higher is better →"
