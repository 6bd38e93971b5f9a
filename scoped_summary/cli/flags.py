"""The command line."""

import argparse
import decimal
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from scoped_summary import __version__
from scoped_summary.cli import aggregate, check, export, listing, plot, rank, report, watch
from scoped_summary.cli.output import complain

MISTAKE = 2

_SEVERAL: dict[str, Any] = {"action": "extend", "nargs": "+"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}. See '{self.prog} --help'.")
        sys.exit(MISTAKE)

    def _get_option_tuples(self, option_string: str) -> Any:
        # An abbreviation keeps meaning the flag that was there first, when later ones share it.
        found = super()._get_option_tuples(option_string)
        return [each for each in found if each[1] in _FIRST_FLAGS] or found


_FIRST_FLAGS = (
    *("--best", "--format", "--help", "--json", "--log", "--max", "--media", "--min", "--output"),
    *("--runs", "--smooth", "--split", "--tags", "--top"),
)


def parser() -> argparse.ArgumentParser:
    """Returns the parser. Each subcommand sets `command` to the function that runs it."""
    top = _Parser(prog="scoped-summary", description="Reads TensorBoard logs from any writer.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[[argparse.Namespace], int], summary: str) -> Any:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        sub.set_defaults(command=command)
        sub.add_argument("logdir", metavar="LOGDIR", help="a folder, an event file or a URL")
        sub.add_argument("--runs", metavar="GLOB", help="only these runs", **_SEVERAL)
        sub.add_argument("--merge", action="store_true", help="a step that goes back hides nothing")
        return sub

    ls = add("ls", listing.run, "list runs, tags, kinds, points and last steps")

    ranking = add("rank", rank.run, "rank the runs, or candidates of several runs, by a scalar")
    _add_comparison(ranking)
    ranking.add_argument("--format", choices=("table", "markdown", "csv"), help="default: table")
    ranking.add_argument(
        "--watch",
        dest="command",
        action="store_const",
        const=watch.run,
        default=rank.run,
        help="update until Ctrl-C",
    )

    plotting = add("plot", plot.run, "draw a scalar, with a curve and a band for each candidate")
    _add_scalar(plotting)
    plotting.add_argument("-o", "--output", metavar="FILE", required=True, help=".png or .svg")
    plotting.add_argument("--top", metavar="N", type=_count, help="draw all but the best N faintly")
    _add_choice_of_value(plotting, required=False)
    _add_grouping(plotting)
    _add_drawing(plotting)

    reporting = add("report", report.run, "save the verdict and its charts as one page")
    reporting.add_argument("-o", "--output", metavar="FILE", required=True, help=".html")
    _add_comparison(reporting)
    _add_drawing(reporting)

    joining = add("aggregate", aggregate.run, "write the candidates' means as a new logdir")
    joining.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder or URL")
    joining.add_argument("--split", metavar="S", help="only this sub-folder of each run")
    _add_grouping(joining)

    exporting = add("export", export.run, "print scalars, and save media")
    exporting.add_argument("--format", choices=("csv", "jsonl"), default="csv", help="default: csv")
    exporting.add_argument(
        "--json", dest="format", action="store_const", const="jsonl", help="--format jsonl"
    )
    exporting.add_argument("--raw", action="store_true", help="every point, in file order")
    exporting.add_argument("--hparams", action="store_true", help="add these as columns")
    exporting.add_argument("--media", metavar="DIR", help="save images, GIFs and audio here")

    checking = add("check", check.run, "find damage, hidden points and tags that fail to overlay")

    for sub in (ls, joining, exporting, checking):
        sub.add_argument("--tags", metavar="GLOB", help="only these tags", **_SEVERAL)
    for sub in (ls, ranking, checking):
        sub.add_argument("--json", action="store_true", help="print JSON")
    return top


def _add_scalar(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("tag", metavar="TAG", help="a scalar")
    sub.add_argument("--split", metavar="S", help="use this sub-folder of each run")


def _add_grouping(sub: argparse.ArgumentParser) -> None:
    flags = sub.add_argument_group("candidates")
    flags.add_argument(
        "--over", metavar="NAME", help="join runs that differ only in this, as seed", **_SEVERAL
    )
    flags.add_argument("--ignore", metavar="REGEX", help="parts of names that tell nothing")
    flags.add_argument("--where", metavar="KEY=VALUE", help="only such hyperparameters", **_SEVERAL)
    flags.add_argument("--confidence", metavar="P", type=float, help="default: 0.95")


def _add_choice_of_value(sub: argparse.ArgumentParser, *, required: bool) -> Any:
    flags = sub.add_argument_group("the value of a run")
    mode = flags.add_mutually_exclusive_group(required=required)
    mode.add_argument("--min", dest="mode", action="store_const", const="min", help="lower wins")
    mode.add_argument("--max", dest="mode", action="store_const", const="max", help="higher wins")
    flags.add_argument("--best", action="store_true", help="by best value, not by last")
    flags.add_argument("--at", metavar="STEP", type=_step, help="look no further; or 'common'")
    flags.add_argument("--window", metavar="N", type=_count, help="the mean of N points")
    return flags


def _add_comparison(sub: argparse.ArgumentParser) -> None:
    _add_scalar(sub)
    flags = _add_choice_of_value(sub, required=True)
    flags.add_argument("--show", metavar="TAG", help="report these beside it", **_SEVERAL)
    flags.add_argument("--show-split", metavar="S", help="take those from this sub-folder")
    flags.add_argument("--paired", action="store_true", help="test by equal seeds or folds")
    _add_grouping(sub)
    sub.add_argument("--top", metavar="N", type=_count, help="list only the first N")
    sub.add_argument("--columns", metavar="KEY", help="list these hyperparameters", **_SEVERAL)


def _add_drawing(sub: argparse.ArgumentParser) -> None:
    flags = sub.add_argument_group("curves")
    flags.add_argument(
        "--smooth", metavar="W", type=float, default=0.0, help="smoothing weight, 0 to below 1"
    )
    flags.add_argument("--log", action="store_true", help="use a logarithmic value axis")
    flags.add_argument(
        "--ylim", metavar=("LOW", "HIGH"), type=float, nargs=2, help="that axis's ends"
    )
    flags.add_argument("--time", action="store_true", help="against time, and not the step")


def _count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, at least 1, but got {text!r}")
    return int(text)


def _step(text: str) -> int | str:
    """Takes 1e6 and 1,000,000 too. `Question` refuses other text than "common"."""
    try:
        number = decimal.Decimal(re.sub(r"(?<=\d),(?=\d{3})", "", text))
        return int(number) if abs(number) < 2**63 and number == int(number) else text
    except (ArithmeticError, ValueError):
        return text
