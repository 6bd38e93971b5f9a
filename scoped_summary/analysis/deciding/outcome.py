"""What a comparison found, as plain data. `Verdict` adds the words and the tables."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from scoped_summary.analysis.advice import Caution
from scoped_summary.kinds.hparams import HParams

_Value = TypeVar("_Value")


class _Defaults:
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Fills in defaults for the attributes that an earlier release's pickle lacks."""
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if field.default_factory is not dataclasses.MISSING:
                self.__dict__[field.name] = field.default_factory()
        earlier_details = vars(state.pop("_basis")) if "_basis" in state else {}
        if "cautions" in earlier_details:
            earlier_details["checks"] = earlier_details.pop("cautions")
        self.__dict__.update(earlier_details | state)


class Basis:
    """What a pickle from 0.3 holds a verdict's details in. Opening it moves them to the verdict."""


@dataclasses.dataclass(frozen=True)
class Candidate(_Defaults):
    """One setting, with its repeats.

    Attributes:
        name: What its runs' names share, or else the settings that set it apart. It is spelled as
            you typed it, so that `writer.run(name)` finds its folder.
        runs: Their names.
        values: The value that each of them gives. Over all tasks, that of each repeat.
        steps: Each of those values' steps.
        mean: The values' mean, or under `statistic="iqm"` their interquartile mean. It is not
            finite if a run diverged.
        std: Their sample standard deviation, which is NaN for a single run.
        low: The lower end of Student's t interval of the mean, likewise.
        high: Its upper end.
        hparams: The hyperparameters that all its runs share.
        could_be_best: Whether no other candidate rules it out.
        shown: The mean of each tag in `show`, or NaN if a run lacks it.
        shown_values: Each run's value of those tags.
        settings: The settings and the fields of the name that all its runs share.
        diverged: How many of its values are not finite.
        finite_mean: The mean of the others, which decide for it or against it.
        best: For a single run, the best value of its curve. Otherwise NaN.
        last: Likewise its last value.
        search_run: The run that got it chosen in a search. That run is among `runs` and `values`,
            and takes no part in the statistics.
    """

    name: str
    runs: list[str]
    values: list[float]
    steps: list[int]
    mean: float
    std: float
    low: float
    high: float
    hparams: HParams
    could_be_best: bool
    shown: dict[str, float]
    shown_values: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    settings: HParams = dataclasses.field(default_factory=dict)
    diverged: int = 0
    # From Python 3.13, a field that is NaN would make a candidate unequal to its own copy.
    finite_mean: float = dataclasses.field(default=math.nan, compare=False)
    best: float = dataclasses.field(default=math.nan, compare=False)
    last: float = dataclasses.field(default=math.nan, compare=False)
    search_run: str | None = None


def tested_part(
    values: Sequence[_Value], runs: Sequence[str], search_run: str | None
) -> list[_Value]:
    """Returns a value for each of a candidate's runs, without that of the search's own run."""
    if search_run not in runs:
        return list(values)
    return [value for run, value in zip(runs, values, strict=True) if run != search_run]


class Difference(NamedTuple):
    """How a candidate compares with the baseline.

    Attributes:
        value: Its mean less the baseline's.
        low: The lower end of that difference's interval. All the intervals hold together.
        high: Its upper end.
        p: The two-sided p value, adjusted for the number of rivals and of looks.
        outcome: `"better"`, `"worse"`, `"same"` (within the margin) or `"unclear"`.
    """

    value: float
    low: float
    high: float
    p: float
    outcome: str


class Effect(NamedTuple):
    """How one value of a setting does, where candidates differ in that setting alone.

    Attributes:
        value: The setting's value.
        gap: Its mean distance behind the best candidate of each such set.
        wins: How many of those sets it led.
        sets: How many it was in.
    """

    value: Any
    gap: float
    wins: int
    sets: int


