"""What the checks share: telling whether an answer moved, and the remedy of leaving runs out."""

from collections.abc import Sequence

from scoped_summary import names
from scoped_summary.analysis.advice import Remedy
from scoped_summary.analysis.labels import quoted
from scoped_summary.analysis.study.table import Run, RunTable, names_of
from scoped_summary.analysis.verdict import Verdict

IF_MEANT, IF_DISQUALIFIED = "If that is meant, pass", "If that disqualifies them, pass"

_MOST_LISTED = 3


def movement(before: Verdict, after: Verdict) -> str | None:
    """Says how another answer differs in who leads or wins, as in "'a' would win"."""
    if not (before.candidates and after.candidates):
        return None
    first, old_winner = after.candidates[0], before.winner and before.winner.name
    name = quoted(before.short_name(first.name))
    if after.winner:
        return None if first.name == old_winner else f"{name} would win"
    former = next((c for c in after.candidates if c.name == before.candidates[0].name), None)
    if former is None or former.mean != first.mean:
        return None if former is first else f"{name} would lead"
    return "there would be no clear winner" if old_winner else None


def leave_out(table: RunTable, runs: Sequence[Run], lead: str = "Pass") -> list[Remedy]:
    """Returns the remedy that leaves some runs out, unless too little would be left to compare."""
    unwanted = set(names_of(runs))
    before = {run.candidate for run in table.runs}
    after = {run.candidate for run in table.runs if run.name not in unwanted}
    if len(after) < min(2, len(before)):
        return []
    purpose = f"to leave {'it' if len(unwanted) == 1 else 'them'} out"
    if len(unwanted) > _MOST_LISTED:
        return [Remedy({"exclude": ...}, f"with globs for their names {purpose}", lead)]
    globs = map(names.literal_glob, sorted(unwanted, key=names.natural_key))
    return [Remedy({"exclude": [*(table.layout.exclude or ()), *globs]}, purpose, lead)]


def on_task(task: str | None, sentence: str) -> str:
    """Starts a sentence with the task that it is about, if there are tasks."""
    if task is None:
        return sentence
    return f"On {quoted(task)}, {sentence[0].lower()}{sentence[1:]}"
