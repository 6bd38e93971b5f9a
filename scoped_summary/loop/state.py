"""What the parts share in restoring their state."""

from collections.abc import Mapping
from typing import Any


def unpack(state: Any, owner: object, *keys: str) -> list[Any]:
    """Returns a `state_dict`'s values, and raises if its keys are not the expected ones."""
    if not isinstance(state, Mapping) or set(state) != set(keys):
        raise ValueError(
            f"Expected what {type(owner).__name__}.state_dict() returned, with the keys "
            f"{list(keys)}, but got {state!r:.100}."
        )
    return [state[key] for key in keys]
