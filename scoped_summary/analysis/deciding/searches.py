"""Finds the runs that got a search's trials chosen, which flatter them and so are not tested."""

import collections

from scoped_summary import names
from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS
from scoped_summary.analysis.study.table import Candidates, Run, RunTable


def search_runs(candidates: Candidates, table: RunTable) -> dict[str, str]:
    """Returns the run that got each candidate chosen in a search, if fresh repeats followed it."""
    singles = [runs[0] for runs in candidates.values() if len(runs) == 1]
    repeated = {name: runs for name, runs in candidates.items() if len(runs) > 2}
    nested = {name: runs for name, runs in repeated.items() if _is_trial_with_repeats(runs)}
    if nested:
        # Neither a filter nor a baseline that is logged afterwards undoes a search.
        left_out = _folders_left_out(table)
        return {
            name: trial.name
            for name, (trial, *fresh) in nested.items()
            if _count_before(singles, fresh) + left_out[names.parent_run(trial.trial)]
            >= LEAST_TRIALS
        }
    if len(singles) < LEAST_TRIALS or not repeated:
        return {}
    last_trial_began = max(min(run.start for run in runs) for runs in candidates.values())
    chosen = {}
    for name, runs in repeated.items():
        first, second, *_ = sorted(runs, key=lambda run: run.start)
        if second.start > last_trial_began:
            chosen[name] = first.name
    return chosen


def _is_trial_with_repeats(runs: list[Run]) -> bool:
    """Tells whether runs lie as `t7` and `t7/seed=1` do, with later ones in the first's folder."""
    first, *others = runs
    return all(
        run.trial.startswith(f"{first.trial}/") and run.start > first.start for run in others
    )


def _count_before(runs: list[Run], later: list[Run]) -> int:
    began = min(run.start for run in later)
    return sum(run.start < began for run in runs)


def _folders_left_out(table: RunTable) -> collections.Counter[str]:
    """Counts, within each folder, the sub-folders that have logs but none of the table's runs."""
    with_logs = {folder for run in table.tree.loader.listed for folder in names.lineage(run)}
    counted = {folder for run in table.runs for folder in names.lineage(run.trial)}
    return collections.Counter(map(names.parent_run, with_logs - counted))
