"""Turns flags into the library's arguments, and reads the logdir for a command."""

import argparse
import contextlib
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from scoped_summary.analysis import studies
from scoped_summary.analysis.advice import bad_argument
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.analysis.study import fields
from scoped_summary.analysis.study.roster import Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.cli import output
from scoped_summary.errors import damage_message
from scoped_summary.reader.logs import Logs, read
from scoped_summary.report.options import Options

_QUIET_SECS = 0.5
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(fields.OPERATORS)}|==?)\s*(.*)", re.S)


def question(args: argparse.Namespace) -> Question:
    """Returns the `Question` that the flags describe."""
    return Question.of({"tag": "*"} | vars(args))


def options(args: argparse.Namespace) -> Options:
    """Returns how the flags ask for the answer to be shown."""
    return Options.of(vars(args))


def layout(args: argparse.Namespace) -> Layout:
    """Returns the `Layout` that the flags describe."""
    given = vars(args)
    rename, scales = given.get("rename", ()), given.get("scales", ())
    return Layout.of(
        given
        | {
            "where": _conditions(given.get("where", ())),
            "rename": dict(rename),
            "scales": {task: tuple(map(fields.canonical, ends)) for task, *ends in scales},
        }
    )


def read_logs(args: argparse.Namespace, runs: list[str] | None, tags: list[str] | None) -> Logs:
    """Reads the logdir as the flags ask."""
    with _progress_bar() as progress, quietly():
        modes = {"raw": args.raw, "merge": args.merge, "by_file": args.by_file}
        return read(args.logdir, runs=runs, tags=tags, progress=progress, **modes)


def load(
    args: argparse.Namespace,
    runs: list[str] | None,
    tags: list[str] | None,
    *,
    warn_of_damage: bool = True,
) -> Logs:
    """Reads the chosen runs, and raises if there are none."""
    logs = read_logs(args, runs, tags)
    if lookalikes := logs.passed_over:
        output.complain(
            f"Passed over {len(lookalikes):,} file(s) that only look like event files, or are "
            f"compressed, such as {lookalikes[0]}."
        )
    if not logs.runs:
        message = f"{args.logdir} has no event files"
        if runs:
            message += (
                f" in runs that match {' '.join(args.runs)}. 'scoped-summary ls' lists the runs"
            )
        raise ValueError(f"{message}.")
    if warn_of_damage and (problems := logs.problems):
        output.complain(f"{damage_message(problems)} 'scoped-summary check' lists them.")
    return logs


def load_tags(args: argparse.Namespace, *, warn_of_damage: bool = True) -> Logs:
    """Returns what `--runs` and `--tags` choose, and refuses `--tags` that choose nothing."""
    logs = load(args, getattr(args, "runs", None), args.tags, warn_of_damage=warn_of_damage)
    if args.tags and not (logs.problems or any(map(logs.tags, logs.runs))):
        raise ValueError(f"No tag matches {' '.join(args.tags)}. 'scoped-summary ls' lists them.")
    return logs


def load_study(
    args: argparse.Namespace, tags: list[str] | None, pictured: Question | None = None
) -> Roster:
    """Returns the study that the flags describe, with some tags or all."""
    meaning = layout(args)
    logs = load(args, meaning.runs_to_read, tags)
    return options(args).applied_to(studies.roster_for(logs, meaning), pictured)


def select(args: argparse.Namespace, asked: Question, *, all_tags: bool = False) -> Selection:
    """Reads the logs that a question needs, and returns its selection of runs."""
    tags = None if all_tags else studies.tags_to_read(layout(args), asked)
    pictured = asked if args.command in ("plot", "report") else None
    return studies.select(load_study(args, tags, pictured), asked)


def _conditions(spelled: Iterable[str]) -> dict[str, Any]:
    found: dict[str, list[tuple[str, str]]] = {}
    for text in dict.fromkeys(spelled):
        if not (parts := _CONDITION.fullmatch(text)):
            raise bad_argument(
                "where", f"takes KEY=VALUE, or <, <=, >, >= or != for the =, but got {text!r}"
            )
        key, sign, value = parts.groups()
        if sign[0] in "<>" and isinstance(fields.canonical(value), str):
            raise bad_argument("where", f"needs a number after {sign}, but got {text!r}")
        found.setdefault(key, []).append((sign, value))
    for key, tests in found.items():
        if len(tests) > 1 and any(sign[0] == "=" for sign, _ in tests):
            raise bad_argument(
                "where", f"takes one KEY=VALUE for each key, but got more for {key!r}"
            )
    return {
        key: tests[0][1] if tests[0][0][0] == "=" else fields.Condition(tests)
        for key, tests in found.items()
    }


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silences the reader's warnings that the command reports in its own way."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipped .* damaged bytes|Passed over .* compressed")
        yield


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    import rich.console
    import rich.progress

    bar: Any = rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True)
    task, started = bar.add_task("Reading"), time.monotonic()
    with contextlib.ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not bar.live.is_started and time.monotonic() - started > _QUIET_SECS:
                stack.enter_context(bar)

        yield advance
