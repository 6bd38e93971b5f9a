"""Tells a run's splits, such as `valid`, from runs, by how folders are usually named."""

import collections
import posixpath
import re
from collections.abc import Iterable

from scoped_summary import names, splits
from scoped_summary.reader.tree import RunTree

_DIGIT = re.compile(r"\d")


class Divider:
    """Divides folders' names into a run and a split.

    Args:
        tree: The logs.
        among: The folders with like values. Beneath one of them, `eval_big` is a split.
        is_strict: Whether only the usual names count. Otherwise any name without a number does,
            beneath one of `among`.
    """

    def __init__(self, tree: RunTree, among: Iterable[str], *, is_strict: bool = False) -> None:
        self._tree = tree
        self._among = {tree.without_file(run)[0] for run in among}
        self._is_strict = is_strict
        # For each parent and set of qualifiers, whether it has training data, held-out, or both.
        self._roles: dict[tuple[str, tuple[str, ...]], set[bool]] = collections.defaultdict(set)
        for folder in self._among:
            if split := splits.parse(posixpath.basename(folder)):
                self._roles[names.parent_run(folder), split.qualifiers].add(split.is_held_out)

    def divide(self, run: str) -> tuple[str, str]:
        """Returns a folder's run and its split, which is `""` for a run's own folder."""
        folder, file = self._tree.without_file(run)
        parent, name = names.parent_run(folder), posixpath.basename(folder)
        # Settings belong to a run, and never to a split.
        if folder == "." or self._tree.loader.side_files.describes(folder):
            return run, ""
        if self._is_split(parent, name) or self._is_named_for_its_tag(run, parent, name):
            return (parent + file).removeprefix("./"), name
        return run, ""

    def by_run(self, folders: Iterable[str]) -> dict[str, dict[str, str]]:
        """Returns each run's folders, by split."""
        runs: dict[str, dict[str, str]] = collections.defaultdict(dict)
        for folder in folders:
            run, split = self.divide(folder)
            runs[run][split] = folder
        return runs

    def _is_split(self, parent: str, name: str) -> bool:
        split, is_beneath_run = splits.parse(name), parent in self._among
        if split is None:
            is_plain_word = not (self._is_strict or _DIGIT.search(name))
            return is_plain_word and is_beneath_run and parent != "."
        if not split.qualifiers:
            # ultralytics numbers its runs train, train2 or train-2, and so on.
            path = posixpath.join(parent, name).removeprefix("./")
            return self._among.isdisjoint((f"{path}2", f"{path}-2"))
        if parent == "." and _DIGIT.search(name):
            return False
        has_training = is_beneath_run or False in self._roles.get((parent, ()), ())
        if split.is_held_out and has_training:
            return True
        is_pair = len(self._roles.get((parent, split.qualifiers), ())) == 2
        return is_pair and parent != "." and not _DIGIT.search(name)

    def _is_named_for_its_tag(self, run: str, parent: str, name: str) -> bool:
        """Tells whether a folder is named as `add_scalars` names one, such as `loss_valid`."""
        if "_" not in name or (parent == "." and parent not in self._among):
            return False
        tags = self._tree.scalar_tags(run)
        return len(tags) == 1 and name.startswith(tags[0].replace("/", "_") + "_")


def without_links(tree: RunTree, folders: dict[str, str]) -> dict[str, str]:
    """Drops from the folders of some runs those that are links to another of them."""
    listed = tree.loader.listed
    linked = {
        run for run, folder in folders.items() if any(f.target for f in listed.get(folder, ()))
    }
    if not linked:
        return folders
    seen: set[str] = set()
    kept = set()
    for run in sorted(folders, key=lambda run: (run in linked, names.natural_key(run))):
        places = {file.target or file.path for file in listed.get(folders[run], ())}
        if not (run in linked and places <= seen):
            kept.add(run)
        seen |= places
    return {run: folder for run, folder in folders.items() if run in kept}
