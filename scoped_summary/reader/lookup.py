"""Finds runs, tags and curves by name, or says what is there instead."""

import difflib
import posixpath
from collections.abc import Callable, Collection, Iterator

from scoped_summary import errors, names
from scoped_summary.reader.loader import spellings
from scoped_summary.reader.rundata import RunData
from scoped_summary.reader.tracks import Series

_SUGGESTIONS = 5


class NotFoundError(KeyError):
    """There is no such run or tag. The message suggests near matches."""

    def __str__(self) -> str:
        return str(self.args[0])


def all_scalars(runs: dict[str, RunData]) -> Iterator[tuple[str, str, Series]]:
    """Yields the run, tag and points of every scalar."""
    for run, data in runs.items():
        for tag, by_kind in sorted(data.tracks.items()):
            if "scalar" in by_kind:
                yield run, tag, by_kind["scalar"].series()


def curves(runs: dict[str, RunData], tag: str, split: str | None) -> dict[str, Series]:
    """Returns a scalar's series in each run that has it, or in each run's split."""
    suffix = "" if split is None else f"/{names.split_folder(split)}"
    found, elsewhere = {}, []
    scalar_tags: set[str] = set()
    wanted = spellings(tag, names.sanitize)
    for run, data in runs.items():
        tracks = {name: kinds["scalar"] for name, kinds in data.tracks.items() if "scalar" in kinds}
        scalar_tags.update(tracks)
        track = next((tracks[name] for name in wanted if name in tracks), None)
        if track and f"/{run}".endswith(suffix):
            found[f"/{run}".removesuffix(suffix)[1:] or "."] = track.series()
        elif track:
            elsewhere.append(posixpath.basename(run))
    if not found and elsewhere:
        raise _not_found(f"split {split!r} with the scalar {tag!r}", split or "", set(elsewhere))
    if not found:
        raise _not_found(f"scalar {tag!r}", tag, scalar_tags)
    warn_if_shared(tag, tag if tag in scalar_tags else wanted[-1], scalar_tags)
    return found


def warn_if_shared(name: str, tag: str, known: Collection[str]) -> None:
    """Tells when a name was found by a tag that another name may have taken first."""
    if name != tag and f"{tag}_1" in known:
        errors.warn(
            f"{name!r} is read as {tag!r}, but may have been recorded as {tag + '_1'!r} if two "
            "names shared that tag. Ask for the tag itself."
        )


def find(
    name: str, known: Collection[str], as_stored: Callable[[str], str], what: str, where: str = ""
) -> str:
    """Returns the spelling under which a run or a tag is known."""
    if name in known:
        return name
    for spelling in spellings(name, as_stored):
        if (spelling or ".") in known:
            return spelling or "."
    raise _not_found(f"{what} {name!r}{where}", str(name), known)


def _not_found(what: str, name: str, known: Collection[str]) -> NotFoundError:
    listed = sorted(known)
    near = difflib.get_close_matches(name, listed, _SUGGESTIONS)
    near += [each for each in listed if name.lower() in each.lower() and each not in near]
    shown = ", ".join(map(repr, (near or listed)[:_SUGGESTIONS]))
    if near:
        return NotFoundError(f"There is no {what}. Did you mean {shown}?")
    more = f" and {len(listed) - _SUGGESTIONS} more" if len(listed) > _SUGGESTIONS else ""
    return NotFoundError(f"There is no {what}. Found {shown or 'none'}{more}.")
