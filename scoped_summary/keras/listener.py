"""Gathers what a model declares, between one write of the callback and the next."""

import contextlib
import warnings
import weakref
from typing import Any

import keras

from scoped_summary.errors import SummaryWarning
from scoped_summary.keras import naming
from scoped_summary.scopes import nest
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.scopes.combining import Totals

_FUNCTIONS = ("train_function", "test_function")

# The summary that each of Keras's traced functions keeps its values for.
_traced_for: weakref.WeakKeyDictionary[Any, BaseSummary[Any]] = weakref.WeakKeyDictionary()


class Listener:
    """Keeps training and evaluation apart.

    Args:
        summary: What the layers declare on, if anything.

    Raises:
        ValueError: If Keras's backend cannot do it.
    """

    def __init__(self, summary: BaseSummary[Any] | None) -> None:
        if not isinstance(summary, BaseSummary | None):
            raise TypeError(f"summary must be a ScopedSummary, but got {summary!r:.60}.")
        if summary and (backend := keras.backend.backend()) != "tensorflow":
            raise ValueError(
                f"summary= needs Keras's TensorFlow backend, but this is {backend}. Have the "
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
        for name in _FUNCTIONS:
            function = getattr(model, name, None)
            if function is not None and _traced_for.get(function) is not self._summary:
                setattr(model, name, None)  # That trace keeps nothing. Keras will make another.
        self._exits.enter_context(self._summary._listening(naming.scope_renamer(model)))
        self._exits.callback(self._remember_traces, model)
        self.discard()

    def stop(self) -> None:
        """Ends it."""
        self._exits.close()

    def discard(self) -> None:
        """Drops what was declared outside of any batch, as by building the model or `predict`."""
        if self._summary:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SummaryWarning)
                self._summary.collect()
            self._summary._drain()

    def end_batch(self, logs: Any) -> None:
        """Takes what ran eagerly, and any result of `collect` that is among the logs."""
        found = [take_collected(logs), self._summary.collect() if self._summary else {}]
        self._totals[self._phase].add(nest.unpack(found))

    def sync(self) -> None:
        """Takes what the traced functions have kept, which waits for the device."""
        if self._summary:
            self._totals[self._phase].add(nest.unpack(self._summary._drain()))

    def switch(self, phase: str) -> None:
        """Goes over to `"train"` or `"test"`."""
        self.sync()
        self._phase = phase

    def take(self, phase: str) -> nest.Combined:
        """Returns a phase's point, as of the last `sync`, and starts on the next."""
        totals, self._totals[phase] = self._totals[phase], Totals()
        return totals.result()

    def _remember_traces(self, model: Any) -> None:
        for function in (getattr(model, name, None) for name in _FUNCTIONS):
            if function is not None and self._summary:
                _traced_for[function] = self._summary


def take_collected(logs: Any) -> nest.Nest:
    """Removes our keys from Keras's logs, so that no progress bar or history shows them."""
    ours = [key for key in logs or () if nest.is_key(str(key).removeprefix("val_"))]
    return {key.removeprefix("val_"): logs.pop(key) for key in ours}
