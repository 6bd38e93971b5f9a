"""Names for event files. TensorBoard reads a run's files in plain string order."""

import os
import re
import time

_MOVED = "-moved"
_OURS = re.compile(rf"(?P<stem>.*)\.(?P<number>\d{{8}})-[0-9a-f]{{12}}(?:{_MOVED})?")


def is_event_file(name: str) -> bool:
    """Tells whether TensorBoard would load a file of this name."""
    return "tfevents" in name


def is_moved(name: str) -> bool:
    """Tells whether a writer made this file only to get past another writer's."""
    return name.endswith(_MOVED)


def name_after(last: str, *, moved: bool = False) -> str:
    """Returns a unique name that sorts after `last`, whatever the clock says."""
    ending = os.urandom(6).hex() + (_MOVED if moved else "")
    stem, number = f"events.out.tfevents.{int(time.time()):010d}", 0
    if f"{stem}.{number:08d}" <= last:
        # Counting on from the last name keeps ours from running ahead of other tools' clocks.
        ours = _OURS.fullmatch(last)
        stem, number = (ours["stem"], int(ours["number"]) + 1) if ours else (last, 0)
    return f"{stem}.{number:08d}-{ending}"
