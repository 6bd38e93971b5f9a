"""Makes one point of a stretch of session runs that evaluate."""

from scoped_summary.graph.hook import batches
from scoped_summary.graph.hook.groups import Group
from scoped_summary.graph.hook.sessions import Request
from scoped_summary.scopes import nest
from scoped_summary.scopes.combining import Totals

Values = dict[Group, nest.Nest]


class Point:
    """The values of some runs, combined.

    Attributes:
        batches: What each run was fed.
        groups: Those that have given it a value.
        complete: The groups that need no more batches.
    """

    def __init__(self) -> None:
        self.batches: list[batches.Batch] = []
        self.groups: set[Group] = set()
        self.complete: set[Group] = set()
        self._metrics: Values = {}
        self._totals = Totals(keeps_first=True)

    def add(self, request: Request, values: Values) -> None:
        """Adds the values that one run gave."""
        self.batches.append(request.batch())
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

    Only what follows it shows which of them count, so it keeps a point for each possibility. The
    next training run may train on its first batch or its last. If the session ends instead, batches
    that the earlier evaluations did not have may be a test set.

    Attributes:
        step: The global step at which it began.
    """

    def __init__(self, step: int, earlier: list[Point]) -> None:
        self.step = step
        self._usual_count = len(earlier[-1].batches) if earlier else None
        self._usual_batches = _fixed_batches(earlier)
        self._first: Request | None = None
        self._last: tuple[Request, Values] | None = None
        self._all, self._after_first, self._usual = Point(), Point(), Point()

    @property
    def complete(self) -> set[Group]:
        """The groups that need no more batches."""
        return self._after_first.complete

    def add(self, request: Request, values: Values) -> None:
        """Adds the values that one run gave."""
        self._add_last()
        self._last = request, values

    def point(self, training: Request | None = None) -> Point:
        """Returns the point, without a first or last batch that a training run goes on to take."""
        if training and self._last and self._last[0].has_batch_of(training):
            self._last = None
        self._add_last()
        if training and self._first and self._first.has_batch_of(training):
            return self._after_first
        return self._all

    def final_point(self) -> Point:
        """Returns the point of a session's last evaluation, without any unusual batches."""
        everything = self.point()
        return self._usual if self._usual_batches else everything

    def is_whole(self) -> bool:
        """Tells whether it has had as many runs as the evaluation before it."""
        return self._usual_count is not None and len(self.point().batches) >= self._usual_count

    def _add_last(self) -> None:
        if self._last is None:
            return
        (request, values), self._last = self._last, None
        self._first = self._first or request
        self._all.add(request, values)
        if request is not self._first:
            self._after_first.add(request, values)
        if request.batch() in self._usual_batches:
            self._usual.add(request, values)


def _fixed_batches(earlier: list[Point]) -> set[batches.Batch]:
    """Returns the batches of the last two evaluations, if both were fed the same data."""
    if len(earlier) < 2:
        return set()
    previous, latest = (set(point.batches) for point in earlier[-2:])
    return latest if latest == previous and any(map(batches.is_distinctive, latest)) else set()
