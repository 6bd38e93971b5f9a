"""Keeps one run's tags apart, and each to one kind."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from scoped_summary import errors, names
from scoped_summary.kinds.kind import Kind
from scoped_summary.scopes.nest import Field

# A table without its run, which closed runs with equal tables share.
FrozenTags = tuple[tuple[Any, ...], ...]


class SharedTags:
    """Gives a name one tag in all of a writer's runs, in whatever order they log it."""

    def __init__(self) -> None:
        self._claims = names.Claims()
        self._tags: dict[tuple[str, str], str] = {}

    def claim(self, field: Field) -> tuple[str, bool]:
        """Returns a field's tag, and whether this is the first time that its name came."""
        name = unicodedata.normalize("NFC", field.spelling).strip("/")
        suffix, key = field.kind.suffix, (field.kind.name, name)
        owner = self._claims.owners.get(field.tag + suffix)
        # A summary object numbers the names that collide in it, in the order of its own calls.
        if key in self._tags and (
            owner not in (None, name + suffix) or names.sanitize(name) != name
        ):
            return self._tags[key], False
        tag, is_new = self._claims.claim(name + suffix, field.tag, suffix)
        self._tags.setdefault(key, tag)
        return tag, is_new


class TagTable:
    """The tags of one run. Each claim is one atomic `dict.setdefault`, so it needs no lock.

    Args:
        run: The run's name, for errors.
        shared: The tags of all the writer's runs.
        frozen: What an earlier table of this run held.
        sanitizes: Whether the writer sanitizes names.
    """

    __slots__ = ("_claims", "_kinds", "_run", "_sanitizes", "_shared")

    def __init__(
        self, run: str, shared: SharedTags, frozen: FrozenTags | None = None, *, sanitizes: bool
    ) -> None:
        self._sanitizes = sanitizes
        self._run = run
        self._shared = shared
        *claims, kinds = frozen or ((), (), ())
        self._claims = names.Claims(*claims)
        self._kinds: dict[str, type[Kind]] = dict(kinds)

    def frozen(self) -> FrozenTags:
        """Returns what makes this table again."""
        return *self._claims.frozen(), tuple(self._kinds.copy().items())

    def claim(self, field: Field) -> str:
        """Returns the tag that a field wants, or the next free one if another name has that."""
        suffix = field.kind.suffix
        if field.unsanitized and not self._sanitizes:
            field = field._replace(tag=names.strip_slashes(field.unsanitized))
        if self._claims.owners.get(field.tag + suffix) == field.spelling + suffix:
            return field.tag
        wanted, is_new_to_writer = self._shared.claim(field)
        tag, is_new = self._claims.claim(field.spelling + suffix, wanted, suffix)
        if (is_new_to_writer and wanted != field.tag) or (is_new and tag != wanted):
            errors.warn(names.collision_message(field.spelling, field.tag, tag))
        return tag

    def claim_run_metadata(self, tag: str) -> None:
        """Refuses a second use of a tag, which would replace the first in TensorBoard."""
        token = object()
        if self._claims.owners.setdefault(f"/run_metadata/{tag}", token) is not token:
            raise ValueError(f"Run metadata has the tag {tag!r} already. Add the step to it.")

    def kind_of(self, tag: str) -> type[Kind] | None:
        """Returns the kind that a tag has been used for, if any."""
        return self._kinds.get(tag)

    def fix_kind(self, tags: Sequence[str], kind: type[Kind]) -> None:
        """Ties tags to a kind. If one has another already, none of them is tied."""
        for tag in tags:
            self._check_kind(tag, self._kinds.get(tag, kind), kind)
        for tag in tags:  # Another thread may have tied it since.
            self._check_kind(tag, self._kinds.setdefault(tag, kind), kind)

    def _check_kind(self, tag: str, held: type[Kind], kind: type[Kind]) -> None:
        if held is not kind:
            raise ValueError(
                f"Tag {tag!r} in run {self._run!r} is of kind {held.name}, and TensorBoard "
                f"cannot mix that with {kind.name}. Give the {kind.name} another name."
            )
