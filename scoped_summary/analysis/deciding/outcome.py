"""What a comparison found, as plain data. `Verdict` adds the words and the tables."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scoped_summary.analysis.advice import Caution
from scoped_summary.kinds.hparams import HParams


class _Defaults:
    def __setstate__(self, state: dict[str, Any]) -> None:
        """Fills in defaults for the attributes that an earlier release's pickle lacks."""
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            if field.default_factory is not dataclasses.MISSING:
                self.__dict__[field.name] = field.default_factory()
        self.__dict__.update(state)


@dataclasses.dataclass(frozen=True)
class Candidate(_Defaults):
    """One setting, with its repeats.

    Attributes:
        name: What its runs' names share, or else the hyperparameters that set it apart.
        runs: Their names.
        values: The value that each of them gives. Over all tasks, that of each repeat.
        steps: Each of those values' steps.
        mean: The values' mean, or under `statistic="iqm"` their interquartile mean.
        std: Their sample standard deviation, which is NaN for a single run.
        low: The lower end of Student's t interval of the mean, likewise.
        high: Its upper end.
        hparams: The hyperparameters that all its runs share.
        could_be_best: Whether no other candidate rules it out.
        shown: The mean of each tag in `show`, or NaN if a run lacks it.
        shown_values: Each run's value of those tags.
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


@dataclasses.dataclass(frozen=True)
class Basis:
    """The details of a comparison that its sentences and tables need.

    Attributes:
        measure: What the values are, as a heading. By default, the tag.
        margin: The difference that is too small to matter.
        baseline: The baseline's name, if it is among the candidates.
        absent_baseline: The baseline's name, if it lacks a task and so is not among them.
        unreached: The value of `reach`, if no run got there.
        is_trimmed: Whether the means are interquartile means.
        limit: The position that `at` stood for.
        assumption: What was assumed of the tag's best value, where that changed the answer.
        lacks_spread: Whether the answer rests on runs that all agree.
        leader: The best candidate that has repeats.
        promising: The single runs that are worth repeating.
        set_aside: How many single runs are not.
        wild_runs: Runs that are far from their candidate's others, and keep the verdict open.
        shown_later: The shown tags that were logged only after the deciding step.
        across: The field that names the task, in the outcome over all tasks.
        scales: There, the values of each task that count as 0 and 1.
        default_scales: The tasks whose runs' own least and greatest values are their scale.
        cautions: The cautions, as data.
    """

    measure: str | None = None
    margin: float = 0
    baseline: str | None = None
    absent_baseline: str | None = None
    unreached: float | None = None
    is_trimmed: bool = False
    limit: float | None = None
    assumption: str | None = None
    lacks_spread: bool = False
    leader: str | None = None
    promising: Sequence[str] = ()
    set_aside: int = 0
    wild_runs: Sequence[str] = ()
    shown_later: Sequence[str] = ()
    across: str | None = None
    scales: Mapping[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    default_scales: Sequence[str] = ()
    cautions: Sequence[Caution] = ()


@dataclasses.dataclass(frozen=True, repr=False)
class Outcome(_Defaults):
    """A comparison's results as plain data. `Verdict` documents the attributes."""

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
    _basis: Basis = dataclasses.field(default_factory=Basis, compare=False)

    @property
    def winner(self) -> Candidate | None:
        """The first candidate, if every other is ruled out."""
        left = [candidate for candidate in self.candidates if candidate.could_be_best]
        return left[0] if len(left) == 1 and left[0] is self.candidates[0] else None

    def places(self) -> list[str]:
        """Returns each candidate's rank. Equal means share one, which is marked with `=`."""
        counts = collections.Counter(c.mean for c in self.candidates if not math.isnan(c.mean))
        firsts: dict[float, int] = {}
        return [
            f"{firsts.setdefault(candidate.mean, rank)}="
            if counts[candidate.mean] > 1
            else str(rank)
            for rank, candidate in enumerate(self.candidates, start=1)
        ]


def basis_of(outcome: Outcome) -> Basis:
    """Returns an outcome's internal details, for the rest of the library."""
    return outcome._basis


def has_repeats(outcome: Outcome) -> bool:
    """Tells whether any candidate has more than one value."""
    return any(len(candidate.values) > 1 for candidate in outcome.candidates)
