"""Short forms of names and numbers, for tables and legends."""

import collections
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from scoped_summary.analysis.question import some
from scoped_summary.names import printable

_GAP = "…"
_WORD = re.compile(r"[^/_,\s]+[/_,\s]*|[/_,\s]+")
_MOST_WORDS_TRIED = 40


def differing_keys(sets: Sequence[Mapping[str, Any]]) -> list[str]:
    """Returns the keys that tell some sets apart, those that most of them have first."""
    values = collections.defaultdict(list)
    for each in sets:
        for key, value in each.items():
            values[key].append(repr(value))
    found = [key for key, seen in values.items() if len(seen) < len(sets) or len(set(seen)) > 1]
    return sorted(found, key=lambda key: (-len(values[key]), key))


def chosen_keys(sets: Sequence[Mapping[str, Any]], columns: Sequence[str] | None) -> list[str]:
    """Returns the keys that were asked for, perhaps with commas, or else those that differ."""
    if not columns:
        return differing_keys(sets)
    known = {key for each in sets for key in each}
    wanted = [key for given in columns for key in ([given] if given in known else given.split(","))]
    if unknown := [key for key in wanted if key not in known]:
        others = f"They have {some(sorted(known))}." if known else "They have none."
        raise ValueError(f"No candidate has the hyperparameter {some(unknown)}. {others}")
    return wanted


def short_value(value: object) -> str:
    """Spells a hyperparameter, a float with four digits at most."""
    return f"{value:.4g}" if isinstance(value, float) else printable(str(value))


def clipped(text: str, width: int) -> str:
    """Cuts the middle out of text that is too wide."""
    kept = min(len(text), width)
    result = text
    while cell_len(result) > width and kept:
        kept -= 1
        result = text[: (kept + 1) // 2] + _GAP + text[len(text) - kept // 2 :]
    return result


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Fits names into a width. What they share goes first, and different names stay different."""
    labels = {name: printable(name) for name in names}
    words = {name: _WORD.findall(label) for name, label in labels.items()}
    counts = collections.Counter(
        w for each in words.values() for w in dict.fromkeys(map(_bare, each))
    )
    dropped: set[str] = set()
    # Everything that all share goes at once, so that the labels stay alike in form.
    shared = {word for word, count in counts.items() if count == len(labels)}
    common = (
        {word} for word, count in counts.most_common(_MOST_WORDS_TRIED) if 1 < count < len(labels)
    )
    for more in (shared, *common) if len(labels) > 1 else ():
        if max(map(cell_len, labels.values())) <= width:
            break
        attempt = {name: _without(each, dropped | more) for name, each in words.items()}
        if len(set(attempt.values())) == len(attempt) and all(attempt.values()):
            labels, dropped = attempt, dropped | more

    cut = {name: clipped(label, width) for name, label in labels.items()}
    repeats = collections.Counter(cut.values())
    for number, (name, label) in enumerate(cut.items(), start=1):
        if repeats[label] > 1:
            cut[name] = clipped(labels[name], width - len(f" #{number}")) + f" #{number}"
    return [cut[name] for name in names]


def _bare(word: str) -> str:
    return word.rstrip("/_, ")


def _without(words: list[str], dropped: set[str]) -> str:
    text = "".join(_GAP if _bare(word) in dropped else word for word in words)
    return re.sub(f"[/_, ]*{_GAP}+", _GAP, text).strip(_GAP)
