"""Names for event files. TensorBoard reads a run's files in plain string order."""

import os
import re
import time
from collections.abc import Collection, Iterable

ARCHIVE_SUFFIXES = (".7z", ".bz2", ".gz", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst")

# `aggregate` leaves this in its output, so that its means are never taken for runs.
MEANS_MARKER = ".scoped-summary-means"

_SIDE_FILE = re.compile(
    r"(config|configuration|params|hparams|args|flags|opt|options|settings)\.(json|yaml|yml)", re.I
)
_LOOKALIKE_SUFFIXES = (
    *(".crc", ".md5", ".sha1", ".sha256", ".sha512", ".dvc", ".metadata", ".csv"),
    *("Zone.Identifier", *ARCHIVE_SUFFIXES),
)
_MOVED = "-moved"
_OURS = re.compile(
    rf"(?P<stem>.*)\.(?P<number>\d{{8}})-[0-9a-f]{{12}}(?:{_MOVED})?"
    r"(?:-after(?P<handover>[0-9a-f]{8}))?(?:\+.*)?"  # A user's own suffix follows the plus sign.
)
# Of two files with one number, the parent's late events come before its child's.
_LATE, _FOLLOWS = "0000", "ffff"


def is_event_file(name: str) -> bool:
    """Tells whether TensorBoard would load a file of this name."""
    return "tfevents" in name


def is_side_file(path: str) -> bool:
    """Tells whether a file holds the settings of the runs in and beneath its folder."""
    name = path.rpartition("/")[2]
    return name == MEANS_MARKER or bool(_SIDE_FILE.fullmatch(name))


def described_folder(side_file: str) -> str:
    """Returns the run folder that a settings file belongs to. The logdir itself is `"."`."""
    folder = side_file.rpartition("/")[0]
    above, _, name = folder.rpartition("/")
    is_a_tools_own = name.startswith(".") or name.endswith(".d")  # Such as .hydra and tfruns.d.
    return (above if is_a_tools_own else folder) or "."


def is_read(path: str) -> bool:
    """Tells whether the reader needs to know of a file."""
    return is_event_file(path.rpartition("/")[2]) or is_side_file(path)


def is_lookalike(name: str) -> bool:
    """Tells whether a file is an archive, checksum or resource fork of an event file."""
    return name.startswith("._") or name.endswith(_LOOKALIKE_SUFFIXES)


def is_ours(name: str) -> bool:
    """Tells whether this library named a file, in which case names sort in time order."""
    return bool(_OURS.fullmatch(name))


def original_of(name: str) -> str | None:
    """Strips a prefix that was added to one of our file names, or returns `None`."""
    start = name.find("events.out.tfevents.")
    return name[start:] if start > 0 and is_ours(name) else None


def counted_on_from(name: str) -> str | None:
    """Returns the file name that one of ours was built on, in order to sort after it."""
    ours = _OURS.fullmatch(name)
    return ours["stem"] if ours else None


def is_moved(name: str) -> bool:
    """Tells whether a writer made this file only to get past another writer's."""
    return bool(re.search(rf"{_MOVED}(-after\w+)?(\+|$)", name))


def name_after(last: str, *, moved: bool = False, is_late: bool = False, follows: str = "") -> str:
    """Returns a unique name that sorts after `last`, whatever the clock says.

    Args:
        last: The folder's last name, or `""`.
        moved: Whether the file is made only to get past that one.
        is_late: Whether it takes events from before a handover.
        follows: The handover that this process went on from, if its events were unwritten then.
    """
    stem, number = f"events.out.tfevents.{int(time.time()):010d}", 0
    if f"{stem}.{number:08d}" <= last:
        # Counting on from the last name keeps ours from running ahead of other tools' clocks.
        ours = _OURS.fullmatch(last)
        stem, number = (ours["stem"], int(ours["number"]) + 1) if ours else (last, 0)
    token = _token(_LATE if is_late else _FOLLOWS if follows else "")
    return f"{stem}.{number:08d}-{token}{_MOVED if moved else ''}{follows and f'-after{follows}'}"


def first_following(names: Iterable[str], handovers: Collection[str]) -> str | None:
    """Returns the first file written by a child process of one of the given handovers."""
    found = filter(None, map(_OURS.fullmatch, names))
    return min((each[0] for each in found if each["handover"] in handovers), default=None)


def name_before(following: str, names: Iterable[str]) -> str:
    """Returns a new name that sorts directly before a child process's first file."""
    ours = _OURS.fullmatch(following)
    assert ours
    start = f"{ours['stem']}.{ours['number']}-{_LATE}"
    # Several may be needed in turn, as on a store that cannot add to an object.
    taken = [int(name[len(start) :][:8], 16) for name in names if name.startswith(start)]
    return f"{start}{max(taken, default=-1) + 1:08x}"


def _token(start: str) -> str:
    return start + os.urandom(6).hex()[len(start) :]
