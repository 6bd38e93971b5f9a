"""Finds runs and tags by name, or says what is there instead."""

import difflib
from collections.abc import Callable, Collection

from scoped_summary import errors, names
from scoped_summary.errors import NotFoundError

_SUGGESTIONS = 5


def warn_if_shared(name: str, tag: str, known: Collection[str]) -> bool:
    """Warns and returns true if two names sanitize to this tag, so the wrong one may be read."""
    if is_shared := name != tag and f"{tag}_1" in known:
        errors.warn(
            f"{name!r} is read as {tag!r}, but may have been recorded as {tag + '_1'!r} if two "
            "names shared that tag. Ask for the tag itself."
        )
    return is_shared


def find(
    name: str, known: Collection[str], as_stored: Callable[[str], str], what: str, where: str = ""
) -> str:
    """Returns the spelling under which a run or a tag is known."""
    if name in known:
        return name
    for spelling in names.spellings(name, as_stored):
        if (spelling or ".") in known:
            return spelling or "."
    raise not_found(f"{what} {name!r}{where}", str(name), known)


def not_found(what: str, name: str, known: Collection[str]) -> NotFoundError:
    """Returns the error for something that is missing, with the nearest names that there are."""
    listed = sorted(known)
    near = difflib.get_close_matches(name, listed, _SUGGESTIONS)
    near += [item for item in listed if name.lower() in item.lower() and item not in near]
    shown = ", ".join(map(repr, (near or listed)[:_SUGGESTIONS]))
    if near:
        return NotFoundError(f"There is no {what}. Did you mean {shown}?")
    more = f" and {len(listed) - _SUGGESTIONS} more" if len(listed) > _SUGGESTIONS else ""
    return NotFoundError(f"There is no {what}. Found {shown or 'none'}{more}.")
