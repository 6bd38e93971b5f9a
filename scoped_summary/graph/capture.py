"""Sends plain `tf.summary` calls to a summary object. Nothing else patches TensorFlow."""

import contextlib
import functools
import importlib
import inspect
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import tensorflow as tf

from scoped_summary.graph.interface import Summary
from scoped_summary.graph.tracing import plain_python

_KINDS = ("scalar", "histogram", "image", "audio", "text")
_PARENTS = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
_OPTIONS = ("max_outputs", "family", "description", "buckets", "encoding")


class _Thread(threading.local):
    target: Summary | None = None


class _Patches:
    """Keeps TensorFlow patched for as long as any thread is capturing."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                with contextlib.ExitStack() as undo:
                    for module in _summary_modules():
                        for kind in filter(functools.partial(hasattr, module), _KINDS):
                            original = getattr(module, kind)
                            undo.callback(setattr, module, kind, original)
                            setattr(module, kind, _redirect(kind, original))
                    self._undo = undo.pop_all()
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


_thread = _Thread()
_patches = _Patches()


@contextlib.contextmanager
def capture(target: Summary) -> Iterator[None]:
    """Declares this thread's plain summary calls on `target`, until exit."""
    with _patches, _targeting(target):
        yield


@contextlib.contextmanager
def _targeting(target: Summary | None) -> Iterator[None]:
    previous, _thread.target = _thread.target, target
    try:
        yield
    finally:
        _thread.target = previous


@functools.cache
def _summary_modules() -> list[ModuleType]:
    """Returns every module that a summary function can be reached through."""
    modules = [tf.summary, tf.compat.v1.summary, tf.compat.v2.summary]
    for name in _PARENTS:
        parent: Any = importlib.import_module(name)
        modules.append(attribute := parent.summary)
        # Importing it by name makes a second module, and rebinds the parent's attribute.
        with contextlib.suppress(ImportError):
            modules.append(importlib.import_module(f"{name}.summary"))
        parent.summary = attribute
    return list({id(module): module for module in modules}.values())


@functools.cache
def _redirect(kind: str, original: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(original)
    is_v2 = "data" in signature.parameters

    @functools.wraps(original)
    def redirected(*args: Any, **kwargs: Any) -> Any:
        method = getattr(_thread.target, kind, None)
        if method is None:
            return original(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        name, value = (given[key] for key in list(signature.parameters)[:2])
        if is_v2 and kind == "image":
            value = _as_tf2_shows(value)
        rate = [given["sample_rate"]] if kind == "audio" else []
        with _targeting(None):  # The target may itself be written with plain calls.
            result = method(name, value, *rate, **_options_for(method, given))
        return tf.constant(True) if is_v2 else result

    return plain_python(redirected)


def _options_for(method: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    accepted = inspect.signature(method).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    return {
        option: given[option]
        for option in _OPTIONS
        if given.get(option) is not None and (takes_all or option in accepted)
    }


def _as_tf2_shows(images: Any) -> tf.Tensor:
    """Fixes the pixels now: TensorFlow 2 reads floats as [0, 1], where v1 stretches them."""
    return tf.image.convert_image_dtype(tf.convert_to_tensor(images), tf.uint8, saturate=True)
