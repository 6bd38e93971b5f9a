"""The page's table, and how it is made to fit."""

import collections

from scoped_summary.analysis import labels, standings
from scoped_summary.analysis.deciding.outcome import basis_of, has_repeats
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.tables import Table
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.report.evidence import Evidence
from scoped_summary.report.options import Options
from scoped_summary.report.styles import ending_of

_MOST_ROWS, _MOST_SETTINGS = 25, 8
# In characters. A table of the greatest width still fits on A4.
_WIDEST_TABLE, _WIDEST_HEADING, _WIDEST_CELL, _NARROWEST_NAME, _SWATCH = 106, 40, 20, 20, 4


def table(
    selection: Selection, verdict: Verdict, evidence: Evidence, options: Options
) -> tuple[Table, list[str]]:
    """Returns the table, and the candidate of each of its rows."""
    most = options.top or min(standings.usual_length(verdict) or _MOST_ROWS, _MOST_ROWS)
    row_names = evidence.first(standings.all_names(verdict), most, "The table", "candidates")
    if verdict.tasks:
        found = standings.for_paper(verdict)
        if baseline := basis_of(verdict).baseline:
            outcomes = {baseline: "baseline"} | {
                n: d.outcome for n, d in verdict.differences.items()
            }
            cells = (outcomes.get(name, "-") for name in standings.all_names(verdict))
            found = found.with_column("outcome", cells)
        if asked := [
            *next(iter(verdict.tasks.values())).candidates[0].shown,
            *(options.columns or ()),
        ]:
            evidence.left_out.append(f"With tasks, the table has no room for {labels.some(asked)}.")
        return found._replace(rows=found.rows[:most]), row_names
    found, candidates = standings.table(verdict, most), verdict.candidates[:most]
    headings = [*found.headings[:3], "runs", evidence.measure(verdict), *found.headings[5:]]
    steps = (labels.span(candidate.steps) for candidate in candidates)
    found = found._replace(headings=headings).with_column("step", steps, right=True)
    if not has_repeats(verdict):  # Neither the marks nor the numbers of runs say anything.
        found = found.only([0, 2, *range(4, len(found.headings))])
    if any(_status(selection, run) != "no status" for run in selection.members):
        found = found.with_column("status", (_statuses(selection, c.runs) for c in candidates))
    columns = standings.setting_columns(selection, verdict.candidates, options.columns, most)
    keys = list(columns) if options.columns else list(columns)[:_MOST_SETTINGS]
    if omitted := list(columns)[len(keys) :]:
        evidence.left_out.append(f"The table has no column for {labels.some(omitted)}.")
    for key, heading in zip(keys, labels.endings(keys, _WIDEST_CELL), strict=True):
        found = found.with_column(heading, labels.shortened(columns[key], _WIDEST_CELL))
    return found, row_names


def split(whole: Table) -> list[Table]:
    """Divides a table's columns among as few tables as fit. Each starts with the candidates."""
    name = whole.headings.index("candidate")
    parts = [list(range(name + 1))]
    for column in range(name + 1, len(whole.headings)):
        if parts[-1][-1] != name and width(whole.only([*parts[-1], column])) > _WIDEST_TABLE:
            parts.append([name])
        parts[-1].append(column)
    return list(map(whole.only, parts))


def width(part: Table) -> int:
    """Returns how many characters a table needs. Headings wrap between words, names anywhere."""
    words = (labels.clipped(heading, _WIDEST_HEADING).split() or [""] for heading in part.headings)
    widths = part._replace(headings=[max(own, key=len) for own in words]).widths()
    name = part.headings.index("candidate")
    widths[name] = min(widths[name] + _SWATCH, _NARROWEST_NAME)
    return sum(widths) + 2 * len(widths)


def _status(selection: Selection, run: str) -> str:
    return ending_of(selection, run) or selection.members[run].run.status or "no status"


def _statuses(selection: Selection, runs: list[str]) -> str:
    counts = collections.Counter(_status(selection, run) for run in runs)
    listed = (f"{count} {status}" for status, count in counts.items())
    return ", ".join(listed if len(counts) > 1 else counts)
