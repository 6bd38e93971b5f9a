"""The nest that carries summaries from `ScopedSummary.collect` to `Writer.write`.

It is a dict. Each key is a `Header` as a string, which `Session.run`, `tf.function` and XLA
all pass along untouched. Each value is a tensor, or a dict of tensors where a kind needs
several. With replicas, a tensor may be a `PerReplica`, or the value a list of one for each.
"""

import functools
import json
from typing import NamedTuple

_MARK = "scoped_summary:"

# How `stats` has the norms of replicas' batches combined, into the norm of the whole batch.
REDUCE_NORMS = "_norms"


class Field(NamedTuple):
    """What is known of one summary before it is evaluated.

    Attributes:
        tag: Its tag, before any suffix such as `/image/0`.
        description: Markdown for TensorBoard to show.
        reduce: How a scalar's replicas are combined.
        max_outputs: How many items of a batch are kept.
        fps: A video's frame rate.
        spelling: The tag before it was sanitized, which tells names apart.
    """

    tag: str
    description: str | None = None
    reduce: str = "mean"
    max_outputs: int | None = None
    fps: float = 0.0
    spelling: str = ""


class Header(NamedTuple):
    """What is known of one value in the nest.

    Attributes:
        folder: The run that it belongs to.
        kind: The name of the method that declared it.
        fields: One field, or one for each element of a stack of scalars.
        is_partial: Whether it is one replica's share, to be combined with the others.
    """

    folder: str
    kind: str
    fields: tuple[Field, ...]
    is_partial: bool = False


def to_key(header: Header) -> str:
    """Returns the key for a header."""
    return _MARK + json.dumps(header, separators=(",", ":"))


def is_key(key: object) -> bool:
    """Tells our keys from those of a user's dict around ours."""
    return isinstance(key, str) and key.startswith(_MARK)


@functools.lru_cache(maxsize=4096)
def from_key(key: str) -> Header:
    """Returns the header that a key spells."""
    folder, kind, fields, is_partial = json.loads(key.removeprefix(_MARK))
    return Header(folder, kind, tuple(Field(*field) for field in fields), is_partial)
