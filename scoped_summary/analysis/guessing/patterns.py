"""Finds the parts of runs' names that look like times, repeats, counters and tasks."""

import collections
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.fields import Span

# Where each of some names has a certain part.
Spans = dict[str, Span]

REPEAT_WORDS = ("seed", "fold", "rep", "repeat", "replicate", "repetition")

_SHORT_FOR_REPEAT = ("", "r", "rs", "run", "s", "sd", "trial")
_TASK_WORDS = "|".join(("data", *fields.TASK_WORDS))
_TASK_FIELD = re.compile(rf"(?:.*/)?(?:{_TASK_WORDS})(?:[/_.]?(?:id|name))?", re.I)
_REPEAT_FIELD = re.compile(rf"(?:.*[/_.])?(?:{'|'.join(REPEAT_WORDS)}|random_state)(?:_id)?", re.I)
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_YEAR, _PART = r"20\d\d", "(?:[-_.:]|%3A)"
_DAY = (
    rf"{_YEAR}[-_./]?(?:0[1-9]|1[0-2])[-_./]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.]{_YEAR}"
    rf"|{_MONTH}[0-3]\d"
)
_CLOCK = rf"[0-2]\d{_PART}?[0-5]\d(?:{_PART}?[0-5]\d)?(?:\.\d+)?"
_DATE = re.compile(
    rf"(?<!\d)(?:(?:{_DAY})(?:[-_T /]{{0,2}}{_CLOCK})?|[0-2]\d-[0-5]\d-[0-5]\d)(?!\d)"
)
_LONG_NUMBER = re.compile(r"(?<![\d.=])\d{6,}(?![^\W_])")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e-?\d+)?")
_COUNTER = re.compile(r"[_/](\d+)$")
_VERSIONED = re.compile(r"[A-Za-z][A-Za-z0-9]*-v\d+(?!\d)")
_DIGITS = re.compile("([0-9]+)")
_WORD = re.compile(r"[^\W_]+")
_LEAST_JOB_NUMBER = 10_000
_NEAR_SECS = 30 * 86_400
_MOST_POSITIONS, _MOST_ATTEMPTS = 8, 100


def is_task_field(key: str) -> bool:
    """Tells whether a field is named as tasks usually are."""
    return bool(_TASK_FIELD.fullmatch(key))


def is_repeat_field(key: str) -> bool:
    """Tells whether a field is named as seeds and folds usually are."""
    return bool(_REPEAT_FIELD.fullmatch(key))


def noise(start_times: Mapping[str, float]) -> str | None:
    """Returns a pattern for the dates, wall times and job numbers that differ between names."""
    dates = {found[0] for name in start_times for found in _DATE.finditer(name)}
    shapes = sorted(set(map(_shape, dates)), key=lambda s: (-len(s), s)) if len(dates) > 1 else []
    numbers = [
        (found[0], time)
        for name, time in start_times.items()
        for found in _LONG_NUMBER.finditer(_DATE.sub("", name) if dates else name)
    ]
    times = {
        text
        for text, time in numbers
        if len(text) in (10, 13) and abs(int(text[:10]) - time) < _NEAR_SECS
    }
    others = {text for text, _ in numbers if text not in times and not text.endswith("000")}
    if len(others) > max(1, len(start_times) / 2):
        shapes.append(rf"(?<![\d.=])\d{{{min(len(text) for text, _ in numbers)},}}")
    elif len(times) > 1:
        start = os.path.commonprefix(sorted(times))[:2]
        shapes.append(rf"(?<!\d){start}\d{{{10 - len(start)}}}(?:\d{{3}}|\.\d+)?(?!\d)")
    return "|".join(shapes) or None


def _shape(date: str) -> str:
    """Returns a regular expression for all dates in the same format as this one."""
    escaped = re.sub(_MONTH, "[A-Z][a-z][a-z]", date.replace(".", r"\."))
    shape = re.sub(r"%3A|\d+", lambda d: d[0] if "%" in d[0] else rf"\d{{{len(d[0])}}}", escaped)
    return rf"(?<!\d){shape}(?!\d)" if date.isdigit() else shape


def repeat_labels(names: Sequence[str]) -> list[str]:
    """Returns the words, such as seed, that most names have before a number."""
    return [
        word
        for word in REPEAT_WORDS
        if 2
        * sum(word in name.lower() and bool(fields.numbered(word).search(name)) for name in names)
        >= len(names)
    ]


def labelled_spans(names: Sequence[str], word: str) -> Spans:
    """Returns where each name has the number that follows a word."""
    matches = ((name, fields.numbered(word).search(name)) for name in names)
    return {name: found.span(1 if found[1] else 2) for name, found in matches if found}


def number_positions(names: Sequence[str]) -> Iterator[Spans]:
    """Yields where names have a bare whole number: their last, the one before it, and so on."""
    numbers = {name: list(_NUMBER.finditer(name)) for name in names}
    most = min(max(map(len, numbers.values()), default=0), _MOST_POSITIONS)
    seen = []
    for index in (*range(-1, -most - 1, -1), *range(most)):
        spans = {
            name: own[index].span()
            for name, own in numbers.items()
            if -len(own) <= index < len(own) and _is_bare(own[index])
        }
        if 3 * len(spans) >= 2 * len(names) and spans not in seen:
            seen.append(spans)
            yield spans


