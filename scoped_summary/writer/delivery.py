"""Unpacks what `ScopedSummary.collect` evaluated to, and combines its replicas."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from scoped_summary.encoding import audio, collected, histogram, image, tensor, text, video
from scoped_summary.encoding.arrays import Array, to_array
from scoped_summary.encoding.collected import Field, Header
from scoped_summary.events.protos import Summary
from scoped_summary.writer.channel import Channel

# One for each replica: a tensor, or a dict of them.
Shares = list[Any]


def unpack(nest: Any) -> list[tuple[Header, Shares]]:
    """Returns each collected value in a nest, with the shares that make it up."""
    found: list[tuple[Header, Shares]] = []
    partial: dict[str, Shares] = {}
    for key, value in _leaves(nest):
        header, shares = collected.from_key(key), _shares(value)
        if not header.is_partial:
            found.append((header, shares[:1]))
        elif key in partial:  # The replicas' nests were passed side by side.
            partial[key] += shares
        else:
            found.append((header, partial.setdefault(key, shares)))
    return found


def deliver(channel: Channel, header: Header, shares: Shares, step: int) -> None:
    """Logs one collected value."""
    if header.kind == "scalar":
        fields, numbers = combine_scalars(header.fields, shares)
        if fields:
            wanted, descriptions, *_, spellings = zip(*fields, strict=True)
            tags = channel.tags_for_declared(wanted, spellings, "scalar")
            channel.put_scalars(tags, numbers, step, descriptions)
    else:
        (field,) = header.fields
        values = _encode(channel, header.kind, field, shares)
        (tag,) = channel.tags_for_declared((field.tag,), (field.spelling,), header.kind)
        channel.put_values(header.kind, tag, values, step, field.description, field.max_outputs)


def combine_scalars(
    fields: tuple[Field, ...], shares: Shares
) -> tuple[tuple[Field, ...], list[float]]:
    """Returns the scalars that any replica gave weight to, and their values."""
    label = f"scalar {fields[0].tag!r}"
    if isinstance(shares[0], Mapping):
        # A share that was gathered from several workers has a row for each replica.
        values, weights = (
            np.vstack([to_array(share[role], label) for share in shares], dtype=float)
            for role in ("values", "weights")
        )
    elif len(shares) == 1:
        return fields, to_array(shares[0], label).tolist()
    else:
        values = to_array(shares, label).astype(float)
        weights = np.ones_like(values)

    for replica, index in np.argwhere(~(np.isfinite(weights) & (weights >= 0))):
        raise ValueError(
            f"weight of scalar {fields[index].tag!r} must be a finite number, zero or more, "
            f"but got {weights[replica, index]}."
        )
    values[weights == 0] = 0  # An empty replica's mean is NaN.
    total = weights.sum(axis=0)
    reduce = np.array([field.reduce for field in fields])
    with np.errstate(invalid="ignore"):
        numbers = np.select(
            [reduce == "sum", reduce == collected.REDUCE_NORMS],
            [values.sum(axis=0), np.linalg.norm(values, axis=0)],
            (values * weights).sum(axis=0) / total,
        )
    kept = np.flatnonzero(total)
    return tuple(fields[index] for index in kept), numbers[kept].tolist()


def _encode(channel: Channel, kind: str, field: Field, shares: Shares) -> list[Summary.Value]:
    label = f"{kind} {field.tag!r}"
    notify = functools.partial(channel.notify, label)
    first = shares[0]
    if kind == "histogram":
        return [channel.encode_histogram(_joined(shares, label), histogram.DEFAULT_BINS, label)]
    if kind == "image":
        return image.encode_like_v1(to_array(first, label), field.max_outputs, label)
    if kind == "audio":
        clips = to_array(first["samples"], label)
        clips = clips[: field.max_outputs] if clips.ndim > 1 else clips
        return audio.encode(clips, first["sample_rate"], label, notify)
    if kind == "video":
        return [video.encode(first, label, notify, fps=field.fps, max_outputs=field.max_outputs)]
    return [text.encode(first, label) if kind == "text" else tensor.encode(first, label)]


def _joined(shares: Shares, label: str) -> Array:
    arrays = [to_array(share, label) for share in shares]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=None)


def _leaves(nest: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(nest, Mapping):
        for key, value in nest.items():
            if collected.is_key(key):
                yield key, value
            else:
                yield from _leaves(value)
    elif isinstance(nest, list | tuple):
        for item in nest:
            yield from _leaves(item)
    else:
        raise TypeError(
            "Writer.write takes what ScopedSummary.collect() evaluated to, but got "
            f"{type(nest).__name__} {nest!r:.60}. For plain numbers use Run.scalars, and for "
            "a serialized summary Run.add_summary."
        )


def _shares(value: Any) -> Shares:
    if isinstance(value, list):
        return value
    if isinstance(value, Mapping):
        columns = zip(*map(_shares, value.values()), strict=True)
        return [dict(zip(value, column, strict=True)) for column in columns]
    replicas = getattr(value, "values", None)  # A PerReplica keeps its tensors there.
    return list(replicas) if isinstance(replicas, tuple) else [value]
