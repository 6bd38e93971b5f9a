"""`Meter`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from scoped_summary import errors, names
from scoped_summary.loop.state import unpack
from scoped_summary.loop.tallies import Distribution, Moments
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_values
from scoped_summary.writer.run import Run


class Meter:
    """Averages over batches, and logs the result when told to.

    Args:
        run: Where to log.
        skip_nonfinite: Whether to leave NaN and infinities out of means. By default they show.
        spread: Whether to add `name/min`, `name/max` and `name/std`, over the batches. An array
            gets `name/mean` too, and all four are over its values.
    """

    def __init__(self, run: Run, *, skip_nonfinite: bool = False, spread: bool = False) -> None:
        if not isinstance(run, Run):
            raise TypeError(f"Meter takes a Run, such as writer.run(), but got {run!r:.60}.")
        self._run = run
        self._skips_nonfinite = skip_nonfinite
        self._has_spread = spread
        self._moments: dict[str, Moments] = {}
        self._distributions: dict[str, Distribution] = {}
        self._warned: set[str] = set()

    def add(self, mapping: Mapping[Any, Any], weight: Any = 1) -> None:
        """Adds one batch's values, all or none.

        Args:
            mapping: Numbers to average, and arrays to gather into one histogram each. Nested
                mappings join with `/`. A name may be missing from some batches.
            weight: The batch's weight in the means, such as its size. Zero leaves it out.
        """
        weight = arguments.to_weight(weight, "weight")
        values = arguments.unique(list(arguments.flatten(mapping, "Meter.add")), "Meter.add")
        arrays = {name: self._checked(name, value) for name, value in values.items()}
        if not weight:
            return
        for name, array in arrays.items():
            if name in self._distributions or (array.ndim and name not in self._moments):
                self._add_array(name, array)
            elif math.isfinite(number := float(array.item())) or not self._skips_nonfinite:
                self._moments.setdefault(name, Moments()).add(number, weight)

    def peek(self) -> dict[str, float]:
        """Returns the scalars that `write` would log now, as for a progress line."""
        scalars = []
        for name, moments in self._moments.items():
            scalars.append((name, moments.mean))
            if self._has_spread:
                scalars += (
                    (f"{name}/{key}", getattr(moments, key)) for key in ("min", "max", "std")
                )
        for name, distribution in self._distributions.items() if self._has_spread else ():
            scalars += ((f"{name}/{key}", number) for key, number in distribution.spread().items())
        return arguments.unique(scalars, "Meter.write")

    def write(self, step: Any) -> dict[str, float]:
        """Logs what was added since the last write, starts afresh, and returns the scalars.

        Args:
            step: The current step.

        Raises:
            ValueError: If a name is of another kind in the run. The rest is logged all the same.
        """
        self._run.scalars({}, step)  # A bad step or a closed run should cost nothing.
        result = self.peek()
        singly: list[tuple[Callable[..., None], str, Any]] = [
            (self._run.histogram, name, each.histogram())
            for name, each in self._distributions.items()
        ]
        try:
            self._run.scalars(result, step)
        except ValueError:
            singly += ((self._run.scalar, *item) for item in result.items())
        refusals = []
        for log, name, value in singly:
            try:
                log(name, value, step)
            except ValueError as refusal:
                refusals.append(refusal)
        self._moments, self._distributions = {}, {}
        if refusals:
            raise refusals[0]
        return result

    def state_dict(self) -> dict[str, Any]:
        """Returns what was added since the last write as plain data, which `json` can save."""
        return {
            "scalars": {name: each.state() for name, each in self._moments.items()},
            "arrays": {name: each.state() for name, each in self._distributions.items()},
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restores what `state_dict` returned.

        Args:
            state: What `state_dict` returned.
        """
        scalars, arrays = unpack(state, self, "scalars", "arrays")
        self._moments = {name: Moments(**each) for name, each in scalars.items()}
        self._distributions = {name: Distribution(**each) for name, each in arrays.items()}

    def _checked(self, name: str, value: Any) -> Array:
        names.strip_slashes(name)  # A bad name should fail now, not at every later write.
        array = to_values(value, f"Meter value {name!r}")
        if name in self._moments and array.size != 1:
            raise ValueError(
                f"Meter value {name!r} was a number, and now has shape {array.shape}. "
                "Reduce it, or give it another name."
            )
        return array

    def _add_array(self, name: str, array: Array) -> None:
        if name not in self._distributions:
            self._distributions[name] = Distribution()
        left_out = self._distributions[name].add(array)
        if left_out and not self._skips_nonfinite and name not in self._warned:
            self._warned.add(name)
            errors.warn(f"histogram {name!r} holds NaN or infinite values, which are left out.")
