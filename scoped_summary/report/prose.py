"""The page's own sentences: what was compared, and how. They assume no manual."""

from scoped_summary.analysis import Comparison, Question, labels


def what_was_compared(comparison: Comparison, title: str) -> str:
    """Says which candidates were compared, on what, and at which step."""
    layout, question = comparison.layout, comparison.question
    verdicts = [verdict for _, verdict in comparison.by_task()]
    candidates = [candidate for own in verdicts for candidate in own.candidates]
    who = labels.counted(len({candidate.name for candidate in candidates}), "candidate")
    if layout.across:
        who += f" on {labels.counted(len(verdicts), 'task')}"
    times = f"{labels.span([len(candidate.runs) for candidate in candidates])} times"
    if times == "1 times":
        times = "once"
    elif layout.over:
        times += f", with a different {' and '.join(layout.over)} each time"
    lacking = comparison.table.left_out_for("scalar")
    failures = ""
    if failed := sum(run.status == "failed" for run in lacking):
        failures = f" {labels.counted(failed, 'more run')} failed before logging it."
    scalar = labels.clipped(labels.shown(title.removesuffix(f" ({question.split})")), 60)
    split = "" if question.split is None else f" on the {labels.shown(question.split)} split"
    value = _value(question, scalar, layout.axis) + split + _when(comparison)
    better = "Lower" if question.sign > 0 else "Higher"
    return (
        f"{who}, each trained {times}. They are compared by {value}. {better} is better.{failures}"
    )


def _value(question: Question, scalar: str, axis: str | None) -> str:
    smoothed = f", averaged over {question.window:,} points" if question.window > 1 else ""
    if question.reach is not None:
        unit = "seconds" if axis == "time" else axis or "steps"
        return f"the {unit} that they took to reach a {scalar} of {question.reach:g}{smoothed}"
    if callable(question.by):
        return f"the function {getattr(question.by, '__name__', 'given')} of {scalar}{smoothed}"
    return f"their {'average' if question.by == 'mean' else question.by} {scalar}{smoothed}"


def _when(comparison: Comparison) -> str:
    question, axis = comparison.question, comparison.layout.axis
    start = "" if question.since is None else f" from {labels.position(question.since, axis)}"
    ends = sorted({scores.limit for scores in comparison.scores if scores.limit is not None})
    ends = ends or sorted({run.curve.end for run in comparison.table.runs})
    word = "at" if question.by == "last" and question.reach is None and not start else "up to"
    if len(ends) == 1:
        return f",{start} {word} {labels.position(ends[0], axis)}"
    whose = "each run's end" if question.at is None else "the end of each task's shortest run"
    return f",{start} {word} {whose} ({labels.position(ends[0], axis)} to {ends[-1]:,.10g})"


def method(comparison: Comparison) -> str:
    """Says how the answer was reached, and what it cannot tell."""
    question, verdict = comparison.question, comparison.verdict
    if not comparison.table.has_repeats:
        return (
            "Each candidate was run once, so they can only be sorted. Training is random, and the "
            "best of many runs is partly the luckiest. Repeats tell skill from luck."
        )
    level = f"{100 * question.confidence:g}%"
    trimmed = " without the best and the worst quarter" if question.statistic == "iqm" else ""
    tests = "paired t tests" if question.paired else "Welch's t tests"
    looks = f", allowing for up to {question.looks} looks at the data" if question.looks > 1 else ""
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
        ]
    if any(own.assumption for own in (verdict, *verdict.tasks.values())):
        sentences.append(
            "One whose runs are all far from the best possible value is ruled out too."
        )
    if verdict.baseline:
        sentences.append(
            f"The intervals of the differences all hold together, at {level}, by Bonferroni's "
            "correction."
        )
    if verdict.folds > 1:
        sentences.append(
            "Folds share training data, so all the intervals are widened by Nadeau and Bengio's "
            "correction."
        )
    return " ".join(sentences)
