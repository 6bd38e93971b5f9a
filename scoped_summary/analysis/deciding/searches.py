"""Finds the runs that got a search's trials chosen, which flatter them and so are not tested."""

import bisect
import collections

from scoped_summary import names
from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS
from scoped_summary.analysis.study.table import Candidates, Run, RunTable


def search_runs(candidates: Candidates, table: RunTable) -> dict[str, str]:
    """Returns the run that got each candidate chosen in a search, if fresh repeats followed it."""
    singles = [runs[0] for runs in candidates.values() if len(runs) == 1]
    repeated = {
        name: sorted(runs, key=lambda run: run.start)
        for name, runs in candidates.items()
        if len(runs) > 2
    }
    if chosen := _nested_search_runs(repeated, singles, table):
        return chosen
    if len(singles) < LEAST_TRIALS or not repeated:
        return {}
    last_trial_began = max(min(run.start for run in runs) for runs in candidates.values())
    return {
        name: runs[0].name for name, runs in repeated.items() if runs[1].start > last_trial_began
    }


def _nested_search_runs(
    repeated: Candidates, singles: list[Run], table: RunTable
) -> dict[str, str]:
    """Returns the search's runs that hold their repeats, whatever is filtered or added later."""
    nested = {name: runs for name, runs in repeated.items() if _is_nested(runs)}
    if not nested:
        return {}
    starts, left_out = sorted(run.start for run in singles), _folders_left_out(table)
    chosen = {}
    for name, (trial, *fresh) in nested.items():
        earlier = bisect.bisect_left(starts, fresh[0].start)
        if earlier + left_out[names.parent_run(trial.trial)] >= LEAST_TRIALS:
            chosen[name] = trial.name
    return chosen


def _is_nested(runs: list[Run]) -> bool:
    """Tells whether runs lie as `t7` and `t7/seed=1` do, with later ones in the first's folder."""
    first, *others = runs
    return all(run.trial.startswith(f"{first.trial}/") for run in others)


def _folders_left_out(table: RunTable) -> collections.Counter[str]:
    """Counts, within each folder, the sub-folders that have logs but none of the table's runs."""
    with_logs = {folder for run in table.tree.loader.listed for folder in names.lineage(run)}
    counted = {folder for run in table.runs for folder in names.lineage(run.trial)}
    return collections.Counter(map(names.parent_run, with_logs - counted))
