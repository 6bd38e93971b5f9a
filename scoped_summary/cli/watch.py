"""`scoped-summary rank --watch`."""

import argparse
import contextlib
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from scoped_summary.analysis import comparison, sentences, studies
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.deciding.outcome import basis_of
from scoped_summary.analysis.labels import some
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.cli import loading, output, rank
from scoped_summary.cli.spelling import as_flags
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader.logs import Logs

_PAUSE_SECS = 1.0
# Where looking takes long, as with thousands of runs or an object store, it is done less often.
_PAUSE_PER_LOOK = 50
_LEAST_TIMEOUT_SECS = 60.0


def run(args: argparse.Namespace) -> int:
    """Shows the ranking whenever it changes, until Ctrl-C."""
    if args.json or args.format in ("csv", "latex"):
        raise ValueError("--watch shows a table. Drop it, or drop --json and --format.")
    view, shown = _View(args), ""
    with contextlib.suppress(KeyboardInterrupt), _screen() as show:
        while True:
            started = time.monotonic()
            text = view.update()
            looking = time.monotonic() - started if text == shown else 0
            if text != shown:
                show(shown := text)
            time.sleep(min(max(_PAUSE_SECS, _PAUSE_PER_LOOK * looking), _LEAST_TIMEOUT_SECS))
    return 0


class _View:
    """Renders the current ranking, and tracks which runs are still growing."""

    def __init__(self, args: argparse.Namespace) -> None:
        self._args, self._layout = args, loading.layout(args)
        self._question, self._options = loading.question(args), loading.options(args)
        self._question.check_against(self._layout)
        self._logs: Logs | None = None
        self._counts: dict[str, int] | None = None
        self._grew_at: dict[str, float] = {}
        self._text, self._valid_until, self._width = "", -math.inf, 0

    def update(self) -> str:
        """Reads what is new, and returns what to show. Whatever the logdir does, it goes on."""
        with warnings.catch_warnings(record=True) as caught, loading.quietly():
            try:
                if self._logs is None:
                    # All tags, since a run that is busy between two validations has not finished.
                    self._logs = loading.read_logs(self._args, self._layout.runs_to_read, None)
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
                    self._counts = {}
                    return output.wrapped(f"Waiting. There is no {self._args.logdir} yet.")
                problem = output.wrapped(f"Cannot read the logs, and will retry: {error}")
                return f"{self._text}\n\n{problem}".lstrip()
        return self._text

    def _describe(self, logs: Logs) -> str:
        question = self._question
        try:
            roster = self._options.applied_to(studies.roster_for(logs, self._layout))
            selection = studies.select(roster, question)
            verdict = comparison.answer(selection, question)
            table, notes = rank.render(
                selection, question, verdict, self._options, self._args.format
            )
        except (NotFoundError, ValueError) as error:  # The runs may only just have begun.
            self._counts = self._counts or {}
            reason = error.caution.worded(as_flags) if isinstance(error, UsageError) else error
            return output.wrapped(f"Waiting. {reason}")
        unfinished = dict.fromkeys([*verdict.unfinished, *self._growing(selection)])
        # What matters most goes first, since a long table loses its end to the screen's.
        first = [f"Provisional: {some(unfinished)} may not have finished."] if unfinished else []
        rest = [*notes, *(f"Caution: {c.worded(as_flags)}" for c in basis_of(verdict).cautions)]
        rest += [damage_message(problems)] if (problems := logs.problems) else []
        if rank.is_grouped(selection, question) and not unfinished:
            rest.append(sentences.advice(verdict, as_flags))
        return "\n".join([*map(output.wrapped, first), table, *map(output.wrapped, rest)])

    def _growing(self, selection: Selection) -> list[str]:
        """Returns the runs with no status whose next point is not overdue yet."""
        now, growing, counts = time.time(), [], {}
        for run, member in selection.members.items():
            if member.run.status is not None:
                continue
            curves = _all_curves(selection, run)
            counts[run] = sum(map(len, curves))
            if self._counts is not None and self._counts.get(run) != counts[run]:
                self._grew_at[run] = now
            times = max(curves, key=len).wall_times
            timeout = 3 * float(np.diff(times[-20:]).max(initial=0))
            due = float(times[-1]) + timeout
            if run in self._grew_at:  # Our own clock counts, if it has seen a point come.
                due = self._grew_at[run] + max(timeout, _LEAST_TIMEOUT_SECS)
            if now < due:
                growing.append(run)
                self._valid_until = min(self._valid_until, due)
        self._counts = counts
        return growing


def _all_curves(selection: Selection, run: str) -> list[RunCurve]:
    """Returns all the scalars of a run and of its splits."""
    member, tree = selection.members[run], selection.tree
    folders = {
        member.run.folder,
        *selection.roster.catalog.trials.get(member.run.trial, {}).values(),
    }
    return [RunCurve.load(tree, source) for folder in folders for source in tree.scalars(folder)]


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
