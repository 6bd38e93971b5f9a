"""The candidates' table. The command, the page, notebooks and `print` all start from it."""

import collections
import math
import statistics
from collections.abc import Callable, Sequence

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.deciding.outcome import Candidate, Outcome, tested_part
from scoped_summary.analysis.study import fields, placing
from scoped_summary.analysis.study.table import RunTable
from scoped_summary.analysis.tables import Table
from scoped_summary.kinds.hparams import HParams

NAME_HEADING = "candidate"
BEST_FEW = 10

_MOST_SETTINGS, _WIDEST_SETTING = 8, 24

# The settings to list, each with a value for every candidate that has it.
Settings = dict[str, dict[str, fields.Value]]


def table(outcome: Outcome, top: int | None = None, settings: Settings | None = None) -> Table:
    """Returns the table of the top candidates. `for_paper` has a shorter one, with tasks.

    Args:
        outcome: The verdict on one task, or over all.
        top: How many rows it has.
        settings: What `asked_settings` returned, in place of the settings that differ.
    """
    candidates, is_tested = outcome.candidates[:top], outcome.has_repeats
    spell = speller(
        [c.finite_mean if c.diverged else c.mean for c in candidates], least=4 if is_tested else 6
    )
    rows = Table(["#"], [[place] for place in outcome.places()[:top]], {0})
    if is_tested:
        rows = rows.with_column("", ("*" if is_starred(outcome, c) else "" for c in candidates))
    rows = rows.with_column(
        NAME_HEADING, (labels.shown(outcome.short_name(c.name)) for c in candidates)
    )
    if is_tested:
        rows = rows.with_column("n", map(_count, candidates), right=True)
    rows = rows.with_column(heading(outcome), (_value(c, spell) for c in candidates), right=True)

    interval = f"{100 * outcome.confidence:g}% interval"
    if outcome.baseline:
        rows = _with_differences(rows, outcome, [c.name for c in candidates], interval)
    elif is_tested:
        rows = rows.with_column(interval, (_interval(c.low, c.high, spell) for c in candidates))
    if not (is_tested or outcome.tasks):
        rows = _with_other_ends(rows, candidates, spell)
    rows = _with_shown(rows, outcome, [c.name for c in candidates])
    if settings is None:
        settings = dict(list(varying_settings(outcome).items())[:_MOST_SETTINGS])
    return _with_settings(rows, candidates, settings)


def is_starred(outcome: Outcome, candidate: Candidate) -> bool:
    """Tells whether to mark a candidate. A single run is never ruled out, which is no merit."""
    is_promising = outcome.leader is not None and candidate.name in outcome.promising
    return candidate.could_be_best and (len(candidate.values) > 1 or is_promising)


def usual_length(outcome: Outcome) -> int | None:
    """Returns how many rows to list unless told: all, or of many single runs the best few."""
    repeated = [place for place, c in enumerate(outcome.candidates, start=1) if len(c.values) > 1]
    most = max([BEST_FEW, *repeated])
    return most if len(outcome.candidates) > most + BEST_FEW else None


def shown_headings(outcome: Outcome) -> dict[str, str]:
    """Returns what to call each of the `shown` tags."""
    headings = {}
    for tag in outcome.candidates[0].shown if outcome.candidates else ():
        notes = [outcome.show_split] if outcome.show_split and outcome.show_split != "." else []
        notes += ["logged later"] if tag in outcome.shown_later else []
        headings[tag] = f"{tag} ({', '.join(notes)})" if notes else tag
    return headings


