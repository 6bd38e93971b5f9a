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
    if len(labels) > 1 and max(map(cell_len, labels.values())) > width:
        labels = dict(zip(labels, _without_words(list(labels.values()), width), strict=True))
    cut = {name: clipped(label, width) for name, label in labels.items()}
    repeats = collections.Counter(cut.values())
    for number, (name, label) in enumerate(cut.items(), start=1):
        if repeats[label] > 1:
            cut[name] = clipped(labels[name], width - len(f" #{number}")) + f" #{number}"
    return [cut[name] for name in names]


def _without_words(labels: list[str], width: int) -> list[str]:
    words = [_WORD.findall(label) for label in labels]
    counts = collections.Counter(w for each in words for w in set(map(_bare, each)))
    shared = {word for word, count in counts.items() if count == len(labels)}
    own = [_trimmed([_GAP if _bare(word) in shared else word for word in each]) for each in words]
    # A name's end is its most specific part, so the start goes next if that will do.
    for attempt in (list(map(_joined, own)), [_ending(each, width) for each in own]):
        if _are_distinct(attempt) and max(map(cell_len, attempt)) <= width:
            return attempt
    if not _are_distinct(list(map(_joined, own))):
        return labels
    common = sorted(counts.keys() - shared, key=lambda word: (-counts[word], word))
    for word in common[:_MOST_WORDS_TRIED]:
        fewer = [
            [_GAP if _bare(w) == word else w for w in each]
            if cell_len(_joined(each)) > width
            else each
            for each in own
        ]
        own = fewer if counts[word] > 1 and _are_distinct(list(map(_joined, fewer))) else own
    return list(map(_joined, own))


def _ending(words: list[str], width: int) -> str:
    first = max(0, len(words) - _MOST_WORDS_TRIED)
    tails = (_joined([_GAP] * bool(n) + words[n:]) for n in range(first, len(words)))
    return next((tail for tail in tails if cell_len(tail) <= width), "")


def _trimmed(words: list[str]) -> list[str]:
    kept = [place for place, word in enumerate(words) if word != _GAP]
    return words[kept[0] : kept[-1] + 1] if kept else []


def _joined(words: list[str]) -> str:
    return _bare(re.sub(f"[/_, ]*{_GAP}+", _GAP, "".join(words)))


def _are_distinct(labels: list[str]) -> bool:
    return len(set(labels)) == len(labels) and all(label.strip(_GAP) for label in labels)


def _bare(word: str) -> str:
    return word.rstrip("/_, ")
