"""The best value that a tag can take, where the question or the tag's own words give one."""

import math
import re
from collections.abc import Sequence

from scoped_summary.analysis import labels
from scoped_summary.analysis.advice import bad_argument
from scoped_summary.analysis.arguments import Question
from scoped_summary.analysis.deciding.entrants import Sample

_AT_LEAST_0 = (
    *("bce", "ce", "cer", "crossentropy", "err", "error", "fid", "logloss", "mae", "mape", "mse"),
    *("msle", "perplexity", "ppl", "rmse", "wer", "xent"),
)
_AT_MOST_1 = (
    *("acc", "accuracy", "ap", "auc", "auroc", "dice", "f1", "iou", "map", "miou", "precision"),
    "recall",
)
# With one of these, the tag is some function of the measure.
_CHANGES_RANGE = ("change", "delta", "diff", "gap", "log", "neg", "negative", "signed", "td")
_WORD = re.compile(r"[a-z]+\d?")


def ideal_of(samples: Sequence[Sample], question: Question) -> float | None:
    """Returns the best value that a run can have, if the rule is to use one.

    Raises:
        ValueError: If a run is better than the one that was given.
    """
    if question.ideal is None or not any(sample.finite for sample in samples):
        return None
    if isinstance(question.ideal, str):
        is_known = question.reach is not None or _names_bounded_measure(question)
        return possible_ideal(samples, question) if is_known else None
    ideal = question.ideal
    best, name = min((question.sign * value, s.name) for s in samples for value in s.finite)
    best *= question.sign
    # An accuracy of exactly 0.1 is stored as a float32 that is slightly more.
    if question.sign * (best - ideal) < 0 and not math.isclose(best, ideal, rel_tol=1e-7):
        raise bad_argument(
            "ideal",
            f"is the best value that {question.tag!r} can take, but a run of "
            f"{labels.quoted(name)} has {best:.7g}, which is better than {ideal:g}",
        )
    return ideal


def possible_ideal(samples: Sequence[Sample], question: Question) -> float | None:
    """Returns 0 or 1 if the values are in keeping with that bound."""
    values = [value for sample in samples for value in sample.finite]
    if not values or min(values) < 0:
        return None
    if question.sign > 0:
        return 0.0
    return 1.0 if max(values) <= 1 else None


def _names_bounded_measure(question: Question) -> bool:
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", question.tag).lower()
    words = _WORD.findall(re.sub(r"(cross|log)[\W_](entropy|loss)", r"\1\2", text))
    words += [word.rstrip("0123456789") for word in words]
    if callable(question.by) or any(word in _CHANGES_RANGE for word in words):
        return False
    return any(word in (_AT_LEAST_0 if question.sign > 0 else _AT_MOST_1) for word in words)
