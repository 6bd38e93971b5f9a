"""Finds the columns of any names: the folders and the words that vary at one place in them."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from scoped_summary import names
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.fields import Span
from scoped_summary.analysis.study.table import Run

# An environment's name with its version, and a number such as 0.1 or 1e-3, are one word each.
GYM_ID = re.compile(r"(?<![^\W_])[^\W_]+-v\d+(?![^\W_])")
_WORD = re.compile(rf"{GYM_ID.pattern}|(?:[^\W_]|(?<=\d)\.(?=\d)|(?<=\de)-(?=\d))+")
_TIME = re.compile(
    rf"{fields.CLOCK_TIME.pattern}(?:[._-]\d{{3}}(?:\d{{3}})?(?!\d))?Z?(?!\d)"
    r"|(?<![\d.])(?:20\d\d-[01]\d-[0-3]\d|20[12]\d[01]\d[0-3]\d|1\d{9}(?:\.\d+|\d{3})?)(?!\d)"
    r"|(?<![\d.-])[0-2]\d-[0-5]\d-[0-5]\d(?![\d-])"
)
_LAST_NUMBER = re.compile(r"[_=/-][\d.]+$")
_PIECES_OF_TIME = re.compile(r"%3A|\d+|[A-Z][a-z]{2}|.")
_MOST_SHAPES, _MOST_PLACES = 6, 12
# A column may lack some names, such as a lone baseline's.
_LEAST_SHARE = 0.6


class Column(NamedTuple):
    """What varies at one place in the names.

    Attributes:
        place: Where that is, in words.
        spans: Where each name has it. The names are without their times, repeats and tasks.
        level: For a whole folder, how many folders are above it.
    """

    place: str
    spans: dict[str, Span]
    level: int | None = None

    def word(self, text: str) -> str | None:
        """Returns what a name has there."""
        return text[slice(*self.spans[text])] if text in self.spans else None

    def words(self) -> list[str]:
        """Returns its different values, in natural order."""
        distinct = {text[start:end] for text, (start, end) in self.spans.items()}
        return sorted(distinct, key=names.natural_key)

    def neighbours(self, side: int) -> set[str]:
        """Returns the words just before it (-1) or after it (1) in its folder. None is `""`."""
        return {_beside(text, span, side)[0].lower() for text, span in self.spans.items()}


class Names:
    """The names of some runs, without their times and all that the layout has taken from them.

    Attributes:
        text_of: Each run's name in that form.
        runs_of: The runs that have each such name.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        plain = {stem: without_times(stem) for stem in {run.stem for run in runs}}
        self.text_of = {run.name: plain[run.stem] for run in runs}
        self.runs_of: dict[str, list[Run]] = collections.defaultdict(list)
        for run in runs:
            self.runs_of[plain[run.stem]].append(run)

    @functools.cached_property
    def columns(self) -> list[Column]:
        """The columns, folders first. Of those that divide the names alike, only the first."""
        texts, by_division = list(self.runs_of), dict[tuple[int, ...], Column]()
        parts, words = _part_columns(texts), self.word_columns
        if parts and all(len(part.spans) == len(texts) for part in parts):
            # In names of unequal shapes, one place holds words of different parts.
            words = [word for word in words if any(self._follows(word, part) for part in parts)]
        for column in (*_folder_columns(texts), *parts, *words):
            numbers: dict[str | None, int] = {}
            division = tuple(numbers.setdefault(column.word(text), len(numbers)) for text in texts)
            by_division.setdefault(division, column)
        return list(by_division.values())

    @functools.cached_property
    def word_columns(self) -> list[Column]:
        """The columns of single words, counted from the end and from the start."""
        texts = list(self.runs_of)
        places: dict[str, dict[str, Span]] = collections.defaultdict(dict)
        for text in texts:
            for place, span in _places_of_words(text):
                places[place][text] = span
        columns = _varying((Column(*each) for each in places.items()), len(texts))
        by_spans: dict[tuple[object, ...], Column] = {}
        for column in columns:
            by_spans.setdefault(tuple(column.spans.items()), column)
        return list(by_spans.values())

    def differ_only_in_one_number(self) -> bool:
        """Tells whether the names are alike but for a last number, as in `version_7`."""
        return len({_LAST_NUMBER.sub("", text) for text in self.runs_of}) == 1

    def is_told_by_folder(self, column: Column) -> bool:
        """Tells whether a column of words follows from some level of folders."""
        if column.level is not None:
            return False
        return any(self._follows(column, each) for each in self.columns if each.level is not None)

    def runs_by_word(self, column: Column) -> dict[str, list[Run]]:
        """Returns the runs that have each value of a column."""
        groups: dict[str, list[Run]] = collections.defaultdict(list)
        for text, span in column.spans.items():
            groups[text[slice(*span)]] += self.runs_of[text]
        return groups

    def _follows(self, column: Column, other: Column) -> bool:
        """Tells whether a name's value in one column is fixed by its value in another."""
        pairs = {(other.word(text), column.word(text)) for text in self.runs_of}
        return len(pairs) == len(dict(pairs))


def without_times(name: str) -> str:
    """Cuts dates and times out of a name."""
    return fields.without_matches(name, _TIME)


def times_pattern(texts: Iterable[str]) -> str | None:
    """Returns a short regular expression for the dates and times in some names, if any."""
    shapes = collections.Counter(
        _shape(found[0]) for text in texts for found in _TIME.finditer(text)
    )
    commonest = [shape for shape, _ in shapes.most_common(_MOST_SHAPES)]
    return "|".join(sorted(commonest, key=len, reverse=True)) or None


