"""What a folder's name says about the data that its values come from."""

import functools
import re
from typing import NamedTuple

# The one that is best to select a model on comes first.
HELD_OUT = (
    *("validation", "valid", "val", "validate", "dev", "eval", "evaluation", "evaluate"),
    *("holdout", "heldout", "test", "testing"),
)
TRAINING = ("train", "training")

_FILLERS = ("summaries", "summary", "logs", "log", "events", "set", "data", "metrics", "tb")
_SEPARATORS = re.compile(r"[\s_.-]+")


class SplitName(NamedTuple):
    """A folder's name that holds a split's word, such as `eval_summaries` or `loss_train`.

    Attributes:
        word: That word, in lower case.
        qualifiers: Its other words, without those such as `summaries`, which say nothing.
    """

    word: str
    qualifiers: tuple[str, ...]

    @property
    def is_held_out(self) -> bool:
        """Whether the word stands for data that was not trained on."""
        return self.word in HELD_OUT


@functools.lru_cache(maxsize=4096)
def parse(name: str) -> SplitName | None:
    """Returns the parts of a folder's name, if one of its words is a usual name for a split."""
    words = _SEPARATORS.split(name.lower().replace("held_out", "heldout"))
    for word in (*HELD_OUT, *TRAINING):
        if word in words:
            return SplitName(word, tuple(each for each in words if each not in (word, *_FILLERS)))
    return None


def is_held_out(split: str) -> bool:
    """Tells whether a split, or a folder within it, is named for data that was not trained on."""
    return any(name and name.is_held_out for name in map(parse, split.split("/")))


def is_training(split: str) -> bool:
    """Tells whether a split is named for the training data."""
    name = parse(split)
    return name is not None and not name.is_held_out


def preference(split: str) -> tuple[int, str]:
    """A sort key that puts validation first, then testing, other names, and training last."""
    order = (*HELD_OUT, None, *TRAINING, "")
    name = parse(split)
    return order.index(split and name and name.word), split
