"""One TensorBoard chart for each metric, with a curve for each subnetwork.

`ScopedSummary` declares what to record, `Writer` writes it, `read` reads it back, a `Study` says
what the folders mean, and `compare` says which candidate won.
Each name is loaded when it is first used. So only what needs TensorFlow loads it, and TensorBoard,
which imports this package at every start, is not slowed.
"""

import importlib
from typing import TYPE_CHECKING, Any

from scoped_summary.scopes import keras_config

__version__ = "0.4.0"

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

_MODULES = {
    "ArraySummary": "scopes.array_summary",
    "Band": "analysis.bands",
    "Candidate": "analysis.verdict",
    "Difference": "analysis.verdict",
    "Logs": "reader.logs",
    "Run": "writer.run",
    "ScopedSummary": "graph.summary",
    "Study": "analysis.studies",
    "SummaryHook": "graph.hook.summary_hook",
    "SummaryWarning": "errors",
    "Verdict": "analysis.verdict",
    "Writer": "writer.writer",
    "_ScopedSummary": "graph.summary",
    "bands": "analysis.bands",
    "collect": "scopes.base",
    "compare": "analysis.answering",
    "disabled": "scopes.disabling",
    "is_chief": "graph.chief",
    "read": "reader.logs",
    "sanitize": "names",
}
_SUBMODULES = (
    "adanet",
    "keras",
    "lightning",
    "loop",
    "reader",
    "report",
    "stats",
    "testing",
    "torch",
)

if TYPE_CHECKING:
    from scoped_summary.analysis.answering import compare
    from scoped_summary.analysis.bands import Band, bands
    from scoped_summary.analysis.studies import Study
    from scoped_summary.analysis.verdict import Candidate, Difference, Verdict
    from scoped_summary.errors import SummaryWarning
    from scoped_summary.graph.chief import is_chief
    from scoped_summary.graph.hook.summary_hook import SummaryHook
    from scoped_summary.graph.summary import ScopedSummary
    from scoped_summary.names import sanitize
    from scoped_summary.reader.logs import Logs, read
    from scoped_summary.scopes.array_summary import ArraySummary
    from scoped_summary.scopes.base import collect
    from scoped_summary.scopes.disabling import disabled
    from scoped_summary.writer.run import Run
    from scoped_summary.writer.writer import Writer

    _ScopedSummary = ScopedSummary
else:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(f"{__name__}.{_MODULES[name]}")
        found = getattr(module, name.removeprefix("_"))
        keras_config.register()  # Keras may have been imported since.
        globals()[name] = found
        return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
