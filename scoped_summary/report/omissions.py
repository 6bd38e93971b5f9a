"""Keeps a page small, and remembers what that left out."""

from collections.abc import Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


class Omissions:
    """A sentence for each thing that there was no room for.

    Attributes:
        sentences: Those sentences, in order.
    """

    def __init__(self) -> None:
        self.sentences: list[str] = []

    def add(self, sentence: str) -> None:
        """Adds a sentence, unless it is there already."""
        if sentence not in self.sentences:
            self.sentences.append(sentence)

    def first(self, items: Sequence[_Item], most: int, where: str, noun: str) -> list[_Item]:
        """Returns the first `most` items, and adds a sentence if there are more."""
        if len(items) > most:
            self.add(f"{where} has the first {most:,} of {len(items):,} {noun}.")
        return list(items[:most])
