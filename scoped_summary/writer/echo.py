"""Repeats scalars on the console, for `Writer(echo=True)`."""

import functools
import logging
from collections.abc import Sequence

from scoped_summary.names import printable


def echo(folder: str, step: int, tags: Sequence[str], numbers: Sequence[float]) -> None:
    """Logs one line, such as `[dnn/valid] step 100: loss=0.25 accuracy=0.93`."""
    values = " ".join(f"{tag}={number:.6g}" for tag, number in zip(tags, numbers, strict=True))
    if not logging.root.handlers:  # absl's own functions do the same outside app.run.
        logging.basicConfig()
    logger().info("%s", printable(f"[{folder or '.'}] step {step}: {values}"))


@functools.cache
def logger() -> logging.Logger:
    """Returns the logger. absl is imported only on demand, because that defines flags."""
    import absl.logging

    # absl hides INFO outside app.run. A child with its own level shows what was asked for.
    child: logging.Logger = absl.logging.get_absl_logger().getChild("scoped_summary")
    child.setLevel(logging.INFO)
    return child
