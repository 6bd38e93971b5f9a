"""Turns a query into a comparison, or into the question that stands in its way."""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

from scoped_summary import analysis
from scoped_summary.analysis import Comparison, Request, Survey, UsageError, Variable
from scoped_summary.errors import NotFoundError
from scoped_summary.reader.logs import Logs
from scoped_summary.report.subject import Subject
from scoped_summary.tab.following import Follower
from scoped_summary.tab.query import Query, digest

_Result = TypeVar("_Result")

_MOST_REMEMBERED = 12
_PATIENCE_SECS = 0.5
# The other arguments change neither what the logs say nor what is asked.
_SURVEYED = ("tag", "mode", "split", *analysis.Layout.argument_names())


class Opening(NamedTuple):
    """The study before any control is changed.

    Attributes:
        given: The arguments of the answers so far.
        survey: What is known under those.
        variables: What varies between the runs, for the controls to offer.
    """

    given: dict[str, Any]
    survey: Survey
    variables: list[Variable]


class Inquiry:
    """Answers queries about a followed logdir, and remembers the last few until it changes."""

    def __init__(self, follower: Follower) -> None:
        self._follower = follower
        self._remembered: dict[Hashable, Any] = {}
        self._version = follower.version

    def opening(self, answers: tuple[str, ...]) -> Opening:
        """Returns the study after some answers. One that no longer applies is passed over."""
        return self._once(("opening", answers), lambda: self._open(answers))

    def survey(self, query: Query) -> Survey:
        """Returns what is known once the controls have had their say."""
        opening = self.opening(query.answers)
        chosen = query.given | _words_for(query.given, opening)
        if "where" in chosen:  # The control chooses among the study's runs.
            chosen["where"] = {**(opening.survey.request.layout.where or {}), **chosen["where"]}
        surveyed = {name: value for name, value in chosen.items() if name in _SURVEYED}
        survey = self._survey(analysis.with_answer(opening.given, surveyed))
        others = {name: value for name, value in chosen.items() if name not in _SURVEYED}
        return survey._replace(request=survey.request.asking(others))

    def comparison(self, request: Request) -> Comparison:
        """Returns the answer to a request."""
        compare = functools.partial(analysis.answer, self.logs(request), request)
        return self._once(("comparison", repr(request)), compare)

    def curves(self, survey: Survey) -> Subject:
        """Returns the likeliest scalar's runs without a verdict, for while a question is open."""
        asked, first = survey.request.asked, survey.scalars[0]
        if "tag" not in asked:
            asked = {"tag": first.tag, "split": first.split}
        request = survey.request._replace(asked={"tag": asked["tag"], "split": asked.get("split")})
        if survey.table.clashes:
            request = request.changed({"over": False, "ignore": None})
        return Subject.of(self.logs(request), request)

    def logs(self, request: Request, patience: float | None = _PATIENCE_SECS) -> Logs:
        """Returns the logs for a request, and raises if there are none."""
        logs = self._follower.logs(request, patience)
        if not logs.runs:
            raise NotFoundError("The logdir has no event files yet. Runs appear here as they log.")
        return logs

    def _open(self, answers: tuple[str, ...]) -> Opening:
        given: dict[str, Any] = {}
        survey, unused = self._survey(given), list(answers)
        while survey.ask:
            by_digest = {digest(answer): answer for answer in survey.ask.answers}
            if (chosen := next((each for each in unused if each in by_digest), None)) is None:
                break
            unused.remove(chosen)
            given = analysis.with_answer(given, by_digest[chosen].arguments)
            survey = self._survey(given)
        return Opening(given, survey, analysis.variables_of(survey.table))

    def _survey(self, given: dict[str, Any]) -> Survey:
        saved = self._follower.saved()
        request = saved.changed(given)
        look = functools.partial(
            analysis.survey,
            self.logs(request),
            request,
            given.get("decline", ()),
            # A saved question gets the answer that `rank` would give.
            takes_layout_as_given="tag" in saved.asked,
        )
        return self._once(("survey", repr(given)), look)

    def _once(self, key: Hashable, make: Callable[[], _Result]) -> _Result:
        if self._version != self._follower.version:
            self._remembered, self._version = {}, self._follower.version
        result: _Result = self._remembered.pop(key) if key in self._remembered else make()
        self._remembered[key] = result
        if len(self._remembered) > _MOST_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        return result


def _words_for(given: Mapping[str, Any], opening: Opening) -> dict[str, Any]:
    """Returns the `words` that make fields of the parts of names which some arguments refer to."""
    used = {*(given.get("over") or ()), given.get("across"), *given.get("where", ())}
    used |= set(analysis.tag_fields(given.get("tag", "")))
    known = opening.survey.request.layout.words or {}
    words = {field: list(known[field]) for field in known if field in used}
    words |= {
        each.field: each.words for each in opening.variables if each.words and each.field in used
    }
    return {"words": {**known, **words}} if words else {}


def checked(survey: Survey) -> Request:
    """Returns a survey's request, unless a question is open."""
    if survey.ask:
        raise UsageError(f"A question is still open. {survey.ask.text}")
    return survey.request
