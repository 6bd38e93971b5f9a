"""The command line."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from scoped_summary import __version__
from scoped_summary.analysis import SEVERAL, Layout, Question, to_number
from scoped_summary.cli.output import complain
from scoped_summary.cli.spelling import DECLARED, DENIALS, flag_of, for_shell
from scoped_summary.report.options import RANKING_ARGUMENTS

MISTAKE = 2

_CURVES = ("smooth", "log", "ylim", "band")
_READING = {
    "merge": "a step that goes back hides nothing",
    "raw": "keep every point, in file order",
    "by_file": "take each event file for a run",
}
_DENIED = {
    "over": "no runs are repeats of one another",
    "across": "all runs did the same task",
    "saved": "ignore the logdir's saved study",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.14, argparse takes -1e3 for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        complain(f"{message}. See '{self.prog} --help'.")
        sys.exit(MISTAKE)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Parses a command line, or ends the process with one line about the mistake."""
    top = parser()
    args, extras = top.parse_known_args(argv)
    # Before Python 3.12, argparse gives up on an optional positional that comes after a flag.
    if getattr(args, "tag", "") is None and len(extras) == 1 and not extras[0].startswith("-"):
        args.tag = extras.pop()
    words = [args.logdir, *filter(None, [getattr(args, "tag", None)]), *extras]
    if extras and len(folders := list(filter(os.path.isdir, words))) > 1:
        parent = os.path.commonpath(list(map(os.path.abspath, folders)))
        runs = [os.path.relpath(folder, parent) + end for folder in folders for end in ("", "/*")]
        top.error(
            "A command reads one logdir. Pass their parent, "
            f"{for_shell([os.path.relpath(parent)])}, and add --runs {for_shell(runs)}"
        )
    if extras:
        top.error(f"unrecognized arguments: {' '.join(extras)}")
    return args


def parser() -> argparse.ArgumentParser:
    """Returns the parser. Each subcommand sets `command` to the module that runs it."""
    top = _Parser(prog="scoped-summary", description="Reads TensorBoard logs from any writer.")
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        sub.set_defaults(command=command)
        sub.add_argument("logdir", metavar="LOGDIR", help="a folder, an event file or a URL")
        reading = sub.add_argument_group("reading")
        _add_declared(reading, ["runs"])
        for option, purpose in _READING.items():
            reading.add_argument(
                flag_of(option), action="store_true", default=argparse.SUPPRESS, help=purpose
            )
        return sub

    asking = add("study", "study", "show what the logs say, and ask what they cannot")
    _add_question(asking, Question.argument_names())
    asking.add_argument(
        "--save", action="store_true", help="save the study, so that no command needs its flags"
    )
    asking.add_argument(
        "--decline", metavar="SCALAR", help="offer other scalars than these", **SEVERAL
    )
    ls = add("ls", "listing", "list runs, tags, kinds, points and last steps")

    ranking = add("rank", "rank", "say which candidate won by a scalar, and what to do next")
    _add_question(ranking, Question.argument_names())
    _add_declared(ranking, ["top", "columns"])
    ranking.add_argument(
        "--format", choices=("table", "markdown", "csv", "latex", "json"), help="default: table"
    )
    ranking.add_argument(
        "--watch",
        dest="command",
        action="store_const",
        const="watch",
        default="rank",
        help="update until Ctrl-C",
    )

    plotting = add("plot", "plot", "draw a scalar, with a curve and a band for each candidate")
    plotting.add_argument(
        "-o", "--output", metavar="FILE", required=True, help=".pdf, .png or .svg"
    )
    _add_question(plotting, ["mode", "split", *RANKING_ARGUMENTS, "confidence"])
    _add_declared(plotting.add_argument_group("the figure"), ["top", *_CURVES, "size"])

    reporting = add("report", "report", "save the verdict and its charts as one page")
    reporting.add_argument("-o", "--output", metavar="FILE", required=True, help=".html")
    _add_question(reporting, Question.argument_names())
    _add_declared(reporting.add_argument_group("the page"), ["top", "columns", *_CURVES])

    joining = add("aggregate", "aggregate", "write the candidates' means as a new logdir")
    joining.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder or URL")
    _add_declared(joining, ["split", "confidence"])
    _add_study(joining)

    exporting = add("export", "export", "print scalars, and save media")
    exporting.add_argument("--format", choices=("csv", "jsonl"), default="csv", help="default: csv")
    exporting.add_argument(
        "--json", dest="format", action="store_const", const="jsonl", help="--format jsonl"
    )
    exporting.add_argument("--hparams", action="store_true", help="add these as columns")
    exporting.add_argument("--media", metavar="DIR", help="save images, GIFs and audio here")

    checking = add("check", "check", "find damage, hidden points and tags that fail to overlay")

    for sub in (ls, joining, exporting, checking):
        sub.add_argument("--tags", metavar="GLOB", help="only these tags", **SEVERAL)
    for sub in (asking, ls, ranking, checking):
        sub.add_argument("--json", action="store_true", help="print JSON")
    return top


def _add_study(sub: argparse.ArgumentParser) -> None:
    own = [name for name in Layout.argument_names() if name != "runs"]
    group = sub.add_argument_group("the study")
    _add_declared(group, [*own, "time"])
    group.add_argument(
        "--saved",
        metavar="FILE",
        default=argparse.SUPPRESS,
        help="a saved study; default: LOGDIR/scoped-summary.yaml",
    )
    for name, purpose in _DENIED.items():
        group.add_argument(DENIALS[name], dest=f"denies_{name}", action="store_true", help=purpose)


def _add_question(sub: argparse.ArgumentParser, names: Iterable[str]) -> None:
    sub.add_argument(
        "tag",
        metavar="TAG",
        nargs="?",
        help="a scalar, which may hold fields: 'reward_{env}'; default: the saved study's",
    )
    _add_declared(sub.add_argument_group("the question"), [name for name in names if name != "tag"])
    _add_study(sub)


def _add_declared(group: argparse._ActionsContainer, names: Iterable[str]) -> None:
    """Adds flags for some of the library's arguments, which keep their own defaults."""
    for name in names:
        flag: dict[str, Any] = {
            "dest": name,
            "default": argparse.SUPPRESS,
            **DECLARED[name].metadata,
        }
        flag.pop("flag", None)
        if switches := flag.pop("switches", None):
            either = group.add_mutually_exclusive_group()
            for value, summary in switches.items():
                either.add_argument(
                    f"--{value}", action="store_const", const=value, **flag | {"help": summary}
                )
            continue
        if isinstance(kind := flag.get("type"), str):
            flag["type"] = {"count": _count, "number": to_number}[kind]
        group.add_argument(flag_of(name), **flag)


def _count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, at least 1, but got {text!r}")
    return int(text)
