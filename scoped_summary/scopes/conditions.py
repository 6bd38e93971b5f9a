"""The conditions that `record_if` has put in force.

`disabled` and `ArraySummary.name_scope` keep their stacks in the same way. An entry is in force for
the thread that made it, until its context exits. Each change is one atomic operation on a dict, and
readers copy it first, so there is no lock.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from scoped_summary.values import frameworks


class Conditions:
    """One object's conditions, on each thread."""

    def __init__(self) -> None:
        self._active: dict[object, tuple[int, bool, Any]] = {}

    @property
    def is_used(self) -> bool:
        """Whether any thread has an active condition."""
        return bool(self._active)

    @contextlib.contextmanager
    def entered(self, condition: Any, *, in_replica: bool = False) -> Iterator[None]:
        """Keeps a condition in force until exit."""
        token = object()
        self._active[token] = threading.get_ident(), in_replica, condition
        try:
            yield
        finally:
            del self._active[token]

    def current(self, *, in_replica: bool = False) -> Iterator[Any]:
        """Yields this thread's conditions, outermost first.

        A replica runs on a thread of its own, so it also has those from around the replicas. A
        backward hook likewise has those from around `backward`.
        """
        for thread, is_of_replica, condition in list(self._active.values()):
            if (
                thread == threading.get_ident()
                or (in_replica and not is_of_replica)
                or frameworks.is_waiting_for_this_thread(thread)
            ):
                yield condition


def refusal(condition: Any) -> TypeError:
    """Returns the error for a condition that is not one bool."""
    return TypeError(
        f"record_if takes one bool, or a function that returns one, but got {condition!r:.60}. "
        "Compare it with something, as in step % 100 == 0."
    )
