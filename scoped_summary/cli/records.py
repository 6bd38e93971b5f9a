"""A verdict as rows of JSON or CSV."""

import csv
import sys
from typing import Any

from scoped_summary.analysis import Comparison, Difference, standings
from scoped_summary.cli import output
from scoped_summary.report.options import Options

_STATISTICS = ("mean", "std", "low", "high", "could_be_best")


def records(comparison: Comparison, top: int | None) -> list[dict[str, Any]]:
    """Returns a row for each candidate of each task, and then of the whole verdict."""
    verdict, rows = comparison.verdict, []
    for task, own in (*verdict.tasks.items(), (None, verdict)):
        winner = own.winner
        for rank, candidate in enumerate(own.candidates[:top], start=1):
            row: dict[str, Any] = {"task": task} if verdict.tasks else {}
            row |= {"rank": rank, "run": candidate.name, "value": candidate.mean}
            row |= {"step": max(candidate.steps), "hparams": candidate.hparams}
            if _has_statistics(comparison):
                row |= {
                    key: getattr(candidate, key) for key in ("name", "runs", "values", *_STATISTICS)
                }
                row |= {"n": len(candidate.values), "winner": candidate is winner}
                row |= {"regret": own.regret, "is_settled": own.is_settled}
                row["more"] = own.more.get(candidate.name, 0)
                if candidate.shown:
                    row["shown_values"] = candidate.shown_values
            if own.baseline:
                row["difference"] = own.differences.get(candidate.name)
            if candidate.shown:
                row["shown"] = candidate.shown
            rows.append(row)
    return rows


def print_csv(comparison: Comparison, options: Options) -> None:
    """Prints the rows' numbers, with a column for each shown tag and each setting."""
    verdict, rows = comparison.verdict, records(comparison, options.top)
    columns = ["task"] if verdict.tasks else []
    columns += (
        ["rank", "name", "n", *_STATISTICS]
        if _has_statistics(comparison)
        else ["rank", "run", "value", "step"]
    )
    differences = Difference._fields if any("difference" in row for row in rows) else ()
    shown = list(rows[0].get("shown", ()))
    settings = standings.asked_settings(comparison.table, options.columns)
    settings = settings or standings.varying_settings(verdict, unless_named=False)
    headings = [
        *columns,
        *(f"difference/{key}" for key in differences),
        *(f"shown/{tag}" for tag in shown),
        *(f"hparams/{key}" if key in columns else key for key in settings),
    ]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(map(output.csv_cell, headings))
    for row in rows:
        cells = [*map(row.get, columns), *(row.get("difference") or [None] * len(differences))]
        cells += map(row.get("shown", {}).get, shown)
        cells += (values.get(row["run"]) for values in settings.values())
        table.writerow(map(output.csv_cell, cells))


def _has_statistics(comparison: Comparison) -> bool:
    """Tells whether rows could have several runs. The columns must not change as runs are added."""
    return comparison.layout.is_grouped or comparison.question.baseline is not None
