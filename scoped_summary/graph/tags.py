"""Gives each summary in a graph a tag of its own, and the same one in every replica."""

import collections
import re
from collections.abc import Hashable

import tensorflow as tf

from scoped_summary import errors, names

_COUNTERS = re.compile(r"_\d+(?=/|$)")


class Tags:
    """The tags given out in one graph, or eagerly."""

    def __init__(self) -> None:
        self._owners: dict[str, Hashable] = {}
        self._uses: collections.Counter[tuple[str, str]] = collections.Counter()
        self._first_spellings: dict[str, str] = {}
        self._name_scopes: dict[tuple[str, str], list[str]] = collections.defaultdict(list)

    def assign(self, kind: str, name: str, family: str | None, name_scope: str) -> tuple[str, str]:
        """Returns a summary's tag, and its spelling before it was sanitized.

        In a graph each call gets its own tag, and eagerly each name.
        """
        wanted = names.compose(name, family, name_scope)
        spelled = names.compose(name, family, name_scope, clean=str)
        use = self._uses[kind, spelled]
        if not tf.executing_eagerly():
            self._uses[kind, spelled] += 1
        suffix = names.SUFFIXES.get(kind, "")
        tag, is_new = names.claim(self._owners, (kind, spelled, use), wanted, suffix, start=use)
        first = self._first_spellings.setdefault(wanted + suffix, spelled)
        if is_new and not use and first != spelled:
            errors.warn(names.collision_message(name, wanted, tag))
        return tag, f"{spelled}_{use}" if use else spelled

    def align(self, first: "Tags", kind: str, name: str, family: str | None, scope: str) -> str:
        """Returns the name scope that the first replica had for the same call.

        TensorFlow numbers the first replica's name scopes together with those around it, and
        the other replicas' apart. So `loss_1` in one may be `loss` in the next.
        """
        call = kind, names.compose(name, family, _COUNTERS.sub("", scope), clean=str)
        ours = self._name_scopes[call]
        ours.append(scope)
        theirs = first._name_scopes[call]
        return theirs[len(ours) - 1] if len(theirs) >= len(ours) else scope
