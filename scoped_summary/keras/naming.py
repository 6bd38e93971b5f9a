"""Names for a model's weights that do not depend on Keras's global counters."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import keras

from scoped_summary import names

_DIRECTION = re.compile(r"^(forward|backward)_")  # What Bidirectional puts before a name.


def named_weights(layer: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yields each weight with its path, numbering unnamed layers within their parent."""
    owners: dict[str, Hashable] = {}
    seen: set[int] = set()
    for child in _sublayers(layer):
        name, _ = names.claim(owners, id(child), _stable_name(child))
        for path, weight in named_weights(child, f"{prefix}/{name}"):
            if id(weight) not in seen:
                seen.add(id(weight))
                yield path, weight
    for weight in layer.weights:
        if id(weight) not in seen:
            name, _ = names.claim(owners, id(weight), _stable_name(weight))
            yield f"{prefix}/{name}", weight


def _sublayers(layer: Any) -> list[Any]:
    if isinstance(layer, keras.Model):
        return list(layer.layers)
    return [
        each for each in _leaves(list(vars(layer).values())) if isinstance(each, keras.layers.Layer)
    ]


def _leaves(item: Any) -> Iterator[Any]:
    if isinstance(item, list | tuple | dict):
        for each in item.values() if isinstance(item, dict) else item:
            yield from _leaves(each)
    else:
        yield item


def _stable_name(item: Any) -> str:
    """Drops the counter from a name that Keras made up from the class's."""
    stem = names.without_counters(item.name)
    spelled = _DIRECTION.sub("", stem).replace("_", "")
    return stem if spelled == type(item).__name__.replace("_", "").lower() else str(item.name)
