"""All that the page and the tab show of a comparison, and the templates that they share."""

import functools
from collections.abc import Collection
from typing import Any

from scoped_summary import errors, names
from scoped_summary.analysis import Comparison, Spelling, labels, sentences, standings
from scoped_summary.report import charts, prose, styles, tabulating
from scoped_summary.report.charts import Chart
from scoped_summary.report.curve_charts import CurveCharts
from scoped_summary.report.omissions import Omissions
from scoped_summary.report.options import Options
from scoped_summary.report.subject import Subject
from scoped_summary.report.value_charts import ValueCharts


class View:
    """A subject's curves. Each chart is made when a template asks for it.

    Args:
        subject: The runs.
        options: How to draw them.
        spell: Formats the arguments that sentences suggest.
        hidden: The candidates not to draw.
        opened: Those whose runs are drawn too.
    """

    def __init__(
        self,
        subject: Subject,
        options: Options,
        spell: Spelling,
        hidden: Collection[str] = (),
        opened: Collection[str] = (),
    ) -> None:
        self.subject, self.options, self.spell = subject, options, spell
        self.hidden, self.opened = hidden, opened
        self.omissions = Omissions()
        self.curves = CurveCharts(subject, options, self.omissions, hidden, opened)
        self.level = f"{100 * subject.question.confidence:g}%"

    @property
    def has_curves(self) -> bool:
        """Whether any run has more than one point of the deciding scalar."""
        return any(len(run.curve) > 1 for run in self.subject.table.runs)

    def cautions(self) -> list[str]:
        """Returns what could mislead, any damage to the files included."""
        cautions = [caution.worded(self.spell) for caution in self.subject.cautions()]
        if problems := self.subject.table.tree.loader.problems():
            cautions.append(errors.damage_message(problems))
        return cautions

    def css_of(self, name: str | None) -> str:
        """Returns the classes that give a candidate its look."""
        return charts.css_of(self.curves.styles.get(name or ""))


class VerdictView(View):
    """A comparison's curves, verdict, table and charts of values. `View` has the arguments."""

    def __init__(
        self,
        comparison: Comparison,
        options: Options,
        spell: Spelling,
        hidden: Collection[str] = (),
        opened: Collection[str] = (),
    ) -> None:
        super().__init__(Subject.compared(comparison), options, spell, hidden, opened)
        self.verdict = verdict = comparison.verdict
        self.values = ValueCharts(comparison, options, self.curves.styles, self.omissions)
        self.tables = tabulating.tables(comparison, options, self.omissions)
        self.introduction = prose.what_was_compared(comparison, self.subject.title)
        self.method = prose.method(comparison)
        self.advice = sentences.advice(verdict, spell)
        self.effects = sentences.effects(verdict)
        self.scales = sentences.scales_note(verdict) if verdict.tasks and verdict.candidates else ""
        self.has_repeats = comparison.table.has_repeats

    @functools.cached_property
    def leading_charts(self) -> list[Chart]:
        """The deciding curves or, where each run has one point, the charts of values."""
        return self._deciding or self._of_values

    @functools.cached_property
    def further_charts(self) -> list[Chart]:
        """The charts of values, unless they lead."""
        return self._of_values if self._deciding else []

    @functools.cached_property
    def _deciding(self) -> list[Chart]:
        return self.curves.deciding()

    @functools.cached_property
    def _of_values(self) -> list[Chart]:
        return self.values.of_candidates()


@functools.cache
def templates(*packages: str) -> Any:
    """Returns the environment for this package's templates, and those of some others."""
    import jinja2

    loaders = [jinja2.PackageLoader(package, "") for package in (*packages, __package__ or "")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: names.printable(value) if type(value) is str else value,
    )
    environment.globals |= {
        "canvas": charts.CANVAS,
        "styles": styles,
        "labels": labels,
        "NAME_HEADING": standings.NAME_HEADING,
    }
    return environment
