"""`check`: the last stage of a comparison, which looks for what could make its answer mislead.

A check is a function that yields `Caution`s. It either looks at the table, or asks the same
question again with one thing changed and speaks only if the answer moves. To add one, list it here.
"""

from scoped_summary.analysis.advice import Caution
from scoped_summary.analysis.checks import budgets, grouping, restarts, runs, spread
from scoped_summary.analysis.checks.grouping import refuse_clashes
from scoped_summary.analysis.checks.restarts import about_hidden_points
from scoped_summary.analysis.checks.runs import unfinished
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.study.table import RunTable

__all__ = ["about_hidden_points", "check", "check_curves", "refuse_clashes", "unfinished"]

# These apply to any use of the runs' curves, such as a plot.
_OF_TABLE = (
    runs.unreadable_folders,
    grouping.idle_globs,
    grouping.idle_words,
    grouping.left_out,
    grouping.lacking_repeats,
    grouping.unlike_names,
    grouping.unlike_settings,
    grouping.parted_repeats,
)
_OF_COMPARISON = (
    budgets.short_of_budget,
    budgets.stale_points,
    budgets.short_windows,
    budgets.unequal_lengths,
    budgets.noisy_ends,
    budgets.unreached,
    budgets.shown_values,
    runs.missing,
    runs.mixed_splits,
    runs.endings,
    runs.changed_hparams,
    runs.copies,
    restarts.aborted_attempts,
    restarts.whole_attempts,
    restarts.hidden_points,
    grouping.mixed_tasks,
    spread.few_for_trimming,
    spread.wild_runs,
    spread.no_noise,
    spread.incomplete_tasks,
    spread.fragile_scales,
)


def check(comparison: Comparison) -> list[Caution]:
    """Returns all the cautions of a comparison."""
    of_table = [caution for look in _OF_TABLE for caution in look(comparison.table)]
    return [*(caution for look in _OF_COMPARISON for caution in look(comparison)), *of_table]


def check_curves(table: RunTable) -> list[Caution]:
    """Returns the cautions for showing a table's curves, with no question asked of them."""
    sources = [source for run in table.runs for source in run.curve.sources]
    of_table = [caution for look in _OF_TABLE for caution in look(table)]
    return [*of_table, *about_hidden_points(table.tree, sources)]
