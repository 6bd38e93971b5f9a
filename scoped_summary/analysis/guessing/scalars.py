"""Guesses which scalar a study is about, and which way is better."""

import collections
import re
from typing import NamedTuple

from scoped_summary.analysis.guessing import patterns
from scoped_summary.analysis.study import splits
from scoped_summary.analysis.study.catalog import Catalog
from scoped_summary.analysis.study.curves import RunCurve
from scoped_summary.analysis.study.roster import Member
from scoped_summary.reader.tree import Source

TASK_IN_TAG = "{task}"

_SCORES = frozenset(
    [
        "acc",
        "accuracy",
        "ap",
        "auc",
        "auroc",
        "bleu",
        "dice",
        "f1",
        "iou",
        "map",
        "miou",
        "precision",
        "psnr",
        "r2",
        "recall",
        "ret",
        "return",
        "rew",
        "reward",
        "rouge",
        "score",
        "ssim",
        "success",
        "win",
    ]
)
_LOSSES = frozenset(
    [
        "cer",
        "cost",
        "err",
        "error",
        "fid",
        "loss",
        "mae",
        "mse",
        "nll",
        "perplexity",
        "ppl",
        "regret",
        "rmse",
        "wer",
    ]
)
_EXTREMES = frozenset(
    ["best", "greatest", "least", "max", "median", "min", "sem", "std", "stddev", "var", "variance"]
)
# Such scalars repeat another, or are a part of it.
_SECONDARY = frozenset(["batch", "iteration", "precision", "recall", "step", "top5"])
_WORDS = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])")
_MOST_RUNS_SAMPLED = 200


class Scalar(NamedTuple):
    """A scalar that a study may be about.

    Attributes:
        tag: Its tag, in which `TASK_IN_TAG` may stand for a part of each run's name.
        split: The split that has it, or `None` for the runs' own folders.
        mode: `"min"` or `"max"`, if its words tell.
        share: The share of the runs that have it.
        merit: What it is sorted by. Those with equal merit are equally likely.
        own_tags: The tags that it stands for.
    """

    tag: str
    split: str | None
    mode: str | None
    share: float
    merit: tuple[int, ...]
    own_tags: frozenset[str]


def likeliest(catalog: Catalog, members: list[Member]) -> list[Scalar]:
    """Returns the scalars of some runs, the likeliest first."""
    sample = members[:: len(members) // _MOST_RUNS_SAMPLED + 1]
    holders: dict[tuple[str, str], list[tuple[str, Source]]] = collections.defaultdict(list)
    for trial in (member.run.trial for member in sample):
        for split, folder in catalog.trials.get(trial, {}).items():
            for tag in catalog.tree.scalar_tags(folder):
                holders[tag, split] += [(trial, s) for s in [catalog.tree.find(folder, tag)] if s]
    count = len({trial for own in holders.values() for trial, _ in own})
    with_tasks = collections.defaultdict(list)
    for (tag, split), own in holders.items():
        parts = (
            {patterns.part_in_tag(trial, tag) for trial, _ in own} if len(own) < count else {None}
        )
        if len(parts) == 1 and (part := parts.pop()):
            with_tasks[tag.replace(part, TASK_IN_TAG, 1), split].append((tag, split))
    for key, own_keys in with_tasks.items():
        if len(own_keys) > 1:
            holders[key] = [holder for own in own_keys for holder in holders.pop(own)]
    found = [
        _judged(catalog, tag, split, [source for _, source in own], count)
        for (tag, split), own in holders.items()
    ]
    return sorted(found, key=lambda s: (s.merit, -s.share, len(s.tag), s.tag, s.split or ""))


def direction(text: str) -> str | None:
    """Returns the `mode` that a scalar's words suggest. In `reward_loss`, the loss counts."""
    words = _words(text)
    return "min" if words & _LOSSES else "max" if words & _SCORES else None


def _words(text: str) -> set[str]:
    words = {
        word.lower() for word in _WORDS.findall(text.replace("mAP", "map").replace("IoU", "iou"))
    }
    return (
        words
        | {re.sub(r"(es|s|\d+)$", "", word) for word in words}
        | {w[:-1] for w in words if w[-1] == "s"}
    )


def _judged(catalog: Catalog, tag: str, split: str, sources: list[Source], count: int) -> Scalar:
    # A sub-folder of add_scalars has the telling word in its own name, as in `eval_wins`.
    words, mode = _words(f"{split} {tag}"), direction(tag) or direction(split)
    held_out = min((splits.HELD_OUT.index(w) for w in words if w in splits.HELD_OUT), default=None)
    curves = [RunCurve.load(catalog.tree, source) for source in sources]
    varies = len({curve.values[-1].tobytes() for curve in curves}) > 1 or any(
        curve.values.min() != curve.values.max() for curve in curves
    )
    merit = (
        not varies,
        2 * len(sources) <= count,
        mode is None,
        bool(words & _EXTREMES),
        mode != "max",
        2 if held_out is None else int(splits.HELD_OUT[held_out] == "test"),
        bool(words & _SECONDARY),
    )
    own_tags = frozenset(source.tag for source in sources)
    return Scalar(tag, split or None, mode, len(sources) / count, merit, own_tags)
