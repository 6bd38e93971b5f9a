"""`Summary`: what model code may call on any summary object."""

import abc
from typing import Any


class Summary(abc.ABC):
    """The four kinds that every summary class has. `ScopedSummary` describes the arguments."""

    @abc.abstractmethod
    def scalar(self, name: str, tensor: Any, family: str | None = None) -> Any:
        """Declares one number.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            family: A prefix for the tag, which groups charts into a section.
        """

    @abc.abstractmethod
    def image(self, name: str, tensor: Any, max_outputs: int = 3, family: str | None = None) -> Any:
        """Declares a batch of images.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
        """

    @abc.abstractmethod
    def histogram(self, name: str, values: Any, family: str | None = None) -> Any:
        """Declares the distribution of a tensor.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            values: Numbers in any shape.
            family: A prefix for the tag, which groups charts into a section.
        """

    @abc.abstractmethod
    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
    ) -> Any:
        """Declares a batch of clips.

        Args:
            name: The chart's name. It is sanitized to make the tag.
            tensor: Its value.
            sample_rate: Frames per second.
            max_outputs: How many of the batch to keep.
            family: A prefix for the tag, which groups charts into a section.
        """
