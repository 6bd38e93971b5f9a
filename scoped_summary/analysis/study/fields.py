"""A run's fields: how they are read from its name, and when two values are equal."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scoped_summary import names
from scoped_summary.kinds.hparams import NULL, HParams

Value = bool | int | float | str
Span = tuple[int, int]

SEPARATORS = "_-,. ="
_DATE = r"20\d\d[-_.]?[01]\d[-_.]?[0-3]\d|[0-3]\d[-_.][0-3]\d[-_.]20\d\d|[A-Z][a-z]{2}[0-3]\d"
_TIME = r"[0-2]\d(?:[-_:.]|%3A)?[0-5]\d(?:(?:[-_:.]|%3A)?[0-5]\d)?"
# A date with a time of day.
CLOCK_TIME = re.compile(rf"(?<!\d)(?:{_DATE})(?:[-_ T/]|--|__)?{_TIME}")
TASK_WORDS = ("env", "environment", "dataset", "task", "game", "benchmark")
OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}

_NUMBER = r"[-+]?(?:[0-9]{1,99}\.[0-9]+|[0-9]{1,99}|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_WHOLE_NUMBER, _ANY_NUMBER = re.compile(r"[-+]?[0-9]{1,99}"), re.compile(rf"{_NUMBER}\.?")
_LEADING_NUMBER = re.compile(rf"{_NUMBER}(?![^\W_]|\.[0-9])")
# A key starts after a comma, a space, a double underscore, or a number that stands alone.
_BEFORE_KEY = re.compile(r".*(?:[, ]|__|(?<![^\W_])[0-9]+[_-])")
# After the first of these, a "-" may be a number's sign.
_LEADING_SEPARATOR = re.compile(r"^(-|[_,. =]+)")
_GREATEST_FLOAT32 = float(np.finfo(np.float32).max)


class NamedField(NamedTuple):
    """A `key=value` part of a name, and where it stands."""

    key: str
    value: str
    span: Span


class Condition(NamedTuple):
    """Comparisons that a field must pass, as `--where` spells them: `[("<", "0.1")]`."""

    comparisons: Sequence[tuple[str, str]]

    def __call__(self, value: object) -> bool:
        """Tells whether a value passes. Text is neither less nor greater than a number."""
        return all(
            not is_equal(value, bound)
            if sign == "!="
            else isinstance(value, int | float) and OPERATORS[sign](value, canonical(bound))
            for sign, bound in self.comparisons
        )

    def __repr__(self) -> str:
        tests = (f"value {sign} {canonical(bound)!r}" for sign, bound in self.comparisons)
        return f"lambda value: {' and '.join(tests)}"


@functools.lru_cache(1 << 14, typed=True)
def canonical(value: Value) -> int | float | str:
    """Normalizes a value, so that `0.1`, `"0.1"` and `"1e-1"` compare equal."""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, str):
        if _WHOLE_NUMBER.fullmatch(value):
            return int(value)
        if not (_ANY_NUMBER.fullmatch(value) and math.isfinite(float(value))):
            return value.capitalize() if value.lower() in ("true", "false") else value
        value = float(value)
    if isinstance(value, int):
        return value
    if not math.isfinite(value):
        return str(value)
    if value.is_integer():
        return int(value)
    is_float32 = abs(value) < _GREATEST_FLOAT32 and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_float32 else value


def typed(value: Value) -> Value | None:
    """Converts a field's value to a number, a bool or `None` if it spells one."""
    form = canonical(value)
    return {"True": True, "False": False, NULL: None}.get(form, form) if type(form) is str else form


def as_text(value: object) -> str:
    """Returns the text that names a task or a repeat."""
    return str(canonical(plain(value)))


