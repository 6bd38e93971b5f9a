"""Hands what was collected to the runs that it belongs to."""

from collections.abc import Callable, Iterable

from scoped_summary.scopes import combining
from scoped_summary.scopes.nest import Parcel
from scoped_summary.writer.recorder import Recorder


def deliver(parcels: Iterable[Parcel], step: int, recorder_for: Callable[[str], Recorder]) -> None:
    """Logs each parcel to the recorder for its folder.

    Raises:
        TypeError, ValueError: The first refusal, once all the others are logged.
    """
    refusals: list[Exception] = []
    for parcel in parcels:
        try:
            if parcel.header.is_stack:
                for fields, numbers in combining.scalars_by_folder(parcel):
                    try:
                        recorder_for(fields[0].folder).log_scalars(fields, numbers, step)
                    except ValueError as refusal:
                        refusals.append(refusal)
            elif (inputs := combining.combine_inputs(parcel)) is not None:
                (field,) = parcel.header.fields
                recorder_for(field.folder).log(field, inputs, step, field.label)
        except (TypeError, ValueError) as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
