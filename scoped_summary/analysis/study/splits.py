"""Tells a trial's splits, such as `valid`, from trials, by how folders are usually named."""

import posixpath
import re
from collections.abc import Container, Sequence

# The one that is best to select on comes first.
HELD_OUT = ("validation", "valid", "val", "dev", "eval", "evaluation", "holdout", "test")

_TRAINING = ("train", "training")
_DIGIT = re.compile(r"\d")
_QUALIFIED = re.compile(rf"({'|'.join(HELD_OUT)})[_-].*", re.I)


def is_training(split: str) -> bool:
    """Tells whether a split is named for the training data."""
    return split.lower() in _TRAINING


def is_held_out(split: str) -> bool:
    """Tells whether a split is named for data that was not trained on."""
    return preference(split)[0] < len(HELD_OUT)


def preference(split: str) -> tuple[int, str]:
    """A sort key that puts validation splits first, and training ones last."""
    first_word = re.split("[_-]", split.lower())[0]
    order = (*HELD_OUT, None, *_TRAINING, "")
    return order.index(first_word if first_word in order else None), split


def is_named_for_its_tag(name: str, tags: Sequence[str]) -> bool:
    """Tells whether a folder is named as `add_scalars` names one, such as `loss_valid`."""
    return len(tags) == 1 and name.startswith(tags[0].replace("/", "_") + "_")


def divided(run: str, runs: Container[str], *, is_strict: bool = False) -> tuple[str, str]:
    """Returns a folder's trial and split, which is `""` for a trial's own folder.

    Args:
        run: The folder.
        runs: Those with like values. Beneath one of them, `eval_big` is a split and no trial.
        is_strict: Whether only the usual names count. Otherwise any name without a number does,
            beneath one of `runs`.
    """
    above, _, name = run.rpartition("/")
    is_numbered = bool(_DIGIT.search(name))
    if name.lower() in (*HELD_OUT, *_TRAINING):
        is_split = f"{run}2" not in runs  # ultralytics numbers its runs train, train2 and so on.
    elif _QUALIFIED.fullmatch(name):
        has_training = (above or ".") in runs or posixpath.join(above, "train") in runs
        is_split = has_training and bool(above or not is_numbered)
    else:
        is_split = above in runs and not (is_numbered or is_strict)
    return (above or ".", name) if is_split else (run, "")