def plain(value: object) -> Value:
    """Returns a value that a user passed as it would have been logged."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, Value) else str(value)


def is_equal(stored: object, wanted: object) -> bool:
    """Tells whether a field has a value. Some writers store a bool as 0 or 1."""
    return canonical(plain(stored)) == canonical(wanted := plain(wanted)) or stored == wanted


def overridden(*sources: HParams) -> HParams:
    """Merges fields, each source overriding the last. A null overrides nothing."""
    merged: HParams = {}
    for source in sources:
        if merged and NULL in source.values():
            source = {k: v for k, v in source.items() if v != NULL or k not in merged}
        merged |= source
    return merged


def find_key(key: str, fields: Collection[str]) -> str | None:
    """Returns the field with a given key, or else the only nested one such as `train/seed`."""
    if key in fields:
        return key
    alike = [known for known in fields if known.rpartition("/")[2].casefold() == key.casefold()]
    return alike[0] if len(alike) == 1 else None


def in_name(name: str, asked: Collection[str] = ()) -> list[NamedField]:
    """Returns the `key=value` parts of a run's name.

    In `ppo_lr=0.1`, nothing says whether the key is `ppo_lr` or `lr`. It is the longer, unless
    only the shorter is among those `asked` for, or it is a word for a task and the value is text.
    """
    found = []
    for folder in re.finditer("[^/]+", name) if "=" in name else ():
        first, *pieces = folder[0].split("=")
        key, at = _key_at_end(first), folder.start() + len(first)
        for index, piece in enumerate(pieces):
            value = _value_at_start(piece, has_next=index + 1 < len(pieces))
            if not index and key not in asked:
                is_text = not _LEADING_NUMBER.match(value)
                known = [*asked, *TASK_WORDS] if is_text else asked
                ends = (end for end in known if key.endswith((f"_{end}", f"-{end}")))
                key = next((end for end in ends if name.count(f"{end}=") == 1), key)
            if key and value:
                span = at - len(key), at + 1 + len(value)
                found.append(NamedField(names.as_typed(key), names.as_typed(value), span))
            key, at = _key_at_end(piece[len(value) :]), at + 1 + len(piece)
    return found


def _key_at_end(text: str) -> str:
    before = _BEFORE_KEY.match(text)
    return text[before.end() if before else 0 :].lstrip(SEPARATORS)


def _value_at_start(text: str, *, has_next: bool) -> str:
    """Returns the value in the text that follows an equals sign, which may end in the next key."""
    if number := _LEADING_NUMBER.match(text):
        return number[0]
    if "," in text and text[0] not in "[({":
        return text.partition(",")[0]
    if not has_next:
        return text
    if before := _BEFORE_KEY.match(text):
        return before[0].rstrip(SEPARATORS)
    return text.partition("_")[0] if "_" in text else text.rpartition("-")[0]


@functools.cache
def numbered(key: str) -> re.Pattern[str]:
    """Returns the pattern for a key and its number in a name: `seed=3`, `seed_3` or `Seed3`."""
    # A "." may separate as well, except where an "=" shows that a value follows.
    number = r"(?:=([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)|[_-]?([0-9]+))"
    return re.compile(rf"(?<![^\W\d_]){re.escape(key)}{number}", re.I)


def without(name: str, spans: Iterable[Span]) -> str:
    """Cuts parts out of a name, with the separators that they leave over."""
    rest, end = "", len(name)
    for start, stop in sorted(itertools.filterfalse(lambda s: s[0] == s[1], spans), reverse=True):
        rest, before = name[stop:end] + rest, name[:start]
        if not before or before[-1] in f"/{SEPARATORS}":
            rest = _LEADING_SEPARATOR.sub("", rest)
        end = len(before.rstrip(SEPARATORS) if rest[:1] in ("", "/") else before)
    return "/".join(filter(None, (name[:end] + rest).split("/"))) or "."


def without_matches(name: str, pattern: Any) -> str:
    """Cuts all that a pattern matches out of a name."""
    spans = [found.span() for found in pattern.finditer(name)] if pattern else []
    return without(name, spans) if spans else name


def shared(sets: Sequence[HParams]) -> HParams:
    """Returns the items that are equal in all the mappings."""
    first, *others = sets
    for other in others:
        if other != first:
            first = {
                key: value
                for key, value in first.items()
                if key in other and canonical(other[key]) == canonical(value)
            }
    return dict(first)


def differing_keys(sets: Sequence[Mapping[str, Value]]) -> list[str]:
    """Returns the keys whose values differ between the mappings, the commonest keys first."""
    values: dict[str, list[object]] = {}
    for fields in sets:
        for key, value in fields.items():
            values.setdefault(key, []).append(canonical(value))
    found = [key for key, seen in values.items() if len(seen) < len(sets) or len(set(seen)) > 1]
    return sorted(found, key=lambda key: (-len(values[key]), key))
