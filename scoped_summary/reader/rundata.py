"""Scans one run's files into tracks."""

import collections
import functools
import re
import struct
from collections.abc import Callable, Iterator
from typing import Any

from scoped_summary import names
from scoped_summary.encoding import hparams, scalar
from scoped_summary.encoding.scalar import WALL_TIME_BYTES, WALL_TIME_KEY
from scoped_summary.events import scanner
from scoped_summary.events.block import Needles
from scoped_summary.events.protos import (
    HPARAMS_TAG,
    DecodeError,
    Event,
    SessionLog,
    Summary,
    kind_of,
)
from scoped_summary.events.records import OVERHEAD
from scoped_summary.events.scanner import Problem
from scoped_summary.events.storage import Storage
from scoped_summary.reader import decoding
from scoped_summary.reader.tracks import Location, Track

_AddNumber = Callable[[int, float, float], None]

_SHORT = 256
_unpack_time, _unpack_number = struct.Struct("<d").unpack_from, struct.Struct("<f").unpack_from
# The start of a session_log field whose status is START.
_RESTART_NEEDLE = re.compile(rb"\x3a[\x80-\xff]{0,4}[\x00-\x7f]\x08\x01")
_HPARAMS_NEEDLE = re.compile(re.escape(HPARAMS_TAG.encode()))


