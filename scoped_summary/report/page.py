"""`write`: one page that says which candidate won and what to do next, and shows why."""

import os
import pathlib
import re
import time
from typing import Any

from scoped_summary import __version__, analysis
from scoped_summary.analysis import (
    STUDY_ONLY,
    Comparison,
    Condition,
    Mode,
    Question,
    Spelling,
    Study,
    Verdict,
    labels,
)
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs
from scoped_summary.report import outputs, views
from scoped_summary.report.options import Options
from scoped_summary.values import secrets

_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_LAYOUT_ARGUMENTS = ("over", "ignore", "where")


def write(
    logs: Study | Logs | Logdir,
    tag: str | None = None,
    path: str | os.PathLike[str] = "report.html",
    *,
    mode: Mode | None = None,
    **options: Any,
) -> Verdict:
    """Saves a comparison as one HTML file that needs no network and no script.

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar that decides. By default, the saved study's.
        path: The file, which ends in `.html`. If saving fails, an earlier one stays as it was.
        mode: `"min"` if lower is better, or `"max"`.
        **options: The other arguments of `compare`; `plot`'s `smooth`, `log`, `ylim`, `time` and
            `band`; `top`, for how many candidates to list; and `columns`, for which fields.

    Returns:
        The verdict that it shows.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     writer.run("net").scalar("loss", 0.25, step=1)
        >>> ss.report.write("runs", "loss", "report.html", mode="min").sentence
        "'net' is the only candidate."
    """
    check_path(path)
    known = {*Question.argument_names(), *Options.argument_names(), *_LAYOUT_ARGUMENTS} - {"size"}
    for name in options.keys() - known:
        hint = " Pass it to Study()." if name in STUDY_ONLY else ""
        raise TypeError(f"write() got an unexpected keyword argument {name!r}.{hint}")
    shown = Options.of(options)
    given = {"tag": tag} | ({"mode": mode} if mode else {}) | options
    opened, request = analysis.open_request(logs, given, all_tags=True)
    comparison = analysis.answer(opened, request.with_axis("time") if shown.time else request)
    asked = comparison.question.given() | shown.given()
    positional = map(analysis.literal, (asked.pop("tag"), path))
    arguments = analysis.python_source(opened, request), *positional, analysis.keywords(asked)
    command = f"ss.report.write({', '.join(arguments)})"
    outputs.save(path, render(comparison, shown, command, analysis.in_python).encode())
    return comparison.verdict


def check_path(path: str | os.PathLike[str]) -> None:
    """Raises unless the path ends in `.html`."""
    if pathlib.Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report's file must end in .html, but got {os.fspath(path)!r}.")


def render(comparison: Comparison, options: Options, command: str, spell: Spelling) -> str:
    """Returns the page. `command` is shown on it, and `spell` formats suggested arguments."""
    view = views.VerdictView(comparison, options, spell)
    tests = (comparison.layout.where or {}).values()
    functions = ["by"] if callable(comparison.question.by) else []
    if any(callable(test) and not isinstance(test, Condition) for test in tests):
        functions.append("where")
    candidates = labels.counted(len(view.subject.order), "candidate")
    scalar = labels.clipped(labels.shown(view.subject.title), 60)
    page: str = (
        views.templates()
        .get_template("page.html")
        .render(
            view=view,
            title=f"{candidates} compared by {scalar}",
            command=without_secrets(command),
            functions=functions,
            masked=without_secrets,
            version=__version__,
            date=time.strftime("%Y-%m-%d"),
        )
    )
    return page


def without_secrets(text: str) -> str:
    """Returns a command or a location without any user name, password or key."""
    return secrets.masked_text(_CREDENTIALS.sub("", text))
