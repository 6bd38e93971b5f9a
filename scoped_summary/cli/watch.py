"""`scoped-summary rank --watch`."""

import argparse
import contextlib
import gc
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator

from scoped_summary import analysis
from scoped_summary.analysis import Progress, UsageError, labels, sentences
from scoped_summary.cli import loading, output, rank
from scoped_summary.cli.spelling import as_flags
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader.logs import Logs

_PAUSE_SECS = 1.0
# Where looking takes long, as with thousands of runs or an object store, it is done less often.
_PAUSE_PER_LOOK = 50
_LONGEST_PAUSE_SECS = 60.0


def run(args: argparse.Namespace) -> int:
    """Shows the ranking whenever it changes, until Ctrl-C."""
    if args.json or args.format in ("csv", "latex", "json"):
        raise ValueError("--watch shows a table. Drop it, or drop --json and --format.")
    gc.enable()  # Unlike the other commands, this one runs for long.
    view, shown = _View(args), ""
    with contextlib.suppress(KeyboardInterrupt), _screen() as show:
        while True:
            started = time.monotonic()
            text = view.update()
            looking = time.monotonic() - started if text == shown else 0
            if text != shown:
                show(shown := text)
            time.sleep(min(max(_PAUSE_SECS, _PAUSE_PER_LOOK * looking), _LONGEST_PAUSE_SECS))
    return 0


class _View:
    """Renders the current ranking, and tracks which runs are still growing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args, self._options = args, loading.options(args)
        self._request = loading.request(args)
        self._request.question()
        self._logs: Logs | None = None
        self._progress = Progress()
        self._text, self._valid_until, self._width = "", -math.inf, 0

    def update(self) -> str:
        """Reads what is new, and returns what to show. Whatever the logdir does, it goes on."""
        with warnings.catch_warnings(record=True) as caught, loading.quietly():
            try:
                if self._logs is None:
                    # All tags, since a run that is busy between two validations has not finished.
                    self._logs = loading.read_logs(
                        self._args, self._request.layout.runs_to_read, None, self._request.reading
                    )
                elif self._logs.refresh():
                    self._valid_until = -math.inf
                if time.time() > self._valid_until or self._width != output.terminal_width():
                    self._valid_until, self._width = math.inf, output.terminal_width()
                    lines = [
                        self._describe(self._logs),
                        *{output.wrapped(str(w.message)): 0 for w in caught},
                    ]
                    self._text = "\n".join(lines)
            except OSError as error:
                self._valid_until = -math.inf
                if self._logs is None and isinstance(error, FileNotFoundError):
                    self._progress.note_empty()
                    return output.wrapped(f"Waiting. There is no {self._args.logdir} yet.")
                problem = output.wrapped(f"Cannot read the logs, and will retry: {error}")
                return f"{self._text}\n\n{problem}".lstrip()
        return self._text

    def _describe(self, logs: Logs) -> str:
        try:
            comparison = analysis.answer(logs, self._request)
            table = rank.render(comparison, self._options, self._args.format)
        except (NotFoundError, ValueError) as error:  # The runs may only just have begun.
            self._progress.note_empty()
            reason = error.caution.worded(as_flags) if isinstance(error, UsageError) else error
            return output.wrapped(f"Waiting. {reason}")
        verdict = comparison.verdict
        unfinished = dict.fromkeys([*verdict.unfinished, *self._progress.growing(comparison.table)])
        self._valid_until = self._progress.valid_until
        # What matters most goes first, since a long table loses its end to the screen's.
        first = (
            [f"Provisional: {labels.some(unfinished)} may not have finished."] if unfinished else []
        )
        rest = [f"Caution: {caution.worded(as_flags)}" for caution in verdict.checks]
        if problems := logs.problems:
            rest.append(damage_message(problems))
        if verdict.saved_from:
            rest.append(f"Using the saved study in {verdict.saved_from}.")
        if not unfinished:
            rest.append(sentences.advice(verdict, as_flags))
        # In a pipe, only an empty line sets one ranking apart from the next.
        lines = filter(None, table.splitlines()) if not sys.stdout.isatty() else [table]
        return "\n".join([*map(output.wrapped, first), *lines, *map(output.wrapped, rest)])


@contextlib.contextmanager
def _screen() -> Iterator[Callable[[str], None]]:
    """Gives a function that replaces what is shown or, in a pipe, adds to it."""
    if not sys.stdout.isatty():
        yield lambda text: print(text, end="\n\n", flush=True)
        return
    import rich.live
    import rich.text

    with rich.live.Live(auto_refresh=False) as live:
        yield lambda text: live.update(rich.text.Text(text), refresh=True)
