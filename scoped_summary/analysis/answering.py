"""`compare`: which candidate won, if that can be said, and what to do next."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from scoped_summary.analysis import checks, studies
from scoped_summary.analysis.arguments import By, Method, Mode, Statistic
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.requests import Request, given_arguments, tells_given
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.study import resolving
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.analysis.verdict import Verdict, with_checks
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader.logs import Logs, tree_of
from scoped_summary.values.caching import collector_paused


@tells_given
def compare(
    logs: Study | Logs | Logdir,
    tag: str | None = None,
    *,
    mode: Mode | None = None,
    split: str | None = None,
    by: By = "last",
    at: float | str | None = None,
    since: float | None = None,
    window: int = 1,
    reach: float | None = None,
    over: str | Sequence[str] | Literal[False] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    show: str | Sequence[str] | None = None,
    show_split: str | None = None,
    statistic: Statistic = "mean",
    baseline: str | None = None,
    margin: float = 0,
    looks: int = 1,
    ideal: float | str | None = "auto",
    method: Method = "stepwise",
    paired: bool = False,
    confidence: float = 0.95,
) -> Verdict:
    """Compares candidates by a scalar, over their repeats, and says what to do next.

    A winner is named only if every other candidate is ruled out. Its mean is still optimistic,
    because it was chosen for being good: select on validation data, and `show` a test split.

    What is not given comes from the logdir's saved study, if it has one. Its question applies if
    no tag is given, or its own.

    Args:
        logs: A `Study`, what `read` returned, or a logdir.
        tag: The scalar. It may hold fields, as in `"reward_{env}"`.
        mode: `"min"` if lower is better, or `"max"`.
        split: A sub-folder such as `"valid"`, as for `Logs.leaderboard`.
        by: Each run's `"last"` value, its `"best"` finite one, its `"mean"` (the area under its
            curve, divided by its length), or a function from its `Series` to a number.
        at: A step to look no further than, which leaves out the runs that did not reach it, or
            `"common"` for the greatest that all reached.
        since: A step before which nothing counts.
        window: How many points to take the mean of, ending at the one that decides.
        reach: A value. If given, the steps that runs took to get that good are compared.
        over: As for `Study`, if `logs` is not one.
        ignore: As for `Study`, if `logs` is not one.
        where: As for `Study`, if `logs` is not one.
        show: Tags to report beside the deciding one, at each run's deciding step.
        show_split: Where to take those from, such as `"test"`, or `"."` for the run's own folder.
            By default, the deciding folder if that has them, and else the run's own.
        statistic: `"mean"`, or `"iqm"` to drop each candidate's best and worst quarter.
        baseline: The name of a candidate that the others are compared with.
        margin: A difference that is too small to matter, in the tag's units. Over several
            tasks, it is in those of the scaled mean.
        looks: Allows for asking again while adding runs, by dividing the chance of error. Double it
            each time that you ask, or always give the most times that you will ask.
        ideal: The best value that the tag can take, which helps to rule out wild candidates.
            `"auto"` takes 0 or 1 where the tag names a measure that has such a bound, as an
            error or an accuracy does. A plain loss, reward or score gets none.
        method: `"stepwise"`, or `"welch"` for plain Welch tests between all pairs.
        paired: Whether to test the differences between equal seeds or folds.
        confidence: That of the intervals, and the chance that a true best is not ruled out.

    Raises:
        KeyError: If no run has a tag or split.
        ValueError: If the runs cannot be grouped or paired as asked, or arguments conflict.

    Examples:
        >>> with ss.Writer("runs") as writer:
        ...     for seed, noise in enumerate([0.0, 0.02, -0.01]):
        ...         writer.run(f"old/seed={seed}").scalar("loss", 0.5 + noise, step=9)
        ...         writer.run(f"new/seed={seed}").scalar("loss", 0.3 - noise, step=9)
        >>> verdict = ss.compare("runs", "loss", mode="min", over="seed", baseline="old")
        >>> verdict.differences["new"].outcome
        'better'
    """
    return answer(*studies.open_request(logs, given_arguments())).verdict


def table_for(logs: Logs, request: Request) -> RunTable:
    """Returns the runs that have the request's scalar.

    Raises:
        ValueError: If two of them have the same candidate, task and repeat.
    """
    question = request.question()
    table = resolving.resolve(tree_of(logs), request.layout, question.tag, question.split)
    checks.refuse_clashes(table)
    return table


@collector_paused()
def answer(logs: Logs, request: Request) -> Comparison:
    """Takes a request through all the stages: resolve, score, test and check."""
    comparison = Comparison.unchecked(table_for(logs, request), request.question())
    cautions, unfinished = checks.check(comparison), checks.unfinished(comparison.table)
    verdict = with_checks(comparison.verdict, cautions, unfinished, request.saved_from)
    return dataclasses.replace(comparison, verdict=verdict)
