"""Reads a logdir for a command, with a progress bar if that takes a while."""

import argparse
import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import names
from scoped_summary.analysis.findings import Hidden
from scoped_summary.analysis.question import Question
from scoped_summary.cli.output import complain
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader.logs import Logs, read
from scoped_summary.report.lines import Options

_QUIET_SECS = 0.5
_QUESTION_FLAGS = (
    *("tag", "mode", "split", "at", "window", "over", "ignore"),
    *("show", "show_split", "paired", "confidence"),
)


def load(
    args: argparse.Namespace, runs: list[str] | None, tags: list[str] | None, *, tell: bool = True
) -> Logs:
    """Returns the chosen runs, of which there must be some. It may `tell` of damage."""
    raw = getattr(args, "raw", False)
    with _progress_bar() as progress, quietly():
        logs = read(args.logdir, runs=runs, tags=tags, raw=raw, merge=args.merge, progress=progress)
    if side_files := logs.passed_over:
        complain(
            f"Passed over {len(side_files):,} file(s) that only look like event files, or are "
            f"compressed, such as {side_files[0]}."
        )
    if not logs.runs:
        message = f"{args.logdir} has no event files"
        if runs:
            message += f" in runs that match {' '.join(runs)}. Add '/*' for the runs beneath one"
        raise ValueError(f"{message}.")
    if tell and (problems := logs.problems):
        complain(f"{damage_message(problems)} 'scoped-summary check' lists them.")
    return logs


def load_tags(args: argparse.Namespace, *, tell_of_damage: bool = True) -> Logs:
    """Returns what `--runs` and `--tags` choose, and refuses `--tags` that choose nothing."""
    logs = load(args, args.runs, args.tags, tell=tell_of_damage)
    if args.tags and not (logs.problems or any(map(logs.tags, logs.runs))):
        raise ValueError(f"No tag matches {' '.join(args.tags)}. 'scoped-summary ls' lists them.")
    return logs


def question(args: argparse.Namespace, **defaults: Any) -> Question:
    """Returns what the flags ask. A command has only those that mean something to it."""
    given = {key: value for key, value in vars(args).items() if key in _QUESTION_FLAGS}
    given = defaults | {key: value for key, value in given.items() if value is not None}
    where: dict[str, str] = {}
    for pair in args.where or ():
        key, is_pair, value = pair.partition("=")
        if not (key and is_pair) or where.setdefault(key, value) != value:
            raise ValueError(f"--where takes one KEY=VALUE for each key, but got {pair!r}.")
    by = "best" if getattr(args, "best", False) else "last"
    return Question(**given, by=by, where=where, from_command=True)


def drawing_options(args: argparse.Namespace) -> Options:
    """Returns how the flags ask for curves to be drawn."""
    return Options(args.smooth, args.log, args.ylim and tuple(args.ylim), args.time)


def run_globs(args: argparse.Namespace, asked: Question) -> list[str] | None:
    """Returns `--runs`, with the splits of those runs that a question is about."""
    globs: list[str] | None = args.runs
    for split in (asked.split, asked.show_split):
        if globs and split is not None:
            folder = names.split_folder(split)
            globs = [*globs, *(f"{glob}/{folder}".removeprefix("./") for glob in args.runs)]
    return globs


def load_for(args: argparse.Namespace, asked: Question, *, all_tags: bool = False) -> Logs:
    """Returns logs that have the scalars that a question is about."""
    globs = run_globs(args, asked)
    logs = load(args, globs, None if all_tags else [asked.tag, *asked.show])
    shown_from = asked.split if asked.show_split is None else asked.show_split
    for tag, split in ((asked.tag, asked.split), *((tag, shown_from) for tag in asked.show)):
        try:
            logs.curves(tag, split=split)
        except NotFoundError:  # Only the other tags and splits can show what was meant.
            wider = globs and [*globs, *(f"{glob}/*" for glob in args.runs)]
            found = load(args, wider, None, tell=False).curves(tag, split=split)
            raise NotFoundError(
                f"The chosen runs lack {tag!r}, but {min(found)!r} has it. Pass --split, or "
                "widen --runs."
            ) from None
    return logs


def tell_of_hidden(hidden: list[Hidden], args: argparse.Namespace) -> None:
    """Says so if an answer rests on series that leave points out."""
    if hidden:
        complain(
            f"{sum(each.points for each in hidden):,} point(s) of {len(hidden):,} series, such as "
            f"{hidden[0].tag!r} in {hidden[0].run!r}, are hidden. {remedy_for_hidden(args)}"
        )


def remedy_for_hidden(args: argparse.Namespace) -> str:
    """Names the flags that bring hidden points back."""
    merge = "" if args.merge else "--merge keeps a point for each step, and "
    return f"Their steps go back or repeat: {merge}'export --raw' keeps all."


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Silences the reader's warnings, for which the command has its own words."""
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
