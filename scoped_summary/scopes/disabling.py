"""`disabled`: turns every summary object off for a while."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from scoped_summary.scopes.conditions import Conditions

_entered = Conditions()


def disabled() -> AbstractContextManager[None]:
    """Returns a context in which every summary object, and every capture, acts as if skipped.

    It belongs to this thread, and to a strategy's replicas. A model that is traced within it has no
    op or variable of ours, so it exports as the plain model does. TensorFlow keeps a trace, so a
    function that was first traced there stays silent afterwards.

    Examples:
        >>> summary = ss.ArraySummary()
        >>> with ss.disabled():
        ...     summary.scalar("loss", 0.5)
        >>> summary.collect()
        {}
    """
    return _entered.entered(True)


def is_disabled(in_replica: Callable[[], bool] = bool) -> bool:
    """Tells whether this thread is within `disabled`. A replica inherits it from its caller."""
    return _entered.is_used and any(_entered.current(in_replica=in_replica()))