class RunData:
    """What one run's files hold.

    Attributes:
        tracks: The tracks by tag and then by kind, in the order first seen. A sound tag has
            one kind.
        hparam_sets: Each different set of hyperparameters. TensorBoard shows the first.
        ancestors: The runs in the folders above, nearest first.
        problems: The damage met.
    """

    def __init__(self, storage: Storage, tag_patterns: list[str] | None, *, raw: bool) -> None:
        self.tracks: dict[str, dict[str, Track]] = {}
        self.hparam_sets: list[hparams.HParams] = []
        self.ancestors: list[RunData | UnchosenRun] = []
        self.problems: list[Problem] = []
        self._storage = storage
        self._patterns = tag_patterns
        self._needles = _needles(tag_patterns)
        self._is_raw = raw
        self._files: list[str] = []
        self._scalar_adders: dict[str, _AddNumber] = {}
        self._lone_scalars: dict[bytes, _AddNumber] = {}
        self._latest_kinds: dict[str, str] = {}
        self._unwanted: set[str] = set()

    def load(self, path: str, size: int, *, is_last: bool) -> Iterator[int]:
        """Adds a file's events, and yields how many of its bytes are done as it goes."""
        self._files.append(path)
        scan = scanner.Scanner(self._storage, path, size, self._needles)
        for batch in scan.scan(may_be_live=is_last):
            for offset, length in self._add_batch(batch):
                scan.report(offset, length + OVERHEAD)
            yield scan.position
        self.problems += sorted(scan.problems)

    def decode(self, track: Track, kind: str) -> Iterator[tuple[int, float, Any]]:
        """Reads a track's values from their files, one at a time."""
        points = zip(track.steps, track.wall_times, track.locations(), strict=True)
        for step, wall_time, (file, offset, length, place) in points:
            payload = scanner.read_record(self._storage, self._files[file], offset, length)
            for item in decoding.decode(Event.FromString(payload).summary.value[place], kind):
                yield step, wall_time, item

    def drop_empty_tracks(self) -> None:
        """Forgets the tags whose every point was superseded."""
        self.tracks = {
            tag: kept
            for tag, by_kind in self.tracks.items()
            if (kept := {kind: track for kind, track in by_kind.items() if track.steps})
        }

    def _add_batch(self, batch: scanner.Batch) -> Iterator[tuple[int, int]]:
        """Adds events, and yields the offset and length of each that makes no sense."""
        event, lone_scalars = Event(), self._lone_scalars
        step_in, step_end = scalar.step_in, WALL_TIME_BYTES
        for offset, payload in zip(*batch, strict=True):
            # Most tools give each scalar an event. If one is byte for byte a time, a step, a
            # known tag and a number, it needs no parser.
            add = lone_scalars.get(payload[step_end:-4]) if len(payload) < _SHORT else None
            if add and payload[0] == WALL_TIME_KEY:
                step = step_in(payload[WALL_TIME_BYTES:step_end])
                if step is not None:
                    add(step, _unpack_time(payload, 1)[0], _unpack_number(payload, -4)[0])
                    continue
            try:
                event.ParseFromString(payload)
                is_sound = self._add_event(event, offset, len(payload))
            except (DecodeError, UnicodeDecodeError):
                is_sound = False
            if not is_sound:
                yield offset, len(payload)
            step_end = WALL_TIME_BYTES + len(scalar.step_field(event.step))

    def _add_event(self, event: Event, offset: int, length: int) -> bool:
        """Adds an event's values, and tells whether all made sense."""
        step, wall_time, is_sound = event.step, event.wall_time, True
        values = event.summary.value[:]  # A list is much faster to loop over.
        if not values and event.session_log.status == SessionLog.START:
            self._restart(step)
        for place, value in enumerate(values):
            add = self._scalar_adders.get(value.tag)
            # Zero is also what a value of another kind reads as.
            if add and (number := value.simple_value):
                add(step, wall_time, number)
                continue
            try:
                self._add_value(event, value, Location(len(self._files) - 1, offset, length, place))
            except (DecodeError, ValueError):
                is_sound = False
        return is_sound

    def _add_value(self, event: Event, value: Summary.Value, location: Location) -> None:
        tag = value.tag or value.node_name
        if tag in self._unwanted:
            return
        if isinstance(tag, bytes):
            raise ValueError("The tag is not UTF-8.")
        kind = self._latest_kinds[tag] = kind_of(value, self._latest_kinds.get(tag))
        if kind == "hparams":
            if tag == HPARAMS_TAG:
                found = hparams.decode(value)
                if repr(found) not in map(repr, self.hparam_sets):  # As text, NaN equals NaN.
                    self.hparam_sets.append(found)
        elif tag not in self.tracks and not names.matches(tag, self._patterns):
            self._unwanted.add(tag)
        elif kind == "scalar":
            number = decoding.to_number(value)
            if tag not in self._scalar_adders:
                add = self._scalar_adders[tag] = self._track(tag, kind).add_number
                self._lone_scalars[scalar.lone_scalar_field(tag)] = add
            self._scalar_adders[tag](event.step, event.wall_time, number)
        else:
            self._track(tag, kind).add_location(event.step, event.wall_time, location)

    def _track(self, tag: str, kind: str) -> Track:
        by_kind = self.tracks.setdefault(tag, {})
        if kind not in by_kind:
            by_kind[kind] = Track(kind, raw=self._is_raw)
        return by_kind[kind]

    def _restart(self, step: int) -> None:
        for by_kind in self.tracks.values():
            for track in by_kind.values():
                track.supersede(step)


class UnchosenRun:
    """A run that the globs left out. It is read if a run beneath it asks for hyperparameters."""

    def __init__(self, storage: Storage, files: list[tuple[str, int]]) -> None:
        self._storage = storage
        self._files = files

    @functools.cached_property
    def hparam_sets(self) -> list[hparams.HParams]:
        """See `RunData`."""
        data = RunData(self._storage, [HPARAMS_TAG], raw=True)
        for path, size in self._files:
            collections.deque(data.load(path, size, is_last=True), maxlen=0)
        return data.hparam_sets


def _needles(patterns: list[str] | None) -> Needles:
    """Returns bytes of which each wanted record holds some, so the rest need no parsing."""
    if patterns is None:
        return ()
    literals = {max(re.split(r"[*?]", glob.partition("[")[0]), key=len) for glob in patterns}
    if "" in literals:
        return ()
    encoded = (literal.encode(errors="replace") for literal in literals)
    return [_RESTART_NEEDLE, _HPARAMS_NEEDLE, *(re.compile(re.escape(each)) for each in encoded)]
