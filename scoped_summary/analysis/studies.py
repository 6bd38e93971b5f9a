"""`Study`: the one place that says what a logdir's folders mean."""

import contextlib
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from scoped_summary import errors
from scoped_summary import names as naming
from scoped_summary.analysis import advice
from scoped_summary.analysis import saved as saving
from scoped_summary.analysis.advice import READ_ONLY, UsageError
from scoped_summary.analysis.arguments import Layout, Mode, Question, Reruns
from scoped_summary.analysis.asking.screen import screen
from scoped_summary.analysis.asking.surveying import survey
from scoped_summary.analysis.deciding import testing
from scoped_summary.analysis.requests import Request, given_arguments, request_for, tells_given
from scoped_summary.analysis.study import fields, resolving
from scoped_summary.errors import NotFoundError
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs, read, tree_of

_logger = logging.getLogger("scoped_summary")


class Study:
    """Says which of a logdir's runs are rivals, repeats, second attempts and different tasks.

    `compare`, `bands` and the pictures take one in place of a logdir. Printing it shows what the
    logs say, and asks what they do not. It follows its `Logs` through `refresh()`.

    A run's *fields* are the `key=value` parts of its name, its settings files, its
    hyperparameters, and what `names` and `words` find, each overriding the last; and its `status`.

    Args:
        logs: What `read` returned, or a logdir.
        runs: Globs for the runs to take, by their names without a split.
        exclude: Globs for those to leave out.
        where: The value that each of some fields must have, or a function that tests it.
        names: A template for a run's whole name, such as `"{env}__{method}__{seed}__*"`. The
            fields that are not in `over` or `across` make the candidate.
        ignore: A regular expression for the parts of names that tell nothing, such as a time.
        rename: New names for candidates. Those that get the same name are joined.
        over: The fields that a candidate's repeats differ in, such as `"seed"`. With `"name"`,
            runs whose settings are equal are repeats. `False` says that there are none.
        across: The field that names the task. Candidates are compared within each task. `False`
            says that there is only one.
        reruns: What counts among runs with the same candidate, task and repeat: the `"latest"`,
            the `"longest"`, or for a resumed run their `"join"`.
        axis: What measures a budget in place of the step: `"time"`, or a scalar such as `"epoch"`.
        scales: For each task, the values that count as 0 and 1 in the verdict over all tasks.
        words: Fields for names that follow no template, as in `{"env": ["Maze", "Swim"]}`. Each
            one's value is the longest of its words that a run's name holds.
        saved: Whether to read the logdir's `scoped-summary.yaml` if it is there, or the path of
            another saved study. Any argument that is given wins over it.

    Raises:
        ValueError: If a template is malformed, a field is unknown, or no run is left.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     for name in ("ant__ppo__1", "ant__ppo__2", "ant__sac__1", "ant__sac__2"):
        ...         writer.run(name).scalar("reward", len(set(name)), step=9)
        >>> study = ss.Study("runs", names="{env}__{method}__{seed}", over="seed")
        >>> print(*ss.compare(study, "reward", mode="max").candidates[0].runs)
        ant__ppo__1 ant__ppo__2
    """

    @tells_given
    def __init__(
        self,
        logs: Logs | Logdir,
        *,
        runs: naming.Globs = None,
        exclude: naming.Globs = None,
        where: Mapping[str, Any] | None = None,
        names: str | None = None,
        ignore: str | re.Pattern[str] | None = None,
        rename: Mapping[str, str] | None = None,
        over: str | Sequence[str] | Literal[False] | None = None,
        across: str | Literal[False] | None = None,
        reruns: Reruns | None = None,
        axis: str | None = None,
        scales: Mapping[str, tuple[float, float]] | None = None,
        words: Mapping[str, Sequence[str]] | None = None,
        saved: bool | Logdir = True,
    ) -> None:
        self._logdir, self._saved = _logdir_of(logs), saved
        self._request = _request_with(logs, given_arguments())
        self._logs = logs if isinstance(logs, Logs) else None
        self._was_empty = False
        # A study may be made, and saved, before any run exists.
        with contextlib.suppress(FileNotFoundError):
            logs, layout = self._current_logs(), self._request.layout
            if logs.runs or (layout.runs and tree_of(logs).loader.listed):
                testing.given_scales(resolving.resolve_whole_runs(tree_of(logs), layout))

    def __repr__(self) -> str:
        arguments = advice.keywords(self._request.layout.given())
        saved_from = self._request.saved_from
        source = f", from {saved_from}" if saved_from else ""
        return (
            f"<Study of {self._logs or self._logdir!r}{arguments and ' with '}{arguments}{source}>"
        )

    def __str__(self) -> str:
        logs = self._current_logs()
        try:
            known = survey(logs, self._request)
        except NotFoundError as error:
            return str(error)
        if known.ask is None:
            return f"{screen(known)}\n\n{_compare_call(logs, known.request)}"
        lines = [screen(known), "", naming.printable(known.ask.text)]
        for answer in known.ask.answers:
            if "decline" in answer.arguments:
                call = f"ss.compare({python_source(logs, known.request)}, TAG, mode=MODE)"
            elif "tag" in answer.arguments:
                call = _compare_call(logs, known.request.asking(answer.arguments))
            else:
                answered = self._request.changed(answer.arguments)
                call = f"print({python_source(logs, answered, is_study=True)})"
            lines += [f"- {naming.printable(answer.text)}", f"  {naming.printable(call)}"]
        return "\n".join(lines)

    def save(
        self,
        tag: str | None = None,
        *,
        mode: Mode | None = None,
        path: Logdir | None = None,
        **question: Any,
    ) -> None:
        """Saves the study, so that `compare`, the command and TensorBoard need nothing more.

        The file holds rules and no list of runs, so it can be saved before any run exists. It is
        written whole or not at all.

        Args:
            tag: The scalar that decides. Without one, any question that was saved before stays.
            mode: `"min"` if lower is better, or `"max"`.
            path: The file. By default the one that `saved` named, or else `scoped-summary.yaml`
                in the logdir.
            **question: Other arguments of `compare`, such as `split` or `window`.

        Raises:
            OSError: If the file cannot be written.
            ValueError: If an argument is a function, or they conflict.

        Examples:
            >>> ss.Study("runs", over="seed").save("loss", mode="min")
        """
        for name in sorted(question.keys() - set(Question.argument_names())):
            hint = " Pass it to Study()." if name in Layout.argument_names() else ""
            raise TypeError(f"save() got an unexpected keyword argument {name!r}.{hint}")
        request = self._request.asking({"tag": tag} | ({"mode": mode} if mode else {}) | question)
        if "tag" in request.asked:
            request.question()
        location = saving.save(self._logdir, path or self._saved, request.as_saved())
        self._request = request._replace(saved_from=location)

    def to_pandas(self) -> Any:
        """Returns a `DataFrame` with a row for each run.

        Its columns are `run`, `candidate`, `status` and the fields. A field that has one of those
        three names becomes `fields/NAME`.
        """
        pd, logs, rows = errors.import_optional("pandas", "to_pandas"), self._current_logs(), []
        if not logs.runs:
            return pd.DataFrame(columns=["run", "candidate", "status"])
        table = resolving.resolve_whole_runs(tree_of(logs), self._request.layout)
        for run in (*table.runs, *table.left_out_for("rerun")):
            row: dict[str, Any] = {
                "run": run.name,
                "candidate": run.candidate,
                "status": run.status,
            }
            for key, value in run.fields.items():
                if (key, value) != ("status", run.status):
                    row[f"fields/{key}" if key in row else key] = fields.typed(value)
            rows.append(row)
        return pd.DataFrame(sorted(rows, key=lambda row: naming.natural_key(row["run"])))

    def _current_logs(self) -> Logs:
        if self._logs is None:
            self._logs = _read(self._logdir, self._request, None)
            self._was_empty |= not self._logs.runs
        elif self._was_empty:
            self._logs.refresh()
        return self._logs


