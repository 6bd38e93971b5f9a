"""Text and tables, which TensorBoard renders as Markdown."""

import numbers
import re
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.encoding import arguments
from scoped_summary.encoding.arrays import to_array
from scoped_summary.events.protos import Summary, TensorProto, metadata_for


def encode(text: Any, label: str, *, verbatim: bool = False) -> Summary.Value:
    """Returns the value for a string, a list of them, or a table."""
    table = np.array(_to_lists(text, label), dtype=object)
    if table.ndim > 2 or any(isinstance(cell, list) for cell in table.flat):
        raise ValueError(
            f"{label} is not a table. Pass a string, a list, or a list of rows of equal length."
        )
    arguments.check_size(sum(map(len, table.flat)), label)
    cells = [names.utf8(_fence(cell) if verbatim else cell, label) for cell in table.flat]
    arguments.check_size(sum(map(len, cells)), label)  # A character may take four bytes.
    shape = {"dim": [{"size": size} for size in table.shape]}
    return Summary.Value(
        metadata=metadata_for("text"),
        tensor=TensorProto(dtype="DT_STRING", tensor_shape=shape, string_val=cells),
    )


def _to_lists(text: Any, label: str, *, is_cell: bool = False) -> Any:
    """Returns a string, or nested lists of strings."""
    if isinstance(text, str):
        return text
    if isinstance(text, bytes):
        try:
            return text.decode()
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{label} is not UTF-8 at byte {error.start}. Decode it with its own encoding."
            ) from None
    if isinstance(text, list | tuple):
        return [_to_lists(cell, label, is_cell=True) for cell in text]
    content = to_array(text, label).tolist()
    if isinstance(content, str | bytes | list):
        return _to_lists(content, label)
    if is_cell and (content is None or isinstance(content, numbers.Number)):
        return str(text if isinstance(text, np.generic) else content)
    raise TypeError(
        f"{label} must be a string or a table, but got {type(text).__name__}. Pass str() of it."
    )


def _fence(text: str) -> str:
    """Wraps text in a code fence that nothing in it can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}"
