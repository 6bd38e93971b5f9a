"""Puts together what a call asks: the arguments that it gives, over those of the saved study."""

import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, ParamSpec, TypeVar

from scoped_summary.analysis import saved as saving
from scoped_summary.analysis.advice import READ_ONLY, STUDY_ONLY, Remedy, UsageError
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.analysis.saved import Saved
from scoped_summary.analysis.study import templates
from scoped_summary.events.logdir import Logdir

# Trainers that count epochs log them under this tag.
EPOCH_TAG = "epoch"

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_call = threading.local()


class Request(NamedTuple):
    """What a call or a command asks of a logdir.

    Attributes:
        layout: What the folders mean.
        reading: The options of `read` that are on, such as `by_file`.
        asked: The arguments of the question, so far as they are known.
        saved_from: The saved study that took part, if one did.
    """

    layout: Layout
    reading: dict[str, bool]
    asked: dict[str, Any]
    saved_from: str | None = None

    @classmethod
    def of(cls, saved: Saved, given: Mapping[str, Any]) -> "Request":
        """Returns a request from a saved study and some arguments, which win over it."""
        arguments = {**saved.arguments, **given}
        reading = {option: True for option in READ_ONLY if arguments.get(option)}
        if given.get("raw") or given.get("merge"):  # These two exclude one another.
            reading = {key: True for key in reading if key == "by_file" or given.get(key)}
        return cls(Layout.of(arguments), reading, saved.question, saved.location).asking(given)

    def asking(self, given: Mapping[str, Any]) -> "Request":
        """Adds the question's arguments among some. Another tag starts another question."""
        asked = {key: given[key] for key in Question.argument_names() if key in given}
        if asked.get("tag") is None:
            asked.pop("tag", None)
        is_same = "tag" not in asked or self.asked.get("tag") in (None, asked["tag"])
        return self._replace(asked=self.asked | asked if is_same else asked)

    def changed(self, arguments: Mapping[str, Any]) -> "Request":
        """Returns the request with some more arguments, which win over its own."""
        return Request.of(
            Saved(self.layout.given() | self.reading, self.asked, self.saved_from), arguments
        )

    def question(self) -> Question:
        """Returns the question.

        Raises:
            ValueError: If it has no tag, or its arguments conflict.
        """
        if "tag" not in self.asked:
            raise UsageError(
                "No scalar was named, and no saved study names one. Give its tag, or run "
                "'scoped-summary study' to choose and save one."
            )
        question = Question.of(self.asked)
        question.check_against(self.layout)
        return question

    def with_axis(self, axis: str) -> "Request":
        """Returns the request with an axis, which must not contradict the study's."""
        if self.layout.axis not in (None, axis):
            cause = f"The axis cannot be both {axis} and {self.layout.axis!r}."
            raise UsageError(cause, Remedy({"axis": axis}, "alone"))
        return self._replace(layout=self.layout.changed({"axis": axis}))

    def tags_to_read(self) -> list[str]:
        """Returns globs for the tags that the question needs."""
        question = self.question()
        tags = (question.tag, *question.show, *filter(None, [self.layout.axis]), EPOCH_TAG)
        return [glob for tag in tags for glob in templates.tag_globs(tag)]

    def arguments(self) -> dict[str, Any]:
        """Returns all that differs from the defaults, but for the tag."""
        question = Question.of({"tag": "*"} | self.asked).given()
        del question["tag"]
        return question | self.layout.given() | self.reading

    def as_saved(self) -> Saved:
        """Returns the request as a saved study holds it."""
        question = Question.of({"tag": "*"} | self.asked).given()
        if "tag" not in self.asked:
            del question["tag"]
        return Saved(self.layout.given() | self.reading, question)


def request_for(
    logdir: Logdir, given: Mapping[str, Any], *, may_be_absent: bool = False
) -> Request:
    """Returns a request from some arguments, and from the saved study that `saved` chooses."""
    saved = saving.load(logdir, given.get("saved", True), may_be_absent=may_be_absent)
    return Request.of(saved, given)


def tells_given(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Lets a function call `given_arguments` first thing.

    An argument wins over the saved study even at its default value, and Python does not tell a
    function which arguments it was given.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        for name in kwargs.keys() & set(STUDY_ONLY) - signature.parameters.keys():
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}. Pass it to "
                "Study(), and pass that in place of the logdir."
            )
        _call.given = {**dict(zip(signature.parameters, args, strict=False)), **kwargs}
        return function(*args, **kwargs)

    return call


def given_arguments() -> dict[str, Any]:
    """Returns the arguments that the running function was given, by name. See `tells_given`."""
    given: dict[str, Any] = vars(_call).pop("given")
    return given
