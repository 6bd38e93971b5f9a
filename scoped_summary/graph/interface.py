"""`Summary`: what model code may call on any summary object."""

import abc
from typing import Any


class Summary(abc.ABC):
    """The four kinds that every summary class has. `ScopedSummary` describes the arguments."""

    @abc.abstractmethod
    def scalar(self, name: str, tensor: Any, family: str | None = None) -> Any:
        """Declares one number."""

    @abc.abstractmethod
    def image(self, name: str, tensor: Any, max_outputs: int = 3, family: str | None = None) -> Any:
        """Declares a batch of images."""

    @abc.abstractmethod
    def histogram(self, name: str, values: Any, family: str | None = None) -> Any:
        """Declares the distribution of a tensor."""

    @abc.abstractmethod
    def audio(
        self,
        name: str,
        tensor: Any,
        sample_rate: Any,
        max_outputs: int = 3,
        family: str | None = None,
    ) -> Any:
        """Declares a batch of clips."""
