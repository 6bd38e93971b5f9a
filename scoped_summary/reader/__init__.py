"""`read` and `Logs`, and the types that they return."""

from scoped_summary.encoding.histogram import Histogram
from scoped_summary.events.scanner import Problem
from scoped_summary.reader.decoding import Audio, Image
from scoped_summary.reader.logs import Point, Standing
from scoped_summary.reader.tracks import Series

__all__ = [
    "Audio",
    "Histogram",
    "Image",
    "Point",
    "Problem",
    "Series",
    "Standing",
]
