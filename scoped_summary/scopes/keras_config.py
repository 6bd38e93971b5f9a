"""Lets Keras save and load a summary object that is the argument of a layer."""

import importlib
import sys
import uuid
import weakref
from typing import Any, NamedTuple

# Like a deep copy, a layer that is cloned or loaded in this process declares on the same object.
_saved: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()


class _Loader(NamedTuple):
    """Stands for a class in Keras's table, so that TensorFlow is loaded only if it is needed."""

    class_name: str

    def from_config(self, config: dict[str, Any]) -> Any:
        package = importlib.import_module(__name__.partition(".")[0])
        return from_config(getattr(package, self.class_name), config)


def register() -> None:
    """Tells any Keras that has been imported where to find the summary classes."""
    for name in ("keras", "tf_keras"):
        utils = getattr(sys.modules.get(name), "utils", None)
        if table := getattr(utils, "get_custom_objects", None):
            table().update({cls: _Loader(cls) for cls in ("ArraySummary", "ScopedSummary")})


def config_of(summary: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Returns a summary's arguments, with a token for the object itself."""
    register()
    token = vars(summary).setdefault("_token", uuid.uuid4().hex)
    _saved[token] = summary
    return {**arguments, "token": token}


def from_config(cls: Any, config: dict[str, Any]) -> Any:
    """Returns the original object if it still exists in this process, or else a new one."""
    arguments = dict(config)
    token = arguments.pop("token", None) or uuid.uuid4().hex
    summary: Any = _saved.get(token)
    if type(summary) is not cls or summary.get_config() != config:
        summary = cls(**arguments)
        _saved.setdefault(token, summary)
        summary._token = token
    return summary
