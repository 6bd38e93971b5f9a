"""The nest that carries summaries from `collect` to `Writer.write`.

It is a flat dict of tensors. Each key spells an input's role and a `Header`, and sessions,
compilers and Keras all pass such keys along untouched. With replicas, a tensor may be a
`PerReplica`, or a list of one for each.
"""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from scoped_summary import errors, kinds, names
from scoped_summary.events.protos import Summary
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.values.caching import SizedCache
from scoped_summary.values.nesting import MAX_DEPTH

Nest = dict[str, Any]
Shape = tuple[int | None, ...] | None

# The role of a bool that says whether a summary other than a scalar has a value this time.
RECORDED = "recorded"
# The role that stands for "value" where that is strings, as the bytes of their `TensorProto`.
PACKED = "packed"

_MARK = "scoped_summary:"


class Field(NamedTuple):
    """What is known of one summary before it is evaluated.

    Attributes:
        kind: Its kind and options.
        tag: Its tag, before any suffix such as `/image/0`.
        spelling: The tag before it was sanitized, which tells names apart.
        description: Markdown for TensorBoard to show.
        folder: The run that it belongs to.
        unsanitized: Its tag for a writer that does not sanitize, where that differs.
    """

    kind: Kind
    tag: str
    spelling: str
    description: str | None = None
    folder: str = ""
    unsanitized: str | None = None

    @property
    def label(self) -> str:
        """The summary's name in messages, such as `scalar 'loss'`."""
        return f"{self.kind.name} {self.tag!r}"

    def encode(self, inputs: Inputs) -> list[Summary.Value]:
        """Encodes inputs as tagged values, without a run to check the tags against."""
        subject = Subject(self.label, lambda message: errors.warn(f"{self.label} {message}."))
        values = self.kind.encode(inputs, subject)
        if not self.kind.has_own_tags:
            self.kind.put_tags(values, self.tag)
        return values

    def is_selected(self, patterns: list[str] | None) -> bool:
        """Tells whether a glob fits its tag, with or without a suffix such as `/image/0`."""
        if patterns is None:
            return True
        written = self.kind.tags(self.tag, min(self.kind.limit or 1, 1000))
        return any(names.matches(each, patterns) for each in (self.tag, *written))


@dataclasses.dataclass(frozen=True)
class Header:
    """The fields and shapes of the tensors that are packed under one key.

    Attributes:
        fields: One field, or one for each element of a stack of scalars.
        is_partial: Whether they are one replica's, to be combined with the others'.
        shapes: Each role's shape as it was declared, with `None` for what is unknown. A transform
            that stacks the nest adds axes before it.
    """

    fields: tuple[Field, ...]
    is_partial: bool = False
    shapes: tuple[tuple[str, Shape], ...] = ()

    @property
    def is_stack(self) -> bool:
        """Whether the tensors are a stack of scalars."""
        return isinstance(self.fields[0].kind, ScalarKind)

    @functools.cached_property
    def by_folder(self) -> list[tuple[tuple[Field, ...], slice]]:
        """The consecutive fields that belong to each run, with their slice of the stack."""
        stretches, start = [], 0
        for _, group in itertools.groupby(self.fields, lambda field: field.folder):
            fields = tuple(group)
            stretches.append((fields, slice(start, start + len(fields))))
            start += len(fields)
        return stretches


class Parcel(NamedTuple):
    """A header, and the inputs that each replica sent under it."""

    header: Header
    replicas: list[Inputs]


class Combined(list[Parcel]):
    """Parcels that were unpacked already, which `unpack` lets through."""


def pack(header: Header, inputs: Inputs) -> Nest:
    """Returns the nest for the inputs under one header."""
    fields = [(kind.name, vars(kind), *others) for kind, *others in header.fields]
    spelled = json.dumps([fields, header.is_partial, header.shapes], separators=(",", ":"))
    return {f"{_MARK}{role}:{spelled}": tensor for role, tensor in inputs.items()}


def is_key(key: object) -> bool:
    """Tells whether a dict's key was made by `collect`, and not by the user."""
    return isinstance(key, str) and key.startswith(_MARK)


def unpack(nest: Any) -> list[Parcel]:
    """Returns what is in one result of `collect`, or in lists, tuples and dicts of them."""
    if isinstance(nest, Combined):
        return nest
    found: list[Parcel] = []
    partial: dict[str, list[Inputs]] = {}
    for spelled, header, inputs in _walk(nest):
        if not header.is_partial and type(inputs.get("value")) is np.ndarray:
            found.append(Parcel(header, [inputs]))
            continue
        columns = zip(*map(_per_replica, inputs.values()), strict=True)
        replicas: list[Inputs] = [dict(zip(inputs, column, strict=True)) for column in columns]
        if not header.is_partial:
            found.append(Parcel(header, replicas[:1]))
        elif spelled in partial:  # The replicas' nests were passed side by side.
            partial[spelled] += replicas
        else:
            found.append(Parcel(header, partial.setdefault(spelled, replicas)))
    return found


def holds_collected(nest: Any) -> bool:
    """Tells whether there is a result of `collect` anywhere in a nest."""
    if isinstance(nest, Mapping):
        return any(map(is_key, nest)) or holds_collected(list(nest.values()))
    return isinstance(nest, list | tuple) and any(map(holds_collected, nest))


def _walk(nest: Any, depth: int = 0) -> Iterator[tuple[str, Header, Inputs]]:
    if depth > MAX_DEPTH:
        raise ValueError(f"Writer.write got a nest that holds itself, or is over {MAX_DEPTH} deep.")
    if type(nest) is dict or isinstance(nest, Mapping):
        by_header: dict[str, tuple[str, Header, dict[str, Any]]] = {}
        for key, value in nest.items():
            if is_key(key):
                role, spelled, header = _parsed[key]
                by_header.setdefault(spelled, (spelled, header, {}))[2][role] = value
            else:
                yield from _walk(value, depth + 1)
        yield from by_header.values()
    elif isinstance(nest, list | tuple):
        for item in nest:
            yield from _walk(item, depth + 1)
    else:
        raise TypeError(
            "Writer.write takes what a summary's collect() evaluated to, but got "
            f"{type(nest).__name__} {nest!r:.60}. For plain numbers use Run.scalars, and for "
            "a serialized summary Run.add_summary."
        )


def _per_replica(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    replicas = getattr(value, "values", None)  # A PerReplica keeps its tensors there.
    return list(replicas) if isinstance(replicas, tuple) else [value]


def _parse(key: str) -> tuple[str, str, Header]:
    role, _, spelled = key.removeprefix(_MARK).partition(":")
    listed, is_partial, shapes = json.loads(spelled)
    fields = (Field(kinds.named(name)(**options), *others) for name, options, *others in listed)
    declared = tuple((name, None if shape is None else tuple(shape)) for name, shape in shapes)
    return role, spelled, Header(tuple(fields), is_partial, declared)


_parsed = SizedCache(_parse, limit=4_000_000)
