"""Pictures, and a page to send. They need the `plot` extra, which is loaded when they are made."""

from scoped_summary.report.page import write
from scoped_summary.report.plotting import plot

__all__ = ["plot", "write"]
