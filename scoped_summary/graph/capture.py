"""Sends plain `tf.summary` calls to a summary object. Nothing else patches TensorFlow."""

import contextlib
import functools
import importlib
import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import tensorflow as tf

from scoped_summary import errors
from scoped_summary.graph import conversions, internals, plain_calls
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.name_scopes import Redirection
from scoped_summary.graph.tracing import plain_python

_PARENTS = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
# TensorFlow's own helpers, and tf-slim, call these modules instead of the public ones.
_V1_MODULE, _V2_MODULE = "tensorflow.python.summary.summary", "tensorflow.python.ops.summary_ops_v2"
_HELPERS = ("tensorflow.", "tensorflow_estimator.", "tf_slim.")
_GO_BETWEENS = ("scoped_summary.", "tensorflow.python.autograph.")
_GLOBAL = tf.compat.v1.GraphKeys.SUMMARIES


class _Capture:
    """One entry into `capture`.

    Attributes:
        target: Where calls go.
        lent: The ops that stand in the global collection until exit, for code that looks there.
    """

    def __init__(self, target: Summary) -> None:
        self.target = target
        self.lent: list[tf.Tensor] = []


class _Thread(threading.local):
    capture: _Capture | None = None
    redirection: Redirection | None = None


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
                    for owner, name, wrap in _patch_list():
                        original = getattr(owner, name)
                        undo.callback(setattr, owner, name, original)
                        setattr(owner, name, wrap(name, original))
                    self._undo = undo.pop_all()
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


_thread = _Thread()
_patches = _Patches()
# The names of the ops that asked for other collections than the global one.
_not_global: weakref.WeakKeyDictionary[tf.Graph, set[str]] = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def capture(target: Summary) -> Iterator[None]:
    """Declares this thread's plain summary calls on `target`, until exit."""
    entered = _Capture(target)
    try:
        with _patches, _setting("capture", entered):
            yield
    finally:
        _take_back(entered.lent)


def suspended() -> AbstractContextManager[None]:
    """Returns a context in which this thread's plain calls are TensorFlow's again."""
    return _setting("capture", None)


def current_target() -> Summary | None:
    """Returns what this thread is capturing for."""
    return _thread.capture.target if _thread.capture else None


def redirection() -> Redirection | None:
    """Tells whose plain call the summary that is being declared came from, if from any."""
    return _thread.redirection


@contextlib.contextmanager
def _setting(attribute: str, value: Any) -> Iterator[None]:
    previous = getattr(_thread, attribute)
    setattr(_thread, attribute, value)
    try:
        yield
    finally:
        setattr(_thread, attribute, previous)


def _take_back(lent: list[tf.Tensor]) -> None:
    unwanted = set(map(id, lent))
    for graph in {op.graph for op in lent}:
        collection = graph.get_collection_ref(_GLOBAL)
        collection[:] = [op for op in collection if id(op) not in unwanted]
        if not (collection or graph.finalized):
            graph.clear_collection(_GLOBAL)


def _patch_list() -> Iterator[tuple[Any, str, Callable[[str, Any], Any]]]:
    wrappers = {
        **dict.fromkeys(plain_calls.DECLARERS, _redirect),
        "should_record_summaries": _answer_whether_recording,
        "merge_all": _merge_captured,
    }
    for module in _summary_modules():
        yield from (
            (module, name, wrap) for name, wrap in wrappers.items() if hasattr(module, name)
        )
    yield tf.Graph, "add_to_collection", _report_leaks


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
    modules += [module.experimental for module in modules if hasattr(module, "experimental")]
    modules += filter(None, map(sys.modules.get, (_V1_MODULE, _V2_MODULE)))
    return list({id(module): module for module in modules}.values())


@functools.cache
def _redirect(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(original)
    is_v1 = "collections" in signature.parameters

    @functools.wraps(original)
    def redirected(*args: Any, **kwargs: Any) -> Any:
        entered = _thread.capture
        if entered is None or not plain_calls.is_served(entered.target, name):
            return original(*args, **kwargs)
        given = signature.bind(*args, **kwargs).arguments
        # The target may itself be written with plain calls.
        with suspended(), _setting("redirection", _whose_call()):
            op = plain_calls.declare(entered.target, name, given, _tensorflow_condition)
            if is_v1 and tf.is_symbolic_tensor(op):
                _join_collections(op, given.get("collections"), entered)
        return op if is_v1 else _is_recording(entered.target)

    return plain_python(redirected)


def _whose_call() -> Redirection:
    modules = (frame.f_globals.get("__name__", "") for frame in internals.frames())
    caller = next((module for module in modules if not module.startswith(_GO_BETWEENS)), "")
    return Redirection.HELPER if caller.startswith(_HELPERS) else Redirection.USER


def _join_collections(op: tf.Tensor, keys: Any, entered: _Capture) -> None:
    if keys is not None and _GLOBAL not in keys:
        _not_global.setdefault(op.graph, set()).add(op.name)
    for key in [_GLOBAL] if keys is None else keys:
        if key == _GLOBAL and any(each is op for each in op.graph.get_collection_ref(key)[-1:]):
            continue  # The target has put it there.
        op.graph.add_to_collection(key, op)
        entered.lent += [op] if key == _GLOBAL else []


@functools.cache
def _answer_whether_recording(_: str, original: Callable[[], Any]) -> Callable[[], Any]:
    @functools.wraps(original)
    def should_record_summaries() -> Any:
        return _is_recording(_thread.capture.target) if _thread.capture else original()

    return plain_python(should_record_summaries)


@functools.cache
def _merge_captured(_: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def merge_all(key: str = _GLOBAL, scope: str | None = None, name: str | None = None) -> Any:
        # The global collection may hold another candidate's summaries, under the same tags.
        gather = getattr(current_target(), "merge_all", None)
        if not gather or key != _GLOBAL or scope or tf.executing_eagerly():
            return original(key, scope, name)
        ops = [op for op in gather() if op.name not in _not_global.get(op.graph, ())]
        return tf.raw_ops.MergeSummary(inputs=ops, name=name) if ops else tf.constant("")

    return plain_python(merge_all)


@functools.cache
def _report_leaks(_: str, original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def add_to_collection(graph: tf.Graph, name: Any, value: Any) -> None:
        original(graph, name, value)
        entered = _thread.capture
        if name == _GLOBAL and entered and not any(value is each for each in entered.lent):
            errors.warn(
                f"The summary {getattr(value, 'name', value)!r} got past capture(), into the "
                "global collection. Call tf.compat.v1.summary.scalar and its kin through their "
                "module, not by a name that was imported earlier, or use the summary object."
            )

    return plain_python(add_to_collection)


def _tensorflow_condition() -> Any:
    """Returns what `tf.summary.record_if` has put in force, which no public function gives."""
    state = getattr(sys.modules.get(_V2_MODULE), "_summary_state", None)
    condition = getattr(state, "is_recording", None)
    condition = condition() if callable(condition) else condition
    return True if condition is None else condition


def _is_recording(target: Summary) -> tf.Tensor:
    is_skipped = getattr(target, "skip_summary", False)
    return tf.convert_to_tensor(conversions.to_condition([not is_skipped, _tensorflow_condition()]))
