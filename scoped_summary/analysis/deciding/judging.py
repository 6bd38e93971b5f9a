"""Ranks candidates by their values, applies the rule, and works out what to run next."""

import dataclasses
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoped_summary import names
from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import bad_argument
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import rule
from scoped_summary.analysis.deciding.outcome import Basis, Candidate, Difference, Outcome
from scoped_summary.analysis.study.roster import Repeat
from scoped_summary.kinds.hparams import HParams

_FRESH_REPEATS, _MOST_REPEATED = 3, 5
# In standard deviations of the other runs.
_WILD_DISTANCE = 10


class Entrant(NamedTuple):
    """A candidate's runs and values before testing. The attributes are as in `Candidate`."""

    name: str
    runs: list[str]
    values: list[float]
    steps: list[int]
    repeats: list[Repeat]
    hparams: HParams
    shown_values: dict[str, list[float]]


class _Ranked(NamedTuple):
    """The entrants, best first, with their statistics. In `samples`, lower is better."""

    entrants: list[Entrant]
    samples: rule.Samples
    testable: list[int]


def rank(entrants: Sequence[Entrant], question: Question, *, is_grouped: bool = True) -> _Ranked:
    """Sorts entrants by their means. Those that are not finite come last, and ties go by name."""
    summaries = [rule.summarize(e.values, trim=question.statistic == "iqm") for e in entrants]

    def order(index: int) -> tuple[bool, float, str]:
        mean = summaries[index][0]
        # Single runs keep the order of `leaderboard`, where infinity is a number.
        is_last = not math.isfinite(mean) if is_grouped else math.isnan(mean)
        return is_last, 0 if is_last else question.sign * mean, entrants[index].name

    places = sorted(range(len(entrants)), key=order)
    means, stds, sizes = np.array([summaries[index] for index in places], float).T
    ranked, table = [entrants[index] for index in places], None
    if question.paired:
        rows = (dict(zip(entrant.repeats, entrant.values, strict=True)) for entrant in ranked)
        table = question.sign * np.array([[row[r] for r in ranked[0].repeats] for row in rows])
    testable = np.flatnonzero(np.isfinite(means) & (sizes > 1)).tolist()
    return _Ranked(ranked, rule.Samples(question.sign * means, stds, sizes, table), testable)


def judge(entrants: Sequence[Entrant], question: Question, *, is_grouped: bool = True) -> Outcome:
    """Returns the outcome for one task, or over all. Paired entrants have the same repeats."""
    ranked = rank(entrants, question, is_grouped=is_grouped)
    ruling, assumption = _apply_rule(ranked, question)
    is_out = ~np.isfinite(ranked.samples.means)
    is_out[ranked.testable] = ruling.is_out
    candidates = _candidates(ranked, is_out.tolist(), question)
    basis = Basis(
        margin=question.margin, assumption=assumption, is_trimmed=question.statistic == "iqm"
    )
    outcome = Outcome(question.tag, question.confidence, candidates, [], [], question.show_split)
    outcome = _with_next_step(dataclasses.replace(outcome, _basis=basis), ranked, ruling, question)
    wanted = (i for i, c in enumerate(candidates) if is_named(c.name, question.baseline))
    if (baseline := next(wanted, None)) is not None:
        outcome = _with_baseline(outcome, ranked, baseline, question)
    return outcome


def is_named(name: str, wanted: str | None) -> bool:
    """Tells whether `wanted` is a candidate's name, with or without its folder's escapes."""
    return wanted in (name, names.as_typed(name))


