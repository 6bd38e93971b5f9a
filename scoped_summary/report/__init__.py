"""Pictures, and a page to send."""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["plot", "write"]

if TYPE_CHECKING:
    from scoped_summary.report.page import write
    from scoped_summary.report.plotting import plot
else:

    def __getattr__(name: str) -> Any:
        # `rank` imports this package for its options, and should not wait for the drawing code.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"plot": "plotting", "write": "page"}[name]
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
