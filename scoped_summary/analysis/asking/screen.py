"""The screen that `study` shows: what is certain about a logdir, in at most 50 lines."""

import collections
import math
import textwrap

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.asking.columns import Names
from scoped_summary.analysis.asking.surveying import Survey
from scoped_summary.analysis.labels import counted, listed
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.analysis.tables import Table

_MOST_COLUMNS, _MOST_SCALARS, _WIDEST_HEADING = 12, 6, 40


def screen(survey: Survey, width: int = 100) -> str:
    """Returns the runs, the columns that vary, the main scalars, and what the logs say."""
    blocks = [textwrap.fill(headline(survey.table), width)]
    if varying := columns_of(survey.table):
        name_room = _WIDEST_HEADING // 2
        cells = [
            [
                labels.clipped(labels.shown(name), name_room),
                f"{len(values):,}",
                labels.clipped(listed(values, 8), width - name_room - 10),
            ]
            for name, values in list(varying.items())[:_MOST_COLUMNS]
        ]
        blocks.append(
            _with_rest(Table(["varies", "values", ""], cells, {1}), len(varying), "column")
        )
    ranges = [
        [
            labels.clipped(labels.shown(scalar.title), _WIDEST_HEADING),
            _range(scalar.low, scalar.high),
        ]
        for scalar in survey.scalars[:_MOST_SCALARS]
    ]
    blocks.append(
        _with_rest(Table(["scalar", "last values"], ranges), len(survey.scalars), "scalar")
    )
    notes = [taken.reason for taken in survey.taken]
    if survey.request.saved_from:
        notes.insert(0, f"Using the saved study in {survey.request.saved_from}.")
    if notes:
        lines = (textwrap.fill(names.printable(note), width, max_lines=2) for note in notes)
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def headline(table: RunTable) -> str:
    """Says how many runs, candidates, tasks and repeats there are, and how runs ended."""
    text = counted(len(table.runs), "run")
    if table.layout.is_grouped:
        text += f": {counted(len({run.candidate for run in table.runs}), 'candidate')}"
    if table.layout.across:
        text += f" on {counted(len(table.tasks), 'task')}"
    if table.has_repeats:
        text += f", with {labels.span([len(runs) for runs in table.groups])} repeats each"
    statuses = collections.Counter(run.status for run in table.runs if run.status)
    endings = ", ".join(f"{count:,} {status}" for status, count in statuses.items())
    unused = f" {counted(len(table.left_out), 'more run')} left out." if table.left_out else ""
    return f"{text}{f' ({endings})' if endings else ''}.{unused}"


def columns_of(table: RunTable) -> dict[str, list[str]]:
    """Returns the values of each field, level of folders and place in the names that varies."""
    layout, varying = table.layout, dict[str, list[str]]()

    def add(name: str, values: set[str | None]) -> None:
        if len(values) > 1:
            varying[name] = sorted(filter(None, values), key=names.natural_key)

    for place, key in enumerate(layout.over):
        add(key, {run.repeat[place] for run in table.runs})
    add(layout.across or "", {run.task for run in table.runs})
    firsts = [runs[0].variables for runs in table.groups]
    for key in fields.differing_keys(firsts):
        add(key, {fields.as_text(each[key]) if key in each else None for each in firsts})
    if len(varying) < _MOST_COLUMNS and not all(run.joining == "settings" for run in table.runs):
        seen, texts = [set(values) for values in varying.values()], Names(table.runs)
        for column in texts.columns:
            if set(words := column.words()) not in seen and not texts.is_told_by_folder(column):
                seen.append(set(words))
                varying[column.place] = words
    return varying


def _range(low: float, high: float) -> str:
    if math.isnan(low):
        return "none is finite"
    return " to ".join(dict.fromkeys(map(labels.number, (low, high))))


def _with_rest(table: Table, count: int, noun: str) -> str:
    rest = count - len(table.rows)
    return f"{table}\nand {counted(rest, f'more {noun}')}" if rest else str(table)
