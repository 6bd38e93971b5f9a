"""The tab's routes. Nothing here writes a file."""

import importlib.resources
import io
import threading
from collections.abc import Iterable
from typing import Any

from tensorboard.backend import http_util
from werkzeug import wrappers

from scoped_summary import analysis
from scoped_summary.analysis import Request, Survey, UsageError, standings, tables
from scoped_summary.cli.spelling import as_flags, command_line, command_words
from scoped_summary.errors import NotFoundError
from scoped_summary.report import page, plotting, views
from scoped_summary.report.subject import Subject
from scoped_summary.tab import controls, inquiring
from scoped_summary.tab import query as queries
from scoped_summary.tab.following import Follower, StillReadingError
from scoped_summary.tab.query import Query

_MISTAKES = (ImportError, NotFoundError, OSError, TypeError, ValueError)
_VERDICT_MAX_AGE_SECS, _POLL_MAX_AGE_SECS = 2.0, 0.2
_FILES = {
    "html": "text/html",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "png": "image/png",
    "tex": "text/plain",
    "md": "text/plain",
}


class App:
    """The WSGI application behind every route of the plugin."""

    def __init__(self, logdir: str) -> None:
        self._follower = Follower(logdir)
        self._inquiry = inquiring.Inquiry(self._follower)
        self._templates = views.templates(__package__)
        self._lock = threading.Lock()

    def __call__(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        """Answers a request. A mistake in it, or in the logdir, gets status 400 and a message."""
        request = wrappers.Request(environ)
        try:
            response = self._respond(request)
        except (*_MISTAKES, StillReadingError) as error:
            response = http_util.Respond(request, _message(error), "text/plain", code=400)
        body: Iterable[bytes] = response(environ, start_response)
        return body

    def _respond(self, request: wrappers.Request) -> Any:
        route, parameters = request.path.rpartition("/")[2], request.args.to_dict(flat=False)
        if route == "index.js":
            script = importlib.resources.files(__package__).joinpath(route).read_bytes()
            return http_util.Respond(request, script, "application/javascript")
        if route == "tab.css":
            return http_util.Respond(request, self._render(route), "text/css")
        with self._lock:
            if route == "download":
                form = request.args.get("format", "html")
                content = self._download(queries.parse(parameters), form)
                headers = [("Content-Disposition", f"attachment; filename=comparison.{form}")]
                return http_util.Respond(request, content, _FILES[form], headers=headers)
            routes = {
                "poll": self._poll,
                "verdict": self._verdict,
                "view": self._view,
                "others": self._others,
            }
            return http_util.Respond(request, routes[route](parameters), "application/json")

    def _poll(self, _: dict[str, list[str]]) -> dict[str, Any]:
        self._follower.refresh(_POLL_MAX_AGE_SECS)
        return {"version": self._follower.version}

    def _verdict(self, parameters: dict[str, list[str]]) -> dict[str, Any]:
        """Answers as `compare` would, so nothing is taken from the logs unasked."""
        given = queries.parse(parameters).given
        self._follower.refresh(_VERDICT_MAX_AGE_SECS)
        request = self._follower.saved().changed(given)
        self._inquiry.logs(request, patience=None)
        verdict = self._inquiry.comparison(request).verdict.to_dict()
        saved_from = verdict["saved_from"]
        return verdict | {"saved_from": saved_from and page.without_secrets(saved_from)}

    def _view(self, parameters: dict[str, list[str]]) -> dict[str, Any]:
        """Returns the controls and the main part as HTML, or how far the first read has come."""
        sidebar, has_others = {}, False
        try:
            query = queries.parse(parameters)
            opening = self._inquiry.opening(query.answers)
            # These controls stay if the choices do not work, so that they can be mended.
            sidebar = controls.controls(opening, opening.survey, query.options)
            survey = self._inquiry.survey(query)
            sidebar = controls.controls(opening, survey, query.options)
            main, has_others = self._main(query, survey), True
        except StillReadingError as error:
            return {"main": self._render("reading.html", share=error.share), "is_reading": True}
        except _MISTAKES as error:
            main = self._render("problem.html", problem=_message(error))
        return {
            "version": self._follower.version,
            "controls": self._render("controls.html", controls=sidebar),
            "main": main,
            "has_others": has_others,
        }

    def _main(self, query: Query, survey: Survey) -> str:
        notes = [analysis.headline(survey.table), *(taken.reason for taken in survey.taken)]
        if survey.request.saved_from:
            notes.append("Using the saved study in this logdir.")
        return self._render(
            "main.html",
            view=self._view_of(query, survey),
            ask=survey.ask,
            digest=queries.digest,
            notes=notes,
            command=self._command("rank", survey.request),
            saved=page.without_secrets(analysis.as_text(survey.request.as_saved())),
        )

    def _others(self, parameters: dict[str, list[str]]) -> dict[str, Any]:
        query = queries.parse(parameters)
        view = self._view_of(query, self._inquiry.survey(query))
        has_verdict = isinstance(view, views.VerdictView)
        return {"html": self._render("others.html", view=view, has_verdict=has_verdict)}

    def _view_of(self, query: Query, survey: Survey) -> views.View:
        look = query.options, controls.as_controls, query.hidden, query.opened
        if survey.ask:
            return views.View(self._inquiry.curves(survey), *look)
        return views.VerdictView(self._inquiry.comparison(survey.request), *look)

    def _download(self, query: Query, form: str) -> bytes | str:
        if form not in _FILES:
            raise UsageError(f"The format must be one of {', '.join(_FILES)}.")
        request = inquiring.checked(self._inquiry.survey(query))
        comparison = self._inquiry.comparison(request)
        if form == "html":
            command = self._command(
                "report", request, output="report.html", **query.options.given()
            )
            return page.render(comparison, query.options, command, as_flags)
        if form in ("tex", "md"):
            spell = tables.latex if form == "tex" else tables.markdown
            return f"{spell(standings.for_paper(comparison.verdict))}\n"
        figure, _ = plotting.figure(Subject.compared(comparison), query.options)
        figure.savefig(drawn := io.BytesIO(), format=form, dpi=150)
        return drawn.getvalue()

    def _command(self, name: str, request: Request, **more: Any) -> str:
        arguments = {"tag": request.asked.get("tag"), **request.arguments(), **more}
        if request.saved_from:
            is_as_saved = repr(request) == repr(self._follower.saved())
            arguments = more if is_as_saved else arguments | {"saved": False}
        words = command_words(name, self._follower.logdir, arguments)
        return page.without_secrets(command_line(words))

    def _render(self, template: str, **values: Any) -> str:
        text: str = self._templates.get_template(template).render(**values)
        return text


def _message(error: Exception) -> str:
    text = str(error)
    if isinstance(error, UsageError):
        text = error.caution.worded(as_flags)
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename} cannot be read: {error.strerror}."
    return page.without_secrets(text)
