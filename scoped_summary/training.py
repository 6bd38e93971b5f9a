"""What starting, saving and going on with a training mean for its run, whichever trainer does it.

A trainer's checkpoint knows nothing of the logs. So each leaves a note in the run, by which a
later process finds the step and the time that it was saved at. TensorBoard ignores the notes.
"""

import contextlib
import json
import time
import warnings
import weakref
from collections.abc import Collection
from typing import Any, NamedTuple

from scoped_summary import errors
from scoped_summary.events.protos import Event, SessionLog
from scoped_summary.reader.logs import Logs, read, tree_of
from scoped_summary.reader.rundata import by_start
from scoped_summary.writer.recorder import Recorder
from scoped_summary.writer.run import Run, location_of, recorder_of

# The runs that this process has trained a model into.
_trained: set[str] = set()
# The step of the last evaluation that each recorder has logged.
_evaluated: weakref.WeakKeyDictionary[Recorder, int] = weakref.WeakKeyDictionary()


class Note(NamedTuple):
    """What a trainer recorded of a state that it may have saved."""

    step: int
    wall_time: float
    facts: dict[str, Any]


def begin(run: Run, resumed_at: int | None, advice: str) -> None:
    """Supersedes what a restored model will log again, or warns that a new model hides another.

    Args:
        run: Where the trainer logs.
        resumed_at: The first step that it will log, or `None` if the model is untrained.
        advice: How to give each model its own run, with this trainer.
    """
    if resumed_at is not None:
        run.resume(resumed_at)
    elif location_of(run) in _trained and not run.skip:
        flush(run)
        run._registry.start_new_files(recorder_of(run))
        errors.warn(
            f"Another model is starting from step 0 in {location_of(run)}, which hides the last "
            f"one's curves. {advice}"
        )


def note_progress(run: Run) -> None:
    """Records that a run has training curves to lose."""
    _trained.add(location_of(run))


def flush(run: Run) -> None:
    """Flushes a run, and only warns of a failure. Raising would cost the checkpoint."""
    try:
        run.flush()
    except OSError as error:
        errors.warn(str(error))


def leave_note(run: Run, step: int, facts: dict[str, Any]) -> None:
    """Records what a trainer will know this state by, if it is restored."""
    if run._is_active():
        log = SessionLog(status=SessionLog.CHECKPOINT, msg=json.dumps({"scoped_summary": facts}))
        recorder_of(run).log_event(Event(wall_time=time.time(), step=step, session_log=log))


def notes(logs: Logs | None) -> list[Note]:
    """Returns the notes in a run's own folder, the latest first."""
    if logs is None or "." not in logs.runs:
        return []
    left = []
    for file in by_start(tree_of(logs).loader.run(".").files):
        for step, wall_time, message in file.checkpoints:
            with contextlib.suppress(LookupError, TypeError, ValueError):  # Another tool's.
                left.append(Note(step, wall_time, json.loads(message)["scoped_summary"]))
    return left[::-1]


def history(run: Run, runs: str | None = None) -> Logs | None:
    """Returns what a run holds so far, if it can be read. With `runs="."`, not its splits."""
    if run.skip:
        return None
    with contextlib.suppress(OSError, LookupError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore", errors.SummaryWarning)
        run.flush()
        return read(location_of(run), runs=runs)
    return None


def last_step(logs: Logs | None, tags: Collection[str] | None = None) -> int | None:
    """Returns the highest step of some scalars, or of any, in a run's own folder."""
    if logs is None or "." not in logs.runs:
        return None
    scalars = (each for each in logs.contents(".") if each.kind == "scalar")
    return max(
        (each.last_step for each in scalars if tags is None or each.tag in tags), default=None
    )


def evaluation_step(split: Run, step: int, tags: Collection[str] | None = None) -> int:
    """Returns the step nearest to a model's own at which an evaluation hides no earlier one."""
    recorder = recorder_of(split)
    if (last := last_step(history(split, "."), tags)) is not None and last >= step:
        # Points share a step only within one file.
        step = last if _evaluated.get(recorder) == last else last + 1
    _evaluated[recorder] = step
    return step
