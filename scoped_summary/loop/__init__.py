"""Small parts for training loops. They combine freely, and none needs TensorFlow."""

from scoped_summary.loop.average import MovingAverage
from scoped_summary.loop.background import Background
from scoped_summary.loop.best import Best
from scoped_summary.loop.every import Every
from scoped_summary.loop.meter import Meter

__all__ = ["Background", "Best", "Every", "Meter", "MovingAverage"]
