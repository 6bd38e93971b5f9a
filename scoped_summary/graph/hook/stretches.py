"""Makes one point of a stretch of session runs that evaluate."""

from scoped_summary.graph.hook.groups import Group
from scoped_summary.graph.hook.sessions import Request
from scoped_summary.scopes import nest
from scoped_summary.scopes.combining import Totals


class Evaluation:
    """The batches that a hook has seen since the session last trained.

    Attributes:
        step: The global step at which it began.
        groups: Those that have given it a value.
        complete: The groups that need no more batches.
        metrics: The latest values of each group of streaming metrics.
    """

    def __init__(self, step: int) -> None:
        self.step = step
        self.groups: set[Group] = set()
        self.complete: set[Group] = set()
        self.metrics: dict[Group, nest.Nest] = {}
        # The next training run may show the first or the last batch to be its own. So the last
        # one waits, and the others are totalled both with the first and without it.
        self._first: Request | None = None
        self._last: tuple[Request, dict[Group, nest.Nest]] | None = None
        self._totals, self._later_totals = Totals(keeps_first=True), Totals(keeps_first=True)

    def add(self, request: Request, values: dict[Group, nest.Nest]) -> None:
        """Adds the values that one run gave."""
        self._add_last()
        self._last = request, values

    def drop_batch_of(self, training: Request) -> None:
        """Forgets the first or the last batch if a training run goes on to train on it."""
        if self._last and self._last[0].has_batch_of(training):
            self._last = None
        if self._first and self._first.has_batch_of(training):
            self._totals, self._later_totals = self._later_totals, Totals(keeps_first=True)

    def result(self) -> list[object]:
        """Returns the parts of the point, each for `Writer.write`."""
        self._add_last()
        return [self._totals.result(), *self.metrics.values()]

    def _add_last(self) -> None:
        if self._last is None:
            return
        (request, values), self._last = self._last, None
        self._first = self._first or request
        self.groups.update(values)
        for group, collected in values.items():
            if group.metrics:
                self.metrics[group] = collected
                continue
            self._totals.add(nest.unpack(collected))
            if request is not self._first and self._later_totals.add(nest.unpack(collected)):
                self.complete.add(group)
