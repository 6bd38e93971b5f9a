"""`Study`: the one place that says what a logdir's folders mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scoped_summary import errors
from scoped_summary import names as naming
from scoped_summary.analysis import advice
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.arguments import Layout, Question
from scoped_summary.analysis.cautions.budgets import EPOCH_TAGS
from scoped_summary.analysis.cautions.grouping import check_repeats
from scoped_summary.analysis.deciding import overall
from scoped_summary.analysis.study import fields, grouping, templates
from scoped_summary.analysis.study.catalog import Catalog
from scoped_summary.analysis.study.roster import Roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.errors import NotFoundError
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs, read, tree_of


class Study:
    """Says which of a logdir's runs are rivals, repeats, second attempts and different tasks.

    `compare`, `bands` and the pictures take one in place of a logdir. Printing it gives one screen
    that ends in a suggested question. It follows its `Logs` through `refresh()`.

    A run's *fields* are the `key=value` parts of its name, its side file's settings, its
    hyperparameters and what `names` captures, each overriding the last; and its `status`.

    Args:
        logs: What `read` returned, or a logdir.
        runs: Globs for the runs to take, by their names without a split.
        exclude: Globs for those to leave out.
        where: The value that each of some fields must have, or a function that tests it.
        names: A template for a run's whole name, such as `"{env}__{method}__{seed}__*"`. The
            fields that are not in `over` or `across` make the candidate.
        ignore: A regular expression for the parts of names that tell nothing, such as a time.
        rename: New names for candidates. Those that get the same name are joined.
        over: The fields that a candidate's repeats differ in, such as `"seed"`.
        across: The field that names the task. Candidates are compared within each task.
        reruns: What counts among runs with the same candidate, task and repeat: the `"latest"`,
            the `"longest"`, or for a resumed run their `"join"`.
        axis: What measures a budget in place of the step: `"time"`, or a scalar such as `"epoch"`.
        scales: For each task, the values that count as 0 and 1 in the verdict over all tasks.

    Raises:
        ValueError: If a template is malformed, a field is unknown, or no run is left.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     for name in ("ant__ppo__1", "ant__ppo__2", "ant__sac__1", "ant__sac__2"):
        ...         writer.run(name).scalar("reward", len(set(name)), step=9)
        >>> study = ss.Study("runs", names="{env}__{method}__{seed}", over="seed")
        >>> print(*ss.compare(study, "reward", mode="max").candidates[0].runs)
        ant__ppo__1 ant__ppo__2
    """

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
        over: str | Sequence[str] | None = None,
        across: str | None = None,
        reruns: str | None = None,
        axis: str | None = None,
        scales: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        layout = Layout.of(locals())
        self._logs = logs if isinstance(logs, Logs) else read(logs, runs=layout.runs_to_read)
        self._roster = roster_for(self._logs, layout)
        if self._logs.runs or layout.runs:
            members = self._roster.overview
            overall.given_scales(layout.scales, list({m.task: None for m in members if m.task}))
            if layout.rename:
                grouping.group(members, self._roster)

    def __repr__(self) -> str:
        arguments = advice.keywords(self._roster.layout.given())
        return f"<Study of {self._logs!r}{arguments and ' with '}{arguments}>"

    def __str__(self) -> str:
        # Comparing needs none of this.
        from scoped_summary.analysis import overview
        from scoped_summary.analysis.guessing.guess import guess

        try:
            found = guess(self._current_roster())
        except NotFoundError as error:
            return str(error)
        return overview.screen(found, advice.keywords, overview.as_python(found))

    def to_pandas(self) -> Any:
        """Returns a `DataFrame` with a row for each run.

        Its columns are `run`, `candidate`, `status` and the fields. A field that has one of those
        three names becomes `fields/NAME`.
        """
        pd, roster, rows = errors.import_optional("pandas", "to_pandas"), self._current_roster(), []
        for group in grouping.group(roster.overview if self._logs.runs else [], roster):
            for member in group.members:
                row: dict[str, Any] = {"run": member.run.name, "candidate": group.name}
                row["status"] = member.run.status
                for key, value in member.fields.items():
                    if (key, value) != ("status", member.run.status):
                        row[f"fields/{key}" if key in row else key] = fields.typed(value)
                rows.append(row)
        rows.sort(key=lambda row: naming.natural_key(row["run"]))
        return pd.DataFrame(rows, columns=None if rows else ["run", "candidate", "status"])

    def _current_roster(self) -> Roster:
        if self._roster.catalog.tree is not tree_of(self._logs):
            self._roster = roster_for(self._logs, self._roster.layout)
        return self._roster


def roster_for(logs: Logs, layout: Layout) -> Roster:
    """Returns the runs of some logs under a layout."""
    return Roster(Catalog(tree_of(logs)), layout)


def open_study(
    source: Study | Logs | Logdir, given: Mapping[str, Any], question: Question | None
) -> Roster:
    """Returns the roster of a `Study`, or builds one from a logdir and `over` and the like.

    Args:
        source: The function's first argument.
        given: All its arguments, by name.
        question: What it asks. Only those tags are read from a logdir, unless this is `None`.
    """
    layout = Layout.of(given)
    if isinstance(source, Study):
        if twice := advice.keywords(layout.given()):
            raise UsageError(f"{twice} cannot be passed with a Study. Pass it to Study() instead.")
        return source._current_roster()
    if not isinstance(source, Logs):
        source = read(source, tags=tags_to_read(layout, question) if question else None)
    return roster_for(source, layout)


def select(roster: Roster, question: Question, *, any_tag: bool = False) -> Selection:
    """Returns the study's runs that have the question's scalar, grouped into candidates."""
    question.check_against(roster.layout)
    selection = Selection.of(roster, None if any_tag else question.tag, question.split)
    check_repeats(selection)
    return selection


def tags_to_read(layout: Layout, question: Question) -> list[str]:
    """Returns globs for the tags that a question needs."""
    tags: Iterable[str] = (question.tag, *question.show, *filter(None, [layout.axis]), *EPOCH_TAGS)
    return [glob for tag in tags for glob in templates.tag_globs(tag)]
