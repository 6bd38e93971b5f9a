"""Turns flags into the library's arguments, and reads the logdir for a command."""

import argparse
import contextlib
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import analysis
from scoped_summary.analysis import (
    READ_ONLY,
    Layout,
    Question,
    Request,
    bad_argument,
    canonical,
)
from scoped_summary.cli import output
from scoped_summary.cli.spelling import DENIALS, conditions
from scoped_summary.errors import damage_message
from scoped_summary.reader.logs import Logs, read
from scoped_summary.report.options import Options

_QUIET_SECS = 0.5


def given(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the arguments that the flags give, as the library takes them."""
    flags = vars(args)
    known = (*Question.argument_names(), *Layout.argument_names(), *READ_ONLY, "saved")
    arguments = {name: flags[name] for name in known if name in flags}
    if arguments.get("tag") is None:
        arguments.pop("tag", None)
    if "where" in arguments:
        arguments["where"] = conditions(flags["where"])
    if "rename" in arguments:
        arguments["rename"] = dict(flags["rename"])
    if "scales" in arguments:
        arguments["scales"] = {task: tuple(map(canonical, ends)) for task, *ends in flags["scales"]}
    if "words" in arguments:
        arguments["words"] = {}
        for field, *words in flags["words"]:
            arguments["words"].setdefault(field, []).extend(words)
    for name, flag in DENIALS.items():
        if flags.get(f"denies_{name}") and arguments.setdefault(name, False) is not False:
            raise bad_argument(name, f"cannot go with {flag}. Drop one")
    if flags.get("time") and arguments.setdefault("axis", "time") != "time":
        raise bad_argument("axis", "cannot go with --time. Drop one")
    if arguments.get("saved") == "":
        raise bad_argument("saved", "takes a file, but got an empty name")
    return arguments


def request(args: argparse.Namespace) -> Request:
    """Returns what the flags and the saved study ask together."""
    return analysis.request_for(args.logdir, given(args))


def open_request(args: argparse.Namespace, *, all_tags: bool = False) -> tuple[Logs, Request]:
    """Returns the request, and the logs with the tags that it needs or with all."""
    asked = request(args)
    tags = asked.tags_to_read()
    logs = load(args, asked, None if all_tags else tags)
    tell_of_saved(asked)
    return logs, asked


def tell_of_saved(asked: Request) -> None:
    """Says that a saved study takes part, if one does."""
    if asked.saved_from:
        output.complain(f"Using the saved study in {asked.saved_from}.")


def options(args: argparse.Namespace) -> Options:
    """Returns how the flags ask for the answer to be shown."""
    return Options.of(vars(args))


def read_logs(
    args: argparse.Namespace,
    runs: list[str] | None,
    tags: list[str] | None,
    reading: dict[str, Any],
) -> Logs:
    """Reads the logdir, with a progress bar if that takes long."""
    with _progress_bar() as progress, quietly():
        return read(args.logdir, runs=runs, tags=tags, progress=progress, **reading)


def load(args: argparse.Namespace, asked: Request, tags: list[str] | None) -> Logs:
    """Reads a request's runs, and raises if there are none."""
    logs = read_logs(args, asked.layout.runs_to_read, tags, asked.reading)
    _check(args, logs, asked.layout.runs, warn_of_damage=True)
    return logs


def load_tags(args: argparse.Namespace, *, warn_of_damage: bool = True) -> Logs:
    """Returns what `--runs` and `--tags` choose, and refuses `--tags` that choose nothing."""
    runs = getattr(args, "runs", None)
    logs = read_logs(
        args, runs, args.tags, {option: True for option in READ_ONLY if option in args}
    )
    _check(args, logs, runs, warn_of_damage=warn_of_damage)
    if args.tags and not (logs.problems or any(map(logs.tags, logs.runs))):
        raise ValueError(f"No tag matches {' '.join(args.tags)}. 'scoped-summary ls' lists them.")
    return logs


def _check(
    args: argparse.Namespace, logs: Logs, runs: list[str] | None, *, warn_of_damage: bool
) -> None:
    if lookalikes := logs.passed_over:
        output.complain(
            f"Passed over {len(lookalikes):,} file(s) that only look like event files, or are "
            f"compressed, such as {lookalikes[0]}."
        )
    if not logs.runs:
        chosen = (
            f" in runs that match {' '.join(runs)}. 'scoped-summary ls' lists the runs"
            if runs
            else ""
        )
        raise ValueError(f"{args.logdir} has no event files{chosen}.")
    if warn_of_damage and (problems := logs.problems):
        output.complain(f"{damage_message(problems)} 'scoped-summary check' lists them.")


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
