"""The report's charts, within limits that keep the page small and quick to make."""

import collections
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs
from scoped_summary.report import drawing
from scoped_summary.report.lines import Options, lines_of
from scoped_summary.report.plotting import heading

_MOST_ROWS = 15
_MOST_CURVES, _MOST_CURVES_OF_OTHERS = 200, 40
_MOST_SCALARS = _MOST_HPARAMS = 12
_MOST_DOTS, _MOST_CATEGORIES = 1000, 12
_NOT_NEEDED_IN_HTML = re.compile(r' xmlns(:\w+)?="[^"]*"| id="(?![mp][0-9a-f]{10}")[^"]*"')
_ELEMENT = re.compile(r"(?<=>)\s+<[^>]+>|<[^>]+>")
_COORDINATES = re.compile(r' [dxy]="[^"]*"')
_EXCESS = re.compile(r"(?<=\.\d)\d+|\s+(?=[A-Za-z] )|(?<=[A-Z]) ")


class Panel(NamedTuple):
    """A chart's title, its SVG, and remarks on what it does not show."""

    title: str
    svg: str
    remarks: Sequence[str] = ()


class Panels:
    """Draws one verdict's charts, in which a candidate keeps its colour.

    Attributes:
        colors: That of each candidate. All but the first few are faint.
        left_out: A sentence for each thing that there was no room for.
    """

    def __init__(self, logs: Logs, question: Question, verdict: Verdict, options: Options) -> None:
        self._logs, self._question, self._options = logs, question, options
        self._candidates = verdict.candidates
        self._curves = logs.curves(question.tag, split=question.split)
        palette = drawing.COLORS
        self._places = {each.name: i for i, each in enumerate(self._candidates[: len(palette)])}
        self.colors = [*palette, *[drawing.FAINT] * len(self._candidates)][: len(self._candidates)]
        self.left_out: list[str] = []

    def runs(self) -> Panel:
        """Returns each candidate's runs as dots."""
        shown = self.first(self._candidates, _MOST_ROWS, "The chart of runs", "candidates")
        axes = drawing.new_axes(4.8, 0.5 + 0.42 * len(shown))
        drawing.dots(axes, shown, self.colors[: len(shown)])
        return Panel(heading(self._question.tag, self._question.split), _svg(axes))

    def deciding_curves(self) -> Panel:
        """Returns the curves of the scalar that decided."""
        shown = self.first(self._candidates, _MOST_CURVES, "The chart of curves", "candidates")
        return self._chart(self._question.tag, self._question.split, len(shown), is_deciding=True)

    def other_curves(self) -> list[Panel]:
        """Returns the curves of the runs' other scalars, the commonest first."""
        counts = collections.Counter(self._scalars())
        del counts[self._question.tag, self._question.split]
        found = sorted(counts, key=lambda key: (-counts[key], names.natural_key(heading(*key))))
        if omitted := found[_MOST_SCALARS:]:
            self.left_out.append(f"There is no chart of {some(heading(*key) for key in omitted)}.")
        if found:
            self.first(self._candidates, _MOST_CURVES_OF_OTHERS, "Each other scalar", "candidates")
        return [self._chart(*key, _MOST_CURVES_OF_OTHERS) for key in found[:_MOST_SCALARS]]

    def hparams(self) -> list[Panel]:
        """Returns the runs' results against each hyperparameter that the candidates differ in."""
        keys = labels.differing_keys([each.hparams for each in self._candidates])
        if omitted := keys[_MOST_HPARAMS:]:
            self.left_out.append(f"There is no chart against {some(omitted)}.")
        runs = [
            (each.hparams, value, color)
            for each, color in zip(self._candidates, self.colors, strict=True)
            for value in each.values
        ]
        runs = self.first(runs, _MOST_DOTS, "Each hyperparameter's chart", "runs") if keys else []
        return [self._against(key, runs) for key in keys[:_MOST_HPARAMS]]

    def first(self, items: Sequence[Any], most: int, where: str, noun: str) -> list[Any]:
        """Returns as many items as fit, and notes it if that is not all."""
        if len(items) > most:
            self.left_out.append(f"{where} has the first {most:,} of {len(items):,} {noun}.")
        return list(items[:most])

    def _scalars(self) -> Iterator[tuple[str, str | None]]:
        """Yields the scalars of each ranked folder, and of the run that it is a split of."""
        known, split = set(self._logs.runs), self._question.split
        for run in (run for each in self._candidates for run in each.runs):
            for folder, name in {run: None, self._curves[run].folder: split}.items():
                tags = self._logs.tags(folder) if folder in known else {}
                yield from ((tag, name) for tag, kind in tags.items() if kind == "scalar")

    def _chart(self, tag: str, split: str | None, most: int, *, is_deciding: bool = False) -> Panel:
        curves: dict[str, Curve] = self._logs.curves(tag, split=split)
        candidates = {c.name: c.runs for c in self._candidates if any(r in curves for r in c.runs)}
        options = (
            self._options if is_deciding else Options(self._options.smooth, time=self._options.time)
        )
        chosen = dict(list(candidates.items())[:most])
        lines = lines_of(chosen, curves, options, self._question.confidence)
        axes = drawing.new_axes(*((4.8, 3.4) if is_deciding else (3.8, 2.5)))
        points, best = (600, [self._candidates[0].mean]) if is_deciding else (200, [])
        drawn = drawing.curves(axes, lines, self._places, options, points=points, keep=best)
        remarks = (
            line.name + text
            for line in lines
            if line.name in self._places and (text := drawing.remark(line, drawn))
        )
        return Panel(heading(tag, split), _svg(axes), list(remarks))

    def _against(self, key: str, runs: list[Any]) -> Panel:
        dots = [(hparams[key], *rest) for hparams, *rest in runs if key in hparams]
        remarks = [f"{len(runs) - len(dots):,} run(s) lack it."] if len(dots) < len(runs) else []
        seen = list(dict.fromkeys(str(dot[0]) for dot in dots))
        if len(seen) > _MOST_CATEGORIES and any(isinstance(dot[0], str) for dot in dots):
            dots = [dot for dot in dots if str(dot[0]) in seen[:_MOST_CATEGORIES]]
            remarks.append(f"The best {_MOST_CATEGORIES} of its {len(seen):,} values.")
        axes = drawing.new_axes(3.8, 2.5)
        if dots:
            drawing.against(axes, *zip(*dots, strict=True))
        return Panel(key, _svg(axes), remarks)


def _svg(axes: Any) -> str:
    """Returns a chart to set into a page. matplotlib has escaped its text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # The browser has fonts.
        nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        axes.figure.savefig(text := io.StringIO(), format="svg", metadata=nothing)
    _, opening, rest = text.getvalue().partition("<svg")
    return _ELEMENT.sub(_trimmed, opening + rest)


def _trimmed(element: re.Match[str]) -> str:
    """Drops what a page does not need, and precision that no screen has: over half the bytes."""
    text = _NOT_NEEDED_IN_HTML.sub("", element[0].lstrip())
    return _COORDINATES.sub(lambda found: " " + _EXCESS.sub("", found[0].lstrip()), text)
