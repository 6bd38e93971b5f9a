"""A study on one screen, ending in the question that seems to fit it."""

import collections
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scoped_summary import names
from scoped_summary.analysis import advice, cautions, labels
from scoped_summary.analysis.advice import Caution, Spelling, UsageError
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.grouping import check_repeats
from scoped_summary.analysis.guessing.guess import Guess
from scoped_summary.analysis.labels import counted
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Member, Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.tables import Table

MOST_LINES = 50

_MOST_CANDIDATES, _MOST_FIELDS, _MOST_VALUES, _MOST_SCALARS = 10, 5, 6, 4
_MOST_GUESSED_LINES, _MOST_OTHER_LINES, _MOST_LINES_OF_ITEM = 9, 8, 4
_LABEL_WIDTH = 10


def screen(guess: Guess, spell: Spelling, last_line: str, width: int = 100) -> str:
    """Returns at most `MOST_LINES` lines. Only the last may be wider than `width`."""
    lines = [_headline(guess.selection), "", *_candidates(guess.selection, width), ""]
    lines += (
        labels.clipped(f"{label:{_LABEL_WIDTH}}{text}", width) for label, text in _facts(guess)
    )
    others = list({Caution("", "", (), [other]).worded(spell): 0 for other in guess.reading.others})
    ending = [
        *_section("Guessed", guess.reading.notes, _MOST_GUESSED_LINES, width),
        *_section("Other readings", others, _MOST_OTHER_LINES, width),
        "",
        last_line,
    ]
    irregular = [caution.worded(spell) for caution in _irregularities(guess)]
    lines += _section("Irregular", irregular, MOST_LINES - len(lines) - len(ending), width)
    return "\n".join(map(names.printable, lines + ending))


