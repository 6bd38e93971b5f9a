"""A verdict as rows of JSON or CSV."""

import csv
import sys
from collections.abc import Sequence
from typing import Any

from scoped_summary.analysis import standings
from scoped_summary.analysis.deciding.outcome import Difference, basis_of
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.cli import output

_STATISTICS = ("mean", "std", "low", "high", "could_be_best")
_NEXT_STEP = ("regret", "is_settled")


def records(verdict: Verdict, top: int | None, *, is_grouped: bool) -> list[dict[str, Any]]:
    """Returns a row for each candidate of each task, and then of the whole verdict."""
    rows = []
    for task, own in (*verdict.tasks.items(), (None, verdict)):
        winner = own.winner
        for rank, candidate in enumerate(own.candidates[:top], start=1):
            row: dict[str, Any] = {"task": task} if verdict.tasks else {}
            row |= {"rank": rank, "run": candidate.name, "value": candidate.mean}
            row |= {"step": max(candidate.steps), "hparams": candidate.hparams}
            if is_grouped:
                row |= {
                    key: getattr(candidate, key) for key in ("name", "runs", "values", *_STATISTICS)
                }
                row |= {"n": len(candidate.values), "winner": candidate is winner}
                row |= {key: getattr(own, key) for key in _NEXT_STEP}
                row["more"] = own.more.get(candidate.name, 0)
                row |= {"shown_values": candidate.shown_values} if candidate.shown else {}
            if basis_of(own).baseline:
                row["difference"] = own.differences.get(candidate.name)
            rows.append(row | ({"shown": candidate.shown} if candidate.shown else {}))
    return rows


def print_csv(
    selection: Selection,
    verdict: Verdict,
    top: int | None,
    asked: Sequence[str] | None,
    *,
    is_grouped: bool,
) -> None:
    """Prints the rows' numbers, with a column for each shown tag and each setting."""
    rows, verdicts = (
        records(verdict, top, is_grouped=is_grouped),
        (*verdict.tasks.values(), verdict),
    )
    columns = (
        ["rank", "name", "n", *_STATISTICS] if is_grouped else ["rank", "run", "value", "step"]
    )
    columns = ["task", *columns] if verdict.tasks else columns
    differences = Difference._fields if any("difference" in row for row in rows) else ()
    shown = list(rows[0].get("shown", ()))
    everyone = [candidate for own in verdicts for candidate in own.candidates]
    keys = standings.setting_keys(selection, everyone, asked)
    output.use_utf8()
    table = csv.writer(sys.stdout, lineterminator="\n")
    headings = [
        *columns,
        *(f"difference/{key}" for key in differences),
        *(f"shown/{tag}" for tag in shown),
    ]
    headings += [f"hparams/{key}" if key in columns else key for key in keys]
    table.writerow(map(output.csv_cell, headings))
    for row, candidate in zip(
        rows, (c for own in verdicts for c in own.candidates[:top]), strict=True
    ):
        cells = [*map(row.get, columns), *(row.get("difference") or [None] * len(differences))]
        cells += map(row.get("shown", {}).get, shown)
        cells += map(standings.fields_of(selection, candidate).get, keys)
        table.writerow(map(output.csv_cell, cells))
