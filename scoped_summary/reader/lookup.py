"""Finds runs, tags and curves by name, or says what is there instead."""

import difflib
import posixpath
from collections.abc import Callable, Collection

from scoped_summary import errors, names
from scoped_summary.errors import NotFoundError
from scoped_summary.kinds.scalar import ScalarKind
from scoped_summary.reader.columns import RunData, Series

_SUGGESTIONS = 5


def curves(runs: dict[str, RunData], tag: str, split: str | None) -> dict[str, Series]:
    """Returns a scalar's series in each run that has it, or in each run's split."""
    suffix = "" if split is None else f"/{names.split_folder(split)}"
    found, elsewhere = {}, []
    scalar_tags: set[str] = set()
    wanted = names.spellings(tag, names.sanitize)
    for run, data in runs.items():
        columns = {
            name: kinds[ScalarKind] for name, kinds in data.columns.items() if ScalarKind in kinds
        }
        scalar_tags.update(columns)
        points = next((columns[name] for name in wanted if name in columns), None)
        if points and f"/{run}".endswith(suffix):
            found[f"/{run}".removesuffix(suffix)[1:] or "."] = points.series()
        elif points:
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
    for spelling in names.spellings(name, as_stored):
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
