"""Finds one of some given words in a run's name."""

import re
from collections.abc import Sequence

from scoped_summary import names
from scoped_summary.analysis.study import fields


class WordList:
    """The words that make one field.

    Args:
        field: The field's name.
        words: Its possible values.
    """

    def __init__(self, field: str, words: Sequence[str]) -> None:
        spelled = (
            (each, word) for word in words for each in names.spellings(word, names.run_folder)
        )
        self._words = dict(spelled)
        either = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        # The 1 in 0.1 is no word. A lookahead finds words that overlap.
        self._pattern = re.compile(
            rf"(?<![^\W_])(?!(?<=\d\.)\d)(?=({either})(?![^\W_])(?!(?<=\d)\.\d))"
        )
        self._label = re.compile(rf"(?<![^\W_]){re.escape(field)}[=_-]$", re.I)

    def find(self, name: str) -> str | None:
        """Returns the longest word that a name holds. Of equally long ones, the last."""
        found = self._longest(name)
        return self._words[found[1]] if found else None

    def spans(self, name: str) -> list[fields.Span]:
        """Returns where a name has its word, with the field's name if that precedes it."""
        longest = self._longest(name)
        if longest is None:
            return []
        # A number may stand for something else elsewhere in the name.
        occurrences = [longest]
        if not longest[1].isdigit():
            occurrences = [each for each in self._pattern.finditer(name) if each[1] == longest[1]]
        spans = []
        for found in occurrences:
            label = self._label.search(name, 0, found.start())
            spans.append(((label or found).start(), found.end(1)))
        return spans

    def _longest(self, name: str) -> re.Match[str] | None:
        return max(self._pattern.finditer(name), key=lambda m: (len(m[1]), m.start()), default=None)
