"""Gives each summary in a graph a tag of its own, and the same one in every replica."""

import collections
import functools
from typing import NamedTuple

from scoped_summary import errors, names
from scoped_summary.kinds.kind import Kind
from scoped_summary.scopes.nest import Field

_REMEMBERED = 4096


class Request(NamedTuple):
    """What a call asks for, before it has a tag."""

    kind: Kind
    name: str
    family: str | None
    name_scope: str = ""
    description: str | None = None


class ScopeTags:
    """The tags that one scope has given out in one graph, or eagerly.

    Args:
        folder: The scope's run.
        numbers_repeats: Whether each call gets its own tag, as in a graph, or each name.
    """

    def __init__(self, folder: str = "", *, numbers_repeats: bool) -> None:
        self._folder = folder
        self._numbers_repeats = numbers_repeats
        self._assign_cached = functools.lru_cache(_REMEMBERED)(self._assign)
        self._claims = names.Claims()
        self._uses: collections.Counter[tuple[str, str]] = collections.Counter()
        self._released: dict[tuple[str, str], set[int]] = collections.defaultdict(set)
        self._given: dict[tuple[str, str], tuple[str, int]] = {}
        self._first_spellings: dict[str, str] = {}
        self._name_scopes: dict[tuple[str, str], list[str]] = collections.defaultdict(list)

    @property
    def is_used(self) -> bool:
        """Whether any tag was given out."""
        return bool(self._claims.owners)

    def assign(self, request: Request) -> Field:
        """Returns the field of a summary that is being declared."""
        if self._numbers_repeats:
            return self._assign(request)
        # An eager loop asks for the same tags at every step.
        names.check_name(request.name)
        return self._assign_cached(request)

    def _assign(self, request: Request) -> Field:
        kind, name, family, name_scope, description = request
        wanted = names.compose(name, family, name_scope)
        spelled = names.compose(name, family, name_scope, clean=str)
        use = self._next_use(kind.name, spelled)
        owner = kind.name, spelled, use
        tag, is_new = self._claims.claim(owner, wanted, kind.suffix, start=use)
        self._given[kind.name, tag] = spelled, use
        first = self._first_spellings.setdefault(wanted + kind.suffix, spelled)
        if is_new and not use and first != spelled:
            errors.warn(names.collision_message(name, wanted, tag))

        counter = f"_{use}" if use else ""
        plain = names.compose(name, family, name_scope, lambda part: part.strip("/")) + counter
        unsanitized = None if plain == wanted + counter else plain
        return Field(kind, tag, spelled + counter, description, self._folder, unsanitized)

    def release(self, field: Field) -> None:
        """Frees a tag, so that the next summary of that name gets no suffix such as `_1`."""
        spelled, use = self._given[field.kind.name, field.tag]
        self._released[field.kind.name, spelled].add(use)

    def align(self, first: "ScopeTags", request: Request) -> str:
        """Returns the name scope that the first replica had for the same call.

        TensorFlow numbers the first replica's name scopes together with those around it, and
        the other replicas' apart. So `loss_1` in one may be `loss` in the next.
        """
        kind, name, family, scope, _ = request
        call = kind.name, names.compose(name, family, names.without_counters(scope), clean=str)
        ours = self._name_scopes[call]
        ours.append(scope)
        theirs = first._name_scopes[call]
        return theirs[len(ours) - 1] if len(theirs) >= len(ours) else scope

    def _next_use(self, kind: str, spelled: str) -> int:
        key = kind, spelled
        if released := self._released.get(key):
            released.remove(use := min(released))
            return use
        use = self._uses[key]
        self._uses[key] += self._numbers_repeats
        return use
