"""The page's own sentences: what was compared, and how. They assume no manual."""

from scoped_summary.analysis import labels
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.outcome import basis_of, has_repeats
from scoped_summary.analysis.labels import counted
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.verdict import Verdict
from scoped_summary.report.plotting import heading


def what_was_compared(selection: Selection, question: Question, verdict: Verdict) -> str:
    """Says which candidates were compared, on what, and at which step."""
    verdicts = list(verdict.tasks.values()) or [verdict]
    candidates = [candidate for own in verdicts for candidate in own.candidates]
    count, sizes = len({c.name for c in candidates}), sorted({len(c.runs) for c in candidates})
    tasks = f" on {counted(len(verdict.tasks), 'task')}" if verdict.tasks else ""
    times = (
        "once"
        if sizes == [1]
        else f"{' to '.join(dict.fromkeys(map(str, (sizes[0], sizes[-1]))))} times"
    )
    over = " and ".join(selection.layout.over)
    repeats = f", with a different {over} each time" if over and sizes != [1] else ""
    scalar = labels.clipped(labels.shown(heading(question.tag, None, selection.layout.across)), 60)
    split = "" if question.split is None else f" on the {labels.shown(question.split)} split"
    better = (
        "Fewer" if question.reach is not None else "Lower" if question.mode == "min" else "Higher"
    )
    return (
        f"{counted(count, 'candidate')}{tasks}, each trained {times}{repeats}. They are compared by "
        f"{_value(question, scalar, selection.layout.axis)}{split}{_when(selection, question, verdicts)}. {better} is better."
    )


def _value(question: Question, scalar: str, axis: str | None) -> str:
    smoothed = f", averaged over {question.window:,} points" if question.window > 1 else ""
    if question.reach is not None:
        unit = "seconds" if axis == "time" else axis or "steps"
        return f"the {unit} that they took to reach a {scalar} of {question.reach:g}{smoothed}"
    if callable(question.by):
        return f"the function {getattr(question.by, '__name__', 'given')} of {scalar}{smoothed}"
    return f"their {'average' if question.by == 'mean' else question.by} {scalar}{smoothed}"


def _when(selection: Selection, question: Question, verdicts: list[Verdict]) -> str:
    axis = selection.layout.axis
    start = "" if question.since is None else f" from {labels.position(question.since, axis)}"
    ends = sorted({limit for own in verdicts if (limit := basis_of(own).limit) is not None})
    ends = ends or sorted({curve.end for curve in selection.curves.values()})
    word = "at" if question.by == "last" and question.reach is None and not start else "up to"
    if len(ends) == 1:
        return f",{start} {word} {labels.position(ends[0], axis)}"
    whose = "each run's end" if question.at is None else "the end of each task's shortest run"
    return f",{start} {word} {whose} ({labels.position(ends[0], axis)} to {ends[-1]:,.10g})"


def method(question: Question, verdict: Verdict) -> str:
    """Says how the answer was reached, and what it cannot tell."""
    if not any(map(has_repeats, (verdict, *verdict.tasks.values()))):
        return (
            "Each candidate was run once, so they can only be sorted. Training is random, and the "
            "best of many runs is partly the luckiest. Repeats tell skill from luck."
        )
    level = f"{100 * question.confidence:g}%"
    test = "paired t tests" if question.paired else "Welch's t tests"
    sentences = [
        "Training is random, so each candidate's runs are summed up by their "
        + (
            "mean."
            if question.statistic == "mean"
            else "mean without the best and the worst quarter."
        ),
        f"Its {level} interval (Student's t) shows how well that mean is known.",
        f"A candidate is ruled out when {test} show that another is better. "
        + (
            ""
            if question.method == "welch"
            else "Steady-looking candidates are given the noise of those above them. "
        )
        + f"The tests are set so that the truly best is kept about {level} of the time"
        + (f", over {question.looks} looks at the data." if question.looks > 1 else "."),
        "Intervals that overlap decide nothing, and a single run is never ruled out.",
    ]
    if basis_of(verdict).baseline:
        sentences.append(
            f"The intervals of the differences are widened so that all hold together, at {level}."
        )
    return " ".join(sentences)
