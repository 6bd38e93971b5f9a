"""Helpers for testing code that declares or writes summaries, under absltest or pytest."""

import math
import posixpath
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from scoped_summary import names
from scoped_summary.events.logdir import Logdir
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import kind_of
from scoped_summary.reader.logs import Logs, read
from scoped_summary.scopes import combining, nest
from scoped_summary.scopes.array_summary import ArraySummary
from scoped_summary.values import messages

__all__ = ["SummaryAssertions", "evaluate", "parse"]


def parse(serialized: Any) -> dict[str, Any]:
    """Returns `{tag: value}` for a `Summary`, its bytes, an eager tensor of them, or a list.

    It also takes what `collect` evaluated to, and gives what `Writer.write` would store. If
    several scopes in it share a tag, every key is `scope/tag`.

    A scalar is a `float`. Other kinds are the values of `Logs`'s points: a `Histogram`, an
    `Image`, an `Audio`, a string or an array. A `tf.summary` batch of several is a list.

    Args:
        serialized: What to parse.

    Raises:
        ValueError: If a tag stands twice, so that a dict would hide one of its values.
    """
    if nest.holds_collected(serialized) or (isinstance(serialized, Mapping) and not serialized):
        serialized = _encode(serialized)
    found: dict[str, Any] = {}
    for value in messages.parse(Summary, serialized, "parse").value:
        if value.tag in found:
            raise ValueError(f"The tag {value.tag!r} stands twice. Parse each summary by itself.")
        items = kind_of(value).decode(value)
        found[value.tag] = items[0] if len(items) == 1 else items
    return found


def evaluate(
    summary: Any,
    *,
    session: Any = None,
    feed_dict: Mapping[Any, Any] | None = None,
    only: names.Globs = None,
) -> dict[str, Any]:
    """Returns `{tag: value}` for what a summary object holds, which it leaves as it is.

    Args:
        summary: An object of any of our summary classes, a result of `collect`, or summary ops.
        session: The session to run in. By default the current one or, with none, a new one
            in which the current graph's variables are initialized. Unused eagerly.
        feed_dict: Values for placeholders.
        only: As for `ScopedSummary.merge_all`.

    Raises:
        ValueError: If the object has declared summaries, but only in another graph.
    """
    return _evaluate(summary, session, feed_dict, only)