def wild_runs(candidates: Sequence[Candidate]) -> dict[str, float]:
    """Returns the outlying runs, which are far from their candidate's other runs."""
    repeated = [c for c in candidates if math.isfinite(c.std) and len(c.runs) == len(c.values)]
    spreads, found = sorted(candidate.std for candidate in repeated), {}
    for candidate in (c for c in repeated if len(c.values) > 2 and c.std):
        # A few runs can agree by chance, so the rivals' usual spread is a floor.
        is_wide = candidate.std >= spreads[len(spreads) // 2]
        usual = spreads[max(len(spreads) // 2 - is_wide, 0)] if len(spreads) > 1 else 0
        middle = statistics.median(candidate.values)
        distances = [abs(value - middle) for value in candidate.values]
        far = distances.index(max(distances))
        if distances[far] <= _WILD_DISTANCE * usual or (len(spreads) < 2 and len(distances) < 5):
            continue
        _, spread, _ = rule.summarize(candidate.values[:far] + candidate.values[far + 1 :])
        if distances[far] > _WILD_DISTANCE * max(spread, abs(middle) / 200):
            found[candidate.runs[far]] = candidate.values[far]
    return found


def _apply_rule(ranked: _Ranked, question: Question) -> tuple[rule.Ruling, str | None]:
    """Tests the repeated candidates. Also returns any assumption that changed the result."""
    samples = ranked.samples.take(ranked.testable)
    alpha, count = (1 - question.confidence) / question.looks, len(ranked.testable)
    ideal = _ideal(ranked.entrants, question)
    if count < 2:
        return rule.Ruling(np.zeros(count, bool), np.zeros(count), np.ones(count)), None
    if question.method == "welch":
        return rule.welch(samples, alpha / (len(ranked.entrants) - 1)), None
    tested = rule.stepwise(samples, alpha)
    if ideal is None:
        return tested, None
    distances = [abs(np.array(ranked.entrants[i].values) - ideal) for i in ranked.testable]
    ruling = rule.with_ideal(tested, samples, distances, alpha)
    if (ruling.is_out == tested.is_out).all() and _regret(ruling) == _regret(tested):
        return ruling, None
    what = question.tag if question.reach is None else "a number of steps"
    return ruling, f"{what} cannot be {'below' if question.sign > 0 else 'above'} {ideal:g}"


def _ideal(entrants: Sequence[Entrant], question: Question) -> float | None:
    """Returns the best value that a run can have, if the rule is to use one."""
    finite = [(v, e.name) for e in entrants for v in e.values if math.isfinite(v)]
    if question.ideal is None or not finite:
        return None
    (least, _), (greatest, _) = min(finite), max(finite)
    if isinstance(question.ideal, str):
        is_bounded = least >= 0 and (question.sign > 0 or greatest <= 1)
        ideal = (0.0 if question.sign > 0 else 1.0) if is_bounded else None
    else:
        ideal, (best, name) = question.ideal, min(finite) if question.sign > 0 else max(finite)
        # An accuracy of exactly 0.1 is stored as a float32 that is slightly more.
        if question.sign * (best - ideal) < 0 and not math.isclose(best, ideal, rel_tol=1e-7):
            raise bad_argument(
                "ideal",
                f"is the best value that {question.tag!r} can take, but a run of "
                f"{labels.quoted(name)} has {best:.7g}, which is better than {ideal:g}",
            )
    return None if question.statistic == "iqm" else ideal


def _regret(ruling: rule.Ruling) -> float:
    return float(ruling.leads[~ruling.is_out].max(initial=0))


def _candidates(ranked: _Ranked, is_out: list[bool], question: Question) -> list[Candidate]:
    means, stds, sizes, _ = ranked.samples
    half_widths = rule.half_widths(stds, sizes, question.confidence).tolist()
    columns = (question.sign * means).tolist(), stds.tolist(), half_widths, is_out
    return [
        Candidate(
            name=entrant.name,
            runs=entrant.runs,
            values=entrant.values,
            steps=entrant.steps,
            mean=mean,
            std=rule.summarize(entrant.values)[1] if question.statistic == "iqm" else std,
            low=mean - half_width,
            high=mean + half_width,
            hparams=entrant.hparams,
            could_be_best=not out,
            shown={tag: rule.summarize(own)[0] for tag, own in entrant.shown_values.items()},
            shown_values=entrant.shown_values,
        )
        for entrant, mean, std, half_width, out in zip(ranked.entrants, *columns, strict=True)
    ]


def _with_next_step(
    outcome: Outcome, ranked: _Ranked, ruling: rule.Ruling, question: Question
) -> Outcome:
    """Adds the regret, and the repeats that would reduce it."""
    repeated = [outcome.candidates[index] for index in ranked.testable]
    singles = [c for c in outcome.candidates if len(c.values) == 1 and math.isfinite(c.mean)]
    promising = singles
    if repeated:
        worst = max(question.sign * value for value in repeated[0].values)
        promising = [single for single in singles if question.sign * single.mean < worst]
    rivals = [
        (candidate, lead, error)
        for candidate, is_out, lead, error in zip(repeated, *ruling, strict=True)
        if not is_out and candidate is not repeated[0]
    ]
    regret = math.nan if promising or not repeated else _regret(ruling)
    if outcome.winner:
        regret = 0.0
    elif question.method == "welch" or math.isinf(regret):
        regret = math.nan
    # Runs that all agree give a regret of 0, though nothing has been shown.
    is_tie = question.margin == 0 and bool(rivals)
    is_settled = bool(outcome.winner) or (regret <= question.margin and not is_tie)

    doubled = repeated[:1] + [c for c, lead, _ in rivals if is_tie or not lead <= question.margin]
    more = {single.name: _FRESH_REPEATS for single in promising[:_MOST_REPEATED]}
    if repeated and question.method == "welch":
        more, doubled = {}, [c for c in outcome.candidates if c.could_be_best]
    if question.paired:
        more, doubled = {}, outcome.candidates
    wild = {} if is_settled or question.statistic == "iqm" else wild_runs(outcome.candidates)
    basis = dataclasses.replace(
        outcome._basis,
        lacks_spread=bool((ruling.errors[1:] == 0).any()),
        leader=repeated[0].name if repeated else None,
        promising=[single.name for single in promising],
        set_aside=len(singles) - len(promising),
        wild_runs=[
            run for c in repeated if wild and c.could_be_best for run in c.runs if run in wild
        ],
    )
    more = {} if is_settled else _doubling(doubled) | more
    return dataclasses.replace(
        outcome, regret=regret, is_settled=is_settled, more=more, _basis=basis
    )


def _doubling(candidates: Sequence[Candidate]) -> dict[str, int]:
    return {candidate.name: len(candidate.values) for candidate in candidates}


def _with_baseline(outcome: Outcome, ranked: _Ranked, place: int, question: Question) -> Outcome:
    """Adds each other candidate's difference from a baseline, which then decides what is next."""
    baseline, tested = outcome.candidates[place], {}
    rivals = [index for index in ranked.testable if index != place]
    if rivals and place in ranked.testable:
        samples, alpha = ranked.samples.take([place, *rivals]), 1 - question.confidence
        is_plain = question.method == "welch"
        _, widths, p_values = rule.against_baseline(
            samples, alpha / question.looks, is_plain=is_plain
        )
        p_values = np.minimum(p_values * question.looks, 1)
        tested = dict(
            zip(rivals, zip(widths.tolist(), p_values.tolist(), strict=True), strict=True)
        )
    differences = {
        candidate.name: _difference(
            candidate, baseline, *tested.get(index, (math.nan,) * 2), question
        )
        for index, candidate in enumerate(outcome.candidates)
        if index != place
    }
    unclear = [
        c
        for c in outcome.candidates
        if c is not baseline and differences[c.name].outcome == "unclear"
    ]
    more = _doubling(outcome.candidates if question.paired else [baseline, *unclear])
    lacks_spread = any(width == 0 for width, _ in tested.values())
    return dataclasses.replace(
        outcome,
        differences=differences,
        is_settled=not unclear,
        more=more if unclear and math.isfinite(baseline.mean) else {},
        _basis=dataclasses.replace(
            outcome._basis, baseline=baseline.name, lacks_spread=lacks_spread
        ),
    )


def _difference(
    candidate: Candidate, baseline: Candidate, half_width: float, p_value: float, question: Question
) -> Difference:
    value = candidate.mean - baseline.mean
    low, high = value - half_width, value + half_width
    if -question.margin <= low and high <= question.margin:
        outcome = "same"
    elif low > 0 or high < 0:
        outcome = "better" if question.sign * value < 0 else "worse"
    elif math.isfinite(baseline.mean) and not math.isfinite(candidate.mean):
        outcome = "worse"
    else:
        outcome = "unclear"
    return Difference(value, low, high, p_value, outcome)
