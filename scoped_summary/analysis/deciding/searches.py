"""Finds the runs that got a search's trials chosen, which flatter them and so are not tested."""

from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS
from scoped_summary.analysis.study.table import Candidates, Run, RunTable


def search_runs(candidates: Candidates, table: RunTable) -> dict[str, str]:
    """Returns the run that got each candidate chosen in a search, if fresh repeats followed it."""
    repeated = {name: runs for name, runs in candidates.items() if len(runs) > 2}
    singles = sum(len(runs) == 1 for runs in candidates.values())
    if singles < LEAST_TRIALS:
        if not _is_filtered(table):
            return {}
        # The search's other trials may have been left out, or not even read.
        repeated = {name: runs for name, runs in repeated.items() if _is_trial_with_repeats(runs)}
    if not repeated:
        return {}
    last_trial_began = max(min(run.start for run in runs) for runs in candidates.values())
    chosen = {}
    for name, runs in repeated.items():
        first, second, *_ = sorted(runs, key=lambda run: run.start)
        if second.start > last_trial_began:
            chosen[name] = first.name
    return chosen


def _is_trial_with_repeats(runs: list[Run]) -> bool:
    """Tells whether runs lie as `t7` and `t7/seed=1` do, with the rest in the first's folder."""
    first, *others = runs
    return all(run.trial.startswith(f"{first.trial}/") for run in others)


def _is_filtered(table: RunTable) -> bool:
    layout = table.layout
    return bool(layout.runs or layout.exclude or layout.where or table.tree.loader.arguments.runs)
