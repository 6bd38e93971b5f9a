"""`Comparison`: one question asked of one run table, with all that came of it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from scoped_summary.analysis.advice import Remedy, UsageError
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.analysis.deciding import scoring, testing
from scoped_summary.analysis.deciding.scoring import Scores
from scoped_summary.analysis.study import resolving
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.analysis.verdict import Verdict, verdict_of
from scoped_summary.errors import NotFoundError
from scoped_summary.values.caching import collector_paused


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """The stages of a comparison, each made from the one before.

    Attributes:
        table: The runs, under the layout.
        question: What was asked.
        scores: The runs' values on each task.
        verdict: The result, with the checks once they are made. It needs no logs.
    """

    table: RunTable
    question: Question
    scores: list[Scores]
    verdict: Verdict

    @classmethod
    @collector_paused()
    def unchecked(cls, table: RunTable, question: Question) -> "Comparison":
        """Scores and tests a table."""
        if question.mode is None:
            remedies = Remedy({"mode": "min"}, "if lower is better"), Remedy({"mode": "max"}, "")
            raise UsageError("A comparison needs a direction.", *remedies)
        scores = scoring.score(table, question)
        return cls(table, question, scores, verdict_of(testing.test(table, question, scores)))

    @property
    def layout(self) -> Layout:
        """What the folders mean."""
        return self.table.layout

    def by_task(self) -> list[tuple[Scores, Verdict]]:
        """Returns the values and the verdict on each task that has any."""
        return [
            (scores, self.verdict.tasks.get(scores.task or "", self.verdict))
            for scores in self.scores
            if scores.entrants
        ]

    def again(self, changes: Mapping[str, Any]) -> "Comparison | None":
        """Asks again with some arguments of the layout or the question changed, if that works."""
        table = self.table
        try:
            question = self.question.changed(changes)
            if changes.keys() & set(Layout.argument_names()):
                layout = self.layout.changed(changes)
                table = resolving.resolve(table.tree, layout, question.tag, question.split)
            return None if table.clashes else Comparison.unchecked(table, question)
        except (NotFoundError, UsageError):
            return None
