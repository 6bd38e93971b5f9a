"""The entry point that TensorBoard loads.

An error here would stop TensorBoard for everyone who has this package, and any work would delay its
start. So everything else is imported at the tab's first request.
"""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from tensorboard.plugins import base_plugin

ROUTES = ("index.js", "tab.css", "view", "others", "poll", "download", "verdict")


class ComparePlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    """Serves the Compare tab for TensorBoard's logdir."""

    plugin_name = "scoped_summary"

    def __init__(self, context: Any) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._app: Callable[..., Iterable[bytes]] | None = None

    def get_plugin_apps(self) -> dict[str, Callable[..., Iterable[bytes]]]:
        """Returns the WSGI application of each route."""
        return {f"/{route}": self._serve for route in ROUTES}

    def is_active(self) -> bool:
        """Returns false, so that `data_plugin_names` shows the tab wherever there are scalars."""
        return False

    def data_plugin_names(self) -> tuple[str, ...]:
        """Returns the kinds of data that the tab is for."""
        return ("scalars",)

    def frontend_metadata(self) -> Any:
        """Returns the tab's name and script."""
        return base_plugin.FrontendMetadata(tab_name="Compare", es_module_path="/index.js")

    def _serve(self, environ: Any, start_response: Any) -> Iterable[bytes]:
        with self._lock:
            if self._app is None:
                from scoped_summary.tab.app import App

                self._app = App(self._context.logdir)
        return self._app(environ, start_response)