def for_paper(outcome: Outcome, settings: Settings | None = None) -> Table:
    """Returns mean ± standard deviation, with columns for each task. Bold could be best."""
    order = outcome.all_names()
    rows = Table([NAME_HEADING], [[labels.shown(outcome.short_name(name))] for name in order])
    parts = {labels.shown(task): own for task, own in outcome.tasks.items()}
    if outcome.candidates:
        title = "all tasks (scaled)" if parts else heading(outcome)
        # A task could have that very name.
        parts[f"{title} " if title in parts else title] = outcome
    if any(own.has_repeats for own in parts.values()):
        counts = collections.defaultdict(list)
        for candidate in (each for own in parts.values() for each in own.candidates):
            counts[candidate.name].append(_count(candidate))
        cells = (", ".join(dict.fromkeys(counts[name])) for name in order)
        rows = rows.with_column("n", cells, right=True)
    bold = set()
    for title, own in parts.items():
        by_name = {candidate.name: candidate for candidate in own.candidates}
        texts = _spread_texts([(c.mean, c.std) for c in by_name.values()])
        spelled = {
            name: _value(candidate, labels.number) if candidate.diverged else text
            for (name, candidate), text in zip(by_name.items(), texts, strict=True)
        }
        for row, name in enumerate(order):
            if name in by_name and is_starred(own, by_name[name]):
                bold.add((row, len(rows.headings)))
        rows = rows.with_column(title, (spelled.get(name, "-") for name in order), right=True)
        if own is not outcome:
            rows = _with_shown(rows, own, order, f"{title}: ")
    if outcome.baseline:
        rows = _with_differences(rows, outcome, order, f"{100 * outcome.confidence:g}% interval")
    rows = _with_shown(rows, outcome, order)
    for key, values in (settings or {}).items():
        rows = rows.with_column(labels.shown(key), _setting_cells(values, order))
    return rows._replace(bold=bold)


def heading(outcome: Outcome) -> str:
    """Returns what a verdict's values are, with their split."""
    notes = filter(None, (outcome.split, "IQM" if outcome.is_trimmed else None))
    note = ", ".join(notes)
    return labels.shown((outcome.measure or outcome.tag) + (f" ({note})" if note else ""))


def speller(values: Sequence[float], least: int = 4) -> Callable[[float], str]:
    """Returns a formatter with enough digits to tell the given values apart."""
    digits = labels.digits_for(values, least)
    return lambda value: labels.number(value, digits)


def varying_settings(outcome: Outcome, *, unless_named: bool = True) -> Settings:
    """Returns the settings that the candidates differ in, those that matter most first.

    With `unless_named`, it leaves out any that their short names spell.
    """
    candidates = {
        c.name: c for own in (*outcome.tasks.values(), outcome) for c in own.candidates
    }.values()
    by_effect = [key for name in outcome.effects for key in name.split(", ")]
    keys = fields.differing_keys([candidate.settings for candidate in candidates])
    keys.sort(key=lambda key: by_effect.index(key) if key in by_effect else len(by_effect))
    if unless_named:
        keys = [
            key
            for key in keys
            if not all(_spells(outcome.short_name(c.name), key, c.settings) for c in candidates)
        ]
    return {key: {c.name: c.settings[key] for c in candidates if key in c.settings} for key in keys}


def asked_settings(runs: RunTable, asked: Sequence[str] | None) -> Settings | None:
    """Returns the fields that a user asked to see, perhaps with commas between them.

    Raises:
        ValueError: If no run has one.
    """
    if not asked:
        return None
    known = {key for run in runs.runs for key in run.fields}
    wanted = [key for given in asked for key in ([given] if given in known else given.split(","))]
    if unknown := [key for key in wanted if key not in known]:
        others = placing.describe_fields(runs.runs, runs.layout)
        raise UsageError(f"No run has the field {labels.some(unknown)}. {others}")
    shared = {own[0].candidate: fields.shared([run.fields for run in own]) for own in runs.groups}
    return {key: {name: own[key] for name, own in shared.items() if key in own} for key in wanted}


def omitted_settings(outcome: Outcome) -> list[str]:
    """Returns the settings that differ, and that `table` has no column for."""
    return list(varying_settings(outcome))[_MOST_SETTINGS:]


def _spells(name: str, key: str, known: HParams) -> bool:
    """Tells whether a name has a field as `key=value`."""
    if key not in known:
        return False
    if f", {key}={fields.canonical(known[key])}, " in f", {name}, " or str(
        known[key]
    ) in name.split("/"):
        return True
    return any(
        field.key == key and fields.is_equal(known[key], field.value)
        for field in fields.in_name(name)
    )


def _count(candidate: Candidate) -> str:
    """Formats the number of runs. A search's own run stands apart, since it is not tested."""
    count = len(candidate.values)
    return f"1+{count - 1}" if candidate.search_run else str(count)


def _value(candidate: Candidate, spell: Callable[[float], str]) -> str:
    if (
        candidate.diverged
        and not math.isfinite(candidate.mean)
        and math.isfinite(candidate.finite_mean)
    ):
        return f"{spell(candidate.finite_mean)} ({candidate.diverged} diverged)"
    return spell(candidate.mean)


