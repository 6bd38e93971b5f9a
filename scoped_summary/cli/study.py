"""`scoped-summary study`: shows what is certain, and asks what the logs cannot tell."""

import argparse
import signal
import sys
from typing import Any

from scoped_summary import analysis, names
from scoped_summary.analysis import Ask, Request, Survey, UsageError
from scoped_summary.cli import loading, output, rank
from scoped_summary.cli.spelling import command_line, command_words
from scoped_summary.reader.logs import Logs
from scoped_summary.report.options import Options

_LEAST_WIDTH, _MOST_WIDTH = 70, 100


class _Inquiry:
    """A logdir, and what the user has said of it so far, by flags or by answers.

    Attributes:
        survey: What is known now.
        logs: What that was found in.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._given = loading.given(args) | ({"decline": args.decline} if args.decline else {})
        self._may_save = args.save or _is_conversation(args)
        self._read_as: object = None
        self._look()

    def add(self, arguments: dict[str, Any]) -> None:
        """Takes an answer."""
        self._given = analysis.with_answer(self._given, arguments)
        self._look()

    def study_command(self, arguments: dict[str, Any]) -> list[str]:
        """Returns the command that gives an answer."""
        return command_words(
            "study", self._args.logdir, analysis.with_answer(self._given, arguments)
        )

    def rank_command(self) -> list[str]:
        """Returns the command for the verdict, without what the saved study says already."""
        request, given = self.survey.request, dict(self._given)
        question = {key: request.asked[key] for key in ("tag", "mode")}
        saved = self._request({key: given[key] for key in given.keys() & {"saved"}} | question)
        known = saved.arguments()
        new = {key: value for key, value in request.arguments().items() if known.get(key) != value}
        given.pop("decline", None)
        return command_words(
            "rank",
            self._args.logdir,
            question | new | {key: given[key] for key in given if key not in new},
        )

    def is_saved(self) -> bool:
        """Tells whether the saved study holds all that is known."""
        saved = self._request({"saved": self._given.get("saved", True)})
        return analysis.as_text(saved.as_saved()) == analysis.as_text(
            self.survey.request.as_saved()
        )

    def save(self) -> None:
        """Saves the study, and says where."""
        target = self._given.get("saved") or True
        try:
            location = analysis.save(self._args.logdir, target, self.survey.request.as_saved())
        except OSError as error:
            raise UsageError(
                f"The study cannot be saved ({error.strerror}: {error.filename}). Run this again "
                "with --saved FILE --save, and give later commands the same --saved FILE."
            ) from error
        words = command_words(
            "rank", self._args.logdir, {} if target is True else {"saved": target}
        )
        output.complain(f"Saved the study in {location}. From now on: {command_line(words)}")

    def _request(self, given: dict[str, Any]) -> Request:
        return analysis.request_for(self._args.logdir, given, may_be_absent=self._may_save)

    def _look(self) -> None:
        request = self._request(self._given)
        if self._read_as != (read_as := (request.reading, request.layout.runs_to_read)):
            self.logs: Logs = loading.load(self._args, request, None)
            self._read_as = read_as
        self.survey: Survey = analysis.survey(self.logs, request, self._given.get("decline", ()))


def run(args: argparse.Namespace) -> int:
    """Asks on a terminal. Elsewhere, prints the first question or else the `rank` command."""
    inquiry = _Inquiry(args)
    if not args.json:
        width = output.terminal_width() if output.is_for_screen() else _MOST_WIDTH
        print(
            analysis.screen(inquiry.survey, min(max(width, _LEAST_WIDTH), _MOST_WIDTH)), end="\n\n"
        )
    if _is_conversation(args):
        try:
            _converse(inquiry, saves=args.save)
        except EOFError:
            return 128 + signal.SIGINT
        return 0

    ask = inquiry.survey.ask
    if args.save and ask is None:
        inquiry.save()
    if args.json:
        output.print_json(_document(inquiry))
    elif ask is None:
        print(names.printable(command_line(inquiry.rank_command())))
    else:
        print(output.wrapped(ask.text))
        for answer in ask.answers:
            command = command_line(inquiry.study_command(answer.arguments))
            print(f"{output.wrapped(f'- {answer.text}')}\n  {names.printable(command)}")
    if args.save and ask:
        raise UsageError("Nothing was saved, because a question is open. Add --save to its answer.")
    return 0


def _is_conversation(args: argparse.Namespace) -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and not args.json)


def _converse(inquiry: _Inquiry, *, saves: bool) -> None:
    while ask := inquiry.survey.ask:
        inquiry.add(_choose(ask))
    rank.show(analysis.answer(inquiry.logs, inquiry.survey.request), Options(), None)
    print(f"\n{names.printable(command_line(inquiry.rank_command()))}")
    if saves or (
        not inquiry.is_saved()
        and _agrees("\nSave this study, so that no command needs these flags?")
    ):
        inquiry.save()


def _choose(ask: Ask) -> dict[str, Any]:
    print(output.wrapped(ask.text))
    for number, answer in enumerate(ask.answers, start=1):
        print(output.wrapped(f"  {number}. {answer.text}"))
    by_reply = {str(number): answer for number, answer in enumerate(ask.answers, start=1)}
    while (reply := input("Your answer [1]: ").strip().rstrip(".") or "1") not in by_reply:
        print(f"Type a number from 1 to {len(ask.answers)}, or press Ctrl-C to stop.")
    print()
    return by_reply[reply].arguments


def _agrees(question: str) -> bool:
    return input(f"{question} [Y/n]: ").strip().lower() in ("", "y", "yes")


def _document(inquiry: _Inquiry) -> dict[str, Any]:
    survey = inquiry.survey
    question = None
    if survey.ask:
        options = [
            {"text": answer.text, "args": inquiry.study_command(answer.arguments)}
            for answer in survey.ask.answers
        ]
        question = {"text": survey.ask.text, "options": options}
    return {
        "runs": len(survey.table.runs),
        "candidates": len({run.candidate for run in survey.table.runs}),
        "tasks": [task for task in survey.table.tasks if task is not None],
        "columns": {each.name: each.values for each in analysis.variables_of(survey.table)},
        "scalars": survey.scalars,
        "taken": [taken.reason for taken in survey.taken],
        "saved_from": survey.request.saved_from,
        "question": question,
        "command": None if question else inquiry.rank_command(),
    }
