"""Which of a run's recorded values are settings that can set a candidate apart."""

import functools
import posixpath
import re
from collections.abc import Sequence

from scoped_summary import names
from scoped_summary.analysis.study import fields
from scoped_summary.kinds.hparams import HParams
from scoped_summary.reader.tree import RunTree
from scoped_summary.values import secrets

# transformers logs where a run is kept among its settings.
_PLACES = ("logging_dir", "output_dir", "run_name")
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")
_DIGITS = re.compile(r"\d+")
_NAMES_A_MOMENT = re.compile(r"time|date|start|created|(?<![a-z])(now|ts)$", re.I)
_FIRST_SECOND, _LAST_SECOND = 1.2e9, 4.2e9


def recorded(tree: RunTree, folder: str) -> tuple[HParams, HParams]:
    """Returns a folder's hyperparameters, and all its recorded values. Secrets are masked."""
    in_files, logged = _in_files(tree, folder), tree.logged_hparams(folder)
    logged = logged and secrets.masked(logged)
    if not (in_files and logged):
        return logged or in_files, logged or in_files
    # Lightning logs a Namespace or a dataclass as text, while its file has the fields.
    nested = {key.partition("/")[0] for key in in_files if "/" in key}
    plain = {key: value for key, value in logged.items() if key not in nested}
    return logged, fields.overridden(in_files, plain)


def telling(values: HParams, tree: RunTree, trial: str) -> HParams:
    """Leaves out of a run's recorded values its own paths, times, secrets and memory addresses."""
    settings = dict(values)
    for key, value in values.items():
        if isinstance(value, str):
            if key in _PLACES or _says_nothing(value) or _is_own_path(key, value, tree, trial):
                del settings[key]
            elif "0x" in value:
                settings[key] = _ADDRESS.sub("0x", value)
        elif _FIRST_SECOND < value < _LAST_SECOND * 1000 and _NAMES_A_MOMENT.search(key):
            del settings[key]
    return values if settings == values else settings  # One dict then serves for both.


def idle_keys(runs: Sequence[tuple[HParams, HParams]]) -> set[str]:
    """Returns the keys that only seem to set runs apart, given their recorded values and settings.

    Those are paths that differ in every run by a counter alone, and keys that some runs lost in
    `telling` while the rest agree, as where a resumed run names its own checkpoint.
    """
    lost = {key for values, kept in runs if len(kept) < len(values) for key in values.keys() - kept}
    paths = {key for _, kept in runs[:1] for key, value in kept.items() if _is_path(value)}
    idle = set()
    for key in lost | paths:
        seen = [kept[key] for _, kept in runs if key in kept]
        distinct = set(seen)
        if key in lost and len(distinct) == 1:
            idle.add(key)
        elif len(distinct) == len(seen) > 1 and all(map(_is_path, seen)):
            idle |= {key} if len({_DIGITS.sub("", str(path)) for path in seen}) == 1 else set()
    return idle


def _in_files(tree: RunTree, folder: str) -> HParams:
    """Returns the settings files' values. The nearest wins, and so does a `key=value` below it."""
    side_files = tree.loader.side_files
    if not side_files.listed:
        return {}
    merged: HParams = {}
    for above in names.lineage(folder)[::-1]:
        if merged:
            for field in fields.in_name(posixpath.basename(above), merged):
                merged.pop(field.key, None)
        merged |= side_files.settings(above)
    return secrets.masked(merged)


@functools.lru_cache(maxsize=4096)
def _says_nothing(text: str) -> bool:
    """Tells whether a value is a secret, a time, or a name that was made from a time."""
    return text == secrets.MASK or bool(fields.CLOCK_TIME.search(text))


def _is_path(value: object) -> bool:
    return isinstance(value, str) and ("/" in value or "\\" in value)


def _is_own_path(key: str, value: str, tree: RunTree, trial: str) -> bool:
    # A bare word may be the model that the folder is named for, unless its key says otherwise.
    if not (key == "name" or _is_path(value)):
        return False
    own, *above = names.lineage(tree.without_file(trial)[0])
    described = next(filter(tree.loader.side_files.describes, [own, *above]), own)
    own_names = {posixpath.basename(own), posixpath.basename(described)} - {"."}
    return not own_names.isdisjoint(re.split(r"[/\\]", value))
