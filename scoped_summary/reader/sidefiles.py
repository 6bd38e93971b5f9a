"""Side files: the settings that a trainer saves beside its events, as YAML or JSON.

They are read as data. No YAML tag constructs an object, a saved object gives its fields, and
any other unknown one becomes text.
"""

import functools
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from scoped_summary import errors
from scoped_summary.events import filenames
from scoped_summary.events.storage import FileInfo, Storage
from scoped_summary.kinds import hparams
from scoped_summary.kinds.hparams import HParams
from scoped_summary.values.nesting import MAX_DEPTH

_MOST_BYTES = 1 << 20
_MOST_VALUES = 100_000
_MOST_EXPANDED_CHARACTERS = 10 * _MOST_BYTES
# libyaml recurses in C, so a longer file has its depth checked first. A level takes a byte.
_SHALLOW_BYTES = 2000
_REFERENCE = re.compile(r"\$\{([\w.-]+)\}")
_MOST_REFERENCES_IN_A_ROW, _LONGEST_INTERPOLATED = 8, 500
_STANDARD_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = tuple(_STANDARD_TAG + name for name in ("bool", "float", "int", "null"))
_TEXT_TAGS = tuple(_STANDARD_TAG + name for name in ("str", "timestamp", "value", "merge"))
_LIST_TAGS = tuple(_STANDARD_TAG + name for name in ("seq", "python/tuple"))


class SideFiles:
    """The settings files, such as `hparams.yaml`. Each is parsed on demand, and cached.

    Attributes:
        listed: The files.
        folders_of_means: The folders that `aggregate` wrote.
    """

    def __init__(self, storage: Storage, listed: list[FileInfo], earlier: "SideFiles | None"):
        self.listed = listed
        self._storage = storage
        self._by_folder: dict[str, list[FileInfo]] = {}
        self.folders_of_means: set[str] = set()
        for info in listed:
            folder = filenames.described_folder(info.path)
            if info.path.endswith(filenames.MEANS_MARKER):
                self.folders_of_means.add(folder)
            else:
                self._by_folder.setdefault(folder, []).append(info)
        known = earlier._parsed if earlier else {}
        self._parsed: dict[FileInfo, HParams] = {i: known[i] for i in listed if i in known}

    def describes(self, folder: str) -> bool:
        """Tells whether a folder has a side file of its own."""
        return folder in self._by_folder

    def settings(self, folder: str) -> HParams:
        """Returns the settings in a folder's own side files."""
        found: HParams = {}
        for info in self._by_folder.get(folder, ()):
            if info not in self._parsed:
                self._parsed[info] = self._read(info)
            found |= self._parsed[info]
        return found

    def _read(self, info: FileInfo) -> HParams:
        try:
            if info.size > _MOST_BYTES:
                raise ValueError(f"it has {info.size:,} bytes, and the limit is {_MOST_BYTES:,}")
            if not info.size:  # With no settings, the tools write {}.
                raise ValueError("it is empty")
            data = self._storage.read(info.path, 0, info.size)
            tree = json.loads(data) if info.path.lower().endswith(".json") else _from_yaml(data)
            if not isinstance(tree, dict | None):
                raise ValueError("it does not map names to values")
            return _interpolated(dict(sorted(_flattened(tree or {}, ""))))
        except (OSError, RecursionError, ValueError) as error:
            reason = " ".join(str(error).split())
            errors.warn(
                f"The settings in {self._storage.locate(info.path)} are left out, because it "
                f"cannot be read: {reason:.200}. Mend or remove that file."
            )
            return {}


