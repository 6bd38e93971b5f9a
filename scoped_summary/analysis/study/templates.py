"""Templates with fields in braces, for runs' names and for tags."""

import itertools
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.advice import bad_argument
from scoped_summary.analysis.study import fields

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[*{}]|[^*{}]+")
_TAG_FIELD = re.compile(r"\{([^{}]+)\}")
_DIGITS, _WITHIN_FOLDER = re.compile("[0-9]*"), re.compile("[^/]*")
_MOST_SLOTS, _MOST_NUMBERED = 64, 4


class _Slot(NamedTuple):
    """A field, or `None` for a `*`, and the text that follows it."""

    field: str | None
    text: str


class NameTemplate:
    """A template for a run's whole name. Fields match as little as possible, left to right.

    Attributes:
        fields: Those that it captures, in order.
    """

    def __init__(self, template: str, numbered: Collection[str] = ()) -> None:
        slots = [_Slot(None, "")]
        for piece in _PIECE.finditer(template):
            if piece[0] == "*" or ((piece[1] or "").strip() and ":" not in piece[1]):
                slots.append(_Slot(piece[1] and piece[1].strip(), ""))
            elif piece[1] is not None or piece[0] in "{}":
                raise bad_argument(
                    "names",
                    f"has a {piece[0]!r} that makes no field, in {template!r}. Write fields as in "
                    "'{method}/seed_{seed}', and a brace itself as '{{' or '}}'",
                )
            else:
                text = piece[0][0] if piece[0] in ("{{", "}}") else piece[0]
                slots[-1] = slots[-1]._replace(text=slots[-1].text + text)
        self._start, *self._slots = slots
        self.fields = [slot.field for slot in self._slots if slot.field]
        if twice := [field for field in self.fields if self.fields.count(field) > 1]:
            raise bad_argument("names", f"has the field {twice[0]!r} twice. Make one of them '*'")
        if len(self._slots) > _MOST_SLOTS:
            raise bad_argument("names", f"may have at most {_MOST_SLOTS} fields and stars")
        own = [field for field in self.fields if field in numbered][:_MOST_NUMBERED]
        self._attempts = [
            subset
            for size in range(len(own), -1, -1)
            for subset in itertools.combinations(own, size)
        ]

    def match(self, name: str) -> dict[str, str] | None:
        """Returns the captured fields, or `None`. A field in `over` prefers to match digits."""
        for numbered in self._attempts if name.startswith(self._start.text) else ():
            spans = self._spans(name, 0, len(self._start.text), numbered, set())
            if spans is not None:
                slots = zip(self._slots, spans, strict=True)
                return {slot.field: _trimmed(name, *span) for slot, span in slots if slot.field}
        return None

    def _spans(
        self,
        name: str,
        index: int,
        at: int,
        numbered: Collection[str],
        failed: set[tuple[int, int]],
    ) -> list[fields.Span] | None:
        """Matches the remaining fields, remembering failures so that time stays polynomial."""
        if index == len(self._slots):
            return [] if at == len(name) else None
        if (index, at) in failed:
            return None
        field, text = self._slots[index]
        allowed = _DIGITS if field in numbered else _WITHIN_FOLDER
        last = found.end() if field and (found := allowed.match(name, at)) else len(name)
        end = max(last, at + 1) if field in numbered else at
        while 0 <= (end := name.find(text, end, last + len(text))) <= last:
            rest = self._spans(name, index + 1, end + len(text), numbered, failed)
            if rest is not None:
                return [(at, end), *rest]
            end += 1
        failed.add((index, at))
        return None


def _trimmed(name: str, start: int, end: int) -> str:
    """Strips the separators from a field's ends, but not a number's minus sign."""
    text = name[start:end].rstrip(fields.SEPARATORS)
    first = start + len(text) - len(text.lstrip(fields.SEPARATORS))
    is_negative = first > start and re.search(r"(?<![^\W_])-[0-9]$", name[: first + 1])
    return names.as_typed(name[first - bool(is_negative) : start + len(text)])


def tag_fields(tag: str) -> list[str]:
    """Returns the fields that a tag such as `reward_{env}` holds."""
    return _TAG_FIELD.findall(tag)


def filled(tag: str, known: Mapping[str, fields.Value]) -> str | None:
    """Fills a tag's fields in from one run's, or returns `None` if any is missing."""
    keys = {field: fields.find_key(field, known) for field in tag_fields(tag)}
    values = {field: str(known[key]) for field, key in keys.items() if key}
    return _TAG_FIELD.sub(lambda found: values[found[1]], tag) if len(values) == len(keys) else None


def tag_globs(tag: str) -> list[str]:
    """Returns globs that match every tag that a template such as `reward_{env}` can give."""
    if not tag_fields(tag):
        return [tag]
    # The writer may have sanitized any punctuation.
    return [tag, re.sub(r"[^\w/*]", "?", _TAG_FIELD.sub("*", tag))]
