"""Parses one run's files into columns."""

import re
import struct
from collections.abc import Callable, Iterator

from scoped_summary import names
from scoped_summary.events import scanner, wire
from scoped_summary.events.block import Patterns
from scoped_summary.events.protos import DecodeError, Event, SessionLog, Summary
from scoped_summary.events.records import OVERHEAD
from scoped_summary.events.storage import Storage
from scoped_summary.events.wire import WALL_TIME_BYTES, WALL_TIME_KEY
from scoped_summary.kinds import kind_of, scalar
from scoped_summary.kinds.hparams import HPARAMS_TAG, HParamsKind
from scoped_summary.kinds.kind import Kind
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader.columns import Location, RunData

_AddNumber = Callable[[int, float, float], None]

_SHORT = 256
_unpack_time, _unpack_number = struct.Struct("<d").unpack_from, struct.Struct("<f").unpack_from
# The start of a session_log field whose status is START.
_RESTART_BYTES = re.compile(rb"\x3a[\x80-\xff]{0,4}[\x00-\x7f]\x08\x01")
_HPARAMS_BYTES = re.compile(re.escape(HPARAMS_TAG.encode()))


class RunParser:
    """Adds the chosen tags of a run's files to its `RunData`."""

    def __init__(self, data: RunData, storage: Storage, tag_patterns: list[str] | None) -> None:
        self._data = data
        self._storage = storage
        self._patterns = tag_patterns
        self._scalar_adders: dict[str, _AddNumber] = {}
        self._lone_scalars: dict[bytes, _AddNumber] = {}
        self._latest_kinds: dict[str, type[Kind]] = {}
        self._unwanted: set[str] = set()

    def load(self, path: str, size: int, *, is_last: bool) -> Iterator[int]:
        """Adds a file's events, and yields how many of its bytes are done as it goes."""
        self._data.files.append(path)
        scan = scanner.Scanner(self._storage, path, size, _byte_patterns(self._patterns))
        for batch in scan.scan(may_be_live=is_last):
            for offset, length in self._add_batch(batch):
                scan.report(offset, length + OVERHEAD)
            yield scan.position
        self._data.problems += sorted(scan.problems)

    def _add_batch(self, batch: scanner.Batch) -> Iterator[tuple[int, int]]:
        """Adds events, and yields the offset and length of each that makes no sense."""
        event, lone_scalars = Event(), self._lone_scalars
        step_in, step_end = wire.step_in, WALL_TIME_BYTES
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
            step_end = WALL_TIME_BYTES + len(wire.step_field(event.step))

    def _add_event(self, event: Event, offset: int, length: int) -> bool:
        """Adds an event's values, and tells whether all made sense."""
        step, wall_time, is_sound = event.step, event.wall_time, True
        values = event.summary.value[:]  # A list is much faster to loop over.
        if not values and event.session_log.status == SessionLog.START:
            self._data.restart(step)
        for place, value in enumerate(values):
            add = self._scalar_adders.get(value.tag)
            # Zero is also what a value of another kind reads as.
            if add and (number := value.simple_value):
                add(step, wall_time, number)
                continue
            try:
                self._add_value(
                    event, value, Location(len(self._data.files) - 1, offset, length, place)
                )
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
        if kind is HParamsKind:
            if tag == HPARAMS_TAG:
                self._data.add_hparams(*HParamsKind.decode(value))
        elif tag not in self._data.columns and not names.matches(tag, self._patterns):
            self._unwanted.add(tag)
        elif kind is ScalarKind:
            (number,) = ScalarKind.decode(value)
            if tag not in self._scalar_adders:
                add = self._scalar_adders[tag] = self._data.columns_for(tag, kind).add_number
                self._lone_scalars[scalar.lone_scalar_field(tag)] = add
            self._scalar_adders[tag](event.step, event.wall_time, number)
        else:
            self._data.columns_for(tag, kind).add_location(event.step, event.wall_time, location)


def _byte_patterns(patterns: list[str] | None) -> Patterns:
    """Returns bytes of which each wanted record holds some, so the rest need no parsing."""
    if patterns is None:
        return ()
    literals = {max(re.split(r"[*?]", glob.partition("[")[0]), key=len) for glob in patterns}
    if "" in literals:
        return ()
    encoded = (literal.encode(errors="replace") for literal in literals)
    return [_RESTART_BYTES, _HPARAMS_BYTES, *(re.compile(re.escape(each)) for each in encoded)]