def _flattened(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, bool | int | float | str]]:
    """Gives each value the type that it would have as a logged hyperparameter."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}/")
        elif isinstance(value, bool | str):
            yield prefix + key, value
        elif isinstance(value, int | float) and abs(value) < math.inf:
            yield prefix + key, hparams.whole_as_int(value)
        else:
            yield prefix + key, str(value)


def _interpolated(settings: HParams) -> HParams:
    """Fills in each `${key}` that names another of a file's keys, as Hydra would."""

    def value_of(reference: re.Match[str]) -> bool | int | float | str:
        return settings.get(reference[1].replace(".", "/"), reference[0])

    for _ in range(_MOST_REFERENCES_IN_A_ROW):
        waiting = [key for key, text in settings.items() if isinstance(text, str) and "${" in text]
        for key in waiting:
            text = str(settings[key])
            if whole := _REFERENCE.fullmatch(text):
                settings[key] = value_of(whole)
            elif len(text) <= _LONGEST_INTERPOLATED:
                filled = _REFERENCE.sub(
                    lambda each: str(value_of(each))[: _LONGEST_INTERPOLATED + 1], text
                )
                settings[key] = filled if len(filled) <= _LONGEST_INTERPOLATED else text
        if not waiting:
            break
    return settings


def _from_yaml(data: bytes) -> Any:
    import yaml

    try:
        if len(data) > _SHALLOW_BYTES:
            depth = 0
            for event in yaml.parse(data, _loader_class()):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                _check_depth(depth)
        root = _loader_class()(data).get_single_node()
        if root is None:
            return None
        # An argparse.Namespace is saved as a tagged mapping.
        return _Expansion().mapping(root, 0) if root.id == "mapping" else _Expansion().of(root, 0)
    except (yaml.YAMLError, LookupError) as error:
        raise ValueError(str(error)) from None


@functools.cache
def _loader_class() -> Any:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        pass

    # Keys and values recur from run to run, and working out their types takes most of the time.
    Loader.resolve = staticmethod(functools.lru_cache(1024)(Loader("").resolve))
    # YAML 1.1 takes 1e-5 for text, unlike YAML 1.2, Hydra and the people who type it.
    exponent = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
    Loader.add_implicit_resolver(f"{_STANDARD_TAG}float", exponent, list("-+.0123456789"))
    return Loader


@functools.lru_cache(1024)
def _typed_scalar(tag: str, text: str) -> Any:
    import yaml

    return yaml.constructor.SafeConstructor().construct_object(yaml.ScalarNode(tag, text))


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"it holds itself, or is nested over {MAX_DEPTH} deep")


class _Expansion:
    """Turns YAML's nodes into plain data, within limits. Aliases can make a small file huge."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def of(self, node: Any, depth: int) -> Any:
        self._count(node)
        if node.tag in _TEXT_TAGS and node.id == "scalar":
            return node.value
        if node.tag in _TYPED_TAGS and node.id == "scalar":
            return _typed_scalar(node.tag, node.value)
        _check_depth(depth)
        content = node.value
        if node.id == "mapping":
            content = self.mapping(node, depth)
        elif node.id == "sequence":
            content = [self.of(item, depth + 1) for item in node.value]
        is_object = node.id == "mapping" and node.tag.startswith(f"{_STANDARD_TAG}python/object")
        if node.tag in (*_LIST_TAGS, f"{_STANDARD_TAG}map") or (is_object and content):
            return content
        return f"{node.tag.removeprefix(_STANDARD_TAG)} {content}".strip()

    def mapping(self, node: Any, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own = {}
        for key, value in node.value:
            content = self.of(value, depth + 1)
            if key.tag == f"{_STANDARD_TAG}merge":
                for base in content if isinstance(content, list) else [content]:
                    merged = dict(base if isinstance(base, dict) else {"<<": base}) | merged
            else:  # A key stays as it was typed, though YAML would read `on` as true.
                self._count(key)
                own[key.value if key.id == "scalar" else str(self.of(key, depth + 1))] = content
        return merged | own

    def _count(self, node: Any) -> None:
        self._values += 1
        self._characters += len(node.value)
        if self._values > _MOST_VALUES or self._characters > _MOST_EXPANDED_CHARACTERS:
            raise ValueError(
                f"it expands to over {_MOST_VALUES:,} values or {_MOST_EXPANDED_CHARACTERS:,} "
                "characters"
            )
