"""A weak dictionary that runs no code when a value is freed."""

import weakref
from typing import Generic, TypeVar

_Value = TypeVar("_Value")

_LEAST_SWEPT = 64


class WeakTable(Generic[_Value]):
    """Values by name, for as long as something else holds them.

    `weakref.WeakValueDictionary` removes an entry in a callback, and Python discards a Ctrl-C that
    lands there. This removes dead entries as new ones are put in. Any thread may read it, but
    those that put must hold a common lock.
    """

    def __init__(self) -> None:
        self._references: dict[str, weakref.ref[_Value]] = {}
        self._sweep_at = _LEAST_SWEPT

    def get(self, name: str) -> _Value | None:
        """Returns the value for a name, if it is alive."""
        reference = self._references.get(name)
        return reference() if reference else None

    def put(self, name: str, value: _Value) -> None:
        """Sets the value for a name."""
        if len(self._references) >= self._sweep_at:
            entries = self._references.copy().items()
            self._references = {key: each for key, each in entries if each() is not None}
            self._sweep_at = 2 * len(self._references) + _LEAST_SWEPT
        self._references[name] = weakref.ref(value)

    def values(self) -> list[_Value]:
        """Returns the values that are alive."""
        found = (reference() for reference in self._references.copy().values())
        return [value for value in found if value is not None]
