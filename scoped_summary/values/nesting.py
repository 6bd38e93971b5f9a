"""Refuses lists and mappings that hold themselves, or nest too deeply to walk."""

from collections.abc import Mapping
from typing import Any

MAX_DEPTH = 64

_CONTAINERS = (list, tuple, Mapping)


def check_depth(value: Any, label: str) -> None:
    """Raises if containers are nested too deeply, or contain themselves."""
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_DEPTH):
        inner = {}
        for container in level:
            items = container.values() if isinstance(container, Mapping) else container
            if any(issubclass(each, _CONTAINERS) for each in set(map(type, items))):
                inner.update({id(item): item for item in items if isinstance(item, _CONTAINERS)})
        if not inner:
            return
        level = list(inner.values())
    raise ValueError(f"{label} holds itself, or is nested over {MAX_DEPTH} deep. Flatten it.")
