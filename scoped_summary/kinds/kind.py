"""`Kind`: what the rest of the library may ask of any kind of summary."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from tensorboard.compat.proto import summary_pb2

from scoped_summary.events.protos import Summary, SummaryMetadata
from scoped_summary.events.storage import Storage
from scoped_summary.values import arguments

# A summary's inputs by role. All have a "value", and audio has a "sample_rate" too.
Inputs = Mapping[str, Any]


class Subject(NamedTuple):
    """The name of the summary being encoded, for errors, and a way to warn about it.

    Attributes:
        label: How errors name it, such as `"image 'samples'"`.
        notify: Warns of something about it, given the rest of a sentence.
    """

    label: str
    notify: Callable[[str], None]


class Place(NamedTuple):
    """Where a summary is being logged: the logdir, the run's folder in it, the tag and the step."""

    storage: Storage
    run: str
    tag: str
    step: int


@dataclasses.dataclass(frozen=True)
class Kind(abc.ABC):
    """A type of summary, such as scalar. An instance holds the options of one call.

    Attributes:
        name: The method that logs it.
        plugin: The TensorBoard dashboard that shows it.
        data_class: How TensorBoard's loaders store it.
        v1_field: The field of a summary's value that only this kind uses, if there is one.
        suffix: What follows its name in the tag.
        batch_ranks: The ranks at which a declared value's first axis is a batch.
        has_own_tags: Whether its values come with tags, which stay as they are.
        is_pooled: Whether `combine` takes every replica's values, and not just the first's.
    """

    name: ClassVar[str]
    plugin: ClassVar[str]
    data_class: ClassVar[Any] = summary_pb2.DATA_CLASS_TENSOR
    v1_field: ClassVar[str | None] = None
    suffix: ClassVar[str] = ""
    batch_ranks: ClassVar[tuple[int, ...]] = ()
    has_own_tags: ClassVar[bool] = False
    is_pooled: ClassVar[bool] = False

    @classmethod
    def stored_as(cls) -> type["Kind"]:
        """Returns the kind that a reader finds in the file."""
        return cls

    @classmethod
    def metadata(cls, content: bytes = b"") -> SummaryMetadata:
        """Returns the metadata that both of TensorBoard's loaders need."""
        plugin = {"plugin_name": cls.plugin, "content": content}
        return SummaryMetadata(plugin_data=plugin, data_class=cls.data_class)

    @property
    def limit(self) -> int | None:
        """How many items of a batch are kept, or `None` for all."""
        return getattr(self, "max_outputs", None)

    def checked(self, label: str) -> "Kind":
        """Returns a copy whose options are valid, and plain Python."""
        return self

    def tags(self, tag: str, count: int) -> list[str]:
        """Returns the final tag of each of the values that one call gave."""
        return [tag + self.suffix] * count

    def put_tags(self, values: Sequence[Summary.Value], tag: str) -> None:
        """Sets the tag of each value that `encode` returned."""
        for value, own in zip(values, self.tags(tag, len(values)), strict=True):
            value.tag = own

    def combine(self, replicas: Sequence[Inputs], label: str) -> Inputs:
        """Returns the inputs that stand for those of several replicas."""
        return replicas[0]

    def prepared(self, inputs: Inputs, subject: Subject) -> Inputs:
        """Checks and converts what both `encode` and `save_files` need."""
        return inputs

    @abc.abstractmethod
    def encode(self, inputs: Inputs, subject: Subject) -> list[Summary.Value]:
        """Returns untagged values. Tags are claimed afterwards, so a bad input claims none."""

    def save_files(self, inputs: Inputs, place: Place) -> None:
        """Stores what its dashboard reads from outside the event files, if anything."""
        return

    @classmethod
    def decode(cls, value: Summary.Value) -> list[Any]:
        """Returns what a stored value holds. Only TensorFlow 2's batches hold several things."""
        return cls.stored_as().decode(value)

    @classmethod
    def check(cls, value: Summary.Value) -> None:
        """Raises `ValueError` or the like if a stored value cannot be decoded."""
        cls.decode(value)


@dataclasses.dataclass(frozen=True)
class NumberedKind(Kind):
    """A kind that tags the items of a batch `name/0`, `name/1` and so on, as v1 ops do."""

    data_class = summary_pb2.DATA_CLASS_BLOB_SEQUENCE

    max_outputs: int | None = None

    def checked(self, label: str) -> Kind:
        return dataclasses.replace(self, max_outputs=arguments.to_limit(self.max_outputs, label))

    def tags(self, tag: str, count: int) -> list[str]:
        if self.max_outputs == 1:
            return super().tags(tag, count)
        return [f"{tag}{self.suffix}/{index}" for index in range(count)]
