"""A study on one screen, ending in the question that seems to fit it."""

import collections
import textwrap
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import names
from scoped_summary.analysis import advice, cautions, labels
from scoped_summary.analysis.advice import Caution, Spelling, UsageError
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.grouping import check_repeats
from scoped_summary.analysis.guessing.guess import Guess
from scoped_summary.analysis.labels import counted
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.tables import Table

MOST_LINES = 50

_MOST_CANDIDATES, _MOST_FIELDS, _MOST_VALUES, _MOST_SCALARS = 10, 5, 6, 4
_MOST_GUESSED_LINES, _MOST_OTHER_LINES, _MOST_LINES_OF_ITEM = 9, 8, 4
_LABEL_WIDTH = 10


def screen(guess: Guess, spell: Spelling, last_line: str, width: int = 100) -> str:
    """Returns at most `MOST_LINES` lines. Only the last may be wider than `width`."""
    selection = guess.selection
    lines = [_headline(selection), "", *_candidates(selection, width), ""]
    for label, text in _facts(guess):
        lines.append(labels.clipped(f"{label:{_LABEL_WIDTH}}{text}", width))
    others = [Caution("", "", (), [other]).worded(spell) for other in guess.others]
    ending = [
        *_section("Guessed", guess.notes, _MOST_GUESSED_LINES, width),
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
    """Returns the call that asks the guessed question."""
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
    sizes = sorted({len(group.members) for group in selection.groups})
    text = f"{counted(len(selection.members), 'run')}: {counted(len({g.name for g in selection.groups}), 'candidate')}"
    if selection.layout.across:
        text += f" on {counted(len(selection.tasks), 'task')}"
    if len(sizes) > 1:
        return f"{text}, with {sizes[0]:,} to {sizes[-1]:,} repeats each"
    return f"{text}, with {counted(sizes[0], 'repeat' if sizes[0] > 1 else 'run')} each"


def _candidates(selection: Selection, width: int) -> list[str]:
    by_name = collections.defaultdict(list)
    for group in selection.groups:
        by_name[group.name].append(group)
    listed = sorted(by_name, key=names.natural_key)[:_MOST_CANDIDATES]
    members = [[member for group in by_name[name] for member in group.members] for name in listed]
    table = Table(["candidate"], [[label] for label in labels.shortened(listed, width - 46)])
    table = table.with_column("runs", (f"{len(own):,}" for own in members), right=True)
    if selection.layout.across:
        table = table.with_column(
            "tasks", (f"{len(by_name[name]):,}" for name in listed), right=True
        )
    if selection.layout.over:
        repeats = ({"/".join(filter(None, m.repeat)) or "-" for m in own} for own in members)
        cells = (
            labels.clipped(_listing(sorted(own, key=names.natural_key), 5), 16) for own in repeats
        )
        table = table.with_column(labels.clipped("/".join(selection.layout.over), 16), cells)
    ends = (sorted({selection.curves[m.run.name].end for m in own}) for own in members)
    spans = (" to ".join(dict.fromkeys(f"{end:,.9g}" for end in (own[0], own[-1]))) for own in ends)
    table = table.with_column(f"last {selection.layout.axis or 'step'}", spans)
    more = [f"and {len(by_name) - len(listed):,} more"] if len(by_name) > len(listed) else []
    return [labels.clipped(line, width) for line in str(table).splitlines()] + more


def _facts(guess: Guess) -> Iterator[tuple[str, str]]:
    selection = guess.selection
    members, layout = list(selection.members.values()), selection.layout
    if layout.across:
        yield "Tasks", f"{layout.across}: {_listing([task or '' for task in selection.tasks])}"
    captured = selection.roster.template.fields if selection.roster.template else []
    hidden = {*captured, *layout.over, layout.across, "status"}
    sets = [
        {k: v for k, v in m.fields.items() if k in m.run.settings or k not in m.run.recorded}
        for m in members
    ]
    keys = [key for key in fields.differing_keys(sets) if key not in hidden]
    for index, key in enumerate(keys[: _MOST_FIELDS - (len(keys) > _MOST_FIELDS)]):
        seen = sorted(
            {fields.canonical(own[key]) for own in sets if key in own}, key=_numbers_first
        )
        yield (
            "Fields" * (not index),
            f"{key}: {_listing(labels.settings(seen[: _MOST_VALUES + 1]), total=len(seen))}",
        )
    if len(keys) > _MOST_FIELDS:
        yield "", f"and {_listing(keys[_MOST_FIELDS - 1 :])}"
    trials = selection.roster.catalog.trials
    if splits := {split for m in members for split in trials.get(m.run.trial, ()) if split}:
        yield "Splits", _listing(sorted(splits))
    spelled = (s.tag + (f" ({s.split})" if s.split else "") for s in guess.scalars)
    yield (
        "Scalars",
        _listing(
            [guess.question["tag"] if "{" in t and not i else t for i, t in enumerate(spelled)],
            _MOST_SCALARS,
        ),
    )
    statuses = collections.Counter(member.run.status or "without one" for member in members)
    listed = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    yield "Statuses", "none recorded" if set(statuses) == {"without one"} else listed


def _numbers_first(value: int | float | str) -> tuple[bool, Any]:
    return isinstance(value, str), value


def _listing(texts: list[str], most: int = _MOST_VALUES, total: int | None = None) -> str:
    left = (total or len(texts)) - most
    return ", ".join(labels.clipped(labels.shown(t), 40) for t in texts[:most]) + (
        f" and {left:,} more" if left > 0 else ""
    )


def _irregularities(guess: Guess) -> Iterator[Caution]:
    try:
        check_repeats(guess.selection)
    except UsageError as error:
        yield error.caution
    yield from cautions.about_study(guess.selection, Question.of(guess.question))


def _section(title: str, items: list[str], most: int, width: int) -> list[str]:
    """Returns a blank line, a title and wrapped items, and counts those that have no room."""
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
