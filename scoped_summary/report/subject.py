"""What a picture is of: the runs, their order, and each candidate's name and look."""

import dataclasses
import functools
from collections.abc import Mapping

from scoped_summary import analysis, names
from scoped_summary.analysis import (
    Caution,
    Comparison,
    Question,
    Request,
    Run,
    RunTable,
    Verdict,
    labels,
)
from scoped_summary.reader.logs import Logs


@dataclasses.dataclass(frozen=True, eq=False)
class Subject:
    """The runs of one scalar, with the verdict on them if a direction was given."""

    table: RunTable
    question: Question
    verdict: Verdict | None

    @classmethod
    def of(cls, logs: Logs, request: Request) -> "Subject":
        """Answers a request if it has a direction, and otherwise only finds its runs."""
        if request.question().mode is None:
            return cls(analysis.table_for(logs, request), request.question(), None)
        return cls.compared(analysis.answer(logs, request))

    @classmethod
    def compared(cls, comparison: Comparison) -> "Subject":
        """Returns the subject of a comparison."""
        return cls(comparison.table, comparison.question, comparison.verdict)

    @functools.cached_property
    def order(self) -> list[str]:
        """All candidates, best first if there is a verdict, and else by name."""
        ranked = self.verdict.all_names() if self.verdict else []
        by_name = sorted({run.candidate for run in self.table.runs}, key=names.natural_key)
        return list(dict.fromkeys([*ranked, *by_name]))

    @functools.cached_property
    def title(self) -> str:
        """The scalar without its task's field, and then any split."""
        tag, across = self.table.title, self.table.layout.across
        if across and f"{{{across}}}" in tag:
            tag = tag.replace(f"{{{across}}}", "").strip("_-/ ") or tag
        return tag if self.question.split is None else f"{tag} ({self.question.split})"

    def short_name(self, name: str) -> str:
        """Returns what a candidate is called everywhere."""
        return labels.shown(self._short_names.get(name, name))

    def candidates(self, task: str | None) -> dict[str, list[Run]]:
        """Returns one task's candidates in order, with their runs."""
        on_task = self.table.tasks[task]
        return {name: on_task[name] for name in self.order if name in on_task}

    def verdict_on(self, task: str | None) -> Verdict | None:
        """Returns the verdict on one task, if it has one."""
        return self.verdict.tasks.get(task) if self.verdict and task is not None else self.verdict

    def must_show(self, task: str | None) -> list[float]:
        """Returns the values that a chart of a task's deciding curves must keep in view."""
        verdict = self.verdict_on(task)
        if self.question.reach is not None:
            return [self.question.reach]
        if verdict is None or callable(self.question.by):
            return []
        return [verdict.candidates[0].finite_mean]

    def cautions(self) -> list[Caution]:
        """Returns what could make the picture mislead."""
        return list(self.verdict.checks) if self.verdict else analysis.check_curves(self.table)

    @functools.cached_property
    def _short_names(self) -> Mapping[str, str]:
        return self.verdict.short_names if self.verdict else labels.short_names(self.order)
