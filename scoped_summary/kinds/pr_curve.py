"""Precision against recall, at evenly spaced thresholds."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from tensorboard.plugins.pr_curve.plugin_data_pb2 import PrCurvePluginData

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import tensor, tensor_protos
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import Array, to_real_array

DEFAULT_THRESHOLDS = 127
_MAX_THRESHOLDS = 1_000_000
# A sum of probabilities may round to a little outside their range.
_ROUNDING = 1e-5
_MOST_LOST = 0.25


@dataclasses.dataclass(frozen=True, eq=False)
class PrCurve:
    """Vectors with an item for each threshold. A prediction at or above it counts as positive."""

    true_positives: Array
    false_positives: Array
    true_negatives: Array
    false_negatives: Array
    precision: Array
    recall: Array

    @property
    def thresholds(self) -> Array:
        """The thresholds, evenly spaced from 0 to 1."""
        return np.linspace(0, 1, len(self.recall))


@dataclasses.dataclass(frozen=True)
class PrCurveKind(tensor.PluginKind):
    """A PR curve, from predictions, labels and optional weights, or a finished `PrCurve`."""

    name = "pr_curve"
    plugin = "pr_curves"
    is_pooled = True

    thresholds: int = DEFAULT_THRESHOLDS

    def checked(self, label: str) -> Kind:
        count = arguments.to_count(self.thresholds, f"thresholds of {label}", _MAX_THRESHOLDS)
        if count < 2:
            raise ValueError(f"thresholds of {label} must be at least 2, for 0 and 1.")
        return PrCurveKind(count)

    def combine(self, replicas: Sequence[Inputs], label: str) -> Inputs:
        """Returns all the replicas' examples together."""
        columns = zip(*(_examples(inputs, label) for inputs in replicas), strict=True)
        return dict(zip(("value", "labels", "weights"), map(np.concatenate, columns), strict=True))

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        curve = inputs["value"]
        if not isinstance(curve, PrCurve):
            curve = self._count(*_examples(inputs, subject.label), subject)
        table = to_real_array(list(vars(curve).values()), subject.label).astype(np.float32)
        content = PrCurvePluginData(num_thresholds=self.thresholds).SerializeToString()
        proto = tensor.to_proto(table, subject.label)
        return [Summary.Value(metadata=self.metadata(content), tensor=proto)]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[PrCurve]:
        return [PrCurve(*tensor_protos.to_array(value.tensor).reshape(6, -1))]

    def _count(self, scores: Array, labels: Array, weights: Array, subject: Subject) -> PrCurve:
        if (is_nan := np.isnan(scores)).any():
            subject.notify("holds NaN predictions, which are left out")
            scores, labels, weights = scores[~is_nan], labels[~is_nan], weights[~is_nan]
        if (abs(scores - 0.5) > 0.5 + _ROUNDING).any():
            raise ValueError(
                f"{subject.label} has predictions from {scores.min():g} to {scores.max():g}. "
                "Pass probabilities, such as the sigmoid of logits."
            )
        buckets = (scores.clip(0, 1) * (self.thresholds - 1)).astype(np.intp)
        hits, alarms = (
            np.bincount(buckets, weights * (labels == side), self.thresholds)[::-1].cumsum()[::-1]
            for side in (1, 0)
        )
        # The dashboard rounds counts down, and drops the thresholds where none is left.
        if hits[(hits < 1) & (alarms < 1)].max(initial=0) > _MOST_LOST * hits[0]:
            subject.notify(
                "has weights so small that TensorBoard draws only a part of the curve. Scale them "
                "so that they average 1"
            )
        precision, recall = _share(hits, hits + alarms), _share(hits, hits[0])
        return PrCurve(hits, alarms, alarms[0] - alarms, hits[0] - hits, precision, recall)


def inputs_of(labels: object, predictions: object, weights: object) -> Inputs:
    """Packs the arguments of `pr_curve` as a kind's inputs."""
    given = {"value": predictions, "labels": labels}
    return given if weights is None else {**given, "weights": weights}


def _examples(inputs: Inputs, label: str) -> tuple[Array, Array, Array]:
    """Returns predictions, labels and weights as vectors of one length."""
    scores = to_real_array(inputs["value"], f"predictions of {label}")
    labels = to_real_array(inputs["labels"], f"labels of {label}")
    weights = to_real_array(inputs.get("weights", 1), f"weights of {label}")
    shape = scores.squeeze().shape
    if labels.squeeze().shape != shape or weights.squeeze().shape not in (shape, ()):
        raise ValueError(
            f"{label} has predictions of shape {scores.shape}, labels of shape {labels.shape} and "
            f"weights of shape {weights.shape}. Give each prediction a label, and one weight for "
            "each or for all."
        )
    if not ((labels == 0) | (labels == 1)).all():
        raise ValueError(f"labels of {label} must be bools, or 0 and 1. Pass labels == a class.")
    weights = np.broadcast_to(weights.astype(float).ravel(), scores.size)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"weights of {label} must be finite numbers, zero or more.")
    # Widening float32 would move a prediction such as 0.7 to just below its threshold.
    scores = scores if scores.dtype == np.float64 else scores.astype(np.float32)
    return scores.ravel(), labels.ravel(), weights


def _share(part: Array, whole: Array) -> Array:
    share: Array = part / np.where(whole > 0, whole, 1)
    return share
