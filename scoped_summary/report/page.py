"""`write`: one page that says which candidate won and what to do next, and shows why."""

import os
import pathlib
import re
import time
from typing import Any, NamedTuple

from scoped_summary import __version__, errors, names
from scoped_summary.analysis import (
    advice,
    comparison,
    labels,
    overview,
    sentences,
    standings,
    studies,
)
from scoped_summary.analysis.advice import Spelling
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.outcome import basis_of, has_repeats
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.report import charts, outputs, prose, styles, tabulating
from scoped_summary.report.charts import Chart
from scoped_summary.report.evidence import Evidence
from scoped_summary.report.options import Options

_MOST_TASKS, _WIDEST_NAME = 12, 40
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_LAYOUT_ARGUMENTS = ("over", "ignore", "where")


class _Task(NamedTuple):
    name: str
    sentence: str
    charts: list[Chart]


def write(
    logs: Study | Logs | Logdir,
    tag: str,
    path: str | os.PathLike[str],
    *,
    mode: str,
    **options: Any,
) -> Verdict:
    """Saves a comparison as one HTML file that needs no network and no script.

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar that decides.
        path: The file, which ends in `.html`. If saving fails, an earlier one stays as it was.
        mode: `"min"` if lower is better, or `"max"`.
        **options: The other arguments of `compare`; `plot`'s `smooth`, `log`, `ylim`, `time` and
            `band`; `top`, for how many candidates to list; and `columns`, for which fields.

    Returns:
        The verdict that it shows.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     writer.run("net").scalar("loss", 0.25, step=1)
        >>> ss.report.write("runs", "loss", "report.html", mode="min").sentence
        "'net' is the only candidate."
    """
    check_path(path)
    known = {*Question.argument_names(), *Options.argument_names(), *_LAYOUT_ARGUMENTS} - {"size"}
    for name in options.keys() - known:
        hint = " Pass it to Study()." if name in advice.STUDY_ONLY else ""
        raise TypeError(f"write() got an unexpected keyword argument {name!r}.{hint}")
    question, shown = Question.of(options | {"tag": tag, "mode": mode}), Options.of(options)
    roster = studies.open_study(logs, options, None)
    asked = {
        key: value for key, value in (question.given() | shown.given()).items() if key != "tag"
    }
    arguments = (
        overview.python_source(roster, with_tags=True),
        *map(advice.literal, (tag, path)),
        advice.keywords(asked),
    )
    command = f"ss.report.write({', '.join(arguments)})"
    selection = studies.select(shown.applied_to(roster, question), question)
    return save(selection, question, shown, path, command, advice.in_python)


def check_path(path: str | os.PathLike[str]) -> None:
    """Raises unless the path ends in `.html`."""
    if pathlib.Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report's file must end in .html, but got {os.fspath(path)!r}.")


def save(
    selection: Selection,
    question: Question,
    options: Options,
    path: str | os.PathLike[str],
    command: str,
    spell: Spelling,
) -> Verdict:
    """Saves the page. `command` is shown on it, and `spell` formats suggested arguments."""
    template, verdict = _template(), comparison.answer(selection, question)
    evidence = Evidence(selection, question, verdict, options)
    short = labels.shortened(evidence.order, _WIDEST_NAME)
    label = dict(zip(evidence.order, short, strict=True)).__getitem__
    cautions = [caution.worded(spell) for caution in basis_of(verdict).cautions]
    if problems := selection.tree.loader.problems():
        cautions.append(errors.damage_message(problems))
    table, row_names = tabulating.table(selection, verdict, evidence, options)
    tables = tabulating.split(table)
    tasks = [
        _Task(task, sentences.sentence(own, label), _charts_of_task(evidence, task, own))
        for task, own in evidence.first(
            list(verdict.tasks.items()), _MOST_TASKS, "The page", "tasks"
        )
    ]
    main = _main_charts(evidence, verdict)
    settings, others = (
        ([], []) if verdict.tasks else (evidence.settings(), evidence.other_scalars())
    )
    every_chart = (*main, *settings, *others, *(chart for task in tasks for chart in task.charts))
    page = template.render(
        subject=prose.what_was_compared(selection, question, verdict),
        answer=sentences.sentence(verdict, label),
        advice=sentences.advice(verdict, spell, label),
        cautions=cautions,
        tables=tables,
        table_width=max(map(tabulating.width, tables)),
        has_shown=bool(question.show),
        row_names=row_names,
        label=label,
        evidence=evidence,
        scales=sentences.scales_note(verdict) if verdict.tasks and verdict.candidates else None,
        has_repeats=any(map(has_repeats, (verdict, *verdict.tasks.values()))),
        baseline=basis_of(verdict).baseline,
        margin=question.margin,
        level=f"{100 * question.confidence:g}%",
        band_label=options.band_label(question.confidence),
        smooth=options.smooth,
        main=main,
        tasks=tasks,
        settings=settings,
        others=others,
        measure=labels.clipped(evidence.measure(verdict), _WIDEST_NAME),
        shapes={mark.shape for chart in every_chart for mark in chart.marks},
        method=prose.method(question, verdict),
        is_trimmed=question.statistic == "iqm",
        command=_CREDENTIALS.sub("", command),
        version=__version__,
        date=time.strftime("%Y-%m-%d"),
    )
    outputs.save(path, page.encode())
    return verdict


def _main_charts(evidence: Evidence, verdict: Verdict) -> list[Chart]:
    found: list[Chart | None] = [evidence.differences(verdict)] if verdict.differences else []
    if verdict.tasks:
        found += (
            [evidence.values(verdict, "All tasks, each scaled from 0 to 1")]
            if verdict.candidates
            else []
        )
    else:
        is_search = not has_repeats(verdict) and len(verdict.candidates) > standings.BEST_FEW
        found.append(evidence.best_so_far() if is_search else evidence.values(verdict))
        found.append(evidence.deciding_curves(None, verdict))
    return [chart for chart in found if chart]


def _charts_of_task(evidence: Evidence, task: str, verdict: Verdict) -> list[Chart]:
    values = evidence.differences(verdict) if verdict.differences else evidence.values(verdict)
    return [values, *filter(None, [evidence.deciding_curves(task, verdict)])]


def _template() -> Any:
    errors.import_optional("matplotlib", "A report")
    jinja2 = errors.import_optional("jinja2", "A report")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: names.printable(value) if type(value) is str else value,
    )
    environment.globals |= {
        "css_of": charts.css_of,
        "canvas": charts.CANVAS,
        "styles": styles,
        "labels": labels,
    }
    return environment.get_template("page.html")
