"""How runs relate through their folders: what describes each, and which stands for which."""

import collections
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from scoped_summary import errors, names
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.loader import Loader
from scoped_summary.reader.lookup import not_found, warn_if_shared
from scoped_summary.values.caching import SizedCache

# PyTorch's add_hparams names its sub-folder by str(time.time()).
_TIMESTAMP = re.compile(r"\d{9,}\.\d+")


class Source(NamedTuple):
    """Where a curve is stored: its run's folder, and its tag as that spells it."""

    run: str
    tag: str


class RunTree:
    """A view of a loader's runs. Another is made whenever they change."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        timestamped = collections.defaultdict(list)
        for run in loader.listed:
            if _TIMESTAMP.fullmatch(run.rpartition("/")[2]):
                timestamped[names.parent_run(run)].append(run)
        self._lone = {parent: runs[0] for parent, runs in timestamped.items() if len(runs) == 1}
        self._own: dict[str, HParams] = {}
        self._sanitized: SizedCache[str, str] = SizedCache(
            lambda tag: names.spellings(tag, names.sanitize)[-1], limit=1 << 20
        )

    def annex_of(self, run: str) -> str | None:
        """Returns the sub-folder that PyTorch's `add_hparams` made in a run, if it is alone."""
        annex = self._lone.get(run)
        return annex if annex and self._loader.run(annex).hparam_sets() else None

    def owner_of(self, run: str) -> str:
        """Returns the run that such a sub-folder belongs to, or else the run itself."""
        parent = names.parent_run(run) if self._lone else run
        return parent if self._lone.get(parent) == run and self.annex_of(parent) else run

    def inherited_hparams(self, run: str) -> HParams:
        """Returns the hyperparameters of the folders above a run, overridden by its own."""
        found: HParams = {}
        for each in reversed(list(self.lineage(run))):
            found |= self._own_hparams(each)
        return found

    def status(self, run: str) -> str | None:
        """Returns how a run ended, if it or its annex says."""
        folders = (each for each in (run, self.annex_of(run)) if each in self._loader.listed)
        return next(
            filter(None, (self._loader.run(each).status() for each in folders if each)), None
        )

    def lineage(self, run: str) -> Iterator[str]:
        """Yields a folder and those above it, nearest first, where they are runs."""
        while True:
            if run in self._loader.listed or run in self._lone:
                yield run
            if run == ".":
                return
            run = names.parent_run(run)

    def has_changed_hparams(self, run: str) -> bool:
        """Tells whether a run was started with different sets."""
        return run in self._loader.listed and self._loader.run(run).has_changed_hparams()

    def sources(self, tag: str, split: str | None) -> dict[str, Source]:
        """Finds a scalar in each chosen run that has it, or in each one's split."""
        suffix = "" if split is None else f"/{names.split_folder(split)}"
        found, elsewhere = {}, set()
        for owner in dict.fromkeys(map(self.owner_of, self._loader.chosen)):
            source = self._find(owner, tag) or self._find(self.annex_of(owner), tag)
            if source and f"/{owner}".endswith(suffix):
                found[f"/{owner}".removesuffix(suffix)[1:] or "."] = source
            elif source:
                elsewhere.add(posixpath.basename(owner))
        if not found and elsewhere:
            raise not_found(f"split {split!r} with the scalar {tag!r}", split or "", elsewhere)
        if not found:
            runs = map(self._loader.run, self._loader.chosen)
            known = {each for run in runs for each in run.kinds if run.has_scalar(each)}
            raise not_found(f"scalar {tag!r}", tag, known)
        for source in found.values():
            if warn_if_shared(tag, source.tag, self._loader.run(source.run).kinds):
                break
        return found

    def has_scalar(self, run: str, tag: str) -> bool:
        """Tells whether a folder has a scalar, be it a chosen run or not."""
        return self._find(run, tag) is not None

    def _find(self, name: str | None, tag: str) -> Source | None:
        if name is None or name not in self._loader.listed:
            return None
        run = self._loader.run(name)
        if run.has_scalar(tag):
            return Source(name, tag)
        # One tool keeps the space in "Validation Loss", and another does not.
        wanted = self._sanitized[tag]
        if run.has_scalar(wanted):
            return Source(name, wanted)
        # Two names that merely sanitize alike, as "acc@1" and "acc#1", may be two metrics.
        alike = [each for each in filter(run.has_scalar, run.kinds) if self._sanitized[each] == tag]
        return Source(name, alike[0]) if len(alike) == 1 else None

    def _own_hparams(self, name: str) -> HParams:
        if name not in self._own:
            run = self._loader.run(name) if name in self._loader.listed else None
            sets = run.hparam_sets() if run else []
            if not any(sets) and (annex := self.annex_of(name)):
                sets = self._loader.run(annex).hparam_sets()
            latest = next(filter(None, reversed(sets)), None)
            self._own[name] = latest or (run.hparams_in_text() if run else {})
        return self._own[name]


def warn_of_changed_hparams(runs: list[str], given: str) -> None:
    """Tells that some runs have several sets, and which are given."""
    if runs:
        errors.warn(
            f"The hparams of {len(runs):,} run(s), such as {runs[0]!r}, changed between starts. "
            f"{given}. Give each setting its own scope."
        )
