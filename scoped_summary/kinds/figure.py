"""matplotlib figures, as PNG."""

import io
import sys
from typing import Any

import PIL.Image

from scoped_summary.events.protos import Summary
from scoped_summary.kinds import image
from scoped_summary.kinds.kind import Inputs, Kind, Subject


class FigureKind(Kind):
    """A figure, rendered at its own size."""

    name = "figure"
    suffix = image.ImageKind.suffix

    @classmethod
    def stored_as(cls) -> type[Kind]:
        return image.ImageKind

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        figure = inputs["value"]
        if not hasattr(figure, "savefig"):
            raise TypeError(
                f"{subject.label} must be a matplotlib Figure, but got {type(figure).__name__}."
            )
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png")
        with PIL.Image.open(buffer) as rendered:
            return [image.image_value(buffer.getvalue(), (rendered.height, rendered.width, 4))]


def close_figure(figure: Any) -> None:
    """Lets pyplot, if it is in use, forget a figure."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and isinstance(figure, pyplot.Figure):
        pyplot.close(figure)
