"""One TensorBoard chart for each metric, with a curve for each subnetwork.

`ScopedSummary` declares what to record, `Writer` writes it, `read` reads it back, a `Study` says
what the folders mean, and `compare` says which candidate won.
TensorFlow is loaded only when a name that needs it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

from scoped_summary.analysis.bands import Band, bands
from scoped_summary.analysis.comparison import compare
from scoped_summary.analysis.deciding.outcome import Difference
from scoped_summary.analysis.studies import Study
from scoped_summary.analysis.verdict import Candidate, Verdict
from scoped_summary.errors import SummaryWarning
from scoped_summary.names import sanitize
from scoped_summary.reader.logs import Logs, read
from scoped_summary.scopes import keras_config
from scoped_summary.scopes.array_summary import ArraySummary
from scoped_summary.scopes.base import collect
from scoped_summary.scopes.disabling import disabled
from scoped_summary.writer.run import Run
from scoped_summary.writer.writer import Writer

__version__ = "0.3.0"

__all__ = [
    "ArraySummary",
    "Band",
    "Candidate",
    "Difference",
    "Logs",
    "Run",
    "ScopedSummary",
    "Study",
    "SummaryHook",
    "SummaryWarning",
    "Verdict",
    "Writer",
    "_ScopedSummary",
    "bands",
    "collect",
    "compare",
    "disabled",
    "is_chief",
    "read",
    "sanitize",
]

keras_config.register()

_GRAPH_NAMES = {
    "ScopedSummary": ("summary", "ScopedSummary"),
    "_ScopedSummary": ("summary", "ScopedSummary"),
    "SummaryHook": ("hook", "SummaryHook"),
    "is_chief": ("chief", "is_chief"),
}
_SUBMODULES = ("adanet", "keras", "lightning", "loop", "report", "stats", "testing", "torch")

if TYPE_CHECKING:
    from scoped_summary.graph.chief import is_chief
    from scoped_summary.graph.hook import SummaryHook
    from scoped_summary.graph.summary import ScopedSummary

    _ScopedSummary = ScopedSummary
else:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _GRAPH_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _GRAPH_NAMES[name]
        found = getattr(importlib.import_module(f"{__name__}.graph.{module}"), attribute)
        keras_config.register()  # Keras may have been imported since.
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
