"""Reads a logdir for a command, with a progress bar if that takes a while."""

import argparse
import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import names
from scoped_summary.cli.output import complain
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader import Series
from scoped_summary.reader.logs import Logs, read

_QUIET_SECS = 0.5


def load(
    logdir: str, runs: list[str] | None, tags: list[str] | None, *, tell_of_damage: bool = True
) -> Logs:
    """Returns the chosen runs, of which there must be some."""
    with _progress_bar() as progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipped .* damaged bytes")  # We have our own words.
        logs = read(logdir, runs=runs, tags=tags, progress=progress)
    if not logs.runs:
        message = f"{logdir} has no event files"
        if runs:
            message += f" in runs that match {' '.join(runs)}. Add '/*' for the runs beneath one"
        raise ValueError(f"{message}.")
    if tell_of_damage and (problems := logs.problems):
        complain(f"{damage_message(problems)} 'scoped-summary check' lists them.")
    return logs


def load_tags(args: argparse.Namespace, *, tell_of_damage: bool = True) -> Logs:
    """Returns what `--runs` and `--tags` choose, and refuses `--tags` that choose nothing."""
    logs = load(args.logdir, args.runs, args.tags, tell_of_damage=tell_of_damage)
    if args.tags and not (logs.problems or any(map(logs.tags, logs.runs))):
        raise ValueError(f"No tag matches {' '.join(args.tags)}. 'scoped-summary ls' lists them.")
    return logs


def load_curves(args: argparse.Namespace) -> tuple[Logs, dict[str, Series]]:
    """Returns the logs of one scalar, and its curves."""
    globs = args.runs
    if globs and args.split is not None:
        split = names.split_folder(args.split)
        globs = [*globs, *(f"{glob}/{split}".removeprefix("./") for glob in globs)]
    logs = load(args.logdir, globs, [args.tag])
    try:
        return logs, logs.curves(args.tag, split=args.split)
    except NotFoundError:  # Only the other tags and splits can show what was meant.
        wider = globs and [*globs, *(f"{glob}/*" for glob in args.runs)]
        logs = load(args.logdir, wider, None, tell_of_damage=False)
        found = logs.curves(args.tag, split=args.split)
        raise NotFoundError(
            f"The chosen runs lack {args.tag!r}, but {min(found)!r} has it. Pass --split, or "
            "widen --runs."
        ) from None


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
