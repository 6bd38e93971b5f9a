"""Tags and run folders.

TensorBoard overlays curves when the tag is identical and the folder differs, so a scope
goes into the folder and never into the tag.
"""

import contextlib
import fnmatch
import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable
from typing import Any

Globs = str | Iterable[str] | None

_MAX_NAME_LENGTH = 4096
_MAX_FOLDER_BYTES = 255
_MAX_FOLDER_DEPTH = 256
# Elsewhere, earlier releases made folders with these names, and those must still resume.
_IS_WINDOWS = os.name == "nt"
_DEVICE = re.compile(r"(aux|con|conin\$|conout\$|nul|prn|(com|lpt)[\d¹²³]) *(\.|\Z)", re.I)
_COUNTER = re.compile(r"_\d+(?=/|$)")
_UNUSUAL = re.compile(r"[^A-Za-z0-9_./-]")
# What Windows forbids or trims, and any percent sign that would read as an escape.
_UNSAFE_IN_FOLDER = re.compile(r'[<>:"\\|?*\x00-\x1f]|[. ]\Z|%(?=[0-9A-Fa-f]{2})')
_ESCAPE = re.compile(r"%(2[025AE]|3[ACEF]|5C|7C)")
# Persian, Indic scripts and emoji are spelled with these.
_JOINERS = "\u200c\u200d"


def sanitize(name: str) -> str:
    """Returns the tag for a name.

    The name is normalized to NFC. Letters, marks and digits of any script are kept, as are
    `_ - . /`. Every other character becomes one `_`. Leading and trailing slashes go.

    Args:
        name: A summary's name or family.

    Raises:
        TypeError: If the name is not a string.
        ValueError: If nothing is left, or the name is longer than 4,096 characters.
    """
    check_name(name)
    return strip_slashes(_UNUSUAL.sub(_keep_or_replace, unicodedata.normalize("NFC", name)))


def strip_slashes(name: str) -> str:
    """Returns the tag for a name whose punctuation is to be kept."""
    check_name(name)
    utf8(name, "name")
    if tag := name.strip("/"):
        return tag
    raise ValueError(f"The name {name!r} leaves an empty tag. Use a character other than '/'.")


def compose(
    name: str, family: str | None, name_scope: str = "", clean: Callable[[str], str] = sanitize
) -> str:
    """Joins the parts of a tag. The family appears twice, as it does in TensorFlow."""
    if family is not None:
        check_name(family, "family")
    family = "" if family is None else clean(family)
    return "/".join(filter(None, (family, name_scope, family, clean(name))))


class Claims:
    """Who holds each tag. Each claim is one atomic `dict.setdefault`, so threads need no lock.

    Attributes:
        owners: The holder of each tag, suffix included.
    """

    __slots__ = ("_first_free", "_numbered", "owners")

    def __init__(
        self,
        owners: Iterable[tuple[str, Hashable]] = (),
        numbered: Iterable[tuple[tuple[Hashable, str], str]] = (),
    ) -> None:
        self.owners = dict(owners)
        self._numbered = dict(numbered)
        self._first_free: dict[str, int] = {}  # Spares a walk past the numbers that are taken.

    def frozen(self) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """Returns the constructor's arguments for an equal object."""
        return tuple(self.owners.copy().items()), tuple(self._numbered.copy().items())

    def claim(
        self, owner: Hashable, tag: str, suffix: str = "", start: int = 0
    ) -> tuple[str, bool]:
        """Finds the first of `tag`, `tag_1`, ... that is free or already belongs to `owner`.

        Args:
            owner: What tells this series from others that want the same tag.
            tag: The tag that is wanted.
            suffix: What will follow the tag. `x` and `x/image` do not compete.
            start: The lowest number to try.

        Returns:
            The tag, without the suffix, and whether this call was the first to claim it.
        """
        wanted = tag + suffix
        if self.owners.get(wanted) == owner:
            return tag, False
        if held := self._numbered.get((owner, wanted)):
            return held, False
        first_free = self._first_free.get(wanted, 0)
        for number in itertools.count(max(start, first_free)):
            candidate = f"{tag}_{number}" if number else tag
            is_new = candidate + suffix not in self.owners
            if self.owners.setdefault(candidate + suffix, owner) == owner:
                break
        if number:
            self._numbered[owner, wanted] = candidate
            if start <= first_free:
                self._first_free[wanted] = number
        return candidate, is_new


def collision_message(name: str, wanted: str, given: str) -> str:
    """Explains why a name did not get the tag that it sanitizes to."""
    return (
        f"{name!r} is recorded as {given!r}, because another name already has the tag "
        f"{wanted!r}. Rename one of them to make the tags independent of their order."
    )


def without_counters(name: str) -> str:
    """Drops the `_1` that frameworks put after a repeated name, from each part of a path."""
    return _COUNTER.sub("", name)


