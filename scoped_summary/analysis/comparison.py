"""`compare`: which candidate won, if that can be said, and what to do next."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scoped_summary.analysis import cautions, studies
from scoped_summary.analysis.advice import Caution, bad_argument, in_python
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.cautions.runs import unfinished
from scoped_summary.analysis.deciding.outcome import Outcome, basis_of
from scoped_summary.analysis.deciding.results import decide
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.events.logdir import Logdir
from scoped_summary.reader import Series
from scoped_summary.reader.logs import Logs


def compare(
    logs: Study | Logs | Logdir,
    tag: str,
    *,
    mode: str,
    split: str | None = None,
    by: str | Callable[[Series], float] = "last",
    at: float | str | None = None,
    since: float | None = None,
    window: int = 1,
    reach: float | None = None,
    over: str | Sequence[str] | None = None,
    ignore: str | re.Pattern[str] | None = None,
    where: Mapping[str, Any] | None = None,
    show: str | Sequence[str] | None = None,
    show_split: str | None = None,
    statistic: str = "mean",
    baseline: str | None = None,
    margin: float = 0,
    looks: int = 1,
    ideal: float | str | None = "auto",
    method: str = "stepwise",
    paired: bool = False,
    confidence: float = 0.95,
) -> Verdict:
    """Compares candidates by a scalar, over their repeats, and says what to do next.

    A winner is named only if every other candidate is ruled out. Its mean is still optimistic,
    because it was chosen for being good: select on validation data, and `show` a test split.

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
        margin: A difference that is too small to matter, in the tag's units.
        looks: How often you plan to ask while adding runs. The chance of error is shared.
        ideal: The best value that the tag can take, which helps to rule out wild candidates.
            `"auto"` takes 0 for a loss that is never negative, and 1 for a score from 0 to 1.
        method: `"stepwise"`, or `"welch"` for plain Welch tests between all pairs.
        paired: Whether to test the differences between equal seeds or folds.
        confidence: That of the intervals, and the chance that a true best is not ruled out.

    Raises:
        KeyError: If no run has a tag or split.
        ValueError: If the runs cannot be grouped or paired as asked, or arguments conflict.

    Example:
        >>> with ss.Writer("runs") as writer:
        ...     for seed, noise in enumerate([0.0, 0.02, -0.01]):
        ...         writer.run(f"old/seed={seed}").scalar("loss", 0.5 + noise, step=9)
        ...         writer.run(f"new/seed={seed}").scalar("loss", 0.3 - noise, step=9)
        >>> verdict = ss.compare("runs", "loss", mode="min", over="seed", baseline="old")
        >>> verdict.differences["new"].outcome
        'better'
    """
    given = dict(locals())
    question = Question.of(given)
    return answer(studies.select(studies.open_study(logs, given, question), question), question)


def answer(selection: Selection, question: Question) -> Verdict:
    """Returns the verdict on runs that are already selected. This is the body of `compare`."""
    if question.mode is None:
        raise bad_argument("mode", "must be 'min' or 'max', but got None")
    results = decide(selection, question)
    return _verdict(results.outcome, list(cautions.about_results(results)), unfinished(selection))


def _verdict(outcome: Outcome, found: list[Caution], unfinished_runs: list[str]) -> Verdict:
    """Attaches warnings to an outcome. Each task gets those about its own runs."""
    tasks = {}
    for task, own in outcome.tasks.items():
        runs = {run for candidate in own.candidates for run in candidate.runs}
        about_task = [caution for caution in found if not runs.isdisjoint(caution.runs)]
        tasks[task] = _verdict(own, about_task, [run for run in unfinished_runs if run in runs])
    added: dict[str, Any] = {
        "cautions": [caution.worded(in_python) for caution in found],
        "unfinished": unfinished_runs,
        "tasks": tasks,
        "_basis": dataclasses.replace(basis_of(outcome), cautions=found),
    }
    return Verdict(**vars(outcome) | added)
