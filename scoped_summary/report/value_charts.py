"""The charts of the runs' results: by candidate, against the baseline, over time and by setting."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from scoped_summary.analysis import Candidate, Comparison, Verdict, canonical, labels, standings
from scoped_summary.report import charts, lines
from scoped_summary.report import scale as scales
from scoped_summary.report.charts import Chart, Dot, Row
from scoped_summary.report.curve_charts import run_dot
from scoped_summary.report.omissions import Omissions
from scoped_summary.report.options import Options
from scoped_summary.report.styles import Style

_MOST_ROWS, _MOST_DOTS_IN_ROW, _MOST_DOTS = 15, 100, 1000
_MOST_TASKS = _MOST_SETTINGS = _MOST_CATEGORIES = 12
_FEW_VALUES = 6


class ValueCharts:
    """Makes the charts of one comparison's values.

    Args:
        comparison: What they show.
        options: How to draw them.
        styles: The look of the candidates that are named.
        omissions: Where to tell of what there is no room for.
    """

    def __init__(
        self,
        comparison: Comparison,
        options: Options,
        styles: Mapping[str, Style],
        omissions: Omissions,
    ) -> None:
        self._runs = comparison.table.by_name
        self._question, self._verdict = comparison.question, comparison.verdict
        self._options, self._styles, self._omissions = options, styles, omissions

    def of_candidates(self) -> list[Chart]:
        """Returns the charts that fit the verdict: its differences, its values, and each task's."""
        verdict = self._verdict
        made = [self._differences(verdict, "")] if verdict.differences else []
        if not verdict.tasks:
            is_search = not verdict.has_repeats and len(verdict.candidates) > standings.BEST_FEW
            return [
                *made,
                self._best_so_far()
                if is_search
                else self._values(verdict, standings.heading(verdict)),
            ]
        if verdict.candidates:
            made.append(self._values(verdict, "All tasks, each scaled from 0 to 1"))
        for task, own in self._omissions.first(
            list(verdict.tasks.items()), _MOST_TASKS, "The results' part", "tasks"
        ):
            title = f"{task}: {standings.heading(own)}"
            made.append(
                self._differences(own, f"{task}: ") if own.differences else self._values(own, title)
            )
        return made

    def against_settings(self) -> list[Chart]:
        """Returns the runs' results against each setting that the candidates differ in."""
        settings = (
            {}
            if self._verdict.tasks
            else standings.varying_settings(self._verdict, unless_named=False)
        )
        # One setting alone would only repeat the chart of candidates.
        if not settings or (len(settings) == 1 and len(self._verdict.candidates) <= _FEW_VALUES):
            return []
        if omitted := list(settings)[_MOST_SETTINGS:]:
            self._omissions.add(f"There is no chart against {labels.some(omitted)}.")
        dots = [(each.name, dot) for each in self._verdict.candidates for dot in self._dots(each)]
        if len(dots) > _MOST_DOTS:  # The best alone would hide where the bad settings are.
            self._omissions.add(
                f"Each setting's chart has {_MOST_DOTS:,} of {len(dots):,} runs, good and bad."
            )
            dots = [dots[index] for index in np.linspace(0, len(dots) - 1, _MOST_DOTS).astype(int)]
        return [
            self._against(key, [(values.get(name), dot) for name, dot in dots])
            for key, values in list(settings.items())[:_MOST_SETTINGS]
        ]

    def _values(self, verdict: Verdict, title: str) -> Chart:
        """Returns each candidate's runs as dots, with its mean and interval."""
        most = self._options.top or _MOST_ROWS
        shown = self._omissions.first(verdict.candidates, most, "The chart of runs", "candidates")
        contenders = [c for c in shown if c.could_be_best and len(c.values) > 1] or shown[:1]
        baseline = (c.mean for c in shown if c.name == verdict.baseline)
        keep = [*(c.mean for c in contenders), *shown[0].values, *baseline]
        keep += [end for c in contenders[:2] for end in (c.low, c.high) if len(c.values) > 2]
        values = [value for candidate in shown for value in candidate.values]
        scale = self._result_scale(values, keep, is_of_tag=not verdict.tasks)
        return charts.rows(
            title, list(map(self._row, shown)), scale, self._direction(), self._question.sign
        )

    def _differences(self, verdict: Verdict, prefix: str) -> Chart:
        """Returns the differences from the baseline, about lines at zero and the margin."""
        most, rows = self._options.top or _MOST_ROWS, []
        shown = self._omissions.first(
            list(verdict.differences.items()), most, "The chart of differences", "candidates"
        )
        for name, (value, low, high, _, outcome) in shown:
            label = labels.shown(verdict.short_name(name))
            interval = (
                f" ({labels.number(low)} to {labels.number(high)})" if math.isfinite(low) else ""
            )
            dot = Dot(
                value, f"{charts.hover(label, value)}{interval}, {outcome}", self._styles.get(name)
            )
            rows.append(Row(label, (), dot, (low, high)))
        guides = [0, -verdict.margin, verdict.margin] if verdict.margin else [0.0]
        ends = [np.array([each.value, each.low, each.high]) for _, each in shown]
        scale = scales.fitted(ends, keep=[*guides, *ends[0]])
        title = f"{prefix}Difference from the baseline in {standings.heading(verdict)}"
        return charts.rows(title, rows, scale, self._direction(), self._question.sign, guides)

    def _best_so_far(self) -> Chart:
        """Returns a search's trials by when they ended, with the best result up to then."""
        candidates, sign = self._verdict.candidates, self._question.sign
        start = min(run.start for run in self._runs.values())
        seconds = [
            float(self._runs[each.runs[0]].curve.wall_times[-1] - start) for each in candidates
        ]
        label, unit = lines.progress_unit("time", max(seconds), "the search began")
        trials = [
            (time / unit, self._dots(each)[0])
            for time, each in zip(seconds, candidates, strict=True)
        ]
        across = scales.spanning([0, *(time for time, _ in trials)])
        up = self._result_scale([dot.value for _, dot in trials])
        shown = self._omissions.first(trials, _MOST_DOTS, "The chart of the best so far", "trials")
        title = f"Best {standings.heading(self._verdict)} so far"
        chart = charts.scatter(title, shown, across, up, label, sign)

        times, values = np.array(sorted((time, dot.value) for time, dot in trials)).T
        best = sign * np.fmin.accumulate(sign * np.where(np.isfinite(values), values, np.nan))
        changes = np.flatnonzero(np.r_[True, best[1:] != best[:-1]] & np.isfinite(best))
        x = np.r_[times[changes].repeat(2)[1:], times[-1:][: len(changes)]]
        outline = charts.commands(across.fraction(x), up.fraction(best[changes].repeat(2)))
        chart.paths.append(charts.Path(outline, "curve record", "the best so far"))
        return chart

    def _against(self, key: str, dots: list[tuple[bool | float | str | None, Dot]]) -> Chart:
        """Charts results against one setting: a row for each of few values, or else a scatter."""
        pairs = [(canonical(value), dot) for value, dot in dots if value is not None]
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
            chart = charts.rows(key, rows, up, standings.heading(self._verdict), sign)
            if len(shown) < len(seen):
                chart.remarks.append(f"The best {len(shown)} of its {len(seen):,} values.")
        if len(pairs) < len(dots):
            chart.remarks.append(
                f"It is not set in {labels.counted(len(dots) - len(pairs), 'run')}."
            )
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
        label = labels.shown(self._verdict.short_name(candidate.name))
        dots = self._omissions.first(
            self._dots(candidate), _MOST_DOTS_IN_ROW, f"The row of {labels.quoted(label)}", "runs"
        )
        if len(dots) == 1:
            return Row(label, dots)
        title = f"{charts.hover(label, candidate.mean)}, the mean"
        mean = Dot(candidate.mean, title, self._styles.get(candidate.name))
        return Row(label, dots, mean, (candidate.low, candidate.high))

    def _dots(self, candidate: Candidate) -> list[Dot]:
        name, style = candidate.name, self._styles.get(candidate.name)
        if len(candidate.runs) == len(candidate.values):
            pairs = zip(candidate.runs, candidate.values, strict=True)
            return [run_dot(self._runs[run], value, style) for run, value in pairs]
        # Over all tasks, a repeat has a run in each.
        numbered = enumerate(candidate.values, start=1)
        return [
            Dot(value, charts.hover(f"{name}, repeat {number}", value), style)
            for number, value in numbered
        ]

    def _direction(self) -> str:
        return "← lower is better" if self._question.sign > 0 else "higher is better →"
