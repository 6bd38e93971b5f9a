"""The table of the page and the tab, and how it is made to fit."""

import collections
from typing import NamedTuple

from scoped_summary.analysis import Comparison, Run, Table, labels, standings
from scoped_summary.report.omissions import Omissions
from scoped_summary.report.options import Options
from scoped_summary.report.styles import ending_of

_MOST_ROWS = 25
# In characters. A table of the greatest width still fits on A4.
_WIDEST_TABLE, _WIDEST_HEADING, _NARROWEST_NAME, _SWATCH = 106, 40, 20, 4


class Tables(NamedTuple):
    """A table in as many parts as it takes to fit, and the candidate of each row."""

    parts: list[Table]
    names: list[str]

    @property
    def width(self) -> int:
        """How many characters the widest part needs."""
        return max(map(_width, self.parts))


def tables(comparison: Comparison, options: Options, omissions: Omissions) -> Tables:
    """Returns the verdict's table, with how the runs ended."""
    verdict = comparison.verdict
    most = options.top or min(standings.usual_length(verdict) or _MOST_ROWS, _MOST_ROWS)
    names = omissions.first(verdict.all_names(), most, "The table", "candidates")
    settings = standings.asked_settings(comparison.table, options.columns)
    if verdict.tasks:
        table = standings.for_paper(verdict, settings)
        table = table._replace(rows=table.rows[:most])
    else:
        table = standings.table(verdict, most, settings)
        runs = comparison.table.tasks[None]
        if any(run.status or ending_of(run) for run in comparison.table.runs):
            table = table.with_column("status", (_statuses(runs[name]) for name in names))
        if not settings and (omitted := standings.omitted_settings(verdict)):
            omissions.add(f"The table has no column for {labels.some(omitted)}.")
    name_column = table.headings.index(standings.NAME_HEADING)
    return Tables(table.divided(name_column, lambda part: _width(part) <= _WIDEST_TABLE), names)


def _width(part: Table) -> int:
    """Returns how many characters a table needs. Headings wrap between words, names anywhere."""
    words = (labels.clipped(heading, _WIDEST_HEADING).split() or [""] for heading in part.headings)
    widths = part._replace(headings=[max(own, key=len) for own in words]).widths()
    name = part.headings.index(standings.NAME_HEADING)
    widths[name] = min(widths[name] + _SWATCH, _NARROWEST_NAME)
    return sum(widths) + 2 * len(widths)


def _statuses(runs: list[Run]) -> str:
    counts = collections.Counter(ending_of(run) or run.status or "no status" for run in runs)
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{count} {status}" for status, count in counts.items())
