"""`read` and `Logs`, and the types that they return."""

from scoped_summary.events.scanner import Problem
from scoped_summary.kinds.audio import Audio
from scoped_summary.kinds.histogram import Histogram
from scoped_summary.kinds.image import Image
from scoped_summary.kinds.pr_curve import PrCurve
from scoped_summary.reader.columns import Series
from scoped_summary.reader.logs import Curve, Listing, Point, Standing

__all__ = [
    "Audio",
    "Curve",
    "Histogram",
    "Image",
    "Listing",
    "Point",
    "PrCurve",
    "Problem",
    "Series",
    "Standing",
]