def words_in(text: str) -> list[re.Match[str]]:
    """Returns the words of a name or a tag, outside its `key=value` parts."""
    labelled = [field.span for field in fields.in_name(text)]
    found = _WORD.finditer(text)
    return [
        word for word in found if not any(s < word.end() and word.start() < e for s, e in labelled)
    ]


def widened(column: Column) -> Column:
    """Adds to each value the words that always stand beside it alone, as in `half_cheetah`."""
    by_word = collections.defaultdict(list)
    for text in column.spans:
        by_word[column.word(text)].append(text)
    owners = collections.defaultdict(set)
    for word, texts in by_word.items():
        for found in (found for text in texts for found in _WORD.finditer(text)):
            owners[found[0]].add(word)
    spans = dict(column.spans)
    for word, texts in by_word.items():
        for side in (-1, 1):
            while len(texts) > 1:
                beside = {text: _beside(text, spans[text], side) for text in texts}
                neighbours = {neighbour for neighbour, _ in beside.values()}
                if len(neighbours) > 1 or owners.get(neighbours.pop()) != {word}:
                    break
                spans |= {text: span for text, (_, span) in beside.items()}
    return column._replace(spans=spans)


def _beside(text: str, span: Span, side: int) -> tuple[str, Span]:
    """Returns the next word of the same folder on one side of a span, and the span of them both."""
    start, end = span
    if side < 0:
        words = list(_WORD.finditer(text, text.rfind("/", 0, start) + 1, start))
        return (words[-1][0], (words[-1].start(), end)) if words else ("", span)
    word = _WORD.search(text, end)
    return (
        (word[0], (start, word.end()))
        if word and "/" not in text[end : word.start()]
        else ("", span)
    )


def _places_of_words(text: str) -> Iterator[tuple[str, Span]]:
    spans = [word.span() for word in words_in(text)]
    for number, span in enumerate(spans[::-1][:_MOST_PLACES], start=1):
        yield "last word" if number == 1 else f"word {number} from the end", span
    for number, span in enumerate(spans[:_MOST_PLACES], start=1):
        yield f"word {number}", span
    if "/" not in text:
        return
    by_level = collections.defaultdict(list)
    for span in spans:
        by_level[text.count("/", 0, span[0])].append(span)
    for level, own in by_level.items():
        yield f"first word of folder {level + 1}", own[0]
        yield f"last word of folder {level + 1}", own[-1]


def _part_columns(texts: list[str]) -> list[Column]:
    """Returns the columns of a grid, whose values may have several words, as `fashion_mnist` has.

    A name is cut wherever its start goes on in several ways, and its end follows several starts.
    """
    spans = {text: [word.span() for word in words_in(text)][: 2 * _MOST_PLACES] for text in texts}
    gaps = {text: list(itertools.pairwise(own)) for text, own in spans.items()}
    following, preceding = collections.defaultdict(set), collections.defaultdict(set)
    for text in texts:
        for left, right in gaps[text]:
            following[text[: left[1]]].add(text[slice(*right)])
            preceding[text[right[0] :]].add(text[slice(*left)])
    shared = set.intersection(*({text[slice(*span)] for span in spans[text]} for text in texts))
    places: dict[str, dict[str, Span]] = collections.defaultdict(dict)
    for text in texts:
        parts = [spans[text][:1]]
        for left, right in gaps[text]:
            is_cut = len(following[text[: left[1]]]) > 1 and len(preceding[text[right[0] :]]) > 1
            if is_cut or "/" in text[left[1] : right[0]]:
                parts.append([])
            parts[-1].append(right)
        telling = ([span for span in part if text[slice(*span)] not in shared] for part in parts)
        found = [(own[0][0], own[-1][1]) for own in telling if own]
        for number, span in enumerate(found if len(found) > 1 else (), start=1):
            places[f"part {number}"][text] = span
    return _varying((Column(*each) for each in places.items()), len(texts))


def _folder_columns(texts: list[str]) -> list[Column]:
    from_top: dict[int, dict[str, Span]] = collections.defaultdict(dict)
    last: dict[str, Span] = {}
    for text in texts:
        if "/" not in text:
            continue
        for level, folder in enumerate(re.finditer("[^/]+", text)):
            if "=" not in folder[0]:
                from_top[level][text] = folder.span()
                if folder.end() == len(text):
                    last[text] = folder.span()
    levels = (Column(f"folder {level + 1}", from_top[level], level) for level in sorted(from_top))
    return _varying((*levels, Column("last folder", last)), len(texts))


def _varying(columns: Iterable[Column], count: int) -> list[Column]:
    return [
        each
        for each in columns
        if len(each.spans) >= _LEAST_SHARE * count and len(set(map(each.word, each.spans))) > 1
    ]


def _shape(time: str) -> str:
    """Returns a pattern for any time that is written as this one is."""
    pieces: list[str] = []
    for piece in _PIECES_OF_TIME.findall(time):
        if piece.isdigit() and len(piece) < 3:
            pieces.append(r"\d" * len(piece))
        elif piece.isdigit():
            is_fraction = pieces[-1:] == [r"\."]
            pieces.append(r"\d+" if is_fraction else rf"\d{{{len(piece)}}}")
        elif piece.isalpha() and len(piece) == 3:
            pieces.append("[A-Z][a-z]{2}")
        else:
            pieces.append(r"\." if piece == "." else piece)
    return "".join(pieces)
