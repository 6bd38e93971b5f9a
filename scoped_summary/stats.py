"""A histogram and a few scalars for a tensor, under the same tags from a graph or a loop.

Each function takes a `target`: a `ScopedSummary` or an `ArraySummary`, or a `Run` with host
values and a `step`. The histogram is at `prefix/name` and the scalars are beneath it. The prefix
may be `None`, or a label such as `"50. gradient"` that orders TensorBoard's sections.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.kinds import histogram
from scoped_summary.scopes.array_summary import ArraySummary
from scoped_summary.scopes.base import BaseSummary
from scoped_summary.values import arguments, frameworks
from scoped_summary.values.arrays import Array, blocks, to_values
from scoped_summary.writer.run import Run

_Target = BaseSummary[Any] | Run

__all__ = ["activation", "gradient", "metric", "model", "parameter"]


def metric(
    target: _Target,
    name: str,
    value: Any,
    step: Any = None,
    *,
    prefix: str | None = "metric",
) -> None:
    """Records a histogram, and the mean as `avg`.

    Args:
        target: A summary object to declare on, or a `Run` to log to.
        name: What the value is called.
        value: The tensor or array.
        step: The step, which only a `Run` takes.
        prefix: What goes before the name in the tags, or `None`.
    """
    _record(target, prefix, name, value, step, ["avg"], is_batch=True)


def activation(
    target: _Target,
    name: str,
    value: Any,
    step: Any = None,
    *,
    prefix: str | None = "activation",
) -> None:
    """Records a histogram, the L2 norm as `norm`, and the share above zero as `ratio`.

    Args:
        target: A summary object to declare on, or a `Run` to log to.
        name: What the value is called.
        value: The tensor or array.
        step: The step, which only a `Run` takes.
        prefix: What goes before the name in the tags, or `None`.
    """
    _record(target, prefix, name, value, step, ["norm", "ratio"], is_batch=True)


def parameter(
    target: _Target,
    name: str,
    value: Any,
    step: Any = None,
    *,
    prefix: str | None = "parameter",
) -> None:
    """Records a histogram, and the L2 norm as `norm`.

    Args:
        target: A summary object to declare on, or a `Run` to log to.
        name: What the value is called.
        value: The tensor or array.
        step: The step, which only a `Run` takes.
        prefix: What goes before the name in the tags, or `None`.
    """
    _record(target, prefix, name, value, step, ["norm"])


def gradient(
    target: _Target,
    name: str,
    value: Any,
    step: Any = None,
    *,
    prefix: str | None = "gradient",
) -> None:
    """Like `parameter`. `None` is skipped, and a sparse gradient counts as its dense form.

    Args:
        target: A summary object to declare on, or a `Run` to log to.
        name: What the value is called.
        value: The tensor or array.
        step: The step, which only a `Run` takes.
        prefix: What goes before the name in the tags, or `None`.
    """
    if value is not None:
        _record(target, prefix, name, value, step, ["norm"])


def model(
    target: _Target,
    named_parameters: Iterable[Any] | Mapping[str, Any],
    gradients: Iterable[Any] | Mapping[str, Any] | None = None,
    step: Any = None,
) -> None:
    """Records `parameter` and `gradient` for each of a model's parameters.

    In names, dots become slashes and `:0` goes, as does a scope that `current_scope` hides. A
    repeated name gets `_1`.

    Args:
        target: A summary object or a `Run`.
        named_parameters: TensorFlow or Keras variables, (name, value) pairs such as PyTorch's
            `named_parameters()`, or a mapping, which may be nested as Flax's are, such as
            `nnx.state(model)`.
        gradients: One for each parameter, in order or by name. By default, each one's `.grad`.
        step: The step, for a `Run`.
    """
    _check_target(target)
    items = named_parameters
    if isinstance(named_parameters, Mapping):
        items = arguments.flatten(named_parameters, "stats.model")
    pairs = [_named(item) for item in items]
    claims = names.Claims()
    for index, ((name, value), grad) in enumerate(
        zip(pairs, _aligned(gradients, pairs), strict=True)
    ):
        if frameworks.is_random_state(value):
            continue
        path, _ = claims.claim(index, _path(target, name))
        parameter(target, path, value, step)
        gradient(target, path, grad, step)


def _record(
    target: Any,
    prefix: str | None,
    name: str,
    value: Any,
    step: Any,
    measures: Sequence[str],
    *,
    is_batch: bool = False,
) -> None:
    _check_target(target)
    name = names.compose(name, None, prefix or "", clean=names.strip_slashes)
    if isinstance(target, ArraySummary):
        if not target.skip_summary:
            array = frameworks.as_array(value, f"histogram {name!r}")
            target.histogram(name, array)
            for measure, number in frameworks.measures(array, measures).items():
                target.scalar(f"{name}/{measure}", number)
    elif not isinstance(target, Run):
        from scoped_summary.graph.measures import declare

        declare(target, name, value, measures, is_batch=is_batch)
    elif not target.skip:
        array = to_values(value, f"histogram {name!r}")
        target.histogram(name, array, step)
        found = _measure(array)
        target.scalars({f"{name}/{measure}": found[measure] for measure in measures}, step)


def _check_target(target: Any) -> None:
    if not isinstance(target, BaseSummary | Run):
        hint = " Pass its run attribute." if isinstance(getattr(target, "run", None), Run) else ""
        raise TypeError(
            "The target must be a ScopedSummary, an ArraySummary or a Run, but got "
            f"{target!r:.60}.{hint}"
        )


def _path(target: Any, name: str) -> str:
    if not isinstance(target, Run | ArraySummary):
        from scoped_summary.graph.measures import unscoped

        name = unscoped(target, name)
    return name.removesuffix(":0").replace(".", "/")


def _measure(array: Array) -> dict[str, float]:
    """Returns the mean, norm and positive ratio, in float64 so that squares do not overflow."""
    total = squares = positive = 0.0
    for block in blocks(array):
        block_total, block_squares = histogram.sums(block)
        total += block_total
        squares += block_squares
        positive += int(np.count_nonzero(block > 0))
    size = array.size or math.nan
    return {"avg": total / size, "norm": math.sqrt(squares), "ratio": positive / size}


def _named(item: Any) -> tuple[str, Any]:
    if isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str):
        return item[0], item[1]
    name = getattr(item, "path", None) or getattr(item, "name", None)
    if not isinstance(name, str):
        raise TypeError(
            f"stats.model got a {type(item).__name__} that has no name. Pass variables, or "
            "(name, value) pairs such as named_parameters()."
        )
    return name, item


def _aligned(gradients: Any, pairs: list[tuple[str, Any]]) -> list[Any]:
    if gradients is None:
        return [getattr(value, "grad", None) for _, value in pairs]
    if isinstance(gradients, Mapping):
        gradients = dict(arguments.flatten(gradients, "stats.model"))
        if unknown := gradients.keys() - {name for name, _ in pairs}:
            raise ValueError(
                f"stats.model got gradients for no parameter: {sorted(unknown)}. Use their names."
            )
        return [gradients.get(name) for name, _ in pairs]
    if not isinstance(gradients, Iterable):
        raise TypeError(
            f"stats.model got {gradients!r:.60} as gradients. Pass a list or a mapping, and "
            "give the step as step=."
        )
    listed = list(gradients)
    if len(listed) != len(pairs):
        raise ValueError(
            f"stats.model got {len(listed)} gradients for {len(pairs)} parameters. "
            "Pass one for each, with None where there is none."
        )
    return listed
