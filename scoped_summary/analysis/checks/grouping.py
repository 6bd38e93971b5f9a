"""Checks of which runs were taken, and of how they were joined."""

from collections.abc import Iterator

from scoped_summary import splits
from scoped_summary.analysis.advice import Caution, Remedy, UsageError
from scoped_summary.analysis.asking import repeats, tasks
from scoped_summary.analysis.checks.answers import IF_MEANT, leave_out
from scoped_summary.analysis.comparison import Comparison
from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS
from scoped_summary.analysis.labels import counted, joined, some
from scoped_summary.analysis.study import fields, listing
from scoped_summary.analysis.study.table import Reason, RunTable, names_of

_WITHIN_EACH = "to compare within each task"


def left_out(table: RunTable) -> Iterator[Caution]:
    """Looks for runs that have the scalar, and that the layout has no place for."""
    layout, lacking = table.layout, table.left_out_for("field")
    keys = [
        key
        for key in layout.where or ()
        if not all(fields.find_key(key, r.fields) for r in lacking)
    ]
    reasons: dict[Reason, str] = {
        "names": f"the template {layout.names!r} does not fit",
        "field": f"there is no field {some(keys)} to choose by",
        "across": f"there is no {layout.across!r} to name the task",
        "axis": f"there is no {layout.axis!r} to measure by",
    }
    for reason, why in reasons.items():
        if runs := table.left_out_for(reason):
            cause = f"Left out {some(names_of(runs))}, where {why}."
            yield Caution(reason, cause, names_of(runs), leave_out(table, runs, IF_MEANT))


def idle_globs(table: RunTable) -> Iterator[Caution]:
    """Looks for globs in `runs` or `exclude` that match no run."""
    for argument in ("runs", "exclude"):
        globs = getattr(table.layout, argument)
        idle = listing.unmatched(table.tree, globs, table.split) if globs else []
        if not idle or table.tree.loader.unlisted:
            continue
        cause = f"No run's whole name matches {some(idle)}, so that has no effect."
        below = {glob: f"{glob.rstrip('/')}/*" for glob in idle}
        remedy = Remedy(
            {argument: [below.get(glob, glob) for glob in globs]}, "for the runs below it"
        )
        helps = not listing.unmatched(table.tree, list(below.values()), table.split)
        yield Caution(f"unmatched {argument}", cause, (), [remedy] if helps else [])


def idle_words(table: RunTable) -> Iterator[Caution]:
    """Looks for words in `words` that no run's name holds."""
    for field, words in (table.layout.words or {}).items():
        used = {run.fields.get(field) for run in (*table.runs, *table.left_out)}
        is_filtered = table.layout.runs or table.layout.exclude
        if (idle := [word for word in words if word not in used]) and not is_filtered:
            cause = (
                f"No run's name holds {some(idle)}, among the words of {field!r}. Check the "
                "spelling."
            )
            yield Caution("unmatched words", cause)


def lacking_repeats(table: RunTable) -> Iterator[Caution]:
    """Looks for a few runs without the repeat's field. Many such are a search's trials."""
    alone = [run for run in table.runs if run.joining == "alone"]
    if table.layout.over and 0 < len(alone) < LEAST_TRIALS:
        cause = (
            f"There is no {' or '.join(table.layout.over)} in {some(names_of(alone))}, so each is "
            "a candidate of its own."
        )
        yield Caution("no repeat", cause, names_of(alone), leave_out(table, alone))


def unlike_names(table: RunTable) -> Iterator[Caution]:
    """Looks for runs that are joined for their settings, though their names differ in a word."""
    if runs := repeats.unlike_names(table):
        cause = (
            f"The runs {some(names_of(runs))} are joined for their equal settings, but their names "
            "differ."
        )
        remedies = [Remedy({"ignore": repeats.ALL_OF_NAME}, "", "If the names mean nothing, pass")]
        yield Caution("unlike names", cause, names_of(runs), _keeping_apart(table) + remedies)


def unlike_settings(table: RunTable) -> Iterator[Caution]:
    """Looks for runs that are joined for their names, though their settings differ."""
    if varying := repeats.unlike_settings(table):
        keys = sorted(set().union(*varying.values()))
        cause = f"The runs of {some(varying)} differ in {some(keys)}, so they may not be repeats."
        runs = [run.name for run in table.runs if run.candidate in varying]
        yield Caution("unlike settings", cause, runs)


def parted_repeats(table: RunTable) -> Iterator[Caution]:
    """Looks for a setting that keeps every run from its repeats."""
    if table.layout.over and not table.has_repeats and (stray := repeats.stray_setting(table)):
        cause = f"No runs were joined, because they also differ in {stray.arguments['over'][-1]!r}."
        remedy = Remedy(stray.arguments, "", "If that does not matter, pass")
        yield Caution("parted", cause, (), [remedy])


def mixed_tasks(comparison: Comparison) -> Iterator[Caution]:
    """Looks for what `study` would take for a task without asking."""
    table = comparison.table
    if evident := tasks.evident_task(table):
        cause = f"{evident.reason} The easiest task may decide the answer."
        remedies = [
            Remedy(evident.arguments, _WITHIN_EACH),
            Remedy({"across": False}, "if they are one task"),
        ]
        yield Caution("tasks", cause, names_of(table.runs), remedies)


def refuse_clashes(table: RunTable) -> None:
    """Raises if two runs have the same candidate, task and repeat."""
    if not table.clashes:
        return
    first, layout = table.clashes[0], table.layout
    same = [
        f"{key} {value}" for key, value in zip(layout.over, first[0].repeat, strict=True) if value
    ]
    cause = f"The runs {some(names_of(first))} are one candidate"
    cause += f" with the same {joined(same)}." if same else "."
    if len(table.clashes) > 1:
        total, count = sum(map(len, table.clashes)), len(table.clashes)
        cause += f" In all, {counted(total, 'run')} share {counted(count, 'repeat')}."
    if len(own_splits := {run.split for run in first}) > 1:
        split = min(own_splits, key=splits.preference)
        raise UsageError(cause, Remedy({"split": split}, "to choose one of their splits"))
    remedies = _keeping_apart(table) if repeats.unlike_names(table) else []
    if evident := tasks.evident_task(table):
        remedies.append(Remedy(evident.arguments, _WITHIN_EACH))
    rule = repeats.rerun_rule(table.clashes) or "latest"
    lead = f"If they are {'parts of' if rule == 'join' else 'attempts at'} one run, pass"
    raise UsageError(cause, *remedies, Remedy({"reruns": rule}, "", lead))


def _keeping_apart(table: RunTable) -> list[Remedy]:
    arguments = repeats.keeping_apart(table)
    return [Remedy(arguments, "", "To keep them apart, pass")] if arguments else []