@dataclasses.dataclass(frozen=True, repr=False)
class Outcome(_Defaults):
    """A comparison's results as plain data. `Verdict` documents the public attributes.

    Attributes:
        checks: The cautions, as data.
        saved_from: The saved study that took part, if one did.
        short_names: What each candidate is called in sentences, tables and charts.
        measure: What the values are, as a heading. By default, the tag.
        unit: What they count, under `reach`.
        split: The split that they come from.
        repeat_word: What to call one more run of a candidate.
        is_lower_better: The direction of the values.
        margin: The difference that is too small to matter.
        looks: How often the user plans to ask.
        is_trimmed: Whether the means are interquartile means.
        limit: The position that `at` stood for.
        sparsest: The candidate at whose steps the others were taken, if it logged far less often.
        folds: How many folds the errors were widened for.
        baseline: The baseline's name, if it is among the candidates.
        absent_baseline: The baseline's name, if it lacks a task and so is not among them.
        unreached: The value of `reach`, if no run got there.
        assumption: What was assumed of the tag's best value, where that changed the answer.
        helpful_ideal: A best value that was not assumed, and would rule more out.
        lacks_spread: Whether the answer rests on runs that all agree.
        past_ceiling: If the leader's runs all end at a value that no run passes, the arguments
            that compare whole curves.
        is_worth_running: Whether `more` is likely to be worth its cost.
        leader: The best candidate that has repeats.
        promising: The single runs that are worth repeating.
        set_aside: How many single runs are not.
        wild_runs: Runs that are far from their candidate's others, and keep the verdict open.
        shown_later: The shown tags that were logged only after the deciding step.
        across: The field that names the task, in the outcome over all tasks.
        scales: There, the values of each task that count as 0 and 1.
        default_scales: The tasks whose runs' own least and greatest values are their scale.
    """

    tag: str
    confidence: float
    candidates: list[Candidate]
    cautions: list[str]
    unfinished: list[str]
    show_split: str | None = None
    regret: float = math.nan
    is_settled: bool = False
    more: dict[str, int] = dataclasses.field(default_factory=dict)
    differences: dict[str, Difference] = dataclasses.field(default_factory=dict)
    tasks: Mapping[str, "Outcome"] = dataclasses.field(default_factory=dict)
    _: dataclasses.KW_ONLY
    regret_after: float = dataclasses.field(default=math.nan, compare=False)
    effects: dict[str, list[Effect]] = dataclasses.field(default_factory=dict)
    checks: Sequence[Caution] = dataclasses.field(default=(), compare=False)
    saved_from: str | None = dataclasses.field(default=None, compare=False)
    short_names: Mapping[str, str] = dataclasses.field(default_factory=dict)
    measure: str | None = None
    unit: str | None = None
    split: str | None = None
    repeat_word: str = "repeat"
    is_lower_better: bool | None = None
    margin: float = 0
    looks: int = 1
    is_trimmed: bool = False
    limit: float | None = None
    sparsest: str | None = None
    folds: int = 0
    baseline: str | None = None
    absent_baseline: str | None = None
    unreached: float | None = None
    assumption: str | None = None
    helpful_ideal: float | None = None
    lacks_spread: bool = False
    past_ceiling: Mapping[str, object] | None = None
    is_worth_running: bool = True
    leader: str | None = None
    promising: Sequence[str] = ()
    set_aside: int = 0
    wild_runs: Sequence[str] = ()
    shown_later: Sequence[str] = ()
    across: str | None = None
    scales: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    default_scales: Sequence[str] = ()

    @property
    def winner(self) -> Candidate | None:
        """The first candidate, if every other is ruled out and no caution stands in the way."""
        left = [candidate for candidate in self.candidates if candidate.could_be_best]
        is_alone = len(left) == 1 and left[0] is self.candidates[0]
        if not is_alone or self.obstacle or not any(map(math.isfinite, left[0].values)):
            return None
        return left[0]

    @property
    def obstacle(self) -> Caution | None:
        """The caution that keeps any winner from being named, if there is one."""
        return next((caution for caution in self.checks if caution.withholds), None)

    @property
    def has_repeats(self) -> bool:
        """Whether any candidate has more than one value."""
        return any(len(candidate.values) > 1 for candidate in self.candidates)

    def short_name(self, name: str) -> str:
        """Returns what a candidate is called in sentences, tables and charts.

        Args:
            name: Its whole name.
        """
        return self.short_names.get(name, name)

    def all_names(self) -> list[str]:
        """Returns the candidates of all tasks, those that are ranked over all of them first."""
        outcomes = (self, *self.tasks.values())
        return list({each.name: None for outcome in outcomes for each in outcome.candidates})

    def places(self) -> list[str]:
        """Returns each candidate's rank. Equal means share one, which is marked with `=`."""
        counts = collections.Counter(c.mean for c in self.candidates if not math.isnan(c.mean))
        firsts: dict[float, int] = {}
        places = []
        for rank, candidate in enumerate(self.candidates, start=1):
            is_shared = counts[candidate.mean] > 1
            places.append(f"{firsts.setdefault(candidate.mean, rank)}=" if is_shared else str(rank))
        return places
