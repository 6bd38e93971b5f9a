"""The candidates' table. The command, the page, notebooks and `print` all start from it."""

import math
import statistics
from collections.abc import Callable, Sequence

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import UsageError
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.deciding.outcome import Candidate, Outcome, basis_of, has_repeats
from scoped_summary.analysis.study import fields, grouping, roster
from scoped_summary.analysis.study.selection import Selection
from scoped_summary.analysis.tables import Table
from scoped_summary.kinds.hparams import HParams

NAME_COLUMN = 2
BEST_FEW = 10

_LONGEST_WHOLE_NAME = 40


def table(outcome: Outcome, top: int | None = None) -> Table:
    """Returns a table of the top candidates. A `*` marks those that could be best."""
    candidates, basis = outcome.candidates[:top], basis_of(outcome)
    is_tested, spell = has_repeats(outcome), speller([c.mean for c in candidates])
    rows = [
        [
            place,
            "*" * is_starred(outcome, c),
            labels.shown(c.name),
            str(len(c.values)),
            spell(c.mean),
        ]
        for place, c in zip(outcome.places(), candidates, strict=False)
    ]
    found = Table(["#", "", "candidate", "n", _heading(outcome)], rows, {0, 3, 4})
    interval = f"{100 * outcome.confidence:g}% interval"
    if basis.baseline:
        found = _with_differences(found, outcome, candidates, interval)
    elif is_tested:
        found = found.with_column(interval, (_interval(c.low, c.high, spell) for c in candidates))
    return _with_shown(found, outcome, candidates)


def is_starred(outcome: Outcome, candidate: Candidate) -> bool:
    """Tells whether to mark a candidate. A single run is never ruled out, which is no merit."""
    basis = basis_of(outcome)
    is_promising = basis.leader is not None and candidate.name in basis.promising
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
        notes = [] if outcome.show_split in (None, ".") else [outcome.show_split or ""]
        notes += ["logged later"] if tag in basis_of(outcome).shown_later else []
        headings[tag] = f"{tag} ({', '.join(notes)})" if notes else tag
    return headings


def for_paper(outcome: Outcome) -> Table:
    """Returns mean ± standard deviation, with a column for each task. Bold could be best."""
    columns = {labels.shown(task): own for task, own in outcome.tasks.items()}
    if outcome.candidates:
        heading = "all tasks (scaled)" if columns else _heading(outcome)
        columns[heading + " " * (heading in columns)] = outcome
    order = all_names(outcome)
    found, bold = Table(["candidate"], [[labels.shown(name)] for name in order]), set()
    for heading, own in columns.items():
        by_name = {candidate.name: candidate for candidate in own.candidates}
        texts = _spread_texts([(c.mean, c.std) for c in by_name.values()])
        cells = dict(zip(by_name, texts, strict=True))
        for row, name in enumerate(order):
            if name in by_name and is_starred(own, by_name[name]):
                bold.add((row, len(found.headings)))
        found = found.with_column(heading, (cells.get(name, "-") for name in order), right=True)
    return _with_shown(found, outcome, outcome.candidates)._replace(bold=bold)


def speller(values: Sequence[float], least: int = 4) -> Callable[[float], str]:
    """Returns a formatter with enough digits to tell the given values apart."""
    digits = labels.digits_for(values, least)
    return lambda value: labels.number(value, digits)


def all_names(outcome: Outcome) -> list[str]:
    """Returns the candidates of all tasks, those that are ranked over all of them first."""
    return list(
        {c.name: None for own in (outcome, *outcome.tasks.values()) for c in own.candidates}
    )


def fields_of(selection: Selection, candidate: Candidate) -> HParams:
    """Returns the fields that all of a candidate's runs share."""
    return grouping.shared([selection.members[run].fields for run in candidate.runs])


def settings_of(selection: Selection, candidate: Candidate) -> HParams:
    """Returns the settings that all of a candidate's runs share."""
    return grouping.shared([selection.members[run].run.settings for run in candidate.runs])


def setting_keys(
    selection: Selection, candidates: Sequence[Candidate], asked: Sequence[str] | None
) -> list[str]:
    """Returns the fields that were asked for, perhaps with commas, or the settings that differ."""
    if not asked:
        return fields.differing_keys([settings_of(selection, c) for c in candidates])
    known = {key for member in selection.members.values() for key in member.fields}
    wanted = [key for given in asked for key in ([given] if given in known else given.split(","))]
    if unknown := [key for key in wanted if key not in known]:
        others = roster.fields_of(selection.members.values())
        raise UsageError(f"No run has the field {labels.some(unknown)}. {others}")
    return wanted


def setting_columns(
    selection: Selection,
    candidates: Sequence[Candidate],
    asked: Sequence[str] | None,
    top: int,
    *,
    unless_named: bool = True,
) -> dict[str, list[str]]:
    """Returns a column of cells for each field in `setting_keys`, for the top candidates.

    Unless they were asked for, `unless_named` leaves out the settings that the names spell.
    """
    shared, columns = [fields_of(selection, c) for c in candidates[:top]], {}
    for key in setting_keys(selection, candidates, asked):
        pairs = list(zip(candidates, shared, strict=False))
        if asked or not unless_named or not all(_spells(c.name, key, own) for c, own in pairs):
            values = (own.get(key, "-") for own in shared)
            columns[key] = labels.settings(
                [v if isinstance(v, str) else fields.canonical(v) for v in values]
            )
    return columns


def _spells(name: str, key: str, known: HParams) -> bool:
    """Tells whether a name is short enough to be shown whole, and has a field as `key=value`."""
    if key not in known or len(name) > _LONGEST_WHOLE_NAME:
        return False
    in_name = (field.value for field in fields.in_name(name) if field.key == key)
    is_listed = f", {key}={fields.canonical(known[key])}, " in f", {name}, "
    return is_listed or any(fields.is_equal(known[key], value) for value in in_name)


def _with_shown(found: Table, outcome: Outcome, candidates: Sequence[Candidate]) -> Table:
    """Adds a column of mean ± standard deviation for each shown tag."""
    for tag, heading in shown_headings(outcome).items():
        samples = (c.shown_values.get(tag, [c.shown[tag]]) for c in candidates)
        cells = _spread_texts([rule.summarize(sample)[:2] for sample in samples])
        found = found.with_column(heading, cells, right=True)
    return found


def _with_differences(
    found: Table, outcome: Outcome, candidates: Sequence[Candidate], interval: str
) -> Table:
    own = [outcome.differences.get(candidate.name) for candidate in candidates]
    spell = speller([difference.value for difference in own if difference], least=3)

    def signed(value: float) -> str:
        return "+" * (value > 0) + spell(value) if math.isfinite(value) else "-"

    found = found.with_column("difference", (signed(d.value) if d else "" for d in own), right=True)
    found = found.with_column(interval, (_interval(d.low, d.high, spell) if d else "" for d in own))
    return found.with_column("outcome", (d.outcome if d else "baseline" for d in own))


def _interval(low: float, high: float, spell: Callable[[float], str]) -> str:
    if not math.isfinite(low):
        return "-"
    spell = speller([low, high]) if spell(low) == spell(high) else spell
    return f"{spell(low)} to {spell(high)}"


def _heading(outcome: Outcome) -> str:
    basis = basis_of(outcome)
    return (basis.measure or outcome.tag) + " (IQM)" * basis.is_trimmed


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
