"""Tells outboxes when the process forks or ends, without any signal handler.

What is pending is written before a fork, at exit, and before a pool's worker sends a result. A
child starts empty. It holds the outboxes weakly.
`lock` guards that table, and the states of runs.
"""

import concurrent.futures.thread  # noqa: F401 - its exit hook must be registered before ours.
import contextlib
import multiprocessing.util
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, Protocol

from scoped_summary.writer.weak_table import WeakTable

_BETWEEN = (__package__ or "", "contextlib", "weakref")


class Member(Protocol):
    """Something that holds unwritten data."""

    def finish(self) -> None:
        """Writes what is left, and reports a failure without raising."""

    def catch_up(self) -> object:
        """Writes what is pending, without raising."""

    def hand_over(self) -> object:
        """Writes what is pending, before a child may log later steps."""

    def forget_parent(self) -> None:
        """Drops what belongs to the parent process."""


_members: WeakTable[Member] = WeakTable()
# Guards the states of runs. Nothing waits while it is held, and a signal handler may take it again.
lock = threading.RLock()
_exit_hook: multiprocessing.util.Finalize | None = None
_was_exit_interrupted = False


def enroll(member: Member) -> None:
    """Starts telling a member of forks and exits, for as long as it lives."""
    with lock:
        _members.put(str(id(member)), member)


def watch_for_exit() -> None:
    """Makes sure that this process will tell the members before it ends."""
    global _exit_hook
    # multiprocessing's children skip atexit, but every process runs these finalizers.
    if not ((_exit_hook and _exit_hook.still_active()) or is_exiting()):
        _exit_hook = multiprocessing.util.Finalize(None, _finish_all, exitpriority=0)
        _write_before_each_result()


def is_exiting() -> bool:
    """Tells whether it is too late to leave work to a background thread."""
    return multiprocessing.util.is_exiting()


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Carries Ctrl-C, or a handler's exit, out of a fork hook or a finalizer.

    Python discards what those raise. So it is raised again in the code that they interrupted, by
    a trace function, as soon as that goes on.
    """
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as interrupt:
        pending, pid = interrupt, os.getpid()

        def raise_it(*_: Any) -> None:
            if os.getpid() != pid:  # The parent stops before it learns of this child.
                os._exit(1)
            raise pending

        frame = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(_BETWEEN):
            frame = frame.f_back
        frame.f_trace = raise_it
        frame.f_trace_opcodes = True
        sys.settrace(lambda *_: None)


def _write_before_each_result() -> None:
    """Has a `multiprocessing.Pool`'s worker write what a task logged before it reports the task.

    Leaving `with Pool()` ends the workers with SIGTERM. A handler for that would have to wait for
    any call into C to return, and a pool has no public hook between its tasks.
    """
    process = vars(multiprocessing.current_process())
    pool_worker = getattr(sys.modules.get("multiprocessing.pool"), "worker", None)
    if pool_worker is None or process.get("_target") is not pool_worker:
        return
    results = process["_args"][1]._writer
    send = results.send_bytes

    def send_when_written(*arguments: Any) -> None:
        for member in _members.values():
            member.catch_up()
        send(*arguments)

    results.send_bytes = send_when_written


def _finish_all() -> None:
    global _was_exit_interrupted
    try:
        for member in () if _was_exit_interrupted else _members.values():
            member.finish()
    except (KeyboardInterrupt, SystemExit):  # This runs twice, and must not wait again.
        _was_exit_interrupted = True
        raise


def _before_fork() -> None:
    with interrupts_deferred():
        for member in _members.values():
            member.hand_over()


def _after_fork() -> None:
    global _exit_hook, lock
    _exit_hook, lock = None, threading.RLock()  # Another of the parent's threads may have held it.
    for member in _members.values():
        member.forget_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)

# Object stores' drivers need thread pools, which close before the finalizers run. This is
# the hook that closes them, and the last one registered runs first.
with contextlib.suppress(AttributeError, RuntimeError):
    threading._register_atexit(_finish_all)  # type: ignore[attr-defined]