def arguments_of(guess: Guess) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Returns the arguments for `read`, for `Study` and for `compare`, where they are needed."""
    question = {key: value for key, value in guess.question.items() if key != "tag" and value}
    return _read_arguments(guess.selection.roster), guess.selection.layout.given(), question


def as_python(guess: Guess) -> str:
    """Returns the guessed comparison as the source code of an `ss.compare` call."""
    tag, question = advice.literal(guess.question["tag"]), advice.keywords(arguments_of(guess)[2])
    return f"ss.compare({python_source(guess.selection.roster)}, {tag}, {question})"


def python_source(roster: Roster, *, with_tags: bool = False) -> str:
    """Returns the code that makes a study again."""
    arguments = roster.catalog.tree.loader.arguments
    reading, layout = _read_arguments(roster), roster.layout.given()
    reading |= {"tags": arguments.tags} if with_tags and arguments.tags is not None else {}
    source = advice.literal(arguments.logdir)
    source = f"ss.read({source}, {advice.keywords(reading)})" if reading else source
    return f"ss.Study({source}, {advice.keywords(layout)})" if layout else source


def _read_arguments(roster: Roster) -> dict[str, Any]:
    given = roster.catalog.tree.loader.arguments._asdict()
    is_implied = given["runs"] == roster.layout.runs_to_read
    return {
        key: given[key] for key in (*["runs"] * (not is_implied), *advice.READ_ONLY) if given[key]
    }


def _headline(selection: Selection) -> str:
    candidates = counted(len({group.name for group in selection.groups}), "candidate")
    tasks = f" on {counted(len(selection.tasks), 'task')}" if selection.layout.across else ""
    repeats = labels.span([len(group.members) for group in selection.groups])
    runs, noun = counted(len(selection.members), "run"), "run" if repeats == "1" else "repeats"
    return f"{runs}: {candidates}{tasks}, with {repeats} {noun} each"


def _candidates(selection: Selection, width: int) -> list[str]:
    layout = selection.layout
    by_name: dict[str, list[Member]] = collections.defaultdict(list)
    for group in selection.groups:
        by_name[group.name] += group.members
    listed = sorted(by_name, key=names.natural_key)[:_MOST_CANDIDATES]
    members = [by_name[name] for name in listed]
    table = Table(["candidate"], [[label] for label in labels.shortened(listed, width - 50)])
    table = table.with_column("runs", (f"{len(own):,}" for own in members), right=True)
    if layout.across:
        counts = (len({member.task for member in own}) for own in members)
        table = table.with_column("tasks", map(str, counts), right=True)
    if layout.over:
        repeats = ({"/".join(filter(None, m.repeat)) or "-" for m in own} for own in members)
        cells = [_listing(sorted(own, key=names.natural_key), 5) for own in repeats]
        heading, *cells = (labels.clipped(text, 16) for text in ("/".join(layout.over), *cells))
        table = table.with_column(heading, cells)
    ends = ([selection.curves[member.run.name].end for member in own] for own in members)
    table = table.with_column(f"last {layout.axis or 'step'}", map(labels.span, ends))
    more = [f"and {len(by_name) - len(listed):,} more"] if len(by_name) > len(listed) else []
    return [labels.clipped(line, width) for line in str(table).splitlines()] + more


def _facts(guess: Guess) -> Iterator[tuple[str, str]]:
    """Yields lines with their labels."""
    selection, trials = guess.selection, guess.selection.roster.catalog.trials
    members = selection.members.values()
    if across := selection.layout.across:
        yield "Tasks", f"{across}: {_listing([task or '' for task in selection.tasks])}"
    for index, line in enumerate(_varying_fields(selection)):
        yield "" if index else "Fields", line
    if splits := {
        split for member in members for split in trials.get(member.run.trial, ()) if split
    }:
        yield "Splits", _listing(sorted(splits))
    first, *others = guess.scalars
    scalars = [first._replace(tag=guess.question["tag"]), *others]
    yield "Scalars", _listing([scalar.heading for scalar in scalars], _MOST_SCALARS)
    statuses = collections.Counter(member.run.status or "without one" for member in members)
    listed = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    yield "Statuses", "none recorded" if set(statuses) == {"without one"} else listed


def _varying_fields(selection: Selection) -> Iterator[str]:
    """Yields a line for each field that could set candidates apart, with its values."""
    layout, template = selection.layout, selection.roster.template
    shown_above = {*(template.fields if template else ()), *layout.over, layout.across, "status"}
    sets = [
        {k: v for k, v in m.fields.items() if k in m.run.settings or k not in m.run.recorded}
        for m in selection.members.values()
    ]
    keys = [key for key in fields.differing_keys(sets) if key not in shown_above]
    listed = keys if len(keys) <= _MOST_FIELDS else keys[: _MOST_FIELDS - 1]
    for key in listed:
        seen = {fields.canonical(own[key]) for own in sets if key in own}
        ordered = sorted(seen, key=lambda value: (isinstance(value, str), value))
        yield f"{key}: {_listing(labels.settings(ordered[:_MOST_VALUES]), total=len(seen))}"
    if len(listed) < len(keys):
        yield f"and {_listing(keys[len(listed) :])}"


def _listing(texts: list[str], most: int = _MOST_VALUES, total: int | None = None) -> str:
    left = (total or len(texts)) - most
    listed = ", ".join(labels.clipped(labels.shown(text), 40) for text in texts[:most])
    return f"{listed} and {left:,} more" if left > 0 else listed


def _irregularities(guess: Guess) -> Iterator[Caution]:
    try:
        check_repeats(guess.selection)
    except UsageError as error:
        yield error.caution
    yield from cautions.about_study(guess.selection, Question.of(guess.question))


def _section(title: str, items: Sequence[str], most: int, width: int) -> list[str]:
    """Returns the lines of one titled section, with a count of the items that do not fit."""
    wrap: Callable[[str], list[str]] = textwrap.TextWrapper(
        width,
        "- ",
        "  ",
        break_on_hyphens=False,
        max_lines=_MOST_LINES_OF_ITEM,
        placeholder=" …",
    ).wrap
    lines = ["", title] if items else []
    for index, item in enumerate(items):
        own, left = wrap(names.printable(item)), len(items) - index - 1
        if len(lines) + len(own) + bool(left) > most:
            return [*lines, f"- and {left + 1:,} more"]
        lines += own
    return lines
