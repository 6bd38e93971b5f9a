"""`scoped-summary rank --watch`."""

import argparse
import contextlib
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np

from scoped_summary.analysis import comparison, splits
from scoped_summary.analysis.question import Question, some
from scoped_summary.cli import loading, output, rank
from scoped_summary.errors import NotFoundError, damage_message
from scoped_summary.reader import Curve, Series
from scoped_summary.reader.logs import Logs, read

_PAUSE_SECS = 1.0
# Where looking takes long, as with thousands of runs or an object store, it is done less often.
_PAUSE_PER_LOOK = 50
_LEAST_PATIENCE_SECS = 60.0


def run(args: argparse.Namespace) -> int:
    """Shows the ranking whenever it changes, until Ctrl-C."""
    if args.json or args.format == "csv":
        raise ValueError("--watch shows a table. Drop it, or drop --json and --format csv.")
    asked = loading.question(args)
    with contextlib.suppress(KeyboardInterrupt), loading.quietly(), _screen() as show:
        # All tags, since a run that is busy between two validations has not finished.
        logs = read(args.logdir, runs=loading.run_globs(args, asked), merge=args.merge)
        view, shown, has_changed, pause = _View(logs, asked, args), "", True, _PAUSE_SECS
        while True:
            if (has_changed or view.is_stale()) and (text := view.text()) != shown:
                show(shown := text)
            time.sleep(pause)
            started = time.monotonic()
            try:
                has_changed = logs.refresh()
            except OSError as error:
                show(
                    f"{shown}\n\n{output.wrapped(f'Cannot read the logs, and will retry: {error}')}"
                )
                has_changed, shown = True, ""
                continue
            looking = 0 if has_changed else time.monotonic() - started
            pause = min(max(_PAUSE_SECS, _PAUSE_PER_LOOK * looking), _LEAST_PATIENCE_SECS)
    return 0


class _View:
    """The text for the logs as they are, which depends on what was seen to grow."""

    def __init__(self, logs: Logs, asked: Question, args: argparse.Namespace) -> None:
        self._logs, self._asked, self._args = logs, asked, args
        self._counts: dict[str, int] | None = None
        self._grew_at: dict[str, float] = {}
        self._valid_until, self._width = math.inf, 0

    def is_stale(self) -> bool:
        return time.time() > self._valid_until or self._width != output.terminal_width()

    def text(self) -> str:
        logs, asked = self._logs, self._asked
        self._valid_until, self._width = math.inf, output.terminal_width()
        with warnings.catch_warnings(record=True) as caught:
            try:
                verdict = comparison.answer(logs, asked)
                table, notes = rank.render(logs, verdict, asked, self._args)
            except (NotFoundError, ValueError) as error:  # The runs may only just have begun.
                self._counts = self._counts or {}
                return output.wrapped(f"Waiting. {error}")
            growing = self._growing(logs.curves(asked.tag, split=asked.split))
        ranked = [run for each in verdict.candidates for run in each.runs]
        unfinished = dict.fromkeys([*verdict.unfinished, *filter(growing.__contains__, ranked)])
        lines = [f"Provisional: {some(unfinished)} may not have finished."] if unfinished else []
        lines += [*notes, *(f"Caution: {each}" for each in verdict.cautions)]
        lines += dict.fromkeys(str(each.message) for each in caught)
        lines += [damage_message(problems)] if (problems := logs.problems) else []
        # What matters most goes first, since a long table loses its end to the screen's.
        first, rest = (lines[:1], lines[1:]) if unfinished else ([], lines)
        return "\n".join([*map(output.wrapped, first), table, *map(output.wrapped, rest)])

    def _growing(self, curves: dict[str, Curve]) -> set[str]:
        """Returns the runs with no status whose next point is not overdue yet."""
        now, growing, counts = time.time(), set(), {}
        for run, series in self._series_by_trial(curves).items():
            counts[run] = sum(map(len, series))
            if self._counts is not None and self._counts.get(run) != counts[run]:
                self._grew_at[run] = now
            times = max(series, key=len).wall_times
            patience = 3 * float(np.diff(times[-20:]).max(initial=0))
            due = float(times[-1]) + patience
            if run in self._grew_at:  # Our own clock counts, if it has seen a point come.
                due = self._grew_at[run] + max(patience, _LEAST_PATIENCE_SECS)
            if curves[run].status is None and now < due:
                growing.add(run)
                self._valid_until = min(self._valid_until, due)
        self._counts = counts
        return growing

    def _series_by_trial(self, curves: dict[str, Curve]) -> dict[str, list[Series]]:
        """Returns all the scalars of each ranked run and of its splits."""
        found: dict[str, list[Series]] = {run: [curve] for run, curve in curves.items()}
        for folder in self._logs.runs:
            trial = folder if folder in curves else splits.divided(folder, curves)[0]
            if trial in found:
                tags = (tag for tag, kind in self._logs.tags(folder).items() if kind == "scalar")
                found[trial] += (self._logs.scalars(folder, tag) for tag in tags)
        return found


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