def _with_other_ends(
    rows: Table, candidates: Sequence[Candidate], spell: Callable[[float], str]
) -> Table:
    """Adds each single run's step, and its best and last values unless they decide."""
    rows = rows.with_column(
        "step", (f"{candidate.steps[0]:,}" for candidate in candidates), right=True
    )
    for name in ("best", "last"):
        values = [getattr(candidate, name) for candidate in candidates]
        cells, means = list(map(spell, values)), [spell(c.mean) for c in candidates]
        if cells != means and not all(map(math.isnan, values)):
            rows = rows.with_column(name, cells, right=True)
    return rows


def _with_settings(rows: Table, candidates: Sequence[Candidate], settings: Settings) -> Table:
    keys, names = list(settings), [candidate.name for candidate in candidates]
    for key, title in zip(keys, labels.endings(keys, _WIDEST_SETTING), strict=True):
        rows = rows.with_column(
            title, labels.shortened(_setting_cells(settings[key], names), _WIDEST_SETTING)
        )
    return rows


def _setting_cells(values: dict[str, fields.Value], names: Sequence[str]) -> list[str]:
    own = (values.get(name, "-") for name in names)
    return labels.settings(
        [each if isinstance(each, str) else fields.canonical(each) for each in own]
    )


def _with_shown(rows: Table, outcome: Outcome, names: Sequence[str], prefix: str = "") -> Table:
    """Adds a column of mean ± standard deviation for each shown tag."""
    wanted = set(names)
    candidates = [candidate for candidate in outcome.candidates if candidate.name in wanted]
    for tag, title in shown_headings(outcome).items():
        texts = _spread_texts([_shown_spread(candidate, tag) for candidate in candidates])
        cells = {candidate.name: text for candidate, text in zip(candidates, texts, strict=True)}
        rows = rows.with_column(
            prefix + title, (cells.get(name, "-") for name in names), right=True
        )
    return rows


def _shown_spread(candidate: Candidate, tag: str) -> tuple[float, float]:
    values = candidate.shown_values.get(tag, [candidate.shown[tag]])
    return rule.summarize(tested_part(values, candidate.runs, candidate.search_run))[:2]


def _with_differences(rows: Table, outcome: Outcome, names: Sequence[str], interval: str) -> Table:
    differences = [outcome.differences.get(name) for name in names]
    spell = speller([each.value for each in differences if each], least=3)

    def signed(value: float) -> str:
        if not math.isfinite(value):
            return "-"
        return f"+{spell(value)}" if value > 0 else spell(value)

    rows = rows.with_column(
        "difference", (signed(d.value) if d else "" for d in differences), right=True
    )
    rows = rows.with_column(
        interval, (_interval(d.low, d.high, spell) if d else "" for d in differences)
    )
    outcomes = {outcome.baseline: "baseline"} | {
        name: d.outcome for name, d in outcome.differences.items()
    }
    return rows.with_column("outcome", (outcomes.get(name, "-") for name in names))


def _interval(low: float, high: float, spell: Callable[[float], str]) -> str:
    if not math.isfinite(low):
        return "-"
    spell = speller([low, high]) if spell(low) == spell(high) else spell
    return f"{spell(low)} to {spell(high)}"


def _spread_texts(pairs: Sequence[tuple[float, float]]) -> list[str]:
    """Gives a whole column the same decimals, unless its numbers are of very different sizes."""
    means = [mean for mean, _ in pairs if math.isfinite(mean)]
    spell, spell_spread = speller(means), speller([], least=2)
    # A spread in the last digits of a float32 is rounding.
    spreads = [std for mean, std in pairs if abs(mean) * 1e-7 < std < math.inf]
    sizes = [abs(mean) for mean in means if mean]
    if not spreads:
        return [spell(mean) for mean, _ in pairs]
    if sizes and min(sizes) >= 1e-3 and max(sizes) < min(1e7, 100 * min(sizes)):
        for_means = labels.digits_for(means, least=3) - 1 - math.floor(math.log10(min(sizes)))
        for_spreads = 1 - math.floor(math.log10(statistics.median(spreads)))
        decimals = max(0, for_means, min(for_spreads, for_means + 2))
        spell = spell_spread = f"{{:.{decimals}f}}".format
    return [
        f"{spell(mean)} ± {spell_spread(std)}" if math.isfinite(std) else spell(mean)
        for mean, std in pairs
    ]
