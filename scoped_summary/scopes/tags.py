"""Gives each summary in a graph a tag of its own, and the same one in every replica."""

import collections
from collections.abc import Hashable

from scoped_summary import errors, names
from scoped_summary.kinds.kind import Kind


class ScopeTags:
    """The tags that one scope has given out in one graph, or eagerly.

    Args:
        numbers_repeats: Whether each call gets its own tag, as in a graph, or each name.
    """

    def __init__(self, *, numbers_repeats: bool) -> None:
        self._numbers_repeats = numbers_repeats
        self._owners: dict[str, Hashable] = {}
        self._uses: collections.Counter[tuple[str, str]] = collections.Counter()
        self._first_spellings: dict[str, str] = {}
        self._name_scopes: dict[tuple[str, str], list[str]] = collections.defaultdict(list)

    def assign(self, kind: Kind, name: str, family: str | None, name_scope: str) -> tuple[str, str]:
        """Returns a summary's tag, and its spelling before it was sanitized."""
        wanted = names.compose(name, family, name_scope)
        spelled = names.compose(name, family, name_scope, clean=str)
        use = self._uses[kind.name, spelled]
        if self._numbers_repeats:
            self._uses[kind.name, spelled] += 1
        owner = kind.name, spelled, use
        tag, is_new = names.claim(self._owners, owner, wanted, kind.suffix, start=use)
        first = self._first_spellings.setdefault(wanted + kind.suffix, spelled)
        if is_new and not use and first != spelled:
            errors.warn(names.collision_message(name, wanted, tag))
        return tag, f"{spelled}_{use}" if use else spelled

    def align(
        self, first: "ScopeTags", kind: Kind, name: str, family: str | None, scope: str
    ) -> str:
        """Returns the name scope that the first replica had for the same call.

        TensorFlow numbers the first replica's name scopes together with those around it, and
        the other replicas' apart. So `loss_1` in one may be `loss` in the next.
        """
        call = kind.name, names.compose(name, family, names.without_counters(scope), clean=str)
        ours = self._name_scopes[call]
        ours.append(scope)
        theirs = first._name_scopes[call]
        return theirs[len(ours) - 1] if len(theirs) >= len(ours) else scope
