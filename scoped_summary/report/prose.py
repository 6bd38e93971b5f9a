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
    layout, verdicts = selection.layout, list(verdict.tasks.values()) or [verdict]
    candidates = [candidate for own in verdicts for candidate in own.candidates]
    who = counted(len({candidate.name for candidate in candidates}), "candidate")
    tasks = f" on {counted(len(verdict.tasks), 'task')}" if verdict.tasks else ""
    times = f"{labels.span([len(candidate.runs) for candidate in candidates])} times"
    if times == "1 times":
        times = "once"
    elif layout.over:
        times += f", with a different {' and '.join(layout.over)} each time"
    scalar = labels.clipped(labels.shown(heading(selection.title, None, layout.across)), 60)
    split = "" if question.split is None else f" on the {labels.shown(question.split)} split"
    value = _value(question, scalar, layout.axis) + split + _when(selection, question, verdicts)
    better = "Lower" if question.sign > 0 else "Higher"
    return f"{who}{tasks}, each trained {times}. They are compared by {value}. {better} is better."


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
    trimmed = " without the best and the worst quarter" if question.statistic == "iqm" else ""
    tests = "paired t tests" if question.paired else "Welch's t tests"
    looks = f", over {question.looks} looks at the data" if question.looks > 1 else ""
    sentences = [
        f"Training is random, so each candidate's runs are summed up by their mean{trimmed}.",
        f"Its {level} interval (Student's t) shows how well that mean is known.",
        f"A candidate is ruled out when {tests} show that another is better.",
        f"The tests aim to keep the truly best candidate {level} of the time{looks}.",
        "They look at differences, so it decides nothing whether two intervals overlap.",
    ]
    if question.method == "stepwise":
        sentences[3:3] = [
            "A few runs can agree by chance, so a candidate is given at least the leaders' spread.",
            "One whose runs are all far from the best possible value may be ruled out too.",
        ]
    if basis_of(verdict).baseline:
        sentences.append(f"The intervals of the differences all hold together, at {level}.")
    return " ".join(sentences)
