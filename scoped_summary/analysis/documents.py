"""A verdict in JSON's types."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from scoped_summary.analysis import sentences
from scoped_summary.analysis.advice import Spelling
from scoped_summary.analysis.deciding.outcome import Outcome

_AS_THEY_ARE = (
    *("tag", "split", "measure", "unit", "is_lower_better", "confidence", "margin", "looks"),
    *("is_settled", "regret", "regret_after", "more", "baseline", "differences", "effects"),
    *("unfinished", "show_split", "across", "scales", "saved_from"),
)


def document(outcome: Outcome, spell: Spelling) -> dict[str, Any]:
    """Returns all that a verdict says. A number that is not finite becomes `None`."""
    winner = outcome.winner
    cautions = [caution.worded(spell) for caution in outcome.checks] or outcome.cautions
    candidates = [
        {field.name: getattr(candidate, field.name) for field in dataclasses.fields(candidate)}
        | {"short_name": outcome.short_name(candidate.name)}
        for candidate in outcome.candidates
    ]
    content = {
        "winner": winner.name if winner else None,
        "sentence": sentences.sentence(outcome),
        "advice": sentences.advice(outcome, spell),
        "cautions": cautions,
        "candidates": candidates,
        **{name: getattr(outcome, name) for name in _AS_THEY_ARE},
    }
    return {
        **_plain(content),
        "tasks": {task: document(own, spell) for task, own in outcome.tasks.items()},
    }


def _plain(item: Any) -> Any:
    if isinstance(item, float):
        return float(item) if math.isfinite(item) else None
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, Mapping):
        return {key: _plain(value) for key, value in item.items()}
    return list(map(_plain, item)) if isinstance(item, list | tuple) else item
