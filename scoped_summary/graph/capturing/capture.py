"""Sends plain `tf.summary` calls to a summary object. Nothing else patches TensorFlow.

* TensorFlow stays patched while any thread captures. `_Patches` counts them, under its lock.
* Only a capturing thread's calls are redirected, and those of the replicas that it starts.
* A call under a writer that became the default inside the capture reaches that writer too.
"""

import contextlib
import functools
import importlib
import inspect
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, NamedTuple

import tensorflow as tf

from scoped_summary import errors
from scoped_summary.graph import private, tracing
from scoped_summary.graph.capturing import plain_calls
from scoped_summary.graph.declaring import conversions
from scoped_summary.graph.interface import Summary
from scoped_summary.graph.tracing import plain_python
from scoped_summary.scopes import disabling

_PARENTS = ("tensorflow", "tensorflow.compat.v1", "tensorflow.compat.v2")
_GLOBAL = tf.compat.v1.GraphKeys.SUMMARIES


class PlainCall(NamedTuple):
    """The `tf.summary` call that a capture is redirecting.

    Attributes:
        is_v1: Whether it is one of `tf.compat.v1.summary`'s.
        step: The step that it gave or that was the default, if any.
        has_writer: Whether it also reaches a writer that became the default in the capture.
    """

    is_v1: bool
    step: Any
    has_writer: bool


class _Capture:
    """The state of one active `capture()` context.

    Attributes:
        target: Where calls go.
        trace_key: What keeps the traces that are made for this target apart from all others.
        temporary_ops: Those that are in the global collection until exit, for code that reads it.
        outer_writer: The default writer from before any capture, which gets none of the calls.
    """

    def __init__(self, target: Summary) -> None:
        self.target = target
        self.trace_key = vars(target).setdefault("_trace_key", uuid.uuid4().hex)
        self.temporary_ops: list[tf.Tensor] = []
        around = _thread.capture
        self.outer_writer: object = around.outer_writer if around else _default_writer()

    def has_own_writer(self) -> bool:
        """Tells whether the captured code has made a writer the default."""
        writer = _default_writer()
        return writer is not None and writer is not self.outer_writer


class _Thread(threading.local):
    call: PlainCall | None = None

    def __init__(self) -> None:
        self.capture: _Capture | None = getattr(threading.current_thread(), "_capture", None)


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
        _remove_from_global(entered.temporary_ops)


def suspended() -> AbstractContextManager[None]:
    """Returns a context in which this thread's plain calls are TensorFlow's again."""
    return _setting("capture", None)


def current_target() -> Summary | None:
    """Returns what this thread is capturing for."""
    return _thread.capture.target if _thread.capture else None


def plain_call() -> PlainCall | None:
    """Returns the plain call that the summary being declared came from, if it came from one."""
    return _thread.call


def is_active() -> bool:
    """Tells whether this thread is within a capture."""
    return bool(_thread.capture or _thread.call)


@contextlib.contextmanager
def _setting(attribute: str, value: Any) -> Iterator[None]:
    previous = getattr(_thread, attribute)
    setattr(_thread, attribute, value)
    try:
        yield
    finally:
        setattr(_thread, attribute, previous)


def _remove_from_global(temporary_ops: list[tf.Tensor]) -> None:
    unwanted = set(map(id, temporary_ops))
    for graph in {op.graph for op in temporary_ops}:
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
    # TensorFlow's own helpers, and tf-slim, call these modules instead of the public ones.
    inner = filter(None, map(private.find, ("v1_summary_module", "v2_summary_module")))
    for module in (*_public_modules(), *inner):
        yield from (
            (module, name, wrap) for name, wrap in wrappers.items() if hasattr(module, name)
        )
    yield tf.Graph, "add_to_collection", _adopt_collected_ops
    if trace_keys := private.find("trace_keys"):
        yield trace_keys, "make_function_context", _trace_for_each_target
    yield tf.summary.SummaryWriter, "as_default", _note_default_writer
    if replica_thread := private.find("replica_thread"):
        yield replica_thread, "__init__", _pass_to_replica


