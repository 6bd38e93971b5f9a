"""Short forms of names and numbers, for tables and legends."""

import collections
import math
import re
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from scoped_summary.names import as_typed, printable

_GAP = "…"
_WORD = re.compile(r"[^/_,\s]+[/_,\s]*|[/_,\s]+")
_MOST_WORDS_TRIED = 40
_EXAMPLES, _LONGEST_EXAMPLES, _LONGEST_QUOTED = 3, 150, 160
_LONGEST_LISTED, _WIDEST_NAME = 30, 40
# Scalars are stored as float32, so their means can differ by rounding alone in later digits.
MEASURED_DIGITS, _EXACT_DIGITS, _TYPED_DIGITS = 7, 17, 6


def shown(name: str) -> str:
    """Returns a name as the user wrote it, made safe to print."""
    return printable(as_typed(name))


def quoted(item: object) -> str:
    """Formats a name or a value for a message, in quotes if it is text."""
    return f"'{clipped(shown(item), _LONGEST_QUOTED)}'" if isinstance(item, str) else repr(item)


def some(items: Iterable[object], most: int = _EXAMPLES) -> str:
    """Formats a few items for a message, as in "'a', 'b' and 3 more"."""
    every = list(items)
    texts = list(map(quoted, every[: most + 1]))
    if len(every) > most + 1:
        kept = 1 if most == _EXAMPLES and sum(map(len, texts[:most])) > _LONGEST_EXAMPLES else most
        texts[kept:] = [f"{len(every) - kept:,} more"]
    return joined(texts)


def listed(words: Sequence[str], most: int = 4) -> str:
    """Formats a few words without quotes, as in "a, b, c, … z"."""
    texts = [
        clipped(shown(word), _LONGEST_LISTED)
        for word in (*words[: most - 1], *words[most - 1 :][-1:])
    ]
    if len(words) > most:
        texts[-1] = f"{_GAP} {texts[-1]}"
    return ", ".join(texts)


def joined(texts: Sequence[str]) -> str:
    """Joins texts with commas and a final "and"."""
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def counted(count: int, noun: str) -> str:
    """Returns "1 run" or "2 runs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(numbers: Sequence[float]) -> str:
    """Returns "3 to 5" for the least and the greatest of some numbers, or "3" if they are equal."""
    return " to ".join(
        dict.fromkeys(
            f"{end:,{'.0f' if end == int(end) else '.6g'}}" for end in (min(numbers), max(numbers))
        )
    )


def position(place: float, axis: str | None) -> str:
    """Formats an x value with its unit, such as "step 1,000" or "epoch 2.5"."""
    number = f"{int(place):,}" if place == int(place) else f"{place:,.6g}"
    return f"{number} seconds" if axis == "time" else f"{axis or 'step'} {number}"


def number(value: float, digits: int = 4) -> str:
    """Formats a number to `digits` significant digits, with no exponent below a billion."""
    if math.isfinite(value) and 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def digits_for(values: Iterable[float], least: int = 4, most: int = MEASURED_DIGITS) -> int:
    """Returns how many digits it takes for different values not to print alike."""
    distinct: list[float] = []
    for value in sorted(filter(math.isfinite, values)):
        if not (distinct and math.isclose(value, distinct[-1], rel_tol=2 * 10.0**-most)):
            distinct.append(value)
    for digits in range(least, most):
        if len({number(value, digits) for value in distinct}) == len(distinct):
            return digits
    return most


def settings(values: Sequence[object]) -> list[str]:
    """Formats one setting's values, with enough digits to tell 0.99995 from 0.99999."""
    digits = digits_for((v for v in values if isinstance(v, float)), most=_EXACT_DIGITS)

    def spelled(value: object) -> str:
        if not isinstance(value, float):
            return printable(str(value))
        typed = number(value, _TYPED_DIGITS)
        return typed if float(typed) == value else number(value, digits)

    return list(map(spelled, values))


def clipped(text: str, width: int) -> str:
    """Cuts the middle out of text that is too wide."""
    kept = min(len(text), width)
    result = text
    while cell_len(result) > width and kept:
        kept -= 1
        result = text[: (kept + 1) // 2] + _GAP + text[len(text) - kept // 2 :]
    return result


def shortened(names: Sequence[str], width: int) -> list[str]:
    """Shortens names to a width by cutting their common parts, and keeps them distinct."""
    labels = {name: shown(name) for name in names}
    if len(labels) > 1 and max(map(cell_len, labels.values())) > width:
        whole = list(labels.values())
        labels = dict(
            zip(labels, _last_folders(whole, width) or _without_words(whole, width), strict=True)
        )
    cut = {name: clipped(label, width) for name, label in labels.items()}
    repeats = collections.Counter(cut.values())
    for number, (name, label) in enumerate(cut.items(), start=1):
        if repeats[label] > 1:
            cut[name] = clipped(labels[name], width - len(f" #{number}")) + f" #{number}"
    return [cut[name] for name in names]


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Returns what to call candidates in every sentence, table and chart, where that is shorter."""
    pairs = zip(names, shortened(names, _WIDEST_NAME), strict=True)
    return {name: short for name, short in pairs if short != name}


def endings(keys: Sequence[str], width: int) -> list[str]:
    """Fits nested keys into a width by their last parts, if those tell them apart."""
    texts = list(map(shown, keys))
    tails = [t if cell_len(t) <= width else _ending(_WORD.findall(t), width) for t in texts]
    return tails if _are_distinct(tails) else shortened(keys, width)


def _last_folders(labels: list[str], width: int) -> list[str] | None:
    """Returns the last folder of each name, if each of those has a word that not all share."""
    lasts = [label.rpartition("/")[2] for label in labels]
    words = [set(re.findall(r"[^\W\d_]+", last)) for last in lasts]
    shared = set.intersection(*words)
    is_telling = all(own - shared for own in words) and _are_distinct(lasts)
    return lasts if is_telling and max(map(cell_len, lasts)) <= width else None


def _without_words(labels: list[str], width: int) -> list[str]:
    words = [_WORD.findall(label) for label in labels]
    counts = collections.Counter(w for word in words for w in set(map(_bare, word)))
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