class SummaryAssertions:
    """A mixin for test cases. Each failure's message shows what was there.

    A `summary` may be anything that `evaluate` or `parse` takes, or a dict from either.
    `session` and `feed_dict` are as for `evaluate`.
    """

    def assertTags(
        self,
        summary: Any,
        expected: Iterable[str],
        *,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        """Asserts that a summary has exactly these tags, in any order. It needs no feeds.

        Args:
            summary: What to check.
            expected: The tags.
            session: As for `evaluate`.
            feed_dict: As for `evaluate`.
        """
        _assert_same("tags", _values(summary, session, feed_dict, needs_feeds=False), expected)

    def assertScalars(
        self,
        summary: Any,
        expected: Mapping[str, float],
        *,
        tolerance: float = 1e-6,
        session: Any = None,
        feed_dict: Mapping[Any, Any] | None = None,
    ) -> None:
        """Asserts that a summary has these scalars, among any others. NaN equals NaN.

        Args:
            summary: What to check.
            expected: Their values by tag.
            tolerance: By how much a value may differ: relatively, or absolutely near zero.
            session: As for `evaluate`.
            feed_dict: As for `evaluate`.
        """
        found = _values(summary, session, feed_dict)
        wrong = [tag for tag in expected if not _is_close(found.get(tag), expected[tag], tolerance)]
        if wrong:
            shown = {t: v if isinstance(v, float) else type(v).__name__ for t, v in found.items()}
            raise AssertionError(
                f"Scalars {wrong} differ. Expected {dict(expected)}, found {shown}."
            )

    def assertRuns(self, logdir: Logdir | Logs, expected: Iterable[str]) -> None:
        """Asserts that a logdir has exactly these runs, in any order.

        Args:
            logdir: A logdir, or what `read` returned.
            expected: The runs' folders.
        """
        _assert_same("runs", _logs(logdir).runs, expected)

    def assertLogged(
        self,
        logdir: Logdir | Logs,
        run: str,
        tag: str,
        expected: Mapping[int, float],
        *,
        tolerance: float = 1e-6,
    ) -> None:
        """Asserts that a scalar's final history is exactly this `{step: value}`.

        Args:
            logdir: A logdir, or what `read` returned.
            run: The run's folder.
            tag: The scalar.
            expected: Its values by step.
            tolerance: By how much a value may differ: relatively, or absolutely near zero.
        """
        try:
            series = _logs(logdir).scalars(run, tag)
        except (KeyError, ValueError) as error:
            raise AssertionError(str(error)) from None
        found = dict(zip(series.steps.tolist(), series.values.tolist(), strict=True))
        if found.keys() != expected.keys() or not all(
            _is_close(found[step], value, tolerance) for step, value in expected.items()
        ):
            raise AssertionError(
                f"Expected {dict(expected)} for {tag!r} in {run!r}, found {found}."
            )


def _values(summary: Any, session: Any, feed_dict: Any, *, needs_feeds: bool = True) -> Any:
    if isinstance(summary, Mapping) and not nest.holds_collected(summary):
        return summary
    try:
        return _evaluate(summary, session, feed_dict, None, needs_feeds=needs_feeds)
    except ValueError as error:
        raise AssertionError(str(error)) from None


def _evaluate(
    summary: Any, session: Any, feed_dict: Any, only: names.Globs, *, needs_feeds: bool = True
) -> dict[str, Any]:
    if isinstance(summary, ArraySummary):
        return parse(summary._pack(only, forget=False))
    if "tensorflow" in sys.modules:
        from scoped_summary.graph import evaluation

        if hasattr(summary, "merge_all") or hasattr(summary, "summary_tuples"):
            arguments = summary, session, feed_dict, only
            return parse(evaluation.serialized_summaries(*arguments, needs_feeds=needs_feeds))
        summary = evaluation.evaluated(summary, session, feed_dict)
    patterns = names.glob_list(only)
    return {tag: value for tag, value in parse(summary).items() if names.matches(tag, patterns)}


def _encode(collected: Any) -> Summary:
    """Returns collected values as one summary. If scopes share a tag, each tag gets its scope's."""
    values = []
    for parcel in nest.unpack(collected):
        if parcel.header.is_stack:
            for fields, numbers in combining.scalars_by_folder(parcel):
                for field, number in zip(fields, numbers, strict=True):
                    values.append((field.folder, Summary.Value(tag=field.tag, simple_value=number)))
        elif (inputs := combining.combine_inputs(parcel)) is not None:
            field = parcel.header.fields[0]
            values += [(field.folder, value) for value in field.encode(inputs)]
    if len({value.tag for _, value in values}) < len(values):
        for folder, value in values:
            value.tag = posixpath.normpath(posixpath.join(names.as_typed(folder), value.tag))
    return Summary(value=[value for _, value in values])


def _logs(logdir: Logdir | Logs) -> Logs:
    return logdir if isinstance(logdir, Logs) else read(logdir)


def _assert_same(what: str, found: Iterable[str], expected: Iterable[str]) -> None:
    have, want = set(found), {expected} if isinstance(expected, str) else set(expected)
    if have != want:
        raise AssertionError(
            f"Found the {what} {sorted(have)}. Missing: {sorted(want - have)}. "
            f"Unexpected: {sorted(have - want)}."
        )


def _is_close(found: Any, expected: float, tolerance: float) -> bool:
    if not isinstance(found, float):
        return False
    if math.isnan(expected):
        return math.isnan(found)
    return math.isclose(found, expected, rel_tol=tolerance, abs_tol=tolerance)
