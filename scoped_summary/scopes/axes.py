"""The leading axes that `vmap`, `scan` and their kin add to a collected nest."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sized
from typing import Any

from scoped_summary import names
from scoped_summary.scopes.nest import Parcel, Shape
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_array

_OTHER_AXES = (
    "If an axis is pmap's devices, declare the value after jax.lax.pmean, and write "
    "jax.tree.map(lambda x: x[0], values). If two axes are members, as from a nested vmap, reshape "
    "them into one with jax.tree.map. If one is a scan over layers, make its layers the members, "
    "or return the values and declare each layer's outside"
)


@dataclasses.dataclass(frozen=True)
class Axes:
    """The steps and members that `Writer.write` was given for a result's leading axes.

    Attributes:
        steps: The step, or one for each item of an axis.
        members: The sub-folder for each item of an axis, if there is one.
        member_axis: Which of two axes that is.
    """

    steps: int | Array
    members: list[str] | None = None
    member_axis: int = 0

    @classmethod
    def checked(cls, step: Any, members: Any, member_axis: Any) -> "Axes":
        """Validates the arguments of `Writer.write`, and returns them as `Axes`."""
        steps = _to_steps(step)
        if isinstance(member_axis, bool) or member_axis not in (0, 1):
            raise ValueError(f"member_axis must be 0 or 1, but got {member_axis!r:.60}.")
        if member_axis and (members is None or isinstance(steps, int)):
            raise ValueError("member_axis=1 needs two axes. Pass members, and a sequence as step.")
        return cls(steps, None if members is None else _to_folders(members), member_axis)

    def split(self, parcel: Parcel) -> list[tuple[str, Parcel, int | Array]]:
        """Returns each member's sub-folder, its parcel, and its step or steps.

        Raises:
            ValueError: If the inputs do not have these axes before their declared shapes.
        """
        if not parcel.header.shapes:
            return [("", parcel, self.steps)]
        label = parcel.header.fields[0].label
        replicas = [
            {role: to_array(v, label) for role, v in replica.items()} for replica in parcel.replicas
        ]
        axes = self
        if not isinstance(self.steps, int) and len(self.steps) == 1:
            plain = dataclasses.replace(self, steps=int(self.steps[0]), member_axis=0)
            axes = plain if not plain._misfit(parcel, replicas, strictly=True) else self
        if misfit := axes._misfit(parcel, replicas):
            raise ValueError(axes._explain(label, *misfit))
        if axes.members is None:
            return [("", Parcel(parcel.header, list(replicas)), axes.steps)]
        before = (slice(None),) * axes.member_axis
        return [
            (member, pick(Parcel(parcel.header, list(replicas)), (*before, index)), axes.steps)
            for index, member in enumerate(axes.members)
        ]

    @functools.cached_property
    def _leading(self) -> tuple[int, ...]:
        members = () if self.members is None else (len(self.members),)
        steps = () if isinstance(self.steps, int) else (len(self.steps),)
        return steps + members if self.member_axis else members + steps

    def _misfit(
        self, parcel: Parcel, replicas: list[dict[str, Array]], *, strictly: bool = False
    ) -> tuple[tuple[int, ...], Shape] | None:
        """Returns the first shape that does not fit, with the declared one."""
        leading = self._leading
        for role, declared in parcel.header.shapes:
            for replica in replicas:
                shape = replica[role].shape
                rest = shape[len(leading) :]
                fits = shape[: len(leading)] == leading and (
                    declared is None or rest == declared or _fits(rest, declared)
                )
                # Keras turns whatever has one element into a plain number.
                if not (fits or (shape == leading == () and not strictly)):
                    return shape, declared
        return None

    def _explain(self, label: str, shape: tuple[int, ...], declared: Shape) -> str:
        extra = shape[: max(0, len(shape) - len(declared or ()))]
        if len(extra) == 2 and extra == self._leading[::-1]:
            fix = f"Pass member_axis={1 - self.member_axis}"
        elif not extra:
            fix = "It is not stacked, so pass one step and no members"
        else:
            fix = f"{_how_to_name(extra)}. {_OTHER_AXES}"
        return (
            f"{label} has shape {shape}, and was declared with shape {declared}, but step and "
            f"members call for {self._leading or 'no axes'} before that. {fix}."
        )


def _how_to_name(extra: tuple[int, ...]) -> str:
    if len(extra) == 1:
        return f"Pass either {extra[0]} members, or a sequence of {extra[0]} as step"
    if len(extra) == 2:
        return f"Pass members and a sequence as step, for the axes {extra}, and member_axis"
    return "Only two axes, members and step, can be written"


def pick(parcel: Parcel, index: Any) -> Parcel:
    """Returns the parcel with each input array replaced by `array[index, ...]`."""
    key = (*index, ...) if isinstance(index, tuple) else (index, ...)
    replicas = [
        {role: array[key] for role, array in replica.items()} for replica in parcel.replicas
    ]
    return Parcel(parcel.header, list(replicas))


def _fits(shape: tuple[int, ...], declared: tuple[int | None, ...]) -> bool:
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(wanted in (size, None) for size, wanted in pairs)


def _to_steps(step: Any) -> int | Array:
    if isinstance(step, range | list | tuple) or len(getattr(step, "shape", None) or ()) == 1:
        return arguments.to_steps(step, "Writer.write")
    return arguments.to_step(step, "Writer.write")


def _to_folders(members: Any) -> list[str]:
    if isinstance(members, str | bytes | set) or not isinstance(members, Iterable):
        raise TypeError(f"members takes a list with a name for each, but got {members!r:.60}.")
    if not isinstance(members, Sized):
        members = list(itertools.islice(members, arguments.MAX_FAN_OUT + 1))
    arguments.check_length(members, "The members", arguments.MAX_FAN_OUT)
    folders: dict[str, None] = {}
    for member in members:
        name = member if isinstance(member, str) else to_array(member, "A member")
        if not isinstance(name, str) and (name.ndim or name.dtype.kind not in "biuf"):
            raise TypeError(f"members takes names or numbers, but got {member!r:.60} among them.")
        folder = names.run_folder(str(name))
        if not folder or folder in folders:
            raise ValueError(
                f"The member {member!r} is empty or stands twice. Give each its own name."
            )
        folders[folder] = None
    return list(folders)
