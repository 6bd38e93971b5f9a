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

# For each tag and split, where each run has it.
_Holders = dict[tuple[str, str], dict[str, Source]]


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

    @property
    def heading(self) -> str:
        """The tag, followed by its split."""
        return self.tag if self.split is None else f"{self.tag} ({self.split})"


def likeliest(catalog: Catalog, members: list[Member]) -> list[Scalar]:
    """Returns the scalars of some runs, the likeliest first."""
    holders: _Holders = collections.defaultdict(dict)
    for member in members[:: len(members) // _MOST_RUNS_SAMPLED + 1]:
        for split, folder in catalog.trials.get(member.run.trial, {}).items():
            for source in catalog.tree.scalars(folder):
                holders[source.tag, split][member.run.trial] = source
    count = len(set().union(*holders.values()))
    _join_tags_of_tasks(holders, count)
    found = [_judged(catalog, *key, list(own.values()), count) for key, own in holders.items()]
    return sorted(found, key=lambda s: (s.merit, -s.share, len(s.tag), s.tag, s.split or ""))


def _join_tags_of_tasks(holders: _Holders, count: int) -> None:
    """Makes one scalar of tags that differ only in a part of their runs' names."""
    alike = collections.defaultdict(list)
    for (tag, split), runs in holders.items():
        if len(runs) < count:
            parts = {patterns.part_in_tag(run, tag) for run in runs}
            if len(parts) == 1 and (part := parts.pop()):
                alike[tag.replace(part, TASK_IN_TAG, 1), split].append((tag, split))
    for key, own_keys in alike.items():
        if len(own_keys) > 1:
            holders[key] = {run: s for own in own_keys for run, s in holders.pop(own).items()}


def direction(text: str) -> str | None:
    """Returns the `mode` that a scalar's words suggest. In `reward_loss`, the loss counts."""
    words = _words(text)
    return "min" if words & _LOSSES else "max" if words & _SCORES else None


def _words(text: str) -> set[str]:
    """Returns a tag's words in lower case, each also as a singular and without a number."""
    plain = text.replace("mAP", "map").replace("IoU", "iou")
    words = {word.lower() for word in _WORDS.findall(plain)}
    return words | {re.sub(ending, "", word) for word in words for ending in ("s$", "es$", r"\d+$")}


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
        3 * len(sources) < count,
        mode is None,  # Lightning tests in a folder of its own, so only half may have a score.
        2 * len(sources) <= count,
        bool(words & _EXTREMES),
        mode != "max",
        2 if held_out is None else int(splits.HELD_OUT[held_out] == "test"),
        bool(words & _SECONDARY),
    )
    own_tags = frozenset(source.tag for source in sources)
    return Scalar(tag, split or None, mode, len(sources) / count, merit, own_tags)
