"""Text and tables, which TensorBoard renders as Markdown."""

import dataclasses
import numbers
import re
from typing import Any

import numpy as np

from scoped_summary import names
from scoped_summary.events.protos import Summary, TensorProto
from scoped_summary.kinds import tensor_protos
from scoped_summary.kinds.kind import Inputs, Kind, Subject
from scoped_summary.values import arguments
from scoped_summary.values.arrays import to_array


@dataclasses.dataclass(frozen=True)
class TextKind(Kind):
    """A string, a list of them, or a table. It is Markdown, unless `verbatim`.

    Attributes:
        like_v1: Whether any rank and any bytes will do, as for TensorFlow's op.
    """

    name = "text"
    plugin = "text"

    verbatim: bool = False
    like_v1: bool = False

    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        label = subject.label
        # TensorBoard fails on bytes that are not UTF-8, so they cannot stay as they are.
        errors = "backslashreplace" if self.like_v1 else "strict"
        table = np.array(_to_lists(inputs["value"], label, errors), dtype=object)
        is_too_deep = table.ndim > 2 and not self.like_v1
        if is_too_deep or any(isinstance(cell, list) for cell in table.flat):
            raise ValueError(
                f"{label} is not a table. Pass a string, a list, or a list of rows of equal length."
            )
        arguments.check_size(sum(map(len, table.flat)), label)
        cells = [names.utf8(_fence(cell) if self.verbatim else cell, label) for cell in table.flat]
        arguments.check_size(sum(map(len, cells)), label)  # A character may take four bytes.
        shape = {"dim": [{"size": size} for size in table.shape]}
        tensor = TensorProto(dtype="DT_STRING", tensor_shape=shape, string_val=cells)
        return [Summary.Value(metadata=self.metadata(), tensor=tensor)]

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Any]:
        array = tensor_protos.to_array(value.tensor)
        if array.shape == (1,) and value.tag.endswith("/text_summary"):
            array = array.reshape(())  # PyTorch and tensorboardX wrap their one string in a list.
        cells = np.array(list(map(_to_text, array.flat)), object)
        return [cells.reshape(array.shape).tolist()]


def _to_text(cell: Any) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _to_lists(text: Any, label: str, errors: str, *, is_cell: bool = False) -> Any:
    """Returns a string, or nested lists of strings."""
    if isinstance(text, str):
        return text
    if isinstance(text, bytes):
        try:
            return text.decode(errors=errors)
        except UnicodeDecodeError as error:
            raise ValueError(
                f"{label} is not UTF-8 at byte {error.start}. Decode it with its own encoding."
            ) from None
    if isinstance(text, list | tuple):
        return [_to_lists(cell, label, errors, is_cell=True) for cell in text]
    content = to_array(text, label).tolist()
    if isinstance(content, str | bytes | list):
        return _to_lists(content, label, errors)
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
