"""Works out how much is at stake, what to run next, and what that would buy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding import contest as contests
from scoped_summary.analysis.deciding.contest import Contest, Rival
from scoped_summary.analysis.deciding.entrants import LEAST_TRIALS, Sample

_FRESH_REPEATS, _MOST_CONFIRMED = 3, 5
# Past these, more repeats cost more than a sane person would pay.
MOST_REPEATS_ADVISED, _ENOUGH_TO_JUDGE, _MOST_REPEATS_NEEDED, _LEAST_GAIN = 20, 10, 100, 0.1
# A gap of so many standard errors is usually found.
_CLEAR_GAP = 2.8
# The means will move, so a rival keeps at least this share of its interval's half width.
_LEAST_SHARE_LEFT = 0.25
# A regret under this share of the mean comes from storing the values as float32.
_ROUNDING = 2.0**-21


class Singles(NamedTuple):
    """The candidates that have too few finite values for a test.

    Attributes:
        promising: The single runs that are worth repeating.
        set_aside: Those that are not.
        undecided: The candidates that are short of values because runs diverged.
    """

    promising: list[Sample]
    set_aside: list[Sample]
    undecided: list[Sample]


class Plan(NamedTuple):
    """The next step. `Verdict` describes the attributes that it shares.

    Attributes:
        is_worth_running: Whether `more` is likely to be worth its cost.
    """

    regret: float
    is_settled: bool
    more: dict[str, int]
    regret_after: float = math.nan
    is_worth_running: bool = True


def sort_singles(samples: Sequence[Sample], contest: Contest, question: Question) -> Singles:
    """Divides the candidates that took no part in the tests."""
    untested = [each for each in samples if each.size < 2 and each.name not in contest.out]
    singles = [each for each in untested if each.tested == 1 and each.finite]
    diverged = [each for each in untested if each.diverged]
    failed_trials = []
    if len(singles) >= LEAST_TRIALS:  # In a search, a trial that diverged is just a bad one.
        failed_trials = [each for each in diverged if each.tested == 1]
        diverged = [each for each in diverged if each.tested > 1]
    bar = _bar(contest, question)
    promising = [each for each in singles if question.sign * each.mean < bar]
    set_aside = [each for each in singles if not question.sign * each.mean < bar]
    return Singles(promising, set_aside + failed_trials, diverged)


def plan(
    samples: Sequence[Sample],
    contest: Contest,
    singles: Singles,
    question: Question,
    *,
    has_winner: bool,
) -> Plan:
    """Returns the regret, and the repeats that would reduce it."""
    if has_winner:
        return Plan(0.0, True, {}, 0.0)
    is_unknown = singles.promising or not contest.repeated or question.method == "welch"
    regret = max([0.0, *(rival.lead for rival in contest.rivals)])
    if is_unknown or not math.isfinite(regret):
        regret = math.nan
    # Runs that all agree give a regret of 0, though nothing has been shown.
    is_tie = question.margin == 0 and bool(contest.rivals)
    if regret <= question.margin and not (is_tie or singles.undecided):
        return Plan(regret, True, {}, regret)

    # A lead that is NaN is not known to be within the margin.
    close = [rival for rival in contest.rivals if is_tie or not rival.lead <= question.margin]
    more = _repeats_to_run(samples, contest, singles, close, question)
    is_affordable = max(more.values(), default=0) <= MOST_REPEATS_ADVISED
    if 0 < regret < _ROUNDING * abs(contest.repeated[0].finite_mean):
        return Plan(0.0, False, more, math.nan, is_worth_running=False)
    if not (regret > 0 and close):
        return Plan(regret, False, more, math.nan, is_affordable)
    after = contests.rivals_after(contest, question, more)
    regret_after = min(regret, max(map(_lead_to_expect, after)))
    is_useful = regret_after < (1 - _LEAST_GAIN) * regret and not _is_hopeless(close, question)
    return Plan(regret, False, more, regret_after, is_affordable and is_useful)


def against_baseline(
    baseline: Sample, others: list[Sample], unclear: list[Sample], question: Question
) -> dict[str, int]:
    """Returns the repeats that could settle the unclear differences from a baseline."""
    if question.paired:
        return _doubling([baseline, *others])
    if baseline.tested == 1 and any(sample.size > 1 for sample in unclear):
        # No difference was tested, so the repeated candidates may have runs enough.
        singles = [sample for sample in unclear if sample.size < 2]
        return {sample.name: _FRESH_REPEATS for sample in (baseline, *singles)}
    return _doubling([baseline, *unclear])


def _doubling(samples: Sequence[Sample]) -> dict[str, int]:
    """Returns the repeats that would double some candidates' runs."""
    return {sample.name: sample.tested for sample in samples}


def _repeats_to_run(
    samples: Sequence[Sample],
    contest: Contest,
    singles: Singles,
    close: list[Rival],
    question: Question,
) -> dict[str, int]:
    if question.paired:
        return _doubling(samples)
    if contest.repeated and question.method == "welch":
        return _doubling([sample for sample in samples if sample.name not in contest.out])
    doubled = [*contest.repeated[:1], *(rival.sample for rival in close), *singles.undecided]
    confirmed = singles.promising[:_MOST_CONFIRMED]
    return _doubling(doubled) | {sample.name: _FRESH_REPEATS for sample in confirmed}


def _bar(contest: Contest, question: Question) -> float:
    """Returns what a single run must beat to be worth repeating, so that lower is better."""
    if not contest.repeated:
        return math.inf
    leader = contest.repeated[0]
    if leader.entrant.search_value is not None:
        # Only a search's own runs are as flattered as one another.
        return question.sign * leader.entrant.search_value
    return max(question.sign * value for value in leader.finite)


def _lead_to_expect(rival: Rival) -> float:
    return max(rival.lead, _LEAST_SHARE_LEFT * (rival.lead + rival.gap))


def _is_hopeless(close: list[Rival], question: Question) -> bool:
    """Tells whether the runs are enough to show that no sane number of them would settle it."""
    closest = max(close, key=lambda rival: rival.lead)
    size, room = closest.sample.size, closest.gap + question.margin
    if size < _ENOUGH_TO_JUDGE:
        return False
    return _CLEAR_GAP * closest.error * math.sqrt(size / _MOST_REPEATS_NEEDED) > room