def run_folder(*parts: str | None) -> str:
    """Returns the relative folder for a namespace, scope or split. The logdir itself is `""`.

    Raises:
        TypeError: If a part is neither a string nor `None`.
        ValueError: If a part would leave the logdir, or would break TensorBoard.
    """
    folders: list[str] = []
    for part in parts:
        if part is not None:
            check_name(part, "scope, namespace or split")
            folders += (_folder_name(piece, part) for piece in part.split("/") if piece)
    if len(folders) > _MAX_FOLDER_DEPTH:
        raise ValueError(
            f"The scope nests {len(folders):,} folders, and may nest at most {_MAX_FOLDER_DEPTH}. "
            "Use fewer slashes."
        )
    return "/".join(map(unreserved, folders))


def unreserved(folder: str) -> str:
    """On Windows, escapes the first letter of a name that stands for a device, such as `aux`."""
    is_reserved = _IS_WINDOWS and _DEVICE.match(folder)
    return f"%{ord(folder[0]):02X}{folder[1:]}" if is_reserved else folder


def split_folder(name: str) -> str:
    """Returns the sub-folder for a split, which cannot be empty."""
    check_name(name, "split")
    if folder := run_folder(name):
        return folder
    raise ValueError(f"The split {name!r} names no folder. Pass a name such as 'valid'.")


def parent_run(path: str) -> str:
    """Returns the folder that contains a file or a run. The logdir itself is `"."`."""
    return path.rpartition("/")[0] or "."


def lineage(run: str) -> list[str]:
    """Returns a folder and each of its ancestors, ending with `"."`."""
    found = [run]
    while found[-1] != ".":
        found.append(parent_run(found[-1]))
    return found


def spellings(name: str, as_stored: Callable[[str], str]) -> list[str]:
    """Returns a name as it was given, and then as a writer would have stored it."""
    with contextlib.suppress(TypeError, ValueError):
        return [name, as_stored(name)]
    return [name]


def glob_list(globs: Globs) -> list[str] | None:
    """Returns one glob or several as a list. `None`, which means everything, stays `None`."""
    if globs is None:
        return None
    patterns = (
        list(globs) if isinstance(globs, Iterable) and not isinstance(globs, str) else [globs]
    )
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(f"Expected a glob such as 'loss*', or a list of them, but got {globs!r}.")
    return patterns


def literal_glob(name: str) -> str:
    """Escapes a name, so that as a glob it matches only itself."""
    return re.sub(r"[*?\[]", r"[\g<0>]", name)


def matches(name: str, patterns: list[str] | None) -> bool:
    """Tells whether a name fits a glob. An exact name fits too, brackets and all."""
    return patterns is None or any(
        name == pattern or fnmatch.fnmatchcase(name, pattern) for pattern in patterns
    )


def matcher(patterns: list[str] | None) -> Callable[[str], bool]:
    """Like `matches`, for many names. Exact ones cost nothing, however many there are."""
    if patterns is None:
        return lambda name: True
    exact = set(patterns)
    globs = [fnmatch.translate(each) for each in exact if set(each) & set("*?[")]
    glob = re.compile("|".join(globs) or "(?!)")
    return lambda name: name in exact or bool(glob.match(name))


def natural_key(name: str) -> list[tuple[str, int, str]]:
    """Sorts `run2` before `run10`."""
    parts = re.findall(r"([^0-9]*)0*([0-9]*)", name)
    return [(text, len(digits), digits) for text, digits in parts]


def as_typed(folder: str) -> str:
    """Undoes the escapes that make a scope safe as a folder: `lr%3A0.1` was `lr:0.1`."""
    if "%" not in folder:
        return folder
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), folder)


def printable(text: str) -> str:
    """Escapes control characters, so that a terminal shows them instead of obeying them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)


def utf8(text: str, what: str) -> bytes:
    """Encodes text as UTF-8, or raises an error that names `what`."""
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"The {what} holds {text[error.start]!a} at position {error.start}, which is not "
            "valid Unicode. Decode it with errors='replace'."
        ) from None


def check_name(name: object, what: str = "name") -> None:
    """Refuses a name that is not a string, or is too long to be meant as one."""
    if not isinstance(name, str):
        raise TypeError(f"A {what} must be a string, but got {type(name).__name__} {name!r:.60}.")
    if len(name) > _MAX_NAME_LENGTH:
        raise ValueError(
            f"The {what} {name[:40]!r}... has {len(name):,} characters. "
            f"Shorten it to {_MAX_NAME_LENGTH:,} or fewer."
        )


def _keep_or_replace(match: re.Match[str]) -> str:
    char = match[0]
    return char if char.isdigit() or unicodedata.category(char)[0] in "LM" else "_"


def _folder_name(piece: str, whole: str) -> str:
    if piece == "..":
        raise ValueError(f"{whole!r} would lead out of the logdir. Remove its '..' part.")
    if "tfevents" in piece:
        raise ValueError(
            f"{whole!r} holds 'tfevents', so TensorBoard would take the folder for an event "
            "file. Choose another name."
        )
    folder = _UNSAFE_IN_FOLDER.sub(lambda match: f"%{ord(match[0]):02X}", piece)
    if len(utf8(folder, f"folder name {piece!r}")) > _MAX_FOLDER_BYTES:
        raise ValueError(
            f"The folder name {piece[:40]!r}... is over {_MAX_FOLDER_BYTES} bytes long. "
            "Shorten it, or nest it with '/'."
        )
    return folder
