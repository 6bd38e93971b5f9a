"""`write`: one page that says which candidate won, and shows why."""

import os
import pathlib
import re
import time
from collections.abc import Sequence
from typing import Any

from scoped_summary import __version__, names
from scoped_summary.analysis import comparison, labels
from scoped_summary.analysis.question import Question, some
from scoped_summary.analysis.tables import Table
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.errors import damage_message
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs, read
from scoped_summary.report import drawing
from scoped_summary.report.lines import Options
from scoped_summary.report.panels import Panels
from scoped_summary.report.plotting import heading

_MOST_ROWS, _MOST_COLUMNS, _WIDEST_CELL = 25, 8, 40
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")


def write(
    logs: Logs | Logdir, tag: str, path: str | os.PathLike[str], *, mode: str, **options: Any
) -> Verdict:
    """Saves a comparison as one HTML file that needs no network and no script.

    Args:
        logs: What `read` returned, or a logdir.
        tag: The scalar that decides.
        path: The file, which ends in `.html`.
        mode: `"min"` if lower is better, or `"max"`.
        **options: The other arguments of `compare`.

    Returns:
        The verdict that it shows.
    """
    check_path(path)
    question = Question(tag, mode, **options)
    source = "logs" if isinstance(logs, Logs) else repr(str(logs))
    spelled = "".join(f", {key}={value!r}" for key, value in {"mode": mode, **options}.items())
    command = f"ss.report.write({source}, {tag!r}, {os.fspath(path)!r}{spelled})"
    return save(logs if isinstance(logs, Logs) else read(logs), question, path, command, Options())


def check_path(path: str | os.PathLike[str]) -> None:
    """Refuses a file that is no page, before any work is done."""
    if pathlib.Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report's file must end in .html, but got {os.fspath(path)!r}.")


def save(
    logs: Logs,
    question: Question,
    path: str | os.PathLike[str],
    command: str,
    options: Options,
    *,
    top: int | None = None,
    columns: Sequence[str] | None = None,
) -> Verdict:
    """Does the work of `write`. `top` and `columns` choose the table's rows and hyperparameters."""
    template, verdict = _template(), comparison.answer(logs, question)
    panels = Panels(logs, question, verdict, options)
    table = _table(verdict, panels, top or _MOST_ROWS, columns)
    damage = [damage_message(problems)] if (problems := logs.problems) else []
    with drawing.styled():
        page = template.render(
            title=heading(question.tag, question.split),
            verdict=verdict,
            cautions=[*verdict.cautions, *damage],
            question=question,
            options=options,
            table=table,
            runs=panels.runs(),
            deciding=panels.deciding_curves(),
            others=panels.other_curves(),
            hparams=panels.hparams(),
            colors=panels.colors,
            faint=drawing.FAINT,
            left_out=panels.left_out,
            command=_CREDENTIALS.sub("", command),
            version=__version__,
            date=time.strftime("%Y-%m-%d"),
        )
    pathlib.Path(path).write_text(page, encoding="utf-8")
    return verdict


def _table(verdict: Verdict, panels: Panels, most: int, columns: Sequence[str] | None) -> Table:
    table, candidates = verdict.table(), verdict.candidates
    keys = labels.chosen_keys([each.hparams for each in candidates], columns)
    if not columns:
        keys = [key for key in keys if not all(f"{key}=" in each.name for each in candidates)]
        keys, omitted = keys[:_MOST_COLUMNS], keys[_MOST_COLUMNS:]
        panels.left_out += [f"The table has no column for {some(omitted)}."] if omitted else []
    rows = [
        [
            *row,
            *(
                labels.clipped(labels.short_value(each.hparams.get(k, "-")), _WIDEST_CELL)
                for k in keys
            ),
        ]
        for row, each in zip(
            panels.first(table.rows, most, "The table", "candidates"), candidates, strict=False
        )
    ]
    return Table([*table.headings, *keys], rows, table.right)


def _template() -> Any:
    try:
        import jinja2
    except ImportError as error:
        raise ImportError("A report needs Jinja: pip install jinja2 matplotlib") from error
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: names.printable(value) if type(value) is str else value,
    )
    return environment.get_template("page.html")
