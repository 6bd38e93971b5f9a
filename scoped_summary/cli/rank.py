"""`scoped-summary rank`."""

import argparse
import sys

from scoped_summary import analysis
from scoped_summary.analysis import (
    Comparison,
    RunCurve,
    Section,
    Table,
    labels,
    sentences,
    smoothing,
    standings,
    tables,
)
from scoped_summary.cli import loading, output, records
from scoped_summary.cli.spelling import as_flags
from scoped_summary.report.options import Options

_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
_SPARKLINE_WIDTH = 16


def run(args: argparse.Namespace) -> int:
    """Prints the ranking and what to do next, and any cautions on standard error."""
    options = loading.options(args)
    show(
        analysis.answer(*loading.open_request(args)), options, "rows" if args.json else args.format
    )
    return 0


def show(comparison: Comparison, options: Options, form: str | None) -> None:
    """Prints a comparison in one of the formats, or as `"rows"` of JSON."""
    verdict, advice = comparison.verdict, None
    if form == "json":
        output.print_json(analysis.document(verdict, as_flags))
    elif form == "rows":
        output.print_json(records.records(comparison, options.top))
    elif form == "csv":
        records.print_csv(comparison, options)
    elif form == "latex":
        print(tables.latex(_for_paper(comparison, options)))
    else:
        print(render(comparison, options, form))
        advice = sentences.advice(verdict, as_flags)
    output.print_cautions(verdict.checks)
    if advice:
        print(f"\n{tables.markdown_text(advice)}" if form == "markdown" else output.wrapped(advice))


def render(comparison: Comparison, options: Options, form: str | None) -> str:
    """Returns the tables with their sentences."""
    verdict, is_markdown = comparison.verdict, form == "markdown"
    if is_markdown and verdict.tasks:
        whole = tables.markdown(_for_paper(comparison, options))
        return f"{whole}\n\n{tables.markdown_text(verdict.sentence)}"
    # On a screen, only the best few of many single runs are worth a row.
    top = options.top or (None if output.is_for_screen() and not is_markdown else sys.maxsize)
    settings = standings.asked_settings(comparison.table, options.columns)
    as_text = tables.markdown_text if is_markdown else output.wrapped
    blocks = []
    for section in analysis.sections(verdict, top):
        lines = list(section.lines)
        if section.top:
            table = standings.table(section.verdict, section.top, settings)
            text = (
                tables.markdown(table) if is_markdown else _for_terminal(table, comparison, section)
            )
            blocks.append(f"{as_text(section.heading)}\n{text}" if section.heading else text)
            if not settings and (omitted := standings.omitted_settings(section.verdict)):
                lines.insert(
                    0, f"They also differ in {labels.some(omitted)}. --columns picks which to list."
                )
        blocks.append("\n".join(map(as_text, lines)))
    return "\n\n".join(blocks)


def _for_paper(comparison: Comparison, options: Options) -> Table:
    table = standings.for_paper(
        comparison.verdict, standings.asked_settings(comparison.table, options.columns)
    )
    return table._replace(rows=table.rows[: options.top])


def _for_terminal(table: Table, comparison: Comparison, section: Section) -> str:
    """Adds single runs' histories if there is room, and divides a table that is too wide."""
    name, width = table.headings.index(standings.NAME_HEADING), output.terminal_width()
    verdict = section.verdict
    if not (verdict.has_repeats or verdict.tasks):
        runs = (
            comparison.table.by_name[each.runs[0]] for each in verdict.candidates[: section.top]
        )
        wider = table.with_column("history", (_sparkline(run.curve) for run in runs))
        table = wider if wider.width() <= width or not output.is_for_screen() else table
    if not output.is_for_screen():
        return str(table)
    parts = table.divided(name, lambda part: part.width() <= width)
    return "\n\n".join(
        str(output.fitted(part, [part.headings.index(standings.NAME_HEADING)])) for part in parts
    )


def _sparkline(curve: RunCurve) -> str:
    """Draws the means of equal stretches, on the run's own scale. `!` is not finite."""
    bars = _BARS if "utf" in (sys.stdout.encoding or "utf").lower() else _PLAIN_BARS
    levels = smoothing.levels(curve.values, _SPARKLINE_WIDTH, len(bars))
    return "".join("!" if level is None else bars[level] for level in levels)
