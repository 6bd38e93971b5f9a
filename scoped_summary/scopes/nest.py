"""The nest that carries summaries from `collect` to `Writer.write`.

It is a flat dict of tensors. Each key spells an input's role and a `Header`, and sessions,
compilers and Keras all pass such keys along untouched. With replicas, a tensor may be a
`PerReplica`, or a list of one for each.
"""

import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from scoped_summary import kinds, names
from scoped_summary.kinds.kind import Inputs, Kind

Nest = dict[str, Any]

_MARK = "scoped_summary:"


class Field(NamedTuple):
    """What is known of one summary before it is evaluated.

    Attributes:
        kind: Its kind and options.
        tag: Its tag, before any suffix such as `/image/0`.
        spelling: The tag before it was sanitized, which tells names apart.
        description: Markdown for TensorBoard to show.
        folder: The run that it belongs to.
    """

    kind: Kind
    tag: str
    spelling: str
    description: str | None = None
    folder: str = ""

    @property
    def label(self) -> str:
        """How errors name it."""
        return f"{self.kind.name} {self.tag!r}"

    def is_selected(self, patterns: list[str] | None) -> bool:
        """Tells whether a glob fits its tag, with or without a suffix such as `/image/0`."""
        if patterns is None:
            return True
        written = self.kind.tags(self.tag, min(self.kind.limit or 1, 1000))
        return any(names.matches(each, patterns) for each in (self.tag, *written))


class Header(NamedTuple):
    """What is known of the tensors that travel together.

    Attributes:
        fields: One field, or one for each element of a stack of scalars.
        is_partial: Whether they are one replica's, to be combined with the others'.
    """

    fields: tuple[Field, ...]
    is_partial: bool = False


class Parcel(NamedTuple):
    """A header, and the inputs that each replica sent under it."""

    header: Header
    replicas: list[Inputs]


def pack(header: Header, inputs: Inputs) -> Nest:
    """Returns the nest for the inputs under one header."""
    fields = [(kind.name, dataclasses.asdict(kind), *others) for kind, *others in header.fields]
    spelled = json.dumps([fields, header.is_partial], separators=(",", ":"))
    return {f"{_MARK}{role}:{spelled}": tensor for role, tensor in inputs.items()}


def is_key(key: object) -> bool:
    """Tells our keys from those of a user's dict around ours."""
    return isinstance(key, str) and key.startswith(_MARK)


def unpack(nest: Any) -> list[Parcel]:
    """Returns what is in one result of `collect`, or in lists, tuples and dicts of them."""
    found: list[Parcel] = []
    partial: dict[Header, list[Inputs]] = {}
    for header, inputs in _walk(nest):
        columns = zip(*map(_per_replica, inputs.values()), strict=True)
        replicas: list[Inputs] = [dict(zip(inputs, each, strict=True)) for each in columns]
        if not header.is_partial:
            found.append(Parcel(header, replicas[:1]))
        elif header in partial:  # The replicas' nests were passed side by side.
            partial[header] += replicas
        else:
            found.append(Parcel(header, partial.setdefault(header, replicas)))
    return found


def _walk(nest: Any) -> Iterator[tuple[Header, Inputs]]:
    if isinstance(nest, Mapping):
        by_header: dict[str, tuple[Header, dict[str, Any]]] = {}
        for key, value in nest.items():
            if is_key(key):
                role, spelled, header = _parse(key)
                by_header.setdefault(spelled, (header, {}))[1][role] = value
            else:
                yield from _walk(value)
        yield from by_header.values()
    elif isinstance(nest, list | tuple):
        for item in nest:
            yield from _walk(item)
    else:
        raise TypeError(
            "Writer.write takes what ScopedSummary.collect() evaluated to, but got "
            f"{type(nest).__name__} {nest!r:.60}. For plain numbers use Run.scalars, and for "
            "a serialized summary Run.add_summary."
        )


def _per_replica(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    replicas = getattr(value, "values", None)  # A PerReplica keeps its tensors there.
    return list(replicas) if isinstance(replicas, tuple) else [value]


@functools.lru_cache(maxsize=4096)
def _parse(key: str) -> tuple[str, str, Header]:
    role, _, spelled = key.removeprefix(_MARK).partition(":")
    listed, is_partial = json.loads(spelled)
    fields = (Field(kinds.named(name)(**options), *others) for name, options, *others in listed)
    return role, spelled, Header(tuple(fields), is_partial)
