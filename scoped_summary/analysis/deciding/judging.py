"""Ranks one set of candidates, and puts the results of their tests into an `Outcome`."""

import dataclasses
import math
import statistics
from collections.abc import Sequence

import numpy as np

from scoped_summary import names
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import contest as contests
from scoped_summary.analysis.deciding import effects, planning, rule
from scoped_summary.analysis.deciding.entrants import Entrant, Sample, arrays_of, sample_of
from scoped_summary.analysis.deciding.outcome import Candidate, Difference, Outcome, tested_part

# In standard deviations of the other runs.
_WILD_DISTANCE = 10


def rank(entrants: Sequence[Entrant], question: Question) -> list[Sample]:
    """Sorts entrants by their means. Those that are not finite come last, and ties go by name.

    After a search, the confirmed candidates come first, because the trials' values flatter them.
    """
    samples = [sample_of(entrant, question) for entrant in entrants]
    is_confirming = any(entrant.is_confirmed for entrant in entrants)

    def place(sample: Sample) -> tuple[bool, bool, float, str]:
        mean = question.sign * sample.finite_mean if sample.finite else math.inf
        return (
            not math.isfinite(sample.mean),
            is_confirming and sample.tested < 2,
            mean,
            sample.name,
        )

    return sorted(samples, key=place)


def judge(entrants: Sequence[Entrant], question: Question) -> Outcome:
    """Returns the outcome for one task, or over all."""
    samples = rank(entrants, question)
    contest = contests.hold(samples, question)
    singles = planning.sort_singles(samples, contest, question)
    out = set(contest.out)
    confirmed = sum(entrant.is_confirmed for entrant in entrants)
    lost_search = {sample.name for sample in singles.set_aside if confirmed}
    if confirmed > 1:
        out |= lost_search
    out |= {sample.name for sample in singles.set_aside if not sample.finite}
    left = [sample for sample in samples if sample.name not in out]
    has_winner = len(left) == 1 and bool(left[0].finite)
    if has_winner:
        samples.sort(key=lambda sample: sample is not left[0])
    candidates = _candidates(samples, out, question)
    worth_repeating = [sample for sample in samples if sample.name not in lost_search]
    plan = planning.plan(worth_repeating, contest, singles, question, has_winner=has_winner)
    is_open = not plan.is_settled and question.statistic == "mean"
    wild = wild_runs(candidates) if is_open else {}
    outcome = Outcome(
        question.tag,
        question.confidence,
        candidates,
        cautions=[],
        unfinished=[],
        show_split=question.show_split,
        **plan._asdict(),
        effects=effects.effects([trials_of(samples, question)]),
        is_lower_better=question.sign > 0,
        margin=question.margin,
        looks=question.looks,
        is_trimmed=question.statistic == "iqm",
        lacks_spread=contest.lacks_spread,
        assumption=_assumption(contest.assumed_ideal, question),
        helpful_ideal=contest.helpful_ideal,
        folds=max(entrant.folds for entrant in entrants),
        leader=contest.repeated[0].name if contest.repeated else None,
        promising=[sample.name for sample in singles.promising],
        set_aside=len(singles.set_aside),
        wild_runs=[
            run for c in candidates if wild and c.could_be_best for run in c.runs if run in wild
        ],
    )
    baseline = next((each for each in samples if is_named(each.name, question.baseline)), None)
    if baseline is None:
        return outcome
    return _with_baseline(outcome, samples, baseline, lost_search, question)


def is_named(name: str, wanted: str | None) -> bool:
    """Tells whether `wanted` is a candidate's name, with or without its folder's escapes."""
    return wanted is not None and name in (wanted, names.as_typed(wanted))


def trials_of(samples: Sequence[Sample], question: Question) -> list[effects.Trial]:
    """Returns some samples as `effects` takes them."""
    return [(sample.entrant.settings, question.sign * sample.mean) for sample in samples]


def wild_runs(candidates: Sequence[Candidate]) -> dict[str, float]:
    """Returns the outlying runs, which are far from their candidate's other runs."""
    repeated = [c for c in candidates if math.isfinite(c.std) and len(c.runs) == len(c.values)]
    spreads, found = sorted(candidate.std for candidate in repeated), {}
    for candidate in repeated:
        if (
            len(candidate.values) < 3
            or not candidate.std
            or candidate.diverged
            or candidate.search_run
        ):
            continue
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


