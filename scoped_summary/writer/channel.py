"""What a writer knows of one run folder: its tags, their kinds, and its splits."""

import functools
import os
import time
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from scoped_summary import errors, names
from scoped_summary.encoding import arguments, histogram, hparams, scalar
from scoped_summary.events.protos import Event, SessionLog, Summary, kind_of, metadata_for
from scoped_summary.writer.echo import echo
from scoped_summary.writer.restarts import Restart, superseded_from, survey
from scoped_summary.writer.spool import Spool

# Cached so that thousands of runs share one copy of each tag.
_compose = functools.lru_cache(maxsize=4096)(names.compose)


class Channel:
    """Names encoded values and hands them to the spool.

    Any thread may call it. It holds no lock: each claim is one atomic `dict.setdefault`.

    Attributes:
        folder: The run's folder, relative to the logdir.
        stream: Its queue in the spool.
        prefixes: The encoded start of each scalar name that needs no more checks.
        is_closed: Whether logging is refused.
    """

    __slots__ = (
        *("_described", "_echoes", "_hparams", "_kinds", "_notified", "_owners", "_restarts"),
        *("_sanitizes", "_splits", "_spool", "folder", "is_closed", "prefixes", "stream"),
    )

    def __init__(self, spool: Spool, folder: str, *, sanitize: bool, echo: bool) -> None:
        self.folder = folder
        self.stream = spool.open_stream(folder)
        self.prefixes: dict[str, bytes] = {}
        self.is_closed = False
        self._spool = spool
        self._sanitizes = sanitize
        self._echoes = echo
        self._owners: dict[str, Hashable] = {}
        self._kinds: dict[str, str] = {}
        self._described: set[str] = set()
        self._notified: set[tuple[str, str]] = set()
        self._splits: dict[Channel, None] = {}
        self._restarts: tuple[Restart, ...] = ()
        self._hparams: hparams.HParams | None = None

    def close(self) -> None:
        """Refuses further logging."""
        self.is_closed = True
        self.prefixes.clear()

    def tag_for(self, name: str, family: str | None, kind: str) -> str:
        """Returns a name's tag, which no other name in this run has."""
        clean = names.sanitize if self._sanitizes else names.strip_slashes
        is_hashable = isinstance(name, str) and isinstance(family, str | None)
        wanted = (_compose if is_hashable else names.compose)(name, family, "", clean)
        spelled = name if family is None else f"{family}/{family}/{name}"
        return self._claim_tag(spelled, wanted, kind)

    def tags_for_declared(
        self, tags: tuple[str, ...], spellings: tuple[str, ...], kind: str
    ) -> Sequence[str]:
        """Returns the tags that a `ScopedSummary` chose, but for any that another name has."""
        if tuple(map(self._owners.get, tags)) == spellings and kind not in names.SUFFIXES:
            return tags
        return [self._claim_tag(*pair, kind) for pair in zip(spellings, tags, strict=True)]

    def notify(self, label: str, message: str) -> None:
        """Warns of something about a summary, once for this run."""
        if (label, message) not in self._notified:
            self._notified.add((label, message))
            errors.warn(f"{label} in run {self.folder or '.'!r} {message}.")

    def put_named_scalars(
        self,
        numbers: dict[str, float],
        step: int,
        family: str | None = None,
        description: str | None = None,
    ) -> None:
        """Logs scalars by name, and remembers the names for the fast path."""
        tags = [self.tag_for(name, family, "scalar") for name in numbers]
        self.put_scalars(tags, list(numbers.values()), step, [description] * len(tags))
        if family is None and not self._echoes:
            self.prefixes.update(zip(numbers, map(scalar.prefix, tags), strict=True))
            if self.is_closed:  # Another thread closed the run meanwhile.
                self.prefixes.clear()

    def put_scalars(
        self,
        tags: Sequence[str],
        numbers: Sequence[float],
        step: int,
        descriptions: Sequence[str | None],
    ) -> None:
        """Logs scalars by tag, all or none."""
        if not tags:
            return
        self._claim_kind(tags, "scalar")
        if any(descriptions):
            prefixes = list(map(scalar.prefix, tags, map(self._first_only, tags, descriptions)))
        else:
            prefixes = list(map(scalar.prefix, tags))
        self._spool.put_scalars(self.stream, step, scalar.pack(prefixes, numbers))
        if self._echoes:
            echo(self.folder, step, tags, numbers)

    def encode_histogram(self, values: Any, bins: int, label: str) -> Summary.Value:
        """Returns a histogram's value, and tells once of anything left out of it."""
        if not isinstance(values, histogram.Histogram):
            values, left_out = histogram.summarize(values, bins, label)
            if left_out:
                self.notify(label, "holds NaN or infinite values, which are left out")
        return histogram.encode(values)

    def put_values(
        self,
        kind: str,
        tag: str,
        values: Sequence[Summary.Value],
        step: int,
        description: str | None,
        max_outputs: int | None = None,
    ) -> None:
        """Logs the values of one summary other than a scalar."""
        tags = names.output_tags(tag, kind, len(values), max_outputs)
        stored_kind = "image" if kind == "video" else kind
        self._claim_kind(tags, stored_kind)
        for value, value_tag in zip(values, tags, strict=True):
            value.tag = value_tag
            if description:
                if not value.HasField("metadata"):
                    value.metadata.CopyFrom(metadata_for(stored_kind))
                value.metadata.summary_description = description
            self._put_event(Event(step=step, wall_time=time.time(), summary={"value": [value]}))

    def put_foreign_event(self, event: Event) -> None:
        """Logs an event that was built elsewhere, keeping its tags."""
        for value in event.summary.value:
            arguments.check_size(value.ByteSize(), f"summary {value.tag!r}")
            kind = kind_of(value, self._kinds.get(value.tag))
            self._claim_kind([value.tag or value.node_name], kind)
        self._put_event(event)
        if self._echoes:
            scalars = [value for value in event.summary.value if value.HasField("simple_value")]
            if scalars:
                tags, numbers = [v.tag for v in scalars], [v.simple_value for v in scalars]
                echo(self.folder, event.step, tags, numbers)

    def claim_run_metadata(self, tag: str) -> None:
        """Refuses a second use of a tag, which would replace the first in TensorBoard."""
        token = object()
        if self._owners.setdefault(f"/run_metadata/{tag}", token) is not token:
            raise ValueError(f"Run metadata has the tag {tag!r} already. Add the step to it.")

    def put_hparams(self, values: hparams.HParams) -> None:
        """Logs the run's hyperparameters, of which TensorBoard reads only the first set."""
        if self._hparams is None:
            summary = Summary(value=[hparams.encode(values)])
            self._put_event(Event(wall_time=time.time(), summary=summary))
            self._hparams = values
        elif values != self._hparams:
            raise ValueError(
                f"Run {self.folder or '.'!r} has the hparams {self._hparams}, and TensorBoard "
                f"would ignore {values}. Pass them all in one call."
            )

    def resume(self, step: int) -> None:
        """Supersedes what this run and its splits, present or future, hold from a step on."""
        marked = list(self.with_splits())
        for channel in marked:
            channel._mark_restart(step)
        self._spool.catch_up()
        beneath = survey(self._spool.storage, self.folder)
        if beneath is None or beneath.keys() - {channel.folder for channel in marked}:
            for channel in marked:
                channel._restarts += (Restart(step, beneath, os.getpid()),)

    def adopt(self, split: "Channel") -> None:
        """Notes that a split was taken from this run."""
        if split in self._splits:
            return
        self._splits[split] = None
        if self._restarts:
            self._spool.catch_up()
            for channel in split.with_splits():
                channel._restarts += self._restarts
                step = superseded_from(self._restarts, self._spool.storage, channel.folder)
                if step is not None:
                    channel._mark_restart(step)
            self._spool.catch_up()

    def with_splits(self) -> Iterator["Channel"]:
        """Yields this channel and all that were split from it."""
        yield self
        for split in list(self._splits):
            yield from split.with_splits()

    def _mark_restart(self, step: int) -> None:
        marker = Event(wall_time=time.time(), step=step, session_log={"status": SessionLog.START})
        # TensorBoard's Python loader ignores a run's first restart marker.
        self._put_event(marker)
        self._put_event(marker)

    def _claim_tag(self, spelled: str, wanted: str, kind: str) -> str:
        suffix = names.SUFFIXES.get(kind, "")
        tag, is_new = names.claim(self._owners, spelled + suffix, wanted, suffix)
        if is_new and tag != wanted:
            errors.warn(names.collision_message(spelled, wanted, tag))
        return tag

    def _put_event(self, event: Event) -> None:
        data = event.SerializeToString()
        self._spool.put(self.stream, data, len(data))

    def _first_only(self, tag: str, description: str | None) -> str | None:
        if not description or tag in self._described:
            return None
        self._described.add(tag)
        return description

    def _claim_kind(self, tags: Sequence[str], kind: str) -> None:
        if set(map(self._kinds.get, tags)) == {kind}:
            return
        # Looking first means that a refused call claims none of its tags.
        for kind_held in (self._kinds.get, self._kinds.setdefault):
            for tag in tags:
                if (held := kind_held(tag, kind)) != kind:
                    raise ValueError(
                        f"Tag {tag!r} in run {self.folder or '.'!r} is of kind {held}, and "
                        f"TensorBoard cannot mix that with {kind}. Give the {kind} another name."
                    )
