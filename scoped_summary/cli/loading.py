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
from scoped_summary.cli.output import complain
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader import Curve
from scoped_summary.reader.logs import Logs, read

_QUIET_SECS = 0.5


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


def load_curves(args: argparse.Namespace) -> tuple[Logs, dict[str, Curve]]:
    """Returns the logs of one scalar, and its curves."""
    globs = args.runs
    if globs and args.split is not None:
        split = names.split_folder(args.split)
        globs = [*globs, *(f"{glob}/{split}".removeprefix("./") for glob in globs)]
    logs = load(args, globs, [args.tag])
    try:
        curves = logs.curves(args.tag, split=args.split)
    except NotFoundError:  # Only the other tags and splits can show what was meant.
        wider = globs and [*globs, *(f"{glob}/*" for glob in args.runs)]
        found = load(args, wider, None, tell=False).curves(args.tag, split=args.split)
        raise NotFoundError(
            f"The chosen runs lack {args.tag!r}, but {min(found)!r} has it. Pass --split, or "
            "widen --runs."
        ) from None
    hidden = [Hidden(run, args.tag, each.hidden) for run, each in curves.items() if each.hidden]
    tell_of_hidden(hidden, args)
    return logs, curves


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
