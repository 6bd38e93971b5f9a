"""Makes one point of a stretch of session runs that evaluate."""

from scoped_summary.graph.hook.groups import Group
from scoped_summary.graph.hook.sessions import Request
from scoped_summary.scopes import nest
from scoped_summary.scopes.combining import Totals

Values = dict[Group, nest.Nest]


class Point:
    """The values of some runs, combined.

    Attributes:
        runs: How many there were.
        is_all_repeated: Whether each was fed data that an earlier evaluation had.
        groups: Those that have given it a value.
        complete: The groups that need no more batches.
    """

    def __init__(self) -> None:
        self.runs = 0
        self.is_all_repeated = True
        self.groups: set[Group] = set()
        self.complete: set[Group] = set()
        self._metrics: Values = {}
        self._totals = Totals(keeps_first=True)

    def add(self, request: Request, values: Values) -> None:
        """Adds the values that one run gave."""
        self.runs += 1
        self.is_all_repeated &= request.is_evaluated_again
        self.groups.update(values)
        for group, collected in values.items():
            if group.metrics:
                self._metrics[group] = collected
            elif self._totals.add(nest.unpack(collected)):
                self.complete.add(group)

    def parts(self) -> list[object]:
        """Returns its parts, each for `Writer.write`."""
        return [self._totals.result(), *self._metrics.values()]


class Evaluation:
    """The runs that a hook has seen since the session last trained.

    Only what follows shows which of them count, so it keeps a point for each possibility. The next
    training run may train on the first batch or the last. If the session ends instead, and its
    validation data was fixed until now, new data may be a test set.

    Attributes:
        step: The global step at which it began.
        final_point: Its point if the session ends now.
        runs_with_new_data: How many runs that point leaves out.
    """

    def __init__(self, step: int, previous: Point | None) -> None:
        self.step = step
        self.final_point = Point()
        self.runs_with_new_data = 0
        self._previous = previous
        self._first: Request | None = None
        self._last: tuple[Request, Values] | None = None
        self._all, self._after_first = Point(), Point()

    @property
    def complete(self) -> set[Group]:
        """The groups that need no more batches."""
        return self._after_first.complete

    @property
    def is_whole(self) -> bool:
        """Whether its final point has as many runs as the point before."""
        return self._previous is not None and self.final_point.runs >= self._previous.runs

    def add(self, request: Request, values: Values) -> None:
        """Adds the values that one run gave."""
        self._add_last()
        self._last = request, values
        previous, usual = self._previous, values
        if previous and previous.is_all_repeated and not request.is_evaluated_again:
            usual = {group: each for group, each in values.items() if group not in previous.groups}
            self.runs_with_new_data += len(usual) < len(values)
        if usual:
            self.final_point.add(request, usual)

    def finish(self, training: Request | None) -> Point:
        """Returns its point, without a first or last batch that a training run goes on to take."""
        if training and self._last and self._last[0].has_batch_of(training):
            self._last = None
        self._add_last()
        if training and self._first and self._first.has_batch_of(training):
            return self._after_first
        return self._all

    def _add_last(self) -> None:
        if self._last is None:
            return
        (request, values), self._last = self._last, None
        self._first = self._first or request
        self._all.add(request, values)
        if request is not self._first:
            self._after_first.add(request, values)