def _is_bare(number: re.Match[str]) -> bool:
    before, after = number.string[: number.start()], number.string[number.end() :]
    return number[0].isdigit() and not before.endswith(("=", "-v")) and not after[:1].isalpha()


def by_rest(spans: Spans) -> dict[tuple[str, str], dict[str, int]]:
    """Groups the names that differ only in one number, and maps each name to its number."""
    found: dict[tuple[str, str], dict[str, int]] = collections.defaultdict(dict)
    for name, (start, end) in spans.items():
        found[name[:start], name[end:]][name] = int(name[start:end])
    return found


def shared_values(spans: Spans) -> frozenset[int]:
    """Returns the set of values that a number takes under most candidates, if there is one."""
    sets = [frozenset(own.values()) for own in by_rest(spans).values()]
    ((usual, count),) = collections.Counter(sorted(sets, key=len, reverse=True)).most_common(1)
    is_alike = 2 * count >= len(sets) and all(own <= usual or usual <= own for own in sets)
    return usual if is_alike else frozenset()


def is_consecutive(values: frozenset[int]) -> bool:
    """Tells whether numbers count up from 0 or 1."""
    return min(values) <= 1 and max(values) - min(values) + 1 == len(values)


def is_labelled_setting(spans: Spans) -> bool:
    """Tells `bs16`, `bs32` and `bs64` from `run1`, `run2` and `run3`, or `s7`, `s42` and `s99`."""
    values = shared_values(spans)
    labels = (re.search(r"[^\W\d_]*$", name[:start]) for name, (start, _) in spans.items())
    is_labelled = all(found and found[0].lower() not in _SHORT_FOR_REPEAT for found in labels)
    return is_labelled and max(values) - min(values) + 1 != len(values)


def counter_spans(names: Sequence[str]) -> Spans:
    """Returns where names end in a number that stands alone."""
    return {name: found.span(1) for name in names if (found := _COUNTER.search(name))}


def counts_attempts(counters: Spans, seeds: Spans) -> bool:
    """Tells whether a last number counts attempts, as in `seed_0/PPO_2`, unlike `resnet_50`."""
    if not counters or any(seeds.get(name) == span for name, span in counters.items()):
        return False
    by_candidate = collections.defaultdict(set)
    for (before, _), own in by_rest(counters).items():
        seed = seeds.get(next(iter(own)), (0, 0))
        by_candidate[before[: seed[0]], before[seed[1] :]].add(frozenset(own.values()))
    sets = [values for own in by_candidate.values() for values in own]
    is_uneven = any(len(own) > 1 for own in by_candidate.values())
    return max(map(max, sets)) <= _MOST_ATTEMPTS and (is_uneven or all(map(is_consecutive, sets)))


def versioned_spans(names: Sequence[str]) -> Spans:
    """Maps each name to the span of its versioned part, such as `CartPole-v1`.

    The result is empty unless most names have such a part, and the parts are not all the same.
    """
    spans = {
        name: found.span() for name in names if "-v" in name and (found := _VERSIONED.search(name))
    }
    values = {name[slice(*span)] for name, span in spans.items()}
    return spans if 2 * len(spans) > len(names) and len(values) > 1 else {}


def span_of(text: str, name: str) -> Span | None:
    """Returns the span of `text` in a name, if it appears as whole words."""
    found = re.search(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", name) if text in name else None
    return found.span() if found else None


def spans_of(parts: Mapping[str, str | None]) -> Spans:
    """Like `span_of`, for a mapping from each name to the text to find in it."""
    return {name: span for name, text in parts.items() if text and (span := span_of(text, name))}


def part_in_tag(name: str, tag: str) -> str | None:
    """Returns the longest stretch of a tag's words that a name has too."""
    words = [word.span() for word in _WORD.finditer(tag)][:_MOST_POSITIONS]
    parts = (tag[start:end] for i, (start, _) in enumerate(words) for _, end in words[i:])
    found = (p for p in parts if p != tag and "/" not in p and not p.isdigit() and span_of(p, name))
    return max(found, key=len, default=None)


def stems(repeats: Mapping[str, Sequence[str | None]], total: int) -> dict[str, str]:
    """Returns each name's distinguishing text, without its date, seed or serial number.

    Args:
        repeats: The repeat of each run, by its name.
        total: How many runs the study has. Among six, `resnet50` is not the 50th.
    """
    pieces = {name: _DIGITS.split(_DATE.sub("", name)) for name in repeats}
    words = {name: own[::2] for name, own in pieces.items()}
    first = next(iter(words.values()))
    if any(own != first for own in words.values()):
        return {name: "0".join(own).rstrip("0") for name, own in words.items()}
    telling = []
    for index, numbers in enumerate(zip(*(own[1::2] for own in pieces.values()), strict=True)):
        values = set(map(int, numbers))
        is_counter = first[index + 1 :] == [""] and not first[index][-1:].isalpha()
        is_close = min(values) >= _LEAST_JOB_NUMBER or max(values) - min(values) <= 2 * total
        is_serial = len(values) == len(numbers) and is_close
        is_repeat = all(
            str(int(n)) in own for n, own in zip(numbers, repeats.values(), strict=True)
        )
        if not (is_counter or is_serial or is_repeat):
            telling.append(2 * index + 1)
    return {name: "/".join(own[index] for index in telling) for name, own in pieces.items()}
