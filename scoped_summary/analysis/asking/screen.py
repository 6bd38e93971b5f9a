"""The screen that `study` shows: what is certain about a logdir, in at most 50 lines."""

import collections
import math
import textwrap

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.asking.surveying import Survey
from scoped_summary.analysis.asking.variables import MOST_SHOWN, variables_of
from scoped_summary.analysis.labels import counted, listed
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.analysis.tables import Table

_MOST_SCALARS, _WIDEST_HEADING = 6, 40


def screen(survey: Survey, width: int = 100) -> str:
    """Returns the runs, the columns that vary, the main scalars, and what the logs say."""
    blocks = [textwrap.fill(headline(survey.table), width)]
    if varying := variables_of(survey.table):
        name_room = _WIDEST_HEADING // 2
        cells = [
            [
                labels.clipped(labels.shown(name), name_room),
                f"{len(values):,}",
                labels.clipped(listed(values, 8), width - name_room - 10),
            ]
            for name, values, _ in varying[:MOST_SHOWN]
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


def _range(low: float, high: float) -> str:
    if math.isnan(low):
        return "none is finite"
    return " to ".join(dict.fromkeys(map(labels.number, (low, high))))


def _with_rest(table: Table, count: int, noun: str) -> str:
    rest = count - len(table.rows)
    return f"{table}\nand {counted(rest, f'more {noun}')}" if rest else str(table)
