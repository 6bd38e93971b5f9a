"""Hands what was collected to the runs that it belongs to."""

import collections
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from scoped_summary.scopes import combining
from scoped_summary.scopes.axes import Axes, pick
from scoped_summary.scopes.nest import Field, Parcel
from scoped_summary.values.arrays import Array
from scoped_summary.writer.recorder import Recorder

_NUMBERS_AT_A_TIME = 1 << 17


def deliver(parcels: Iterable[Parcel], axes: Axes, recorder_for: Callable[[str], Recorder]) -> None:
    """Logs each parcel to the recorder for its folder, or for each of its members' folders.

    Raises:
        TypeError, ValueError: The first refusal, once all the others are logged.
    """
    delivery = _Delivery(recorder_for)
    is_plain = axes.members is None and isinstance(axes.steps, int)
    for parcel in parcels:
        if is_plain and (numbers := combining.plain_scalars(parcel)):  # Most are, at every step.
            for fields, place in parcel.header.by_folder:
                delivery.add_numbers(fields[0].folder, fields, numbers[place], axes.steps)
            continue
        for member, part, steps in delivery.attempt(axes.split, parcel) or ():
            add = delivery.add_step if isinstance(steps, int) else delivery.add_steps
            delivery.attempt(add, member, part, steps)
    delivery.finish()


class _Delivery:
    def __init__(self, recorder_for: Callable[[str], Recorder]) -> None:
        self._recorder_for = recorder_for
        self._refusals: list[Exception] = []
        # Scalars that travelled alone, by folder and step. They share an event too.
        self._points: dict[tuple[str, int], list[tuple[Field, float]]] = {}
        # The curves that have every step, by folder. Each step's share an event.
        self._curves: dict[str, list[tuple[Field, Array, Array]]] = collections.defaultdict(list)

    def attempt(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (TypeError, ValueError) as refusal:
            self._refusals.append(refusal)
            return None

    def add_numbers(
        self, folder: str, fields: Sequence[Field], numbers: list[float], step: Any
    ) -> None:
        if len(fields) == 1:
            self._points.setdefault((folder, step), []).append((fields[0], numbers[0]))
            return
        try:
            self._recorder_for(folder).log_scalars(fields, numbers, step)
        except (TypeError, ValueError) as refusal:
            self._refusals.append(refusal)

    def add_step(self, member: str, parcel: Parcel, step: int) -> None:
        if parcel.header.is_stack:
            for fields, numbers in combining.scalars_by_folder(parcel):
                self.add_numbers(_folder(fields[0], member), fields, numbers, step)
        elif (inputs := combining.combine_inputs(parcel)) is not None:
            (field,) = parcel.header.fields
            self._recorder_for(_folder(field, member)).log(field, inputs, step, field.label)

    def add_steps(self, member: str, parcel: Parcel, steps: Array) -> None:
        if not (parcel.header.is_stack and len(steps)):
            for index in combining.recorded_steps(parcel, len(steps)):
                self.attempt(self.add_step, member, pick(parcel, index), int(steps[index]))
            return
        values, weights = combining.combine_scalars(parcel, steps.shape)
        for column, field in enumerate(parcel.header.fields):
            folder = _folder(field, member)
            if weights is None or weights[:, column].all():
                self._curves[folder].append((field, values[:, column], steps))
            else:
                kept = np.flatnonzero(weights[:, column])
                log_rows = self._recorder_for(folder).log_rows
                self.attempt(log_rows, [field], values[kept, column, None], steps[kept])

    def finish(self) -> None:
        for (folder, step), points in self._points.items():
            log_scalars = self._recorder_for(folder).log_scalars
            if not self.attempt(log_scalars, *map(list, zip(*points, strict=True)), step):
                for field, number in points:  # A tag that is refused must not take the others.
                    self.attempt(log_scalars, [field], [number], step)
        for folder, curves in self._curves.items():
            recorder = self._recorder_for(folder)
            curves = [curve for curve in curves if self.attempt(recorder.check_scalar, curve[0])]
            fields, columns = [curve[0] for curve in curves], [curve[1] for curve in curves]
            steps = curves[0][2] if curves else ()
            count = max(1, _NUMBERS_AT_A_TIME // (len(fields) or 1))
            for start in range(0, len(steps), count):
                rows = np.stack(
                    [column[start : start + count].astype(float) for column in columns], 1
                )
                recorder.log_rows(fields, rows, np.asarray(steps[start : start + count]))
        if self._refusals:
            raise self._refusals[0]


def _folder(field: Field, member: str) -> str:
    return f"{field.folder}/{member}".strip("/") if member else field.folder
