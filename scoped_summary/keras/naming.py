"""Names for a model's layers and weights that do not depend on Keras's global counters."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import names

_DIRECTION = re.compile(r"^(forward|backward)_")  # What Bidirectional puts before a name.


def named_weights(layer: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yields each weight with its path, numbering unnamed layers within their parent."""
    claims = names.Claims()
    seen: set[int] = set()
    for child in _sublayers(layer):
        name, _ = claims.claim(id(child), _stable_name(child))
        for path, weight in named_weights(child, f"{prefix}/{name}"):
            if id(weight) not in seen:
                seen.add(id(weight))
                yield path, weight
    for weight in layer.weights:
        if id(weight) not in seen:
            name, _ = claims.claim(id(weight), _stable_name(weight))
            yield f"{prefix}/{name}", weight


def scope_renamer(model: Any) -> Callable[[list[str]], list[str]]:
    """Returns a function that replaces layers' name scopes with their stable names."""

    def rename(scope: list[str]) -> list[str]:
        stable, start = dict(_named_layers(model)), 0
        renamed: list[str] = []
        for layer in _layers_being_called():
            # TensorFlow numbers a name scope again, on top of Keras.
            pattern = re.compile(rf"{re.escape(layer.name)}(_\d+)?")
            found = (index for index in range(start, len(scope)) if pattern.fullmatch(scope[index]))
            if (index := next(found, None)) is not None:
                own = [] if layer is model else [stable.get(id(layer), layer.name)]
                renamed, start = [*renamed, *scope[start:index], *own], index + 1
        return renamed + scope[start:]

    return rename


def _named_layers(layer: Any) -> Iterator[tuple[int, str]]:
    claims = names.Claims()
    for child in _sublayers(layer):
        yield id(child), claims.claim(id(child), _stable_name(child))[0]
        yield from _named_layers(child)


def _layers_being_called() -> list[Any]:
    """Finds the layers on the call stack, since a name scope does not say which opened it."""
    layers: dict[int, Any] = {}
    frame: Any = sys._getframe()
    while frame:
        owner = frame.f_locals.get("self") if frame.f_code.co_name == "__call__" else None
        if hasattr(type(owner), "compute_output_shape"):
            layers[id(owner)] = owner
        frame = frame.f_back
    return list(reversed(layers.values()))


def _sublayers(layer: Any) -> list[Any]:
    if hasattr(layer, "fit"):
        return list(layer.layers)
    # By their looks, since tf_keras's layers are not Keras 3's.
    found = _leaves(list(vars(layer).values()))
    return [each for each in found if hasattr(type(each), "compute_output_shape")]


def _leaves(item: Any) -> Iterator[Any]:
    if isinstance(item, list | tuple | dict):
        for each in item.values() if isinstance(item, dict) else item:
            yield from _leaves(each)
    else:
        yield item


def _stable_name(item: Any) -> str:
    """Drops the counter from a name that Keras made up from the class's."""
    name = str(item.name)
    if name.endswith(":0"):  # tf_keras gives a weight its layers' names too.
        name = name.removesuffix(":0").rpartition("/")[2]
    stem = names.without_counters(name)
    spelled = _DIRECTION.sub("", stem).replace("_", "")
    return stem if spelled == type(item).__name__.replace("_", "").lower() else name
