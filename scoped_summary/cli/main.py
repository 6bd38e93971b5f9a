"""Parses the command line, and turns a user's mistakes into one line each."""

import argparse
import contextlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from scoped_summary import __version__
from scoped_summary.cli import check, export, listing, plot, rank
from scoped_summary.cli.output import complain
from scoped_summary.errors import NotFoundError, SummaryWarning

_MISTAKE = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}. See '{self.prog} --help'.")
        sys.exit(_MISTAKE)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command. Returns 0, or 1 if `check` found damage, or 2 for a mistake."""
    args = _parser().parse_args(argv)
    if sys.stdout is None:  # It was closed before we started, which is like a closed pipe.
        sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _warnings_as_lines():
            status: int = args.command(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more at exit, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return _MISTAKE
    except (ImportError, NotFoundError, ValueError) as error:
        complain(str(error))
        return _MISTAKE
    return status


@contextlib.contextmanager
def _warnings_as_lines() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SummaryWarning)
        try:
            yield
        finally:
            for message in dict.fromkeys(str(each.message) for each in caught):
                complain(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="scoped-summary", description="Reads TensorBoard logs from any writer.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str,
        command: Callable[[argparse.Namespace], int],
        summary: str,
        *,
        one_tag: bool = False,
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        sub.set_defaults(command=command)
        sub.add_argument("logdir", metavar="LOGDIR", help="a folder, an event file or a URL")
        globs = {"metavar": "GLOB", "action": "extend", "nargs": "+"}
        sub.add_argument("--runs", help="only these runs", **globs)  # type: ignore[arg-type]
        sub.add_argument(
            "--merge", action="store_true", help="let no step that goes back hide points"
        )
        if one_tag:
            sub.add_argument("tag", metavar="TAG", help="a scalar")
            sub.add_argument("--split", metavar="S", help="use this sub-folder of each run")
        else:
            sub.add_argument("--tags", help="only these tags", **globs)  # type: ignore[arg-type]
        return sub

    ls = add("ls", listing.run, "list runs, tags, kinds, points and last steps")

    ranking = add("rank", rank.run, "rank the runs by a scalar", one_tag=True)
    mode = ranking.add_mutually_exclusive_group(required=True)
    mode.add_argument("--min", dest="mode", action="store_const", const="min", help="lower wins")
    mode.add_argument("--max", dest="mode", action="store_const", const="max", help="higher wins")
    ranking.add_argument("--best", action="store_true", help="by best value, not by last")
    ranking.add_argument("--top", metavar="N", type=int, help="show only the first N")

    plotting = add("plot", plot.run, "draw a scalar with a curve for each run", one_tag=True)
    plotting.add_argument("-o", "--output", metavar="FILE", required=True, help=".png or .svg")
    plotting.add_argument(
        "--smooth", metavar="W", type=float, default=0.0, help="smoothing weight, 0 to below 1"
    )
    plotting.add_argument("--log", action="store_true", help="use a logarithmic value axis")

    exporting = add("export", export.run, "print scalars, and save media")
    exporting.add_argument("--format", choices=("csv", "jsonl"), default="csv", help="default: csv")
    exporting.add_argument(
        "--json", dest="format", action="store_const", const="jsonl", help="--format jsonl"
    )
    exporting.add_argument("--raw", action="store_true", help="every point, in file order")
    exporting.add_argument("--hparams", action="store_true", help="add these as columns")
    exporting.add_argument("--media", metavar="DIR", help="save images, GIFs and audio here")

    checking = add("check", check.run, "find damage, hidden points and tags that fail to overlay")

    for table in (ls, ranking, checking):
        table.add_argument("--json", action="store_true", help="print JSON")
    return parser
