"""The charts of TensorBoard's Custom Scalars dashboard."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from tensorboard.plugins.custom_scalar import layout_pb2

from scoped_summary import names
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import tensor, tensor_protos
from scoped_summary.kinds.kind import Inputs, Subject
from scoped_summary.values import arguments

LAYOUT_TAG = "custom_scalars__config__"

_BAND = ("value", "lower", "upper")


@dataclasses.dataclass(frozen=True)
class LayoutKind(tensor.PluginKind):
    """Charts by category and title. `Run.layout` gives their forms.

    Attributes:
        sanitizes: Whether the names of scalars go through `sanitize`.
    """

    name = "layout"
    plugin = "custom_scalars"
    has_own_tags = True

    sanitizes: bool = True

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        layout = layout_pb2.Layout()
        for heading, charts in _items(inputs["value"], "layout"):
            category = layout.category.add(title=heading)
            is_one_chart = not isinstance(charts, Mapping) or _is_band(charts)
            for title, chart in _items({heading: charts} if is_one_chart else charts, "layout"):
                category.chart.add(title=title, **self._content(chart, title))
        proto = tensor.to_proto(layout.SerializeToString(), subject.label)
        return [Summary.Value(tag=LAYOUT_TAG, metadata=self.metadata(), tensor=proto)]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[dict[str, dict[str, Any]]]:
        """See `Kind.decode`. It gives PyTorch's form, which `encode` takes back."""
        layout = layout_pb2.Layout.FromString(tensor_protos.to_array(value.tensor).item())
        return [{each.title: dict(map(_spelled, each.chart)) for each in layout.category}]

    def _content(self, chart: Any, title: str) -> dict[str, Any]:
        clean = names.sanitize if self.sanitizes else names.strip_slashes
        if isinstance(chart, list | tuple):
            chart = list(map(arguments.unviewed, chart))
        match chart:
            case ["Margin", [str(), str(), str()] as tags]:
                return {"margin": {"series": [dict(zip(_BAND, tags, strict=True))]}}
            case [str(), [*patterns]] if chart[0] != "Margin" and _are_strings(patterns):
                return {"multiline": {"tag": patterns}}
            case [_, *_] if _are_strings(chart):
                # The dashboard takes patterns, and would match `loss` to `loss_scale` too.
                return {"multiline": {"tag": [f"{re.escape(clean(each))}$" for each in chart]}}
        if _is_band(chart):
            return {"margin": {"series": [{key: clean(chart[key]) for key in _BAND}]}}
        raise ValueError(
            f"The chart {title!r} of the layout is {chart!r:.80}. Pass a list of scalars' names, "
            "or a dict with the names of the 'value', 'lower' and 'upper' of a band."
        )


def _items(mapping: Any, label: str) -> Any:
    if not (isinstance(mapping, Mapping) and _are_strings(mapping)):
        raise TypeError(f"{label} takes a mapping from titles to charts, but got {mapping!r:.60}.")
    return mapping.items()


def _are_strings(items: Any) -> bool:
    return all(isinstance(item, str) for item in items)


def _is_band(chart: Any) -> bool:
    return isinstance(chart, Mapping) and set(chart) == set(_BAND) and _are_strings(chart.values())


def _spelled(chart: Any) -> tuple[str, list[Any]]:
    if chart.HasField("margin"):
        tags = [getattr(series, key) for series in chart.margin.series for key in _BAND]
        return chart.title, ["Margin", tags]
    return chart.title, ["Multiline", list(chart.multiline.tag)]
