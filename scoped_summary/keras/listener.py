"""Gathers what a model declares, between one write of the callback and the next.

It holds running totals for training and for evaluation. Only the thread that runs the callback
uses them, so there is no lock.
"""

import contextlib
import sys
import warnings
import weakref
from typing import Any

import keras

from scoped_summary.errors import SummaryWarning
from scoped_summary.keras import naming
from scoped_summary.scopes import nest
from scoped_summary.scopes.array_summary import ArraySummary
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.scopes.combining import Totals

_FUNCTIONS = ("train_function", "test_function")

# The summary that each of Keras's traced functions keeps its values for.
_traced_for: weakref.WeakKeyDictionary[Any, BaseSummary[Any]] = weakref.WeakKeyDictionary()
# Each summary's listeners. Whichever takes its values shares them with the others.
_active: weakref.WeakKeyDictionary[Any, weakref.WeakSet["Listener"]] = weakref.WeakKeyDictionary()


class Listener:
    """Accumulates a model's declared summaries, separately for training and evaluation.

    Args:
        summary: What the layers declare on, if anything.

    Raises:
        ValueError: If Keras's backend cannot do it.
    """

    def __init__(self, summary: BaseSummary[Any] | None) -> None:
        if not isinstance(summary, BaseSummary | None):
            raise TypeError(f"summary must be a summary object, but got {summary!r:.60}.")
        backend, is_array = keras.backend.backend(), isinstance(summary, ArraySummary)
        if summary and (backend == "jax" or (backend != "tensorflow" and not is_array)):
            raise ValueError(
                "summary= works on Keras's TensorFlow backend, and on its PyTorch backend with an "
                f"ArraySummary. Got a {type(summary).__name__} on {backend}. Instead, have the "
                "layers update keras.metrics.Mean objects, which the callback logs as metrics."
            )
        self._summary: Any = summary
        self._exits = contextlib.ExitStack()
        self._totals = {"train": Totals(), "test": Totals()}
        self._phase = "train"

    def start(self, model: Any) -> None:
        """Begins a `fit` or an `evaluate`."""
        self._exits.close()
        self._totals, self._phase = {"train": Totals(), "test": Totals()}, "train"
        if self._summary is None:
            return
        is_traced = keras.backend.backend() == "tensorflow" and not model.run_eagerly
        if is_traced and isinstance(self._summary, ArraySummary):
            raise ValueError(
                "An ArraySummary cannot follow Keras into its traced functions. Use a "
                "ScopedSummary, or compile with run_eagerly=True."
            )
        for name in _FUNCTIONS:
            function = getattr(model, name, None)
            if function is not None and _traced_for.get(function) is not self._summary:
                setattr(model, name, None)  # That trace keeps nothing. Keras will make another.
        depth = len(running_callback_lists())
        # What another callback makes the model do, as by predict(), belongs to no batch.
        listening = self._summary._listening(
            naming.scope_renamer(model), lambda: len(running_callback_lists()) == depth
        )
        self._exits.enter_context(listening)
        _active.setdefault(self._summary, weakref.WeakSet()).add(self)
        self._exits.callback(_active[self._summary].discard, self)
        self._exits.callback(self._remember_traces, model)
        self._discard()

    def stop(self) -> None:
        """Ends a `fit` or an `evaluate`."""
        self._exits.close()

    def _discard(self) -> None:
        """Drops what was declared outside of any batch, as by building the model."""
        if self._summary:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SummaryWarning)
                self._summary.collect()
            self._summary._drain()

    def end_batch(self, logs: Any) -> None:
        """Takes what ran eagerly, and any result of `collect` that is among the logs."""
        self._totals[self._phase].add(nest.unpack(take_collected(logs)))
        if self._summary:
            self._share(self._summary.collect())

    def sync(self) -> None:
        """Takes what the traced functions have kept, which waits for the device."""
        if self._summary:
            self._share(self._summary._drain())

    def switch(self, phase: str) -> None:
        """Switches the phase to `"train"` or `"test"`."""
        self.sync()
        self._phase = phase

    def take(self, phase: str) -> nest.Combined:
        """Returns a phase's point, as of the last `sync`, and starts on the next."""
        totals, self._totals[phase] = self._totals[phase], Totals()
        return totals.result()

    def _share(self, values: Any) -> None:
        for listener in _active.get(self._summary, ()):
            listener._totals[listener._phase].add(nest.unpack(values))

    def _remember_traces(self, model: Any) -> None:
        for function in (getattr(model, name, None) for name in _FUNCTIONS):
            if function is not None and self._summary:
                _traced_for[function] = self._summary


def take_collected(logs: Any) -> nest.Nest:
    """Removes our keys from Keras's logs, so that no progress bar or history shows them."""
    ours = [key for key in logs or () if nest.is_key(str(key).removeprefix("val_"))]
    return {key.removeprefix("val_"): logs.pop(key) for key in ours}


def running_callback_lists() -> list[Any]:
    """Returns Keras's list of callbacks for each of its calls that this thread is within.

    This looks at the stack, because Keras tells no callback of the others.
    """
    lists = []
    frame: Any = sys._getframe()
    while frame:
        if frame.f_code.co_name.startswith("on_"):
            owner = frame.f_locals.get("self")
            if type(owner).__name__ == "CallbackList":
                lists.append(owner)
        frame = frame.f_back
    return lists
