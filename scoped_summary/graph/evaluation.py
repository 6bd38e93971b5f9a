"""Evaluates what summary objects hold, for `scoped_summary.testing`."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from scoped_summary import names
from scoped_summary.events.protos import Event, Summary
from scoped_summary.graph.declaring import blocks
from scoped_summary.graph.declaring.regions import Entry
from scoped_summary.graph.hook import feeds
from scoped_summary.graph.summary import ScopedSummary

_v1 = tf.compat.v1


def serialized_summaries(
    summary: Any, session: Any, feed_dict: Any, only: names.Globs, *, needs_feeds: bool = True
) -> list[Any]:
    """Returns the value of each summary op. `testing.evaluate` describes the arguments.

    Unless it `needs_feeds`, a summary that lacks one gives its tags, with no real value.
    """
    with _session_for(session) as active:
        if not isinstance(summary, ScopedSummary):
            return _written_by_pairs(summary.summary_tuples(), active, feed_dict, only)
        _check_is_in_its_graph(summary)
        entries = summary._entries(only)
        if active is None:
            return [entry.op() for entry in entries]
        ready = [
            entry
            for entry in entries
            if needs_feeds or not feeds.unfed(active.graph, entry.op(), feed_dict)
        ]
        blanks = [_blank(entry) for entry in entries if entry not in ready]
        return [*active.run([entry.op() for entry in ready], feed_dict), *blanks]


def evaluated(collected: Any, session: Any, feed_dict: Any) -> Any:
    """Returns a result of `collect` with values in place of any symbolic tensors."""
    if not any(map(tf.is_symbolic_tensor, tf.nest.flatten(collected))):
        return collected
    with _session_for(session) as active:
        return collected if active is None else active.run(collected, feed_dict)


@contextlib.contextmanager
def _session_for(session: Any) -> Iterator[Any]:
    session = session or (None if tf.executing_eagerly() else _v1.get_default_session())
    if session is not None:
        with session.graph.as_default():
            yield session
    elif tf.executing_eagerly():
        yield None
    else:
        with _v1.Session() as fresh:
            fresh.run([_v1.global_variables_initializer(), _v1.local_variables_initializer()])
            yield fresh


def _check_is_in_its_graph(summary: ScopedSummary) -> None:
    declarations = summary._declarations
    has_any_here = any(
        region.tags.is_used for region in declarations.regions(blocks.current_block())
    )
    if declarations.last_in_graph and not has_any_here:
        raise ValueError(
            f"{summary!r} declared {declarations.last_in_graph!r} in another graph, and nothing in "
            "this one. Check it within graph.as_default(), pass session=, or check what its "
            "function's collect() returned."
        )


def _blank(entry: Entry) -> Summary:
    kind, value = entry.field.kind, entry.tensors["value"]
    count = 1
    if kind.tags("", 2)[0] != kind.tags("", 2)[1]:  # Each item of the batch has a tag.
        batch = value.shape[0] if value.shape.rank else None
        count = min(size for size in (batch, kind.limit) if size is not None)
    return Summary(
        value=[{"tag": tag, "simple_value": 0} for tag in kind.tags(entry.field.tag, count)]
    )


def _written_by_pairs(pairs: Any, session: Any, feed_dict: Any, only: names.Globs) -> list[Any]:
    """Evaluates AdaNet's deferred summaries by writing them, and reading the file back."""
    with tempfile.TemporaryDirectory() as folder:
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            done = [write(tensor, 0) for write, tensor in pairs]
        if session is None:
            writer.close()
        else:
            for fetches in (writer.init(), done, writer.close()):
                session.run(fetches, feed_dict)
        (path,) = tf.io.gfile.glob(f"{folder}/*")
        events = [Event.FromString(e.SerializeToString()) for e in _v1.train.summary_iterator(path)]
    patterns = names.glob_list(only)
    values = [v for event in events for v in event.summary.value if names.matches(v.tag, patterns)]
    return [Summary(value=values)]
