"""Writes a `names` template, given where the names have their repeats and tasks."""

import collections
import itertools
import os
import re
from collections.abc import Container, Mapping, Sequence

from scoped_summary.analysis.study.fields import SEPARATORS, Span
from scoped_summary.analysis.study.templates import NameTemplate
from scoped_summary.names import as_typed

ANYTHING = "*"

_LAST_WORD, _FIRST_WORD = re.compile(r"[^\W_]*[\W_]*$"), re.compile(r"[\W_]*[^\W_]*[\W_]*")

# Each name's marks in order: a field or `ANYTHING`, and where it stands.
_Marked = dict[str, list[tuple[Span, str]]]


def template_for(
    names: Sequence[str],
    marks: Mapping[str, Mapping[str, Span]],
    numbered: Sequence[str] = (),
    taken: Container[str] = (),
) -> str | None:
    """Returns a template that captures the marked spans, with the rest as the candidate.

    Args:
        names: The runs' names.
        marks: For each field, where the names have it. What `ANYTHING` marks is dropped.
        numbered: The fields that will be in `over`.
        taken: The fields that the runs have already.

    Returns:
        `None`, unless a template fits all the names and reads the marked ones as marked.
    """
    marked = {
        name: sorted((spans[name], field) for field, spans in marks.items())
        for name in names
        if all(name in spans for spans in marks.values())
    }
    shapes = {name: _shape(name, own) for name, own in marked.items()}
    if not shapes:
        return None
    ((usual, _),) = collections.Counter(shapes.values()).most_common(1)
    marked = {name: own for name, own in marked.items() if shapes[name] == usual}
    for uses_words_after in (False, True):
        template = _build(marked, usual, taken, uses_words_after)
        if _reads_as_marked(NameTemplate(template, numbered), names, marked):
            return template
    return None


def _shape(name: str, marks: list[tuple[Span, str]]) -> tuple[str, ...]:
    """Returns a name's marks and slashes in order."""
    slashes = [((at, at + 1), "/") for at, char in enumerate(name) if char == "/"]
    return tuple(field for _, field in sorted(marks + slashes))


def _gaps(name: str, marks: list[tuple[Span, str]]) -> list[str]:
    """Returns the text before, between and after a name's marked spans and slashes."""
    ends = [0, *(end for span, _ in marks for end in span), len(name)]
    pieces = (name[start:end] for start, end in zip(ends[::2], ends[1::2], strict=True))
    return [gap for piece in pieces for gap in piece.split("/")]


def _build(
    marked: _Marked, shape: tuple[str, ...], taken: Container[str], uses_words_after: bool
) -> str:
    columns = list(zip(*itertools.starmap(_gaps, marked.items()), strict=True))
    borders = ["/", *shape, "/"]
    anchors, varying = {}, {}
    for index, texts in enumerate(columns):
        if len(set(texts)) > 1:
            start = _shared_start(texts, uses_words_after) if borders[index] != "/" else ""
            rests = [text[len(start) :] for text in texts]
            end = _shared_end(rests) if borders[index + 1] != "/" else ""
            anchors[index] = start, end
            varying[index] = [rest[: len(rest) - len(end)].strip(SEPARATORS) for rest in rests]
    titles = itertools.chain(("method", "variant"), (f"part{n}" for n in itertools.count(3)))
    free = (title for title in titles if title not in taken)
    needed, pieces = _needed(varying), []
    for index, (texts, border) in enumerate(zip(columns, [*shape, ""], strict=True)):
        if index in anchors:
            slot = f"{{{next(free)}}}" if index in needed else ANYTHING
            pieces.append(slot.join(map(_escaped, anchors[index])))
        else:
            pieces.append(_escaped(texts[0]))
        pieces.append(border if border in ("/", ANYTHING, "") else f"{{{border}}}")
    return "".join(pieces)


def _shared_start(texts: Sequence[str], with_word: bool) -> str:
    """Returns the separators that start every text, and optionally the word after them."""
    words = {found[0] for text in texts if (found := _FIRST_WORD.match(text))}
    if with_word and len(words) == 1:
        return words.pop()
    shared = os.path.commonprefix(list(texts))
    return shared[: len(shared) - len(shared.lstrip(SEPARATORS))]


def _shared_end(texts: Sequence[str]) -> str:
    """Returns the label and separators that end every text, such as `_seed`."""
    shared = os.path.commonprefix([text[::-1] for text in texts])[::-1]
    labels = {found[0] for text in texts if (found := _LAST_WORD.search(text))}
    if len(labels) > 1 or not re.search(r"[^\W\d_]", label := labels.pop()):
        return shared[len(shared.rstrip(SEPARATORS)) :]
    return shared[len(shared.removesuffix(label).rstrip(SEPARATORS)) :]


def _needed(columns: dict[int, list[str]]) -> set[int]:
    """Returns enough of the varying parts to tell candidates apart, and to give each a name."""
    needed = set(columns)

    def rows(chosen: set[int]) -> set[tuple[str, ...]]:
        return set(zip(*(columns[index] for index in sorted(chosen)), strict=True))

    count = len(rows(needed))
    for index in sorted(columns, key=lambda i: (not all(t[-1:].isdigit() for t in columns[i]), i)):
        if len(left := rows(needed - {index})) == count and all(map(any, left)):
            needed.remove(index)
    return needed


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _reads_as_marked(template: NameTemplate, names: Sequence[str], marked: _Marked) -> bool:
    unmatched = 0
    for name in names:
        found = template.match(name)
        unmatched += found is None
        for span, field in marked.get(name, ()):
            if found is None or (
                field != ANYTHING and found[field] != as_typed(name[slice(*span)])
            ):
                return False
    return 3 * unmatched <= len(names)
