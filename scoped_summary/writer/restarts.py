"""What `Run.resume` leaves for the splits that are taken after it.

A marker hides all that sorts before it. One that is written late must therefore not go into a
folder that anyone, such as a worker process, has added to since the resume. Nor may the workers
write it themselves: two could find the folder unchanged at once, and one would hide the other.
"""

import os
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from scoped_summary.events.storage import Storage

# The path and size of each folder's last event file, or None if they could not be listed.
Survey = dict[str, tuple[str, int]] | None


class Restart(NamedTuple):
    """One call of `resume`.

    Attributes:
        step: The first step that it supersedes.
        last_files: The folders beneath the run, as they were then.
        pid: The process that called it.
    """

    step: int
    last_files: Survey
    pid: int


def survey(storage: Storage, folder: str) -> Survey:
    """Looks at a folder and all beneath it. A failing disk is the spool's to report."""
    try:
        files = sorted(storage.walk(folder, on_error=lambda error: None))
    except FileNotFoundError:
        return {}
    except OSError:
        return None
    return {posixpath.dirname(path): (path, size) for path, size in files}


def superseded_from(restarts: Sequence[Restart], storage: Storage, folder: str) -> int | None:
    """Returns the step of the marker that a folder still lacks, if it lacks one."""
    now = survey(storage, folder)

    def is_unchanged_since(then: Survey) -> bool:
        return then is None or (folder in then and (now is None or now.get(folder) == then[folder]))

    ours = [restart for restart in restarts if restart.pid == os.getpid()]
    return min((each.step for each in ours if is_unchanged_since(each.last_files)), default=None)
