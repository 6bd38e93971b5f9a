"""A callback for Keras 3, on any backend."""

from scoped_summary.keras.callback import SummaryCallback

__all__ = ["SummaryCallback"]
