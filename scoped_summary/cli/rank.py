"""`scoped-summary rank`."""

import argparse
import sys

from scoped_summary.analysis import comparison, labels, sentences, smoothing, standings, tables
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.outcome import basis_of
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.tables import GAP, Table
from scoped_summary.analysis.verdict import Section, Verdict, sections
from scoped_summary.cli import loading, output, records
from scoped_summary.cli.spelling import as_flags
from scoped_summary.report.options import Options

_BARS, _PLAIN_BARS = "▁▂▃▄▅▆▇█", "_.-~=+*#"
_SPARKLINE_WIDTH = 16
_WIDEST_SETTING = 24
_MOST_SETTINGS = 20


def run(args: argparse.Namespace) -> int:
    """Prints the ranking, any cautions on standard error, and what to do next."""
    question, options = loading.question(args), loading.options(args)
    selection = loading.select(args, question)
    verdict, grouped = comparison.answer(selection, question), is_grouped(selection, question)
    if args.json:
        output.print_json(records.records(verdict, options.top, is_grouped=grouped))
    elif args.format == "csv":
        records.print_csv(selection, verdict, options.top, options.columns, is_grouped=grouped)
    elif args.format == "latex":
        table = standings.for_paper(verdict)
        print(tables.latex(table._replace(rows=table.rows[: options.top])))
    else:
        text, notes = render(selection, question, verdict, options, args.format)
        print(text)
        for note in notes:
            output.complain(note)
    output.print_cautions(basis_of(verdict).cautions)
    if not args.json and args.format in (None, "table", "markdown"):
        advice = sentences.advice(verdict, as_flags)
        if grouped:
            print(
                f"\n{tables.markdown_text(advice)}"
                if args.format == "markdown"
                else output.wrapped(advice)
            )
        elif len(verdict.candidates) > 1:  # Scripts read a plain ranking's output as one table.
            output.complain(f"{verdict.sentence} {advice}")
    return 0


def is_grouped(selection: Selection, question: Question) -> bool:
    """Tells whether the answer is about candidates, and not a plain list of runs."""
    return selection.layout.is_grouped or question.baseline is not None


def render(
    selection: Selection, question: Question, verdict: Verdict, options: Options, form: str | None
) -> tuple[str, list[str]]:
    """Returns the tables with their sentences, and notes on what they leave out."""
    is_markdown, grouped = form == "markdown", is_grouped(selection, question)
    if is_markdown and verdict.tasks:
        whole = standings.for_paper(verdict)
        text = tables.markdown(whole._replace(rows=whole.rows[: options.top]))
        return f"{text}\n\n{tables.markdown_text(verdict.sentence)}", []
    # On a screen, only the best few of many single runs are worth a row.
    top = options.top or (None if output.is_for_screen() and not is_markdown else sys.maxsize)
    blocks, left_out = [], dict[str, None]()
    for section in sections(verdict, top):
        lines = section.lines if grouped else section.lines[:-1]
        if section.top:
            table, without_room = _table(
                selection, section, options, is_markdown=is_markdown, is_grouped=grouped
            )
            left_out |= dict.fromkeys(without_room)
            text = tables.markdown(table) if is_markdown else str(table)
            blocks.append(f"{output.wrapped(section.heading)}\n{text}" if section.heading else text)
        blocks += (
            ["\n".join(map(tables.markdown_text if is_markdown else output.wrapped, lines))]
            if lines
            else []
        )
    notes = [
        f"No room for {labels.some(left_out)}. --columns picks some, and --format csv has all."
    ]
    return "\n\n".join(blocks), notes if left_out else []


def _table(
    selection: Selection, section: Section, options: Options, *, is_markdown: bool, is_grouped: bool
) -> tuple[Table, list[str]]:
    """Returns a section's table with as many settings as fit, and the settings that do not."""
    verdict = section.verdict
    table = (
        standings.table(verdict, section.top)
        if is_grouped
        else _table_of_runs(selection, verdict, section.top)
    )
    name_column = standings.NAME_COLUMN if is_grouped else 1
    columns = standings.setting_columns(
        selection, verdict.candidates, options.columns, section.top, unless_named=is_grouped
    )
    first_setting, left_out = len(table.headings), list(columns)
    width = sum(table.widths()) + len(GAP) * (len(table.headings) - 1)
    for key, cells in columns.items():
        if not is_markdown:
            key, cells = (
                labels.clipped(labels.shown(key), _WIDEST_SETTING),
                labels.shortened(cells, _WIDEST_SETTING),
            )
        wider = table.with_column(key, cells)
        width += len(GAP) + wider.widths()[-1]
        is_full = (
            len(table.headings) - first_setting >= _MOST_SETTINGS
            if is_markdown
            else width > output.terminal_width()
        )
        if is_full and not options.columns:
            break
        table, left_out = wider, left_out[1:]
    if not is_markdown:
        table = output.fitted(table, [name_column, *range(first_setting, len(table.headings))])
    return table, left_out


def _table_of_runs(selection: Selection, verdict: Verdict, top: int) -> Table:
    runs, spell = (
        verdict.candidates[:top],
        standings.speller([c.mean for c in verdict.candidates[:top]], least=6),
    )
    rows = [
        [place, labels.shown(run.name), spell(run.mean), str(run.steps[0])]
        for place, run in zip(verdict.places(), runs, strict=False)
    ]
    table = Table(["#", "run", basis_of(verdict).measure or verdict.tag, "step"], rows, {0, 2, 3})
    for tag, heading in standings.shown_headings(verdict).items():
        table = table.with_column(
            heading, (labels.number(run.shown[tag], 6) for run in runs), right=True
        )
    return table.with_column("history", (_sparkline(selection.curves[run.name]) for run in runs))


def _sparkline(curve: RunCurve) -> str:
    """Draws the means of equal stretches, on the run's own scale. `!` is not finite."""
    bars = _BARS if "utf" in (sys.stdout.encoding or "utf").lower() else _PLAIN_BARS
    levels = smoothing.levels(curve.values, _SPARKLINE_WIDTH, len(bars))
    return "".join("!" if level is None else bars[level] for level in levels)