def _assumption(ideal: float | None, question: Question) -> str | None:
    if ideal is None:
        return None
    what = question.tag if question.reach is None else "a number of steps"
    return f"{what} cannot be {'below' if question.sign > 0 else 'above'} {ideal:g}"


def _candidates(samples: list[Sample], out: set[str], question: Question) -> list[Candidate]:
    # The winner among those that were confirmed is chosen for being good, so they share the error.
    confirmed = sum(sample.entrant.is_confirmed for sample in samples)
    confidence = 1 - (1 - question.confidence) / max(confirmed, 1)
    stds = np.array([sample.std * sample.inflation() for sample in samples])
    widths = rule.half_widths(stds, np.array([sample.size for sample in samples]), confidence)
    candidates = []
    for sample, half_width in zip(samples, widths.tolist(), strict=True):
        entrant, std = sample.entrant, sample.std
        if sample.diverged:
            std = math.nan
        elif question.statistic == "iqm":
            std = rule.summarize(sample.finite)[1]
        candidates.append(
            Candidate(
                name=entrant.name,
                runs=entrant.runs,
                values=entrant.values,
                steps=entrant.steps,
                mean=sample.mean,
                std=std,
                low=sample.mean - half_width,
                high=sample.mean + half_width,
                hparams=entrant.hparams,
                could_be_best=entrant.name not in out and (bool(sample.finite) or len(samples) > 1),
                shown={
                    tag: rule.summarize(tested_part(values, entrant.runs, entrant.search_run))[0]
                    for tag, values in entrant.shown_values.items()
                },
                shown_values=entrant.shown_values,
                settings=entrant.settings,
                diverged=sample.diverged,
                finite_mean=sample.finite_mean,
                best=entrant.best,
                last=entrant.last,
                search_run=entrant.search_run,
            )
        )
    return candidates


def _with_baseline(
    outcome: Outcome,
    samples: list[Sample],
    baseline: Sample,
    lost_search: set[str],
    question: Question,
) -> Outcome:
    """Adds each other candidate's difference from a baseline, which then decides what is next.

    The trials in `lost_search` need no repeats, and do not keep the question open.
    """
    others = [sample for sample in samples if sample is not baseline]
    rivals = [sample for sample in others if sample.size > 1]
    tested = {}
    if rivals and baseline.size > 1:
        alpha = contests.error_to_spend(question)
        arrays = arrays_of([baseline, *rivals], question)
        gaps, widths, p_values = rule.against_baseline(
            arrays, alpha, is_plain=question.method == "welch"
        )
        columns = question.sign * gaps + 0.0, widths, np.minimum(p_values * question.looks, 1)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        tested = {sample.name: row for sample, row in zip(rivals, rows, strict=True)}
    differences = {}
    for sample in others:
        untested = sample.finite_mean - baseline.finite_mean, math.nan, math.nan
        value, half_width, p_value = tested.get(sample.name, untested)
        low, high = value - half_width, value + half_width
        verdict = _outcome_against(sample, baseline, low, high, question)
        differences[sample.name] = Difference(value, low, high, p_value, verdict)
    rest = [sample for sample in others if sample.name not in lost_search]
    unclear = [sample for sample in rest if differences[sample.name].outcome == "unclear"]
    more = planning.against_baseline(baseline, rest, unclear, question)
    return dataclasses.replace(
        outcome,
        differences=differences,
        is_settled=not unclear,
        more=more if unclear and baseline.finite else {},
        regret_after=math.nan,
        is_worth_running=max(more.values()) <= planning.MOST_REPEATS_ADVISED,
        baseline=baseline.name,
        lacks_spread=any(width == 0 for _, width, _ in tested.values()),
    )


def _outcome_against(
    sample: Sample, baseline: Sample, low: float, high: float, question: Question
) -> str:
    level = contests.DIVERGENCE_SHARE * contests.error_to_spend(question)
    if baseline.finite and contests.fails_too_often(sample, baseline, level):
        return "worse"
    if baseline.finite and contests.fails_too_often(baseline, sample, level):
        return "better"
    if -question.margin <= low and high <= question.margin:
        return "same"
    if low > 0 or high < 0:
        return "better" if question.sign * low < 0 else "worse"
    return "unclear"
