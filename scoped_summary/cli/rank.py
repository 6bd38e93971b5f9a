"""`scoped-summary rank`."""

import argparse
import csv
import sys
from typing import Any

from scoped_summary.analysis import comparison, labels, smoothing
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.tables import GAP, Table
from scoped_summary.analysis.verdict import Candidate, Verdict
from scoped_summary.cli import loading, output
from scoped_summary.names import printable
from scoped_summary.reader import Series
from scoped_summary.reader.logs import Logs

_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
_SPARKLINE_WIDTH = 16
_WIDEST_HPARAM = 24
_MOST_HPARAMS = 20
_STATISTICS = ("mean", "std", "low", "high", "could_be_best")


def run(args: argparse.Namespace) -> int:
    """Prints the ranking, and then any cautions on standard error."""
    asked = loading.question(args)
    logs = loading.load_for(args, asked)
    verdict = comparison.answer(logs, asked)
    notes: list[str] = []
    if args.json:
        output.print_json(_records(verdict, asked)[: args.top])
    elif args.format == "csv":
        _print_csv(verdict, asked, args)
    else:
        text, notes = render(logs, verdict, asked, args)
        print(text)
    for note in (*notes, *(f"Caution: {each}" for each in verdict.cautions)):
        output.complain(note)
    return 0


def render(
    logs: Logs, verdict: Verdict, asked: Question, args: argparse.Namespace
) -> tuple[str, list[str]]:
    """Returns the table with any closing sentence, and notes on what it leaves out."""
    table = verdict.table() if asked.is_grouped else _table_of_runs(logs, verdict, asked, args.top)
    table = table._replace(rows=table.rows[: args.top])
    name_column, is_markdown = 2 if asked.is_grouped else 1, args.format == "markdown"

    keys = _hparam_keys(verdict, args)
    if asked.is_grouped and not args.columns:  # A candidate may be named by them already.
        keys = [k for k in keys if not all(f"{k}=" in each.name for each in verdict.candidates)]
    width = sum(table.widths()) + len(GAP) * (len(table.headings) - 1)
    first_hparam, added = len(table.headings), 0
    for key in keys:
        wider = _with_column(table, key, verdict.candidates, clip=not is_markdown)
        width += len(GAP) + wider.widths()[-1]
        is_full = added >= _MOST_HPARAMS if is_markdown else width > output.terminal_width()
        if is_full and not args.columns:
            break
        table, added = wider, added + 1
    notes = []
    if left_out := keys[added:]:
        notes.append(
            f"No room for {some(left_out)}. --columns picks some, and --format csv has all."
        )

    if is_markdown:
        text, sentence = output.markdown(table), output.markdown_text(verdict.sentence)
    else:
        shrinking = (
            name_column,
            name_column + 1 + asked.is_grouped,
            *range(first_hparam, first_hparam + added),
        )
        text, sentence = str(output.fitted(table, shrinking)), output.wrapped(verdict.sentence)
    return f"{text}\n\n{sentence}" if asked.is_grouped else text, notes


def _table_of_runs(logs: Logs, verdict: Verdict, asked: Question, top: int | None) -> Table:
    curves, shown = logs.curves(asked.tag, split=asked.split), verdict.shown_headings()
    rows = [
        [
            *(place, each.name, f"{each.mean:.6g}", str(each.steps[0])),
            *(f"{number:.6g}" for number in each.shown.values()),
            _sparkline(curves[each.name]),
        ]
        for place, each in zip(verdict.places(), verdict.candidates[:top], strict=False)
    ]
    headings = ["#", "run", asked.tag, "step", *shown, "history"]
    return Table(headings, rows, {0, *range(2, 4 + len(shown))})


def _hparam_keys(verdict: Verdict, args: argparse.Namespace) -> list[str]:
    return labels.chosen_keys([each.hparams for each in verdict.candidates], args.columns)


def _with_column(table: Table, key: str, candidates: list[Candidate], *, clip: bool) -> Table:
    cells = [
        key,
        *(labels.short_value(each.hparams.get(key, "-")) for each in candidates[: len(table.rows)]),
    ]
    if clip:
        cells = [
            labels.clipped(printable(key), _WIDEST_HPARAM),
            *labels.shortened(cells[1:], _WIDEST_HPARAM),
        ]
    headings, *rows = (
        [*row, cell] for row, cell in zip((table.headings, *table.rows), cells, strict=True)
    )
    return Table(headings, rows, table.right)


def _records(verdict: Verdict, asked: Question) -> list[dict[str, Any]]:
    records, winner = [], verdict.winner
    for rank, each in enumerate(verdict.candidates, start=1):
        record = {"rank": rank, "run": each.name, "value": each.mean, "step": max(each.steps)}
        record["hparams"] = each.hparams
        if asked.is_grouped:
            record |= {key: getattr(each, key) for key in ("name", "runs", "values", *_STATISTICS)}
            record |= {"n": len(each.runs), "winner": each is winner}
        records.append(record | ({"shown": each.shown} if asked.show else {}))
    return records


def _print_csv(verdict: Verdict, asked: Question, args: argparse.Namespace) -> None:
    columns = (
        ["rank", "name", "n", *_STATISTICS]
        if asked.is_grouped
        else ["rank", "run", "value", "step"]
    )
    keys, table = _hparam_keys(verdict, args), csv.writer(sys.stdout, lineterminator="\n")
    headings = [*columns, *(f"shown/{tag}" for tag in asked.show)]
    headings += [f"hparams/{key}" if key in columns else key for key in keys]
    table.writerow(map(output.csv_cell, headings))
    for record in _records(verdict, asked)[: args.top]:
        cells = [*map(record.get, columns), *record.get("shown", {}).values()]
        table.writerow(map(output.csv_cell, (*cells, *map(record["hparams"].get, keys))))


def _sparkline(series: Series) -> str:
    """Draws the means of equal stretches, on the run's own scale. `!` is not finite."""
    bars = _BARS if "utf" in (sys.stdout.encoding or "utf").lower() else _PLAIN_BARS
    levels = smoothing.levels(series.values, _SPARKLINE_WIDTH, len(bars))
    return "".join("!" if level is None else bars[level] for level in levels)