@functools.cache
def _public_modules() -> list[ModuleType]:
    """Returns every public module that a summary function can be reached through."""
    modules = [tf.summary, tf.compat.v1.summary, tf.compat.v2.summary]
    for name in _PARENTS:
        parent: Any = importlib.import_module(name)
        modules.append(attribute := parent.summary)
        # Importing it by name makes a second module, and rebinds the parent's attribute.
        with contextlib.suppress(ImportError):
            modules.append(importlib.import_module(f"{name}.summary"))
        parent.summary = attribute
    modules += [module.experimental for module in modules if hasattr(module, "experimental")]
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
        step = None if is_v1 else given.get("step")
        step = tf.summary.experimental.get_step() if step is None and not is_v1 else step
        call = PlainCall(is_v1, step, not is_v1 and entered.has_own_writer())
        # The target, and TensorFlow's function, may themselves be written with plain calls.
        with suspended():
            written = original(*args, **kwargs) if call.has_writer else None
            if disabling.is_disabled(tracing.in_replica):
                op = tf.constant("")
            else:
                with _setting("call", call):
                    op = plain_calls.declare(entered.target, name, given, _tensorflow_condition)
            if is_v1 and tf.is_symbolic_tensor(op):
                _join_collections(op, given.get("collections"), entered)
        return op if is_v1 else written if call.has_writer else _is_recording(entered.target)

    return plain_python(redirected)


@functools.cache
def _note_default_writer(_: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def as_default(writer: object, *args: Any, **kwargs: Any) -> Any:
        # Code that asks for the writer means to reach it, even if it was the default already.
        if _thread.capture and writer is _thread.capture.outer_writer:
            _thread.capture.outer_writer = None
        return original(writer, *args, **kwargs)

    return plain_python(as_default)


@functools.cache
def _pass_to_replica(_: str, original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def make_thread(thread: threading.Thread, *args: Any, **kwargs: Any) -> None:
        original(thread, *args, **kwargs)
        if _thread.capture:
            vars(thread)["_capture"] = _thread.capture
            tracing.note_start_of_replica(thread)

    return make_thread


def _join_collections(op: tf.Tensor, keys: Any, entered: _Capture) -> None:
    if keys is not None and _GLOBAL not in keys:
        _not_global.setdefault(op.graph, set()).add(op.name)
    for key in [_GLOBAL] if keys is None else keys:
        if key == _GLOBAL and any(each is op for each in op.graph.get_collection_ref(key)[-1:]):
            continue  # The target has put it there.
        op.graph.add_to_collection(key, op)
        entered.temporary_ops += [op] if key == _GLOBAL else []


@functools.cache
def _answer_whether_recording(_: str, original: Callable[[], Any]) -> Callable[[], Any]:
    @functools.wraps(original)
    def should_record_summaries() -> Any:
        entered = _thread.capture
        if entered is None or entered.has_own_writer():
            return original()
        return _is_recording(entered.target)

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
def _trace_for_each_target(_: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def make_function_context(*args: Any, **kwargs: Any) -> Any:
        # A trace from before the capture, or from another candidate's, lacks these summaries.
        key = original(*args, **kwargs)
        entered = _thread.capture
        return key._replace(context=(key.context, entered.trace_key)) if entered else key

    return make_function_context


@functools.cache
def _adopt_collected_ops(_: str, original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def add_to_collection(graph: tf.Graph, name: Any, value: Any) -> None:
        original(graph, name, value)
        entered = _thread.capture
        if name != _GLOBAL or not entered or any(value is op for op in entered.temporary_ops):
            return
        if not (tf.is_symbolic_tensor(value) and hasattr(entered.target, "_declare")):
            errors.warn(
                f"The summary {getattr(value, 'name', value)!r} got past capture(), into the "
                "global collection. Call tf.compat.v1.summary.scalar and its kin through their "
                "module, or use the summary object."
            )
            return
        entered.temporary_ops.append(value)
        with suspended(), _setting("call", PlainCall(True, None, False)):
            plain_calls.adopt(entered.target, value)

    return plain_python(add_to_collection)


def _tensorflow_condition() -> Any:
    """Returns what `tf.summary.record_if` has put in force, which no public function gives."""
    condition = getattr(private.find("summary_state"), "is_recording", None)
    condition = condition() if callable(condition) else condition
    return True if condition is None else condition


def _default_writer() -> object:
    return getattr(private.find("summary_state"), "writer", None)


def _is_recording(target: Summary) -> tf.Tensor:
    is_skipped = getattr(target, "skip_summary", False) or disabling.is_disabled(tracing.in_replica)
    return tf.convert_to_tensor(conversions.to_condition([not is_skipped, _tensorflow_condition()]))
