"""Helpers for testing code that declares or writes summaries, under absltest or pytest."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from scoped_summary import names
from scoped_summary.events.logdir import Logdir
from scoped_summary.events.protos import Summary
from scoped_summary.kinds import kind_of
from scoped_summary.reader.logs import Logs, read
from scoped_summary.values import messages

if TYPE_CHECKING:
    from scoped_summary.graph.summary import ScopedSummary

__all__ = ["SummaryAssertions", "evaluate", "parse"]


def parse(serialized: Any) -> dict[str, Any]:
    """Returns `{tag: value}` for a `Summary`, its bytes, an eager tensor of them, or a list.

    A scalar is a `float`. Other kinds are the values of `Logs`'s points: a `Histogram`, an
    `Image`, an `Audio`, a string or an array. A `tf.summary` batch of several is a list.

    Raises:
        ValueError: If a tag stands twice, so that a dict would hide one of its values.
    """
    found: dict[str, Any] = {}
    for value in messages.parse(Summary, serialized, "parse").value:
        if value.tag in found:
            raise ValueError(f"The tag {value.tag!r} stands twice. Parse each summary by itself.")
        items = kind_of(value).decode(value)
        found[value.tag] = items[0] if len(items) == 1 else items
    return found


def evaluate(
    summary: "ScopedSummary",
    *,
    session: Any = None,
    feed_dict: Mapping[Any, Any] | None = None,
    only: names.Globs = None,
) -> dict[str, Any]:
    """Returns `{tag: value}` for what a `ScopedSummary` holds, which it leaves as it is.

    Args:
        summary: The object.
        session: The session to run in. By default the current one or, with none, a new one
            in which the current graph's variables are initialized. Unused eagerly.
        feed_dict: Values for placeholders.
        only: As for `ScopedSummary.merge_all`.
    """
    from scoped_summary.graph.evaluation import serialized_summaries

    return parse(serialized_summaries(summary, session, feed_dict, only))


class SummaryAssertions:
    """A mixin for test cases. Each failure's message shows what was there.

    A `summary` may be a `ScopedSummary`, anything that `parse` takes, or a dict from either.
    """

    def assertTags(self, summary: Any, expected: Iterable[str]) -> None:
        """Asserts that a summary has exactly these tags, in any order."""
        _assert_same("tags", _values(summary), expected)

    def assertScalars(
        self, summary: Any, expected: Mapping[str, float], *, tolerance: float = 1e-6
    ) -> None:
        """Asserts that a summary has these scalars, among any others. NaN equals NaN.

        The tolerance is relative, or absolute near zero.
        """
        found = _values(summary)
        wrong = [tag for tag in expected if not _is_close(found.get(tag), expected[tag], tolerance)]
        if wrong:
            shown = {t: v if isinstance(v, float) else type(v).__name__ for t, v in found.items()}
            raise AssertionError(
                f"Scalars {wrong} differ. Expected {dict(expected)}, found {shown}."
            )

    def assertRuns(self, logdir: Logdir | Logs, expected: Iterable[str]) -> None:
        """Asserts that a logdir has exactly these runs, in any order."""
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
        """Asserts that a scalar's final history is exactly this `{step: value}`."""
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


def _values(summary: Any) -> Mapping[str, Any]:
    if isinstance(summary, Mapping):
        return summary
    return evaluate(summary) if hasattr(summary, "merge_all") else parse(summary)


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