def open_request(
    source: Study | Logs | Logdir, given: Mapping[str, Any], *, all_tags: bool = False
) -> tuple[Logs, Request]:
    """Returns the logs and the request for a function whose first argument is a study or logs.

    Args:
        source: That argument.
        given: The arguments that the function was given.
        all_tags: Whether to read from a logdir more tags than the question needs.
    """
    if isinstance(source, Study):
        if twice := advice.keywords(Layout.of(given).given()):
            raise UsageError(f"{twice} cannot be passed with a Study. Pass it to Study() instead.")
        logs, request = source._current_logs(), source._request.asking(given)
    else:
        request = _request_with(source, given)
        tags = None if all_tags else request.tags_to_read()
        logs = source if isinstance(source, Logs) else _read(source, request, tags)
    if request.saved_from:
        _logger.info("Using the saved study in %s.", request.saved_from)
    return logs, request


def python_source(logs: Logs, request: Request, *, is_study: bool = False) -> str:
    """Returns the Python for the first argument that gives some logs and a layout."""
    arguments = tree_of(logs).loader.arguments
    source, layout = advice.literal(arguments.logdir), request.layout.given()
    reading: dict[str, object] = dict(request.reading)
    if arguments.runs is not None and arguments.runs != request.layout.runs_to_read:
        reading["runs"] = arguments.runs
    if arguments.tags is not None:
        reading["tags"] = arguments.tags
    if reading:
        source = f"ss.read({source}, {advice.keywords(reading)})"
    if not (layout or is_study):
        return source
    return f"ss.Study({', '.join(filter(None, (source, advice.keywords(layout))))})"


def _compare_call(logs: Logs, request: Request) -> str:
    question = request.question().given()
    tag = advice.literal(question.pop("tag"))
    return f"ss.compare({python_source(logs, request)}, {tag}, {advice.keywords(question)})"


def _logdir_of(logs: Logs | Logdir) -> Logdir:
    return tree_of(logs).loader.arguments.logdir if isinstance(logs, Logs) else logs


def _request_with(logs: Logs | Logdir, given: Mapping[str, Any]) -> Request:
    if isinstance(logs, Logs):  # They have been read, so their own options stand.
        arguments = tree_of(logs).loader.arguments
        given = {**given, **{option: getattr(arguments, option) for option in READ_ONLY}}
    return request_for(_logdir_of(logs), given)


def _read(logdir: Logdir, request: Request, tags: list[str] | None) -> Logs:
    options: dict[str, Any] = request.reading
    return read(logdir, runs=request.layout.runs_to_read, tags=tags, **options)
