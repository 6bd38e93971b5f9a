"""Which scalar a study is about, and which way is better."""

import collections
import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from scoped_summary import splits
from scoped_summary.analysis.arguments import Mode
from scoped_summary.analysis.asking.findings import MOST_ANSWERS, Answer, Ask
from scoped_summary.analysis.labels import quoted
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.table import Run, RunTable

_SCORES = frozenset(
    """
    acc accuracy ap auc auroc bleu dice f1 iou likelihood map miou prec precision psnr r2 recall
    ret return returns rew reward rewards rouge score ssim success win wins
    """.split()
)
_LOSSES = frozenset(
    """
    cer cost err error fid loss mae mse nll perplexity ppl regret rmse wer
    """.split()
)
# With one of these, a scalar says how training went, and its other words give no direction.
_BOOKKEEPING = frozenset(
    """
    coef count elapsed fps grad hp iteration learning lr memory neg negative norm num runtime
    scale second sem sps std stddev time var variance weight
    """.split()
)
# With one of these, a scalar repeats another or is a part of it.
_SECONDARY = frozenset(
    """
    acc5 batch best iterations max median min prec5 precision recall step top top10 top3 top5
    """.split()
)
_SAYS_NOTHING = frozenset(
    """
    average avg charts ep episode episodic epoch mean metric metrics top1 total
    """.split()
)
_WORDS = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")
_MIXED_CASE = re.compile("m?IoU|mAP")
_MOST_RUNS_SAMPLED = 100


class Scalar(NamedTuple):
    """A scalar that a study may be about.

    Attributes:
        tag: Its tag, which may hold the task's field.
        split: The sub-folder that has it, if one does.
        share: How many of the runs have it, from 0 to 1.
        low: The least of their last values.
        high: The greatest.
    """

    tag: str
    split: str | None
    share: float
    low: float
    high: float

    @property
    def title(self) -> str:
        """Its tag and split, for a person."""
        return f"{self.tag} ({self.split})" if self.split else self.tag

    @property
    def mode(self) -> Mode | None:
        """The direction that its words give."""
        return mode_of(self.tag)

    def curve(self, run: Run) -> RunCurve | None:
        """Returns its curve in a run."""
        return run.fetch(self.tag, self.split or "")

    def arguments(self, mode: Mode) -> dict[str, Any]:
        """Returns the question that it decides."""
        return {"tag": self.tag, "mode": mode} | ({"split": self.split} if self.split else {})


def mode_of(tag: str) -> Mode | None:
    """Returns the direction that a tag's words give. In `reward_loss`, the last one decides."""
    words = _words(tag)
    if not _BOOKKEEPING.isdisjoint(words):
        return None
    for word in words[::-1]:
        if {word, word.rstrip("0123456789")} & _SCORES:
            return "max"
        if word in _LOSSES:
            return "min"
    return None


def ranked(table: RunTable) -> list[Scalar]:
    """Returns the scalars of a table's whole runs, the likeliest to decide first."""
    sample = [
        run for run in table.runs[:: len(table.runs) // _MOST_RUNS_SAMPLED + 1] if run.scalars()
    ]
    everywhere = collections.Counter(pair for run in sample for pair in run.scalars())
    holders = collections.defaultdict(list)
    for run in sample:
        for split, tag in run.scalars():
            is_shared = everywhere[split, tag] == len(sample)
            holders[tag if is_shared else _with_task_field(tag, run, table), split].append(
                (run, tag)
            )
    scalars = []
    for (general, split), owners in holders.items():
        curves = (run.fetch(tag, split) for run, tag in owners)
        lasts = [last for curve in curves if curve and math.isfinite(last := curve.values.item(-1))]
        low, high = min(lasts, default=math.nan), max(lasts, default=math.nan)
        scalars.append(Scalar(general, split or None, len(owners) / len(sample), low, high))
    most = max((scalar.share for scalar in scalars), default=0)
    return sorted(
        scalars,
        key=lambda each: (*_standing(each, most, len(sample)), len(_own_words(each)), each.title),
    )


def evident(scalars: list[Scalar], run_count: int) -> Scalar | None:
    """Returns the first scalar if its words give a direction, and no other is as likely."""
    first, most = scalars[0], max(scalar.share for scalar in scalars)
    standing = _standing(first, most, run_count)
    if first.mode is None or (standing[1] and len(scalars) > 1):
        return None
    for other in scalars[1:]:
        is_variant = _own_words(first) < _own_words(other) or (other.tag == first.tag)
        if _standing(other, most, run_count) == standing and not is_variant:
            return None
    return first


def about_scalar(scalars: list[Scalar], declined: Collection[str], *, has_tag: bool) -> Ask:
    """Asks which scalar decides and which way is better, leaving out those that were declined."""
    left = [scalar for scalar in scalars if scalar.title not in declined]
    if not left:
        left, declined = scalars, ()
    answers: list[Answer] = []
    offered = []
    for scalar in left:
        modes: list[Mode] = [scalar.mode] if scalar.mode and not declined else ["min", "max"]
        if len(answers) + len(modes) >= MOST_ANSWERS:
            break
        offered.append(scalar.title)
        for mode in modes:
            text = f"{scalar.title}, where {'lower' if mode == 'min' else 'higher'} is better."
            answers.append(Answer(text, scalar.arguments(mode)))
    none = Answer(
        "None of these: offer other scalars.", {"tag": None, "decline": [*declined, *offered]}
    )
    if has_tag:
        return Ask(f"Is a lower or a higher {quoted(left[0].tag)} better?", [*answers[:2], none])
    return Ask("Which scalar decides, and is lower or higher better?", [*answers, none])


def _standing(
    scalar: Scalar, most: float, run_count: int
) -> tuple[bool, bool, bool, int, bool, bool, bool]:
    """A sort key. Two scalars with the same one are as likely as one another."""
    words = set(_words(scalar.tag))
    is_bookkeeping = not _BOOKKEEPING.isdisjoint(words) or words <= {
        "epoch",
        "step",
        "global",
        "episode",
    }
    return (
        scalar.share < most / 2,
        run_count > 1 and not scalar.low < scalar.high,
        is_bookkeeping,
        _distance_from_validation(scalar),
        scalar.mode is None,
        not _SECONDARY.isdisjoint(words),
        scalar.mode != "max",
    )


def _distance_from_validation(scalar: Scalar) -> int:
    """Returns 0 for validation data, 1 for test data, and 2 for any other."""
    for name in (scalar.split or "", " ".join(_words(scalar.tag))):
        if split := splits.parse(name):
            if not split.is_held_out:
                return 2
            return 1 if split.word.startswith("test") else 0
    # Trainers keep the scores of their evaluations under this heading.
    return 0 if scalar.tag.startswith("metrics/") and scalar.mode == "max" else 2


def _own_words(scalar: Scalar) -> set[str]:
    return set(_words(scalar.tag)) - _SAYS_NOTHING - {*splits.HELD_OUT} | set(
        (scalar.split or "").split("_")[1:]
    )


def _words(tag: str) -> list[str]:
    text = _MIXED_CASE.sub(lambda found: f" {found[0].lower()}", re.sub(r"\{[^{}]*\}", " ", tag))
    return [word.lower() for word in _WORDS.findall(text.replace("@", ""))]


def _with_task_field(tag: str, run: Run, table: RunTable) -> str:
    """Puts the task's field in a tag where that holds the run's task."""
    if run.task is None:
        return tag
    return re.sub(
        rf"(?<![^\W_]){re.escape(run.task)}(?![^\W_])", lambda _: f"{{{table.layout.across}}}", tag
    )
